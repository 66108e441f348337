"""JAX as a backend. Each call is one jitted function, with its attributes as constants."""

from __future__ import annotations

import functools
from typing import Any, Tuple

import jax
import jax.numpy as jnp
import numpy as np
from array_conventions import DTYPES, Array, Function, Ops, reduced_axes, sum_type
from graph_program import given, interpret, read_program
from jax_ops import elementwise, indexing, layers

Arrays = Tuple[Array, ...]

# How many compiled functions are kept.
MAX_COMPILED = 1024


def reduction(function: Function) -> Function:
    return lambda x, dims, keepdim, dtype: function(x, reduced_axes(x, dims), keepdims=keepdim)


def total(function: Function) -> Function:
    return lambda x, dims, keepdim, dtype: function(
        x, reduced_axes(x, dims), sum_type(x, dtype), keepdims=keepdim
    )


def mean(x: jax.Array, dims: list[int] | None, keepdim: bool, dtype: str | None) -> jax.Array:
    return jnp.mean(x, reduced_axes(x, dims), dtype, keepdims=keepdim)


def uniform(
    shape: list[int], dtype: str, low: jax.Array, high: jax.Array, seed: jax.Array
) -> jax.Array:
    return jax.random.uniform(jax.random.key(seed), shape, dtype, low, high)


def padded_nonzero(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A jitted result has a fixed size, so it comes with the count of its rows that matter."""
    return jnp.argwhere(x, size=x.size), jnp.count_nonzero(x)


OPS: Ops = {
    "reduce_any": reduction(jnp.any),
    "reduce_all": reduction(jnp.all),
    "reduce_min": reduction(jnp.min),
    "reduce_max": reduction(jnp.max),
    "reduce_count_nonzero": reduction(jnp.count_nonzero),
    "reduce_sum": total(jnp.sum),
    "reduce_nansum": total(jnp.nansum),
    "reduce_mean": mean,
    **elementwise.OPS,
    **layers.OPS,
    **indexing.OPS,
}


def run_graph(program: str, **inputs: jax.Array) -> tuple[jax.Array, ...]:
    constants, nodes, outputs = read_program(program, OPS.get)
    literals = {name: jnp.asarray(constant) for name, constant in constants.items()}
    return interpret(nodes, outputs, {**inputs, **literals})


class Backend:
    name = "jax"
    version = jax.__version__
    dtypes = DTYPES
    # JAX has no views: device_put makes a dense copy of one.
    contract = {"compiles": True, "strided": False}

    def __init__(self, device: str = "cpu") -> None:
        if jax.config.jax_disable_jit:
            raise ValueError("JAX_DISABLE_JIT would run each op without the compiler; unset it")
        jax.config.update("jax_enable_x64", True)
        self._device = jax.devices(device.strip().lower())[0]
        self._compiled: dict[str, Function] = {}

    def graph(self, program: str, model: Array, **inputs: Array | None) -> Arrays:
        return self.run(run_graph, {"program": program, **given(inputs)})

    def random_uniform(
        self, shape: list[int], dtype: str, low: float, high: float, seed: int
    ) -> Arrays:
        operands = {"low": np.array(low), "high": np.array(high), "seed": np.array(seed, np.uint64)}
        return self.run(uniform, {"shape": shape, "dtype": dtype, **operands})

    def random_uniform_like(self, x: Array, dtype: str | None, **rest: Any) -> Arrays:
        return self.random_uniform(list(x.shape), dtype or x.dtype.name, **rest)

    def nonzero(self, x: Array) -> Array:
        places, count = self.run(padded_nonzero, {"x": x})
        return places[:count]

    def run(self, function: Function, arguments: dict[str, Any]) -> Arrays:
        arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
        attributes = {name: value for name, value in arguments.items() if name not in arrays}
        forms = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        # As text, since -0.0 equals 0.0.
        signature = repr((id(function), attributes, forms))
        if signature not in self._compiled:
            if len(self._compiled) == MAX_COMPILED:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[signature] = jax.jit(functools.partial(function, **attributes))
        with jax.default_device(self._device):
            out = self._compiled[signature](**arrays)
        return tuple(map(np.asarray, out if isinstance(out, tuple) else (out,)))


def method_of(function: Function) -> Function:
    return lambda self, **arguments: self.run(function, arguments)


for op, function in OPS.items():
    setattr(Backend, op, method_of(function))
