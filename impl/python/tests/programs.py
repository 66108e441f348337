"""A small graph, as `program` and as `model`, with its exact outputs; and plain ONNX models."""

import json

import numpy as np
import onnx.parser
from onnx import helper

X = np.array([[1, -2, 3], [4, 5, np.nan]], np.float32)
SCALE = np.array([2], np.float32)
EXPECTED = (
    np.array([[2, -4, 2, -np.inf], [2, 2, np.nan, -np.inf]], np.float32),
    np.array([4, np.nan], np.float32),
)


def node(op, result, tensors, **attributes):
    return {"op": op, "tensors": tensors, "attributes": attributes, "results": [result]}


NODES = [
    node("mul", "t0", {"a": "x0", "b": "c0"}),
    node("pad", "t1", {"x": "t0"}, before=[0, 0], after=[0, 1], mode="constant",
         value={"float": "-inf"}),
    node("clamp", "t2", {"x": "t1", "min": None, "max": "c0"}),
    node("reduce_sum", "t3", {"x": "t0"}, dims=[1], keepdim=False, dtype=None),
]  # fmt: skip
MODEL = """
<ir_version: 8, opset_import: ["" : 18]>
graph (float[2, 3] x0) => (float[2, 4] t2, float[2] t3)
<float[1] c0 = {2}, int64[4] pads = {0, 0, 0, 1}, float low = {-inf}, int64[1] axes = {1}> {
    t0 = Mul(x0, c0)
    t1 = Pad(t0, pads, low)
    t2 = Min(t1, c0)
    t3 = ReduceSum<keepdims = 0>(t0, axes)
}
"""


def model_of(nodes, inputs, outputs, opset=24):
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    graph = helper.make_graph(
        nodes, "g", declared, map(helper.make_empty_tensor_value_info, outputs)
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def as_argument(model_text):
    return np.frombuffer(onnx.parser.parse_model(model_text).SerializeToString(), np.uint8)


def arguments(nodes=NODES, outputs=("t2", "t3")):
    program = {
        "format": 1,
        "inputs": {"x0": {"dtype": "float32", "shape": [2, 3]}},
        "constants": {"c0": {"dtype": "float32", "shape": [1], "bytes": SCALE.tobytes().hex()}},
        "nodes": nodes,
        "outputs": outputs,
    }
    absent = dict.fromkeys(["x1", "x2", "x3"])
    return {"program": json.dumps(program), "model": as_argument(MODEL), "x0": X.copy(), **absent}
