"""The onnxruntime adapter: its gate is green, and general checks find each known defect."""

import pytest
from gating import GATES, opconform


def test_the_gate_is_green(tmp_path):
    run = opconform(tmp_path, "run", "--gate", GATES / "onnxruntime.toml")
    assert run.status == 0, run.text
    assert run.statuses() == {"pass", "waived"}


@pytest.mark.parametrize(
    ("check", "finding"),
    [
        ("reduce_sum/float32/empty", "out has shape"),
        ("reduce_max/float32/special", "expected exactly nan"),
        ("onnx_run/float32/nodes", "some of the streams predict another"),
        ("onnx_run/float32/seeded_nodes", "shared stretch"),
        ("random_uniform/float32/seed_bits", "equal those from element 0 of seed 0"),
        ("random_uniform/float32/independence", "lie on a lattice"),
        ("random_uniform_like/float16/distribution", "would conform under uniform_interval=closed"),
    ],
)
def test_a_defect_is_found(tmp_path, check, finding):
    run = opconform(tmp_path, "run", "--backend", "onnxruntime", "--check", check)
    assert run.status == 1, run.text
    assert run.checks[check]["status"] == "fail"
    assert finding in run.text


@pytest.mark.parametrize("option", ["provider=none", "threads=0"])
def test_a_wrong_option_is_named(tmp_path, option):
    run = opconform(tmp_path, "run", "--backend", "onnxruntime", "--option", option)
    assert run.status == 3
    assert option.split("=")[0] in run.text
