"""The judge admits what ONNX's own node tests expect. The onnx package holds those tests."""

import json
from pathlib import Path

import onnx
import pytest
from array_conventions import DTYPES
from gating import ROOT, TESTS, opconform
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_nodes import TRANSLATIONS, NoCounterpart, call_of, require, results_of

# docs/findings.md gives this count, and explains each exception.
MAPPED = 0
REJECTED = set()


def tensors(folder, prefix):
    files = sorted(folder.glob(f"test_data_set_0/{prefix}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def answered_call(folder):
    graph = onnx.load(folder / "model.onnx").graph
    require(len(graph.node) == 1 and graph.node[0].op_type in TRANSLATIONS)
    inputs, outputs = tensors(folder, "input"), tensors(folder, "output")
    require(all(array.dtype.name in DTYPES for array in inputs + outputs))
    op, args = call_of(graph.node[0], {each.name: x for each, x in zip(graph.input, inputs)})
    return op, args, results_of(op, outputs)


def write_case(path, op, args, outputs):
    from opconform_cases import _tensor

    args = {name: _tensor(x) if hasattr(x, "dtype") else x for name, x in args.items()}
    call = {"op": op, "args": args, "outputs": [_tensor(output) for output in outputs]}
    path.write_text(json.dumps({"format": 1, "calls": [call]}))
