"""The elementwise ops and the conversions: NumPy's ufuncs, or a formula in float64."""

from __future__ import annotations

import math

import numpy as np
from array_conventions import Array, Function, Ops, along, binary, unary, wide

_SAME_NAME = ["abs", "sign", "floor", "ceil", "trunc", "sqrt", "reciprocal", "exp", "expm1", "log"]
_SAME_NAME += ["log2", "log1p", "sin", "cos", "tan", "tanh", "isnan", "isfinite"]
UNARY = {name: getattr(np, name) for name in _SAME_NAME}
UNARY.update(neg=np.negative, round=np.rint, bitwise_not=np.invert)
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "atan2": np.arctan2,
    "copysign": np.copysign,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def in_float64(formula: Function) -> Function:
    return lambda x, **attributes: np.asarray(formula(wide(x), **attributes)).astype(x.dtype)


def sigmoid(x: Array) -> Array:
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
        return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    return x * (np.vectorize(math.erfc, "d")(-x / math.sqrt(2)) / 2)


def clamp(x: Array, min: Array | None, max: Array | None) -> Array:
    # ml_dtypes has no clip, so NumPy clips bfloat16 as float32.
    return np.clip(x, min, max).astype(x.dtype)


def quantize(x: Array, scale: Array, zero_point: Array, dim: int | None) -> Array:
    steps = np.rint(wide(x) / wide(along(scale, dim, x.ndim))) + along(zero_point, dim, x.ndim)
    limits = np.iinfo(zero_point.dtype)
    return np.clip(steps, limits.min, limits.max).astype(zero_point.dtype)


def dequantize(x: Array, scale: Array, zero_point: Array, dim: int | None) -> Array:
    steps = wide(x) - wide(along(zero_point, dim, x.ndim))
    return (steps * wide(along(scale, dim, x.ndim))).astype(np.float32)


OPS: Ops = {
    **{name: unary(ufunc) for name, ufunc in UNARY.items()},
    **{name: binary(ufunc) for name, ufunc in BINARY.items()},
    "relu": lambda x: np.maximum(x, np.zeros((), x.dtype)),
    "rsqrt": in_float64(lambda x: 1 / np.sqrt(x)),
    "erf": in_float64(np.vectorize(math.erf, "d")),
    "sigmoid": in_float64(sigmoid),
    "silu": in_float64(lambda x: x * sigmoid(x)),
    "softplus": in_float64(lambda x: np.logaddexp(x, 0)),
    "gelu": in_float64(gelu),
    "elu": in_float64(lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x))),
    "prelu": lambda x, slope: np.where(x >= 0, x, slope * x),
    "where": lambda condition, a, b: np.where(condition, a, b),
    "clamp": clamp,
    "cast": lambda x, dtype: x.astype(dtype),
    "quantize": quantize,
    "dequantize": dequantize,
}
