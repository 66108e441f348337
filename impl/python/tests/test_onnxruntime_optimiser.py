"""The findings in ONNX Runtime's optimiser, shown by the library with no adapter."""

import numpy as np
import onnx
import onnxruntime
import opconform_cases
import pytest
import tomllib
from gating import GATES
from onnxruntime import GraphOptimizationLevel as Level

_, _, OF_THE_OPTIMISER = (GATES / "onnxruntime.toml").read_text().partition("optimize=none.")
CASES = [waiver["case"] for waiver in tomllib.loads(OF_THE_OPTIMISER)["waiver"]]


def run(model, inputs, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    return [y.tolist() for y in onnxruntime.InferenceSession(model, options).run(None, inputs)]


@pytest.mark.parametrize("case", CASES)
def test_the_optimiser_alone_changes_the_result_or_refuses_the_model(case):
    args = opconform_cases.load(GATES / case).calls[0].args
    inputs = {name: x for name, x in args.items() if name.startswith("x") and x is not None}
    model = args["model"].tobytes()
    onnx.checker.check_model(model, full_check=True)
    plain = run(model, inputs, Level.ORT_DISABLE_ALL)
    try:
        optimised = run(model, inputs, Level.ORT_ENABLE_ALL)
    except Exception as error:
        optimised = str(error)
    assert optimised != plain


def test_a_pad_of_zeros_becomes_padding_that_never_wins():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18]>
        pool (float[1, 1, 1] x) => (float[1, 1, 1] y) <int64[6] pads = {0, 0, 0, 0, 0, 1}> {
            padded = Pad(x, pads)
            y = MaxPool<kernel_shape = [2]>(padded)
        }
    """).SerializeToString()
    inputs = {"x": np.float32([[[-1]]])}
    assert run(model, inputs, Level.ORT_DISABLE_ALL) == [[[[0]]]]
    assert run(model, inputs, Level.ORT_ENABLE_ALL) == [[[[-1]]]]
