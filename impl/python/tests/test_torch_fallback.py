"""The torch adapter never runs an op eagerly, or on the host, in place of what was asked for."""

import sys

import numpy as np
import pytest
import torch
import torch._dynamo
from gating import TESTS, opconform, python38
from torch_backend import Backend

COMPILERS = TESTS / "compilers.py"
UNIFORM = {"shape": [32], "dtype": "float32", "low": 0.0, "high": 1.0, "seed": 1}


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch._dynamo.reset()


def wrapped(compiler):
    return Backend(wrap=f"{COMPILERS}:{compiler}")


def sum_of_ones(backend, shape):
    x = np.ones(shape, np.float32)
    return backend.reduce_sum(x=x, dims=[0], keepdim=False, dtype=None)[0]


@pytest.mark.parametrize("torch_version", ["2.7", "2.0"])
def test_a_compiler_that_is_wrong_on_long_results_fails_the_gate(tmp_path, torch_version):
    flags = [
        "--check",
        "reduce_sum/float32/scalar,reduce_sum/float32/short,reduce_sum/float32/wide",
    ]
    flags += ["--option", f"wrap={COMPILERS}:miscompile", "--effort", "quick", "--jobs", "1"]
    python = python38() if torch_version == "2.0" else sys.executable
    run = opconform(tmp_path, "run", "--backend", "torch", *flags, "--no-shrink", python=python)
    assert run.checks["reduce_sum/float32/scalar"]["status"] == "pass", run.text
    assert run.checks["reduce_sum/float32/wide"]["status"] == "fail", run.text
    assert "expected" in run.text


def test_the_compiler_is_still_used_past_both_recompile_limits():
    with torch._dynamo.config.patch(cache_size_limit=8, accumulated_cache_size_limit=10):
        backend = wrapped("miscompile")
        for rank in range(1, 13):
            assert sum_of_ones(backend, [1] * rank).item() == 1
        assert set(sum_of_ones(backend, [1, 17])) == {2}


@pytest.mark.parametrize("compiler", ["suppressing", "limited", "forced_eager", "switched_off"])
def test_an_op_that_dynamo_leaves_eager_is_unsupported(compiler):
    with pytest.raises(NotImplementedError, match="eagerly"):
        sum_of_ones(wrapped(compiler), [2])


def test_a_declined_op_does_not_take_the_next_one_with_it():
    backend = wrapped("declining_rank_2")
    with pytest.raises(NotImplementedError, match="eagerly"):
        sum_of_ones(backend, [2, 2])
    assert sum_of_ones(backend, [2]) == 2


def test_a_graph_break_in_the_op_is_unsupported():
    def broken(x):
        y = x + 1
        torch._dynamo.graph_break()
        return y + 1

    runner = wrapped("faithful").runner
    assert runner.results(lambda x: x + 1, {"x": np.ones(1, np.float32)})[0] == 2
    for size in (2, 3, 4):  # The last would reuse the code compiled for any size.
        with pytest.raises(NotImplementedError, match="eagerly"):
            runner.results(broken, {"x": np.ones(size, np.float32)})


def test_a_compilers_error_is_shown_though_errors_were_suppressed():
    torch._dynamo.config.suppress_errors = True  # As TORCHDYNAMO_SUPPRESS_ERRORS does.
    with pytest.raises(RuntimeError, match="the compiler broke"):
        sum_of_ones(wrapped("crashing"), [2])


@pytest.mark.parametrize(
    ("variable", "value"), [("TORCHDYNAMO_DISABLE", "1"), ("PYTORCH_JIT", "0")]
)
def test_a_compiler_that_is_turned_off_fails_the_load(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ValueError, match=variable):
        wrapped("faithful")


def test_a_device_that_may_fall_back_to_the_cpu_fails_the_load(monkeypatch):
    monkeypatch.setenv("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    with pytest.raises(ValueError, match="PYTORCH_ENABLE_MPS_FALLBACK"):
        Backend(device="mps")
    assert sum_of_ones(Backend(), [2]) == 2


def test_a_reversed_view_is_unsupported_and_an_overlapping_one_is_summed():
    arguments = {"dims": [1], "keepdim": False, "dtype": None}
    windows = np.ndarray([3, 2], np.float32, np.arange(4, dtype=np.float32), strides=[4, 4])
    assert Backend().reduce_sum(x=windows, **arguments)[0].tolist() == [1, 3, 5]
    with pytest.raises(NotImplementedError, match="reversed"):
        Backend().reduce_sum(x=windows[::-1], **arguments)


def test_an_op_without_inputs_runs_only_if_it_is_traced():
    (plain,) = Backend().random_uniform(**UNIFORM)
    assert np.array_equal(wrapped("miscompile").random_uniform(**UNIFORM)[0], plain + 1)
    assert np.array_equal(wrapped("through_make_fx").random_uniform(**UNIFORM)[0], plain)
    with pytest.raises(NotImplementedError, match="did not trace"):
        wrapped("untraced").random_uniform(**UNIFORM)


@pytest.mark.parametrize("options", [{"device": "meta"}, {"wrap": "torch:compile"}])
def test_clusters_are_unsupported_off_the_plain_cpu(options):
    with pytest.raises(NotImplementedError, match="on the host"):
        Backend(**options).cluster_epoch()
