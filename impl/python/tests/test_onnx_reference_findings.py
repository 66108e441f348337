"""The findings in ONNX's reference evaluator, shown by it with no adapter."""

import numpy as np
import pytest
from numpy import inf, nan
from onnx import helper
from onnx.reference import ReferenceEvaluator
from programs import model_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def run(op_type, *inputs, **attributes):
    arrays = [each if hasattr(each, "dtype") else np.float32(each) for each in inputs]
    feed = {f"in{place}": np.asarray(array) for place, array in enumerate(arrays)}
    model = model_of([helper.make_node(op_type, list(feed), ["out"], **attributes)], feed, ["out"])
    return ReferenceEvaluator(model).run(None, feed)[0]


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def indices(*shape):
    return zeros(*shape, dtype=np.int64)


CEILED = {"ceil_mode": 1}
WRONG = [
    ("Softplus", [101], {}, inf),
    ("LogSoftmax", [[0, 179]], {}, [-inf, 0]),
    ("ReduceLogSumExp", [[-inf]], {}, [nan]),
    ("Elu", [-1e-10], {}, 0),
    ("Pow", [-inf, 0.5], {}, nan),
    ("PRelu", [0, nan], {}, nan),
    ("QuantizeLinear", [3e38, 1, np.int8(0)], {}, -128),
    ("AveragePool", [[[[0, nan]]]], {"kernel_shape": [2]}, [[[0]]]),
    ("MaxPool", [[[[0, nan]]]], {"kernel_shape": [3], "strides": [2], "pads": [1, 1]}, [[[0]]]),
    ("MaxPool", [[[[0]]]], {"kernel_shape": [2], "pads": [1, 1], **CEILED}, [[[0]]]),
    ("AveragePool", [[[[0]]]], {"kernel_shape": [3], "strides": [3], **CEILED}, [[[nan]]]),
    ("Gather", [zeros(1, 1), indices(0)], {}, []),
    ("GatherElements", [zeros(1, 1), indices(1, 0)], {"axis": 1}, []),
]
REFUSED = [
    ("ConvTranspose", [zeros(1, 2, 1), zeros(2, 2, 1)], {"group": 2}),
    ("ConvTranspose", [zeros(1, 1, 1), zeros(1, 2, 1)], {"dilations": [2], "output_padding": [1]}),
    ("ConvTranspose", [zeros(0, 1, 1), zeros(1, 2, 1)], {}),
    ("Conv", [zeros(0, 1, 1), zeros(1, 1, 1)], {}),
    ("GroupNormalization", [zeros(0, 1), [1], [0]], {"num_groups": 1}),
    ("MaxPool", [[[[nan]]]], {"kernel_shape": [1]}),
    ("GatherElements", [zeros(1, 2), indices(1, 1)], {}),
    ("GatherElements", [zeros(1), indices(2)], {"axis": -1}),
    ("GatherElements", [zeros(64), indices(1)], {}),
]


@pytest.mark.parametrize(("op_type", "inputs", "attributes", "wrong"), WRONG)
def test_a_wrong_result(op_type, inputs, attributes, wrong):
    out = run(op_type, *inputs, **attributes)
    np.testing.assert_array_equal(out, np.array(wrong, out.dtype), strict=True)


@pytest.mark.parametrize(("op_type", "inputs", "attributes"), REFUSED)
def test_valid_input_is_refused(op_type, inputs, attributes):
    with pytest.raises((ValueError, TypeError)):
        run(op_type, *inputs, **attributes)


def test_float16_sums_are_kept_in_float16():
    assert run("ReduceSum", np.ones([2050, 2], np.float16), np.int64([0])).max() == 2048


def test_group_normalization_finds_the_variance_in_one_pass():
    out = run("GroupNormalization", [[[9999, 10001]]], [1], [0], num_groups=1)
    assert out.max() > 300
