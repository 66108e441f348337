"""The findings in ONNX Runtime that op set 2 adds, shown by the library with no adapter."""

import signal
import subprocess
import sys
from math import inf, nan

import numpy as np
import onnxruntime
import pytest
from gating import TESTS
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from onnx import TensorProto, helper
from programs import model_of


def run(nodes, inputs, outputs, opset=24):
    model = model_of(nodes, inputs, outputs, opset)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)


def node(op_type, *arrays, **attributes):
    inputs = {f"in{place}": array for place, array in enumerate(arrays)}
    outputs = ["out", "indices"] if op_type == "TopK" else ["out"]
    return run([helper.make_node(op_type, inputs, outputs, **attributes)], inputs, outputs)[0]


def by_way_of(x, float8, to):
    nodes = [
        helper.make_node("Cast", ["x"], ["narrow"], to=float8, saturate=0),
        helper.make_node("Cast", ["narrow"], ["out"], to=to),
    ]
    return run(nodes, {"x": x}, ["out"])[0]


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes", "wrong"),
    [
        ("Sign", [i64([2**31, 0])], {}, [-1, 0]),
        ("Max", [i64([2**31, 0]), i64([0, 0])], {}, [0, 0]),
        ("Clip", [f32([1]), np.array(0, f32), np.array(nan, f32)], {}, [1.0]),
        ("Erf", [f32([nan])], {}, [1.0]),
        ("PRelu", [f32([inf, 1]), f32([0.5, 0.5])], {}, [nan, 1.0]),
        ("PRelu", [f32([1, 1]), f32([nan, 0.5])], {}, [nan, 1.0]),
        ("Where", [np.array([True]), f32([-0.0]), f32([1])], {}, [0.0]),
        ("MaxPool", [f32([[[-inf]]])], {"kernel_shape": [1]}, [[[float(np.finfo(f32).min)]]]),
        ("MaxPool", [f32([[[0, nan, 0]]])], {"kernel_shape": [3]}, [[[0.0]]]),
        ("LogSoftmax", [f64([0, inf])], {}, [-inf, nan]),
        ("ReduceLogSumExp", [f32([-inf])], {}, [nan]),
        ("ReduceLogSumExp", [f32([[-inf, -200]] * 2), i64([1])], {}, [[-inf], [-inf]]),
        ("ArgMax", [f32([[0], [nan]])], {}, [[0]]),
        ("TopK", [f32([nan, 0]), i64([1])], {"largest": 0}, [nan]),
    ],
)
def test_a_node_gives_the_listed_result(op_type, inputs, attributes, wrong):
    # As text, since NaN and the sign of zero count.
    assert str(node(op_type, *inputs, **attributes).tolist()) == str(wrong)


def test_log_softmax_gives_a_number_beside_a_nan():
    assert node("LogSoftmax", f64([0, nan]))[0] == pytest.approx(46.0517)


def test_an_empty_tensor_is_not_reduced_along_a_negative_axis():
    x = np.zeros([0, 2], f32)
    assert [node("ArgMax", x, axis=axis, keepdims=0).shape for axis in (1, -1)] == [(0,), (0, 2)]


def test_casts_just_past_the_range_of_float8():
    e5m2 = by_way_of(f32([61440, 70000]), TensorProto.FLOAT8E5M2, TensorProto.FLOAT)
    e4m3 = by_way_of(f32([480, 512]), TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT)
    assert str([*e5m2.tolist(), *e4m3.tolist()]) == "[nan, inf, 448.0, nan]"


def test_a_negative_float8_zero_is_true():
    truths = by_way_of(f32([0.0, -0.0]), TensorProto.FLOAT8E5M2, TensorProto.BOOL)
    assert truths.tolist() == [False, True]


def test_average_pool_of_whole_blocks_of_channels_counts_past_the_padding():
    def first_row(channels):
        window = {"kernel_shape": [1, 2], "strides": [1, 2], "ceil_mode": 1, "count_include_pad": 1}
        return node("AveragePool", np.ones([1, channels, 1, 3], f32), **window)[0, 0, 0].tolist()

    assert (first_row(1), first_row(16)) == ([1, 1], [1, 0.5])


def test_conv_transpose_ignores_output_padding():
    x, weight = f32([[[[1], [2]]]]), f32([[[[1]]]])
    out = node("ConvTranspose", x, weight, output_padding=[0, 1], dilations=[1, 2])
    assert out[0, 0, 0].tolist() == [1, 2]


def test_an_empty_integer_product_is_left_unwritten():
    def product(inner):
        return node("MatMulInteger", np.ones([8, inner], np.int8), np.ones([inner, 8], np.int8))

    # What it leaves is whatever the memory held, so the memory is used in between.
    assert any(product(1).all() and product(0).any() for _ in range(10))


def test_a_single_causal_query_sees_every_key():
    def first_result(queries):
        inputs = np.ones([1, 1, queries, 1], f32), f32([[[[0], [0]]]]), f32([[[[1], [3]]]])
        return node("Attention", *inputs, is_causal=1)[0, 0, 0, 0]

    assert (first_result(2), first_result(1)) == (1, 2)


def test_attention_finds_its_default_scale_in_float32():
    inputs = f64([[[[1, 1]]]]), f64([[[[0, 0], [0, 1]]]]), f64([[[[0], [1]]]])
    error = node("Attention", *inputs).item() - 1 / (1 + np.exp(-(0.5**0.5)))
    assert 1e-9 < abs(error) < 1e-8


@pytest.mark.parametrize(
    ("op_type", "shapes", "attributes", "message"),
    [
        ("GroupNormalization", [[0, 1], [1], [1]], {"num_groups": 1}, "cannot be reshaped"),
        ("MatMul", [[0, 2], [2]], {}, "cannot broadcast"),
        ("LayerNormalization", [[0], [0]], {}, "must be at least 1"),
        ("RMSNormalization", [[0], [0]], {}, "must be at least 1"),
        ("Attention", [[1, 1, 0, 1], [1] * 4, [1] * 4], {}, "must be greater than 0"),
    ],
)
def test_an_empty_tensor_is_refused(op_type, shapes, attributes, message):
    with pytest.raises(Exception, match=message):
        node(op_type, *(np.ones(shape, f32) for shape in shapes), **attributes)


def test_topk_of_no_rows_kills_the_process(tmp_path):
    code = f"import sys; sys.path.append({str(TESTS)!r}); from {__name__} import *\n"
    code += "node('TopK', np.zeros([0, 1], f32), i64([1]))"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGFPE


def test_float16_samples_are_summed_before_they_are_rounded():
    nodes = [
        helper.make_node("RandomUniformLike", ["x"], ["samples"], seed=14.0),
        helper.make_node("ReduceSum", ["samples"], ["sum"]),
    ]
    (samples, total), (_, wide_total) = (
        run(nodes, {"x": np.zeros(2, dtype)}, ["samples", "sum"], opset=20)
        for dtype in (np.float16, f32)
    )
    assert total == np.float16(wide_total) != np.float16(f64(samples).sum())
