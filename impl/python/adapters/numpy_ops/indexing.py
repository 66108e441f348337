"""Indexing, movement and order, by NumPy's own functions."""

from __future__ import annotations

from typing import Any

import numpy as np
from array_conventions import Array, Ops, at, corner, places, scalar_as_row, sum_type


def added(x: Array, where: Any, source: Array) -> Array:
    out = x.copy()
    np.add.at(out, where, source)
    return out


def scatter_add(x: Array, dim: int, index: Array, source: Array) -> Array:
    return added(x, places(index, dim), corner(source, index.shape))


def index_add(x: Array, dim: int, index: Array, source: Array) -> Array:
    return added(x, at(dim, x.ndim, index), source)


def pad(x: Array, before: list[int], after: list[int], mode: str, value: float) -> Array:
    if x.ndim == 0:  # np.pad needs an axis.
        return x
    widths = list(zip(before, after))
    if mode == "constant":
        return np.pad(x, widths, constant_values=np.array(value).astype(x.dtype))
    return np.pad(x, widths, "edge" if mode == "replicate" else "reflect")


def sort(x: Array, dim: int, descending: bool, stable: bool) -> tuple[Array, Array]:
    # NumPy sorts upwards only. Reversing both the input and the order keeps equals as they came.
    order = np.argsort(np.flip(x, dim) if descending else x, dim, "stable" if stable else None)
    if descending:
        order = x.shape[dim] - 1 - np.flip(order, dim)
    return np.take_along_axis(x, order, dim), order


def topk(x: Array, k: int, dim: int, largest: bool) -> tuple[Array, ...]:
    return tuple(each[at(dim, x.ndim, slice(k))] for each in sort(x, dim, largest, stable=False))


def array_ops(library: Any) -> Ops:
    """The ops that NumPy and jax.numpy spell alike."""
    return {
        "gather": scalar_as_row(lambda x, dim, index: x[places(index, dim)]),
        "index_select": scalar_as_row(lambda x, dim, index: library.take(x, index, dim)),
        "concat": lambda a, b, c, dim: library.concatenate([a, b] if c is None else [a, b, c], dim),
        "slice": lambda x, dim, start, stop, step: x[at(dim, x.ndim, slice(start, stop, step))],
        "flip": scalar_as_row(lambda x, dims: library.flip(x, dims)),
        "permute": lambda x, dims: library.transpose(x, dims),
        "reshape": lambda x, shape: library.reshape(x, shape),
        "argmax": scalar_as_row(lambda x, dim, keepdim: library.argmax(x, dim, keepdims=keepdim)),
        "argmin": scalar_as_row(lambda x, dim, keepdim: library.argmin(x, dim, keepdims=keepdim)),
    }


OPS: Ops = {
    **array_ops(np),
    "scatter_add": scalar_as_row(scatter_add),
    "index_add": scalar_as_row(index_add),
    "nonzero": lambda x: np.argwhere(x),
    "pad": pad,
    "sort": scalar_as_row(sort),
    "topk": topk,
    "cumsum": scalar_as_row(lambda x, dim: np.cumsum(x, dim, sum_type(x, None))),
}
