"""The `onnx` adapter, on runtimes that have ONNX's standard backend interface."""

import numpy as np
import pytest
from gating import opconform
from onnx_backend import Backend

RUNTIME = """
import unittest
from onnx.reference import ReferenceEvaluator

__version__ = "1.5"

class UnsupportedOperator(Exception):
    pass

class Prepared:
    def __init__(self, model):
        self.evaluator, self.model = ReferenceEvaluator(model), model

    def run(self, inputs):
        names = [each.name for each in self.model.graph.input]
        outputs = self.evaluator.run(None, dict(zip(names, inputs)))
        if self.model.graph.node[0].op_type == "Neg":
            outputs = [abs(out) for out in outputs]
        return {each.name: out for each, out in zip(self.model.graph.output, outputs)}

def prepare(model, device):
    op_type = model.graph.node[0].op_type
    errors = {"Floor": UnsupportedOperator, "Ceil": unittest.SkipTest, "Sign": KeyError}
    if op_type in errors:
        raise errors[op_type](op_type)
    return Prepared(model)

def is_compatible(model, device):
    return model.graph.node[0].op_type != "Round"
"""


def gate(folder, module, checks):
    flags = ["--option", f"module={module}", "--opset", "2", "--effort", "quick", "--jobs", "1"]
    return opconform(folder, "run", "--backend", "onnx", "--check", checks, *flags)


def test_a_users_runtime_is_gated_with_no_adapter(tmp_path):
    (tmp_path / "MyRuntime.py").write_text(RUNTIME)
    expected = {"abs": "pass", "permute": "pass", "neg": "fail", "sign": "fail"}
    expected |= dict.fromkeys(["floor", "ceil", "round"], "unsupported")
    run = gate(tmp_path, "MyRuntime", ",".join(f"{op}/float32/crossed" for op in expected))
    assert {check["op"]: check["status"] for check in run.checks.values()} == expected, run.text
    assert "MyRuntime 1.5" in run.text


def test_onnxruntimes_own_backend_module_shows_the_defects_that_its_adapter_does(tmp_path):
    run = gate(
        tmp_path, "onnxruntime.backend", "reduce_max/float32/axes,reduce_max/float32/special"
    )
    assert [check["status"] for check in run.checks.values()] == ["pass", "fail"], run.text
    assert "expected nan" in run.text


def test_axes_are_constants_and_outputs_have_shapes(monkeypatch):
    backend, models = Backend("onnx.reference"), []
    prepare = backend._runtime.prepare
    monkeypatch.setattr(
        backend._runtime, "prepare", lambda model, _: models.append(model) or prepare(model, _)
    )
    backend.reduce_max(x=np.ones([2, 3], np.float32), dims=[0], keepdim=False, dtype=None)
    graph = models[0].graph
    assert [each.name for each in graph.input] == ["x"]
    assert [dim.dim_value for dim in graph.output[0].type.tensor_type.shape.dim] == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name a runtime"),
        ({"module": "json"}, "json has no prepare"),
        ({"module": "json:Absent"}, "nothing named 'Absent'"),
        ({"module": "onnx.reference", "device": "cuda"}, "does not support the device 'CUDA'"),
        ({"module": "onnx.reference", "onnx_opset": "9"}, "onnx_opset must be from 18"),
        ({"module": "onnx.reference", "dtypes": "float128"}, "dtypes must be some of float32"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Backend(**options)
