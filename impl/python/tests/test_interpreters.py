"""What happens in an interpreter that is old, or that lacks a package."""

import subprocess
import sys
import venv

import pytest
from gating import ADAPTERS, ROOT, TESTS, opconform, python38


def assert_advises(run, package, python):
    assert package in run.text, run.text
    assert f"install it for {python}, or name another interpreter with --python" in run.text


def test_a_missing_numpy_names_the_interpreter(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare/bin/python"
    run = opconform(tmp_path, "run", "--backend", "numpy", python=python)
    assert run.status == 3
    assert_advises(run, "NumPy", python)
    assert "Traceback" not in run.text


@pytest.mark.parametrize("backend", ["onnxruntime", "poptorch"])
def test_a_missing_library_names_the_interpreter(tmp_path, backend):
    run = opconform(tmp_path, "run", "--backend", backend, python=python38())
    assert run.status == 3
    assert_advises(run, f"No module named '{backend}'", python38())


def test_an_ops_missing_package_names_the_interpreter(tmp_path):
    check = "spline_basis/float32/general"
    flags = ["--backend", "torch", "--option", "splines=torch_spline_conv", "--check", check]
    run = opconform(tmp_path, "run", *flags, python=python38())
    assert run.statuses() == {"unsupported"}
    assert_advises(run, "torch_spline_conv", python38())


def in_python38(script, *arguments):
    folders = [ADAPTERS, ADAPTERS.parent, TESTS / "stand_ins", ROOT / "golden/python"]
    command = [python38(), "-B", "-c", script, *arguments]
    environment = {"PYTHONPATH": ":".join(map(str, folders))}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_shipped_file_imports_on_python_3_8():
    template = ROOT / "harness/package/templates/python"
    folders = [ADAPTERS, *ADAPTERS.glob("*_ops"), ADAPTERS.parent, ROOT / "golden/python", template]
    files = [file for folder in folders for file in folder.glob("*.py")]
    script = """
import runpy, sys, torch._dynamo
from unittest.mock import MagicMock
for name in ["onnx", "onnxruntime", "onnxruntime.capi.onnxruntime_pybind11_state",
             "jax", "jax.numpy",
             *("torch_geometric" + part for part in ["", ".data", ".loader", ".transforms"])]:
    sys.modules[name] = MagicMock(__version__="", ClusterData=object)
print(sys.version_info[:2], len([runpy.run_path(file) for file in sys.argv[1:]]))
"""
    assert in_python38(script, *files) == f"(3, 8) {len(files)}\n"


def test_python_3_8_reads_the_goldens_as_this_one_does():
    script = """
import hashlib, sys, opconform_cases
calls = [call for file in sys.argv[1:] for call in opconform_cases.load(file).calls]
arrays = [value for call in calls for value in call.args.values() if hasattr(value, "tobytes")]
print(len(arrays), hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest())
"""
    files = sorted((ROOT / "golden/cases/published").glob("*.json"))
    here = subprocess.check_output(
        [sys.executable, "-B", "-c", script, *files], cwd=ROOT / "golden/python", text=True
    )
    assert not here.startswith("0 ")
    assert in_python38(script, *files) == here


def test_the_worker_serves_on_python_3_8(tmp_path):
    flags = ["--backend", "numpy", "--check", "*/float32/strided", "--effort", "quick"]
    run = opconform(tmp_path, "run", *flags, "--op", "reduce_*,spline_*", python=python38())
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text
