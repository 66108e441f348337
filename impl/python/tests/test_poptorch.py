"""The poptorch adapter on Python 3.8 and torch 2.0.1, against the stand-ins. No IPU runs here."""

import subprocess

from gating import ADAPTERS, TESTS, opconform, python38

STAND_INS = TESTS / "stand_ins"


def gate(folder, *flags, **variables):
    flags = ["--backend", "poptorch", "--effort", "quick", "--jobs", "1", "--no-shrink", *flags]
    return opconform(folder, "run", *flags, python=python38(), PYTHONPATH=STAND_INS, **variables)


def names_with(run, status):
    return {name for name, check in run.checks.items() if check["status"] == status}


def test_what_runs_on_the_device_passes_and_the_rest_is_unsupported(tmp_path):
    flags = ["--profile", "ipu", "--dtype", "float32,float16", "--max-shapes", "4"]
    run = gate(tmp_path, *flags)
    assert not names_with(run, "fail") | names_with(run, "crash"), run.text
    passed = {name.split("/")[0] for name in names_with(run, "pass")}
    reductions = ["any", "all", "sum", "mean", "nansum", "count_nonzero", "min", "max"]
    assert passed == {
        *(f"reduce_{name}" for name in reductions),
        *("random_uniform", "random_uniform_like"),
        *("spline_basis", "spline_weighting", "spline_conv"),
    }
    declined = {name for name in names_with(run, "unsupported") if name.split("/")[0] in passed}
    assert {name.split("/")[2] for name in declined} == {"empty", "golden_empty"}


def test_a_fault_on_the_device_is_found(tmp_path):
    run = gate(
        tmp_path, "--check", "reduce_sum/int32/short,reduce_any/bool/axes", STAND_IN_FAULT="sum"
    )
    assert names_with(run, "fail") == {"reduce_sum/int32/short"}, run.text
    assert names_with(run, "pass") == {"reduce_any/bool/axes"}


def test_the_simulator_must_be_asked_for(tmp_path):
    flags = ["--check", "reduce_sum/float32/short"]
    run = gate(tmp_path, *flags, POPTORCH_IPU_MODEL="1")
    assert run.status == 3
    assert "finds no IPU" in run.text
    run = gate(tmp_path, *flags, "--option", "target=model", STAND_IN_IPUS="0")
    assert run.status == 0, run.text
    assert "on the IPU Model" in run.text


def test_single_calls():
    environment = {"PYTHONPATH": f"{STAND_INS}:{ADAPTERS}"}
    done = subprocess.run(
        [python38(), TESTS / "poptorch_calls.py"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
