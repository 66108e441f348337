"""The wheel beside torch, JAX and ONNX, which bring C++ libraries of their own."""

import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import onnx
import onnx.parser
import opconform
import pytest
import torch
from opconform import NonconformingError, assert_conforms

MODEL = """
<ir_version: 8, opset_import: ["" : 18, "mine" : 1]>
model (float[batch, 4] x) => (float[batch, 4] y) {
    rectified = Relu(x)
    y = mine.doubled(rectified)
}
<domain: "mine", opset_import: ["" : 18]>
doubled (x) => (y) { y = Add(x, x) }
"""
BACKEND = """
class Backend:
    dtypes = ["float32"]

    def doubled(self, x):
        return x * {}
"""


@pytest.fixture(autouse=True)
def beside_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_torch_tensors(dtype):
    x = torch.linspace(-3, 3, 24).reshape(4, 6).to(dtype).requires_grad_().T[1:]
    assert assert_conforms("exp", {"x": x}, x.exp()).status == "pass"
    with pytest.raises(NonconformingError):
        assert_conforms("exp", {"x": x}, x.exp() * 1.02)


def test_float8_and_bool_tensors():
    x = torch.tensor([0.1, -3, 400]).to(torch.float8_e4m3fn)
    assert_conforms("cast", {"x": x, "dtype": "float32"}, x.float())
    assert_conforms("isnan", {"x": x.float()}, x.float().isnan())


def test_jax_arrays():
    x = jnp.linspace(-3, 3, 12, dtype=jnp.bfloat16).reshape(3, 4)
    args = {"x": x, "dim": 1, "keepdim": False}
    assert_conforms("argmax", args, x.argmax(1), {"index": "int32"})
    with pytest.raises(NonconformingError):
        assert_conforms("argmax", args, x.argmin(1), {"index": "int32"})


def test_a_model_is_gated_with_its_extents_bound():
    report = opconform.run(model="model.onnx", dims={"batch": 3}, effort="quick")
    assert report and "relu" in {check.op for check in report.checks}


def test_an_op_of_the_users_own(tmp_path):
    x = np.float32([[1, 2, 3, 4]])
    assert_conforms("doubled", {"x": x}, x * 2, define="model.onnx")
    with pytest.raises(NonconformingError):
        assert_conforms("doubled", {"x": x}, x * 3, define=["model.onnx"])

    (tmp_path / "mine.py").write_text(BACKEND.format(3))
    script = opconform.run("mine.py", define="model.onnx", effort="quick").failures[0].script
    assert subprocess.call([sys.executable, script]) == 1
    (tmp_path / "mine.py").write_text(BACKEND.format(2))
    assert subprocess.call([sys.executable, script]) == 0

    (tmp_path / "gate.toml").write_text('backend = "mine.py"\nops = ["doubled"]\n')
    flags = ["--opconform", "--define model.onnx --effort quick", "-k", "doubled"]
    assert subprocess.call([sys.executable, "-m", "pytest", *flags]) == 0
