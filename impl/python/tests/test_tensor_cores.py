"""Simulated tensor cores conform under their gate files, which still catch a dropped term."""

import pytest
from gating import ROOT, TESTS, opconform

FOLDER = ROOT / "impl/python/tensor_cores"
QUICK = ["--effort", "quick", "--jobs", "1", "--no-shrink"]


def gate(folder, name, *flags):
    path = FOLDER / f"{name}.toml"
    return opconform(folder, "run", "--gate", path, *QUICK, *flags, PYTHONPATH=str(FOLDER))


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.toml")))
def test_the_instructions_conform(tmp_path, name):
    run = gate(tmp_path, name)
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text


# One instruction for each contract that is weaker than `ieee`.
@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("ampere", "matmul/bfloat16/crossed"),
        ("ampere-float16-sums", "matmul/float16/crossed"),
        ("cdna2", "matmul/float16/crossed"),
        ("cdna3", "matmul/float32/crossed"),
        ("hopper", "scaled_matmul/float8_e5m2/crossed"),
    ],
)
def test_a_dropped_term_is_caught(tmp_path, name, check):
    run = gate(tmp_path, name, "--backend", TESTS / "stand_ins/dropped_term.py", "--check", check)
    assert (run.status, run.checks[check].get("cause")) == (1, "value"), run.text


def test_an_instruction_for_another_type_is_named(tmp_path):
    run = gate(tmp_path, "turing", "--option", "bfloat16=mma.m16n8k8.f32.f16.f16.f32")
    assert run.status == 3, run.text
    assert "does not multiply bfloat16" in run.text
