"""The jax adapter, and the findings in JAX, which it shows with no adapter."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gating import GATES, opconform
from jax_backend import Backend


def jitted(function, *inputs):
    return np.asarray(jax.jit(function)(*map(np.float32, inputs)))


def test_the_gate_file_waives_what_a_plain_run_finds(tmp_path):
    checks = "reduce_max/float32/special,reduce_sum/float32/subnormal,reduce_sum/float16/dtype"
    flags = ["--check", checks, "--effort", "quick", "--jobs", "1"]
    run = opconform(tmp_path, "run", "--gate", GATES / "jax.toml", *flags)
    assert (run.status, run.statuses()) == (0, {"pass", "waived"}), run.text
    assert "distinct calls under compiles=true" in run.text


def test_a_call_is_compiled_once_whatever_its_values_and_seed():
    backend = Backend()
    draws = [backend.random_uniform([4], "float32", 0.0, 1.0, seed)[0] for seed in (1, 1 + 2**63)]
    assert not np.array_equal(*draws)
    assert len(backend._compiled) == 1


def test_a_compiler_that_is_turned_off_fails_the_load():
    with jax.disable_jit(), pytest.raises(ValueError, match="JAX_DISABLE_JIT"):
        Backend()


@pytest.mark.parametrize("extreme", [jnp.max, jnp.min])
def test_an_extreme_of_4096_values_drops_a_nan(extreme):
    assert np.isnan(jitted(extreme, [np.nan] + [0] * 4094))
    assert jitted(extreme, [np.nan] + [0] * 4095) == 0


def test_a_16_bit_dtype_becomes_the_accumulators():
    terms = jnp.array([2048, 1, 1], "float16")
    assert (jnp.sum(terms), jnp.sum(terms, dtype="float16")) == (2050, 2048)


def test_a_division_by_one_large_number_gives_zero():
    largest = np.finfo("float32").max
    assert jitted(jnp.divide, [1e38] * 2, [largest] * 2).min() > 0.29
    assert jitted(jnp.divide, [1e38] * 2, largest).tolist() == [0, 0]


def test_functions_of_subnormals_are_neither_right_nor_flushed():
    assert jitted(jnp.power, 2.0**-149, -0.5) == 2.0**75
    assert np.isnan(jitted(jnp.arctan2, 2.0**-149, 2.0**-149))


def test_a_pool_of_4096_values_drops_a_nan_too():
    def pooled(x):
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, [1, 1], [1, 2], "VALID")

    assert np.isnan(jitted(pooled, [[np.nan, 0]] * 2047)).all()
    assert (jitted(pooled, [[np.nan, 0]] * 2048) == -np.inf).all()
