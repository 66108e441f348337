"""Indexing, movement and order, as ONNX's nodes."""

from __future__ import annotations

import numpy as np
from array_conventions import Array, Function, Ops, along, corner, scalar_as_row

from onnx_ops.nodes import NodeRunner, int64s, onnx_type

# ONNX's way to say that a slice runs to the end of its axis.
LAST, FIRST = 2**63 - 1, -(2**63)


def scatter_add(run: NodeRunner, x: Array, dim: int, index: Array, source: Array) -> Array:
    return run("ScatterElements", x, index, corner(source, index.shape), axis=dim, reduction="add")


def index_add(run: NodeRunner, x: Array, dim: int, index: Array, source: Array) -> Array:
    spread = np.broadcast_to(along(index, dim, x.ndim), source.shape)
    return scatter_add(run, x, dim, spread, source)


def nonzero(run: NodeRunner, x: Array) -> Array:
    # A 0-d tensor is taken for a row, whose one axis is then dropped.
    return run("NonZero", np.atleast_1d(x)).T[:, : x.ndim]


def slice_of(
    run: NodeRunner, x: Array, dim: int, start: int | None, stop: int | None, step: int
) -> Array:
    bounds = (start or 0, LAST if stop is None else stop, dim, step)
    return run("Slice", x, *(int64s([each]) for each in bounds))


def flip(run: NodeRunner, x: Array, dims: list[int]) -> Array:
    if not dims:
        return run("Identity", x)
    back = int64s([-1] * len(dims))
    return run("Slice", x, back, int64s([FIRST] * len(dims)), int64s(dims), back)


def pad(
    run: NodeRunner, x: Array, before: list[int], after: list[int], mode: str, value: float
) -> Array:
    if x.ndim == 0:  # Pad needs an axis.
        return run("Identity", x)
    constant = np.array(value).astype(x.dtype) if mode == "constant" else None
    mode = "edge" if mode == "replicate" else mode
    return run("Pad", x, int64s(before + after), constant, mode=mode)


def place_of_extreme(op_type: str) -> Function:
    def function(run: NodeRunner, x: Array, dim: int | None, keepdim: bool) -> Array:
        if dim is not None:
            return run(op_type, x, axis=dim, keepdims=keepdim)
        return run(op_type, x.ravel()).reshape([1] * x.ndim if keepdim else [])

    return scalar_as_row(function)


def topk(run: NodeRunner, x: Array, k: int, dim: int, largest: bool) -> tuple[Array, ...]:
    return run.several(2, "TopK", x, int64s([k]), axis=dim, largest=largest)


def sort(run: NodeRunner, x: Array, dim: int, descending: bool, stable: bool) -> tuple[Array, ...]:
    # ONNX puts the first of equals first, so this is always stable.
    return topk(run, x, x.shape[dim], dim, descending)


def cumsum(run: NodeRunner, x: Array, dim: int) -> Array:
    # ONNX sums integers in their own type.
    terms = run("Cast", x, to=onnx_type("int64")) if x.dtype.kind in "iu" else x
    return run("CumSum", terms, int64s(dim))


OPS: Ops = {
    "gather": scalar_as_row(lambda run, x, dim, index: run("GatherElements", x, index, axis=dim)),
    "index_select": scalar_as_row(lambda run, x, dim, index: run("Gather", x, index, axis=dim)),
    "scatter_add": scalar_as_row(scatter_add),
    "index_add": scalar_as_row(index_add),
    "nonzero": nonzero,
    "concat": lambda run, a, b, c, dim: run("Concat", a, b, c, axis=dim),
    "slice": slice_of,
    "flip": scalar_as_row(flip),
    "permute": lambda run, x, dims: run("Transpose", x, perm=[d % x.ndim for d in dims] or None),
    "reshape": lambda run, x, shape: run("Reshape", x, int64s(shape), allowzero=0 in shape),
    "pad": pad,
    "argmax": place_of_extreme("ArgMax"),
    "argmin": place_of_extreme("ArgMin"),
    "sort": scalar_as_row(sort),
    "topk": topk,
    "cumsum": scalar_as_row(cumsum),
}
