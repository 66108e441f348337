"""The elementwise ops and the conversions, by jax.numpy, jax.nn and jax.lax."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from array_conventions import Ops, along, binary, unary
from jax import Array, lax
from numpy_ops.elementwise import BINARY, UNARY


def widened(x: Array) -> Array:
    return x.astype(jnp.promote_types(x.dtype, "float32"))


def quantize(x: Array, scale: Array, zero_point: Array, dim: int | None) -> Array:
    steps = jnp.rint(widened(x) / along(scale, dim, x.ndim)) + along(zero_point, dim, x.ndim)
    limits = jnp.iinfo(zero_point.dtype)
    return jnp.clip(steps, limits.min, limits.max).astype(zero_point.dtype)


def dequantize(x: Array, scale: Array, zero_point: Array, dim: int | None) -> Array:
    return (x.astype("float32") - along(zero_point, dim, x.ndim)) * along(scale, dim, x.ndim)


OPS: Ops = {
    **{name: unary(getattr(jnp, ufunc.__name__)) for name, ufunc in UNARY.items()},
    **{name: binary(getattr(jnp, ufunc.__name__)) for name, ufunc in BINARY.items()},
    **{name: unary(getattr(jax.nn, name)) for name in ["relu", "sigmoid", "silu", "softplus"]},
    "rsqrt": unary(lax.rsqrt),
    "erf": unary(lax.erf),
    "gelu": lambda x, approximate: jax.nn.gelu(x, approximate == "tanh"),
    "elu": lambda x, alpha: jax.nn.elu(x, alpha),
    "prelu": lambda x, slope: jax.nn.leaky_relu(x, slope),
    "where": lambda condition, a, b: jnp.where(condition, a, b),
    "clamp": lambda x, min, max: jnp.clip(x, min, max),
    "cast": lambda x, dtype: x.astype(dtype),
    "quantize": quantize,
    "dequantize": dequantize,
}
