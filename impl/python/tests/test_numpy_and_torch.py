import json
import math

import pytest
from gating import GATES, opconform


def only(folder, backend, check, *flags):
    return opconform(folder, "run", "--backend", backend, "--check", check, "--jobs", "1", *flags)


def saved_tensors(folder, run, check):
    case = json.loads((folder / run.checks[check]["case_file"]).read_text())
    arguments = case["calls"][0]["args"]
    return {name: value for name, value in arguments.items() if isinstance(value, dict)}


def replay(folder, run, check, backend):
    return opconform(folder, "replay", run.checks[check]["case_file"], "--backend", backend)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_the_gate_file_runs_green(tmp_path, library):
    run = opconform(tmp_path, "run", "--gate", GATES / f"{library}.toml", "--effort", "quick")
    assert run.status == 0, run.text
    assert {"pass", "waived"} <= run.statuses()


def test_a_fault_beside_a_waived_one_is_caught(tmp_path):
    (tmp_path / "worse.py").write_text(
        f"import sys\nsys.path.append({str(GATES.parent / 'adapters')!r})\n"
        "import numpy_backend\n"
        "class Backend(numpy_backend.Backend):\n"
        "    def reduce_sum(self, x, dims, keepdim, dtype):\n"
        "        if x.ndim == 2 and x.shape[0] > 16 and dims == [0]:\n"
        "            x = x[:-1]\n"
        "        return super().reduce_sum(x=x, dims=dims, keepdim=keepdim, dtype=dtype)\n"
    )
    selection = ["--op", "reduce_sum", "--dtype", "float16", "--effort", "quick", "--no-shrink"]
    gate = ["run", "--gate", GATES / "numpy.toml", *selection]
    assert opconform(tmp_path, *gate).statuses() == {"pass", "waived"}
    assert "fail" in opconform(tmp_path, *gate, "--backend", "worse.py").statuses()


def test_numpys_float16_sum_is_found_shrunk_and_replayed(tmp_path):
    check = "reduce_sum/float16/accumulator"
    run = only(tmp_path, "numpy", check)
    assert run.status == 1, run.text
    assert "= 2048, expected exactly 2050" in run.text
    assert saved_tensors(tmp_path, run, check)["x"]["shape"] == [2050, 2]
    assert replay(tmp_path, run, check, "numpy").status == 1
    assert replay(tmp_path, run, check, "cpu").status == 0


def test_torchs_weighting_of_views_is_found_shrunk_and_replayed(tmp_path):
    check = "spline_weighting/float32/strided"
    run = only(tmp_path, "torch", check)
    assert run.status == 1, run.text
    tensors = saved_tensors(tmp_path, run, check)
    assert "strides" in tensors["basis"] or "strides" in tensors["weight_index"]
    assert max(math.prod(tensor["shape"]) for tensor in tensors.values()) <= 8
    assert replay(tmp_path, run, check, "torch").status == 1
    assert replay(tmp_path, run, check, "numpy").status == 0


# The gate file runs the default, pcg64.
@pytest.mark.parametrize("generator", ["philox", "mt19937"])
def test_numpys_other_generators_pass(tmp_path, generator):
    option = f"generator={generator}"
    run = only(tmp_path, "numpy", "random_uniform/*", "--option", option, "--dtype", "float32")
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text


def test_traced_modules_pass(tmp_path):
    checks = "spline_conv*/float32/general,reduce_sum/float32/axes,random_uniform/float32/repeat"
    run = only(tmp_path, "torch", checks, "--option", "wrap=torch.jit:trace", "--max-shapes", "6")
    assert (run.status, run.statuses(), len(run.checks)) == (0, {"pass"}, 4), run.text


def test_the_wrapped_module_is_the_one_that_is_judged(tmp_path):
    (tmp_path / "compiler.py").write_text(
        "def miscompile(module):\n    return lambda *tensors: module(*tensors) + 1\n"
    )
    check = "reduce_sum/float32/short"
    run = only(tmp_path, "torch", check, "--option", "wrap=compiler.py:miscompile", "--no-shrink")
    assert (run.status, run.statuses()) == (1, {"fail"}), run.text
    assert "expected" in run.text


@pytest.mark.parametrize(
    ("backend", "option", "message"),
    [
        ("numpy", "generator=lcg", "give pcg64, philox, mt19937"),
        ("torch", "threads=0", "threads must be a whole number"),
        ("torch", "wrap=torch.jit:absent", "no function named 'absent'"),
        ("torch", "wrap=", "wrap must be module:function"),
        ("numpy", "device=cuda", "unexpected keyword argument 'device'"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, backend, option, message):
    run = only(tmp_path, backend, "reduce_sum/*", "--option", option)
    assert run.status == 3
    assert message in run.text


# Whatever else the waived checks would find stays gated here.
@pytest.mark.parametrize(
    ("library", "contract", "checks"),
    [
        ("numpy", {"accumulate": "storage"}, "reduce_sum/*float16/*,reduce_mean/*/dtype"),
        (
            "torch",
            {
                "arithmetic": "storage",
                "accumulate": "storage",
                "uniform_interval": "closed",
                "seed_bits": 32,
                "strided": False,
            },
            "spline_*/bfloat16/*,reduce_nansum/float16/*,random_uniform/float32/*",
        ),
    ],
)
def test_the_waived_arithmetic_conforms_once_it_is_declared(tmp_path, library, contract, checks):
    (tmp_path / "declared.py").write_text(
        f"import sys\nsys.path.append({str(GATES.parent / 'adapters')!r})\n"
        f"import {library}_backend\n"
        f"class Backend({library}_backend.Backend):\n    contract = {contract!r}\n"
    )
    run = only(tmp_path, "declared.py", checks, "--effort", "quick")
    assert run.status == 0, run.text
