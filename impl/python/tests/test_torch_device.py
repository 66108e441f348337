"""The torch adapter on a device. `cpu:0` takes a device's path, and is the only one run here."""

import pytest
from gating import opconform, python38

PRYING = """
import torch

def storage_of(x):
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())

def reads_past_the_end(module):
    return lambda x: module(x) + 0 * x.as_strided([], [], x.storage_offset() + x.numel())

def ignores_the_offset(module):
    return lambda x: module(x.as_strided(x.shape, x.stride(), 0))

def writes_before_the_start(module):
    def run(x):
        storage_of(x)[0] = 5
        return module(x)
    return run

def changes_its_input(module):
    def run(x):
        out = module(x)
        x.add_(1)
        return out
    return run
"""


def on_device(folder, checks, *flags, **keywords):
    flags = ["--option", "device=cpu:0", "--effort", "quick", "--jobs", "1", "--no-shrink", *flags]
    return opconform(folder, "run", "--backend", "torch", "--check", checks, *flags, **keywords)


def test_views_and_twins_reach_the_device_as_they_are(tmp_path):
    checks = "reduce_max/*/strided,reduce_max/*/empty,add/bfloat16/crossed*,permute/bool/crossed*"
    run = on_device(tmp_path, checks, "--opset", "2")
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("reads_past_the_end", "= nan"),
        ("ignores_the_offset", "expected"),
        ("writes_before_the_start", "wrote outside its input x"),
        ("changes_its_input", "changed its input x"),
    ],
)
def test_a_misuse_of_the_devices_memory_is_caught(tmp_path, fault, finding):
    (tmp_path / "prying.py").write_text(PRYING)
    run = on_device(tmp_path, "reduce_sum/float32/short", "--option", f"wrap=prying.py:{fault}")
    assert run.statuses() == {"fail"}, run.text
    assert finding in run.text


def test_the_splines_need_torch_alone(tmp_path):
    run = on_device(tmp_path, "spline_*/float32/*", python=python38())
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text
    assert "splines in plain torch" in run.text
    assert len({check["op"] for check in run.checks.values()}) == 8
