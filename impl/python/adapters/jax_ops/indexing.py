"""Indexing, movement and order, by jax.numpy and jax.lax."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from array_conventions import Ops, at, corner, places, scalar_as_row, sum_type
from jax import Array, lax
from numpy_ops.indexing import array_ops


def scatter_add(x: Array, dim: int, index: Array, source: Array) -> Array:
    return x.at[places(index, dim)].add(corner(source, index.shape))


def index_add(x: Array, dim: int, index: Array, source: Array) -> Array:
    return x.at[at(dim, x.ndim, index)].add(source)


def pad(x: Array, before: list[int], after: list[int], mode: str, value: float) -> Array:
    if x.ndim == 0:  # jnp.pad needs an axis.
        return x
    widths = list(zip(before, after))
    if mode == "constant":
        return jnp.pad(x, widths, constant_values=np.array(value).astype(x.dtype))
    return jnp.pad(x, widths, "edge" if mode == "replicate" else "reflect")


def sort(x: Array, dim: int, descending: bool, stable: bool) -> tuple[Array, Array]:
    order = jnp.argsort(x, dim, stable=stable, descending=descending).astype("int64")
    return jnp.take_along_axis(x, order, dim), order


def topk(x: Array, k: int, dim: int, largest: bool) -> tuple[Array, ...]:
    if not largest:  # lax.top_k has only the largest.
        return tuple(each[at(dim, x.ndim, slice(k))] for each in sort(x, dim, False, False))
    values, order = lax.top_k(x, k, axis=dim)
    return values, order.astype("int64")


OPS: Ops = {
    **array_ops(jnp),
    "scatter_add": scalar_as_row(scatter_add),
    "index_add": scalar_as_row(index_add),
    "pad": pad,
    "sort": scalar_as_row(sort),
    "topk": topk,
    "cumsum": scalar_as_row(lambda x, dim: jnp.cumsum(x, dim, sum_type(x, None))),
}
