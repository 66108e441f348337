"""The elementwise ops and the conversions that ONNX has."""

from __future__ import annotations

from typing import Any

import numpy as np
from array_conventions import Array, Function, Ops

from onnx_ops.nodes import NodeRunner, onnx_type, real_attribute

_SAME_NAME = ["abs", "neg", "sign", "relu", "floor", "ceil", "round", "sqrt", "reciprocal", "exp"]
_SAME_NAME += ["log", "sin", "cos", "tan", "tanh", "erf", "sigmoid", "softplus"]
UNARY = {name: name.capitalize() for name in _SAME_NAME}
UNARY.update(silu="Swish", isnan="IsNaN")
BINARY = {name: name.capitalize() for name in ["add", "sub", "mul", "div", "pow"]}
BINARY.update(maximum="Max", minimum="Min", eq="Equal", lt="Less", gt="Greater")
BINARY.update(le="LessOrEqual", ge="GreaterOrEqual")


def unary(op_type: str) -> Function:
    return lambda run, x: run(op_type, x)


def binary(op_type: str, **attributes: Any) -> Function:
    return lambda run, a, b: run(op_type, a, b, **attributes)


def bitwise(logical: str) -> Function:
    return lambda run, a, b: run(logical if a.dtype == bool else f"Bitwise{logical}", a, b)


def remainder(run: NodeRunner, a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        raise NotImplementedError("ONNX's Mod of reals has only the dividend's sign")
    return run("Mod", a, b)


def clamp(run: NodeRunner, x: Array, min: Array | None, max: Array | None) -> Array:
    if all(bound is None or bound.ndim == 0 for bound in (min, max)):
        if x.dtype.kind == "f":
            # In ONNX, a bound that is left out is the largest finite value.
            min = np.array(-np.inf, x.dtype) if min is None else min
            max = np.array(np.inf, x.dtype) if max is None else max
        return run("Clip", x, min, max)
    # Clip takes only scalar bounds, and ONNX defines it as these two.
    raised = x if min is None else run("Max", x, min)
    return raised if max is None else run("Min", raised, max)


def linear_map(op_type: str) -> Function:
    return lambda run, x, scale, zero_point, dim: run(op_type, x, scale, zero_point, axis=dim)


def cast(run: NodeRunner, x: Array, dtype: str) -> Array:
    return run("Cast", x, to=onnx_type(dtype), saturate=0 if "float8" in dtype else None)


OPS: Ops = {
    **{name: unary(op_type) for name, op_type in UNARY.items()},
    **{name: binary(op_type) for name, op_type in BINARY.items()},
    **{f"bitwise_{name.lower()}": bitwise(name) for name in ["And", "Or", "Xor"]},
    "bitwise_not": lambda run, x: run("Not" if x.dtype == bool else "BitwiseNot", x),
    "shift_left": binary("BitShift", direction="LEFT"),
    "shift_right": binary("BitShift", direction="RIGHT"),
    "gelu": lambda run, x, approximate: run("Gelu", x, approximate=approximate),
    "elu": lambda run, x, alpha: run("Elu", x, alpha=real_attribute(alpha, x)),
    "prelu": lambda run, x, slope: run("PRelu", x, slope),
    "remainder": remainder,
    "ne": lambda run, a, b: run("Not", run("Equal", a, b)),
    "where": lambda run, condition, a, b: run("Where", condition, a, b),
    "clamp": clamp,
    "cast": cast,
    "quantize": linear_map("QuantizeLinear"),
    "dequantize": linear_map("DequantizeLinear"),
}
