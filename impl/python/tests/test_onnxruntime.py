"""The onnxruntime adapter: its gate is green, and general checks find each known defect."""

import pytest
from gating import ADAPTERS, GATES, opconform


def test_the_gate_is_green(tmp_path):
    run = opconform(tmp_path, "run", "--gate", GATES / "onnxruntime.toml", "--effort", "quick")
    assert run.status == 0, run.text
    others = [name for name, c in run.checks.items() if c["status"] not in ("pass", "waived")]
    # A variance in one pass may be anything on that golden's row, so it is inconclusive.
    assert others == ["layer_norm/float32/golden_offset"]


@pytest.mark.parametrize(
    ("check", "finding"),
    [
        ("reduce_sum/float32/empty", "out has shape"),
        ("reduce_max/float32/special", "expected nan"),
        ("onnx_run/float32/nodes", "some of the streams predict another"),
        ("onnx_run/float32/seeded_nodes", "shared stretch"),
        ("random_uniform/float32/seed_bits", "equal those from element 0 of seed 0"),
        ("random_uniform/float32/independence", "lie on a lattice"),
    ],
)
def test_a_defect_is_found(tmp_path, check, finding):
    run = opconform(tmp_path, "run", "--backend", "onnxruntime", "--check", check)
    assert run.status == 1, run.text
    assert run.checks[check]["status"] == "fail"
    assert finding in run.text


def test_reaching_high_is_put_down_to_the_contract(tmp_path):
    check = "random_uniform_like/float16/distribution"
    run = opconform(tmp_path, "run", "--backend", "onnxruntime", "--check", check)
    assert run.checks[check]["status"] == "fail"
    assert "would conform under uniform_interval=closed" in run.text


@pytest.mark.parametrize(
    "option", ["provider=none", "provider=CUDAExecutionProvider", "threads=0", "device=cuda"]
)
def test_a_wrong_option_is_named(tmp_path, option):
    run = opconform(tmp_path, "run", "--backend", "onnxruntime", "--option", option)
    assert run.status == 3
    assert option.split("=")[0] in run.text


def run_on_absent_provider(folder, *patches):
    """This build has the CPU provider alone, so it is made to list another, as a GPU build does."""
    lines = [
        f"import sys; sys.path.append({str(ADAPTERS)!r})",
        "import onnxruntime",
        "from onnxruntime_backend import Backend",
        "listed = lambda *_: ['CUDAExecutionProvider', 'CPUExecutionProvider']",
        "onnxruntime.get_available_providers = listed",
        *patches,
    ]
    (folder / "listed.py").write_text("\n".join(lines))
    flags = ["--option", "provider=CUDAExecutionProvider", "--check", "reduce_sum/float32/short"]
    return opconform(folder, "run", "--backend", "listed.py", *flags)


def test_a_provider_that_does_not_start_fails_the_load(tmp_path):
    run = run_on_absent_provider(tmp_path)
    assert run.status == 3, run.text
    assert "CUDAExecutionProvider did not start" in run.text


def test_a_node_that_the_provider_leaves_to_the_cpu_is_unsupported(tmp_path):
    run = run_on_absent_provider(tmp_path, "onnxruntime.InferenceSession.get_providers = listed")
    assert (run.status, run.statuses()) == (1, {"unsupported"}), run.text
    assert "leaves a node to the CPU" in run.text


def test_a_run_that_fails_is_not_tried_again_on_the_cpu(tmp_path):
    (tmp_path / "failing.py").write_text(f"""
import sys; sys.path.append({str(ADAPTERS)!r})
from unittest.mock import Mock
import onnxruntime_backend
from onnxruntime.capi.onnxruntime_pybind11_state import EPFail

class Backend(onnxruntime_backend.Backend):
    def _session(self, model):
        session = super()._session(model)
        lost = Mock(side_effect=EPFail("device lost"))
        session._sess = Mock(wraps=session._sess, run=lost, run_with_ort_values=lost)
        return session
""")
    check = "reduce_sum/float32/short"
    run = opconform(tmp_path, "run", "--backend", "failing.py", "--check", check, "--no-shrink")
    assert (run.status, run.statuses()) == (1, {"fail"}), run.text
    assert "device lost" in run.text
