"""The spline ops, which NumPy lacks, in float64 arrays. docs/reference/ops.md defines them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The most weights gathered at once, unless one edge needs more.
CHUNK_ELEMENTS = 1 << 18


def pieces(f: Array, degree: int) -> Array:
    """The polynomials that are not zero in a cell, at fraction `f`, along a new last axis."""
    g = 1 - f
    if degree == 1:
        return np.stack([g, f], -1)
    if degree == 2:
        return np.stack([g * g / 2, 0.5 + f * g, f * f / 2], -1)
    return np.stack([g**3, 4 - 3 * f * f * (1 + g), 4 - 3 * g * g * (1 + f), f**3], -1) / 6


def slopes(f: Array, degree: int) -> Array:
    """The derivatives of `pieces`."""
    g = 1 - f
    if degree == 1:
        return np.stack([-np.ones_like(f), np.ones_like(f)], -1)
    if degree == 2:
        return np.stack([-g, g - f, f], -1)
    return np.stack([-g * g, f * (3 * f - 4), g * (4 - 3 * g), f * f], -1) / 2


def combine(operation: np.ufunc, edges: int, factors: Sequence[Array]) -> Array:
    """For each edge, every choice of one column from each factor. The first varies fastest."""
    result = np.full((edges, 1), operation.identity)
    for factor in factors:
        columns = factor.shape[1] * result.shape[1]
        result = operation(factor[:, :, None], result[:, None, :]).reshape(edges, columns)
    return result


class Spline:
    """Where each edge's pseudo-coordinates lie on the kernel."""

    def __init__(self, pseudo: Array, kernel_size: Array, is_open: Array, degree: int) -> None:
        self.edges = len(pseudo)
        self.degree = degree
        self.sizes = kernel_size.astype(np.int64)
        self.scales = self.sizes - degree * is_open.astype(np.int64)
        self.fractions, self.cells = np.modf((pseudo * self.scales).T)

    def basis(self) -> Array:
        return combine(np.multiply, self.edges, list(pieces(self.fractions, self.degree)))

    def weight_index(self) -> Array:
        steps = self.cells.astype(np.int64)[:, :, None] + np.arange(self.degree + 1)
        strides = np.cumprod(self.sizes) // self.sizes
        offsets = steps % self.sizes[:, None, None] * strides[:, None, None]
        return combine(np.add, self.edges, list(offsets))

    def grad_pseudo(self, grad_basis: Array) -> Array:
        values = list(pieces(self.fractions, self.degree))
        grad = np.empty((self.edges, len(values)))
        for axis, slope in enumerate(slopes(self.fractions, self.degree)):
            factors = [*values[:axis], slope * self.scales[axis], *values[axis + 1 :]]
            grad[:, axis] = (grad_basis * combine(np.multiply, self.edges, factors)).sum(1)
        return grad


def edge_chunks(index: Array, weight_shape: tuple[int, ...]) -> Iterator[slice]:
    per_edge = max(1, index.shape[1] * weight_shape[1] * weight_shape[2])
    step = max(1, CHUNK_ELEMENTS // per_edge)
    return (slice(start, start + step) for start in range(0, len(index), step))


def weighting(x: Array, weight: Array, basis: Array, index: Array) -> Array:
    out = np.empty((len(x), weight.shape[2]))
    for e in edge_chunks(index, weight.shape):
        out[e] = np.einsum("esi,esio->eo", basis[e, :, None] * x[e, None, :], weight[index[e]])
    return out


def grad_x(grad_out: Array, weight: Array, basis: Array, index: Array) -> Array:
    return weighting(grad_out, weight.transpose(0, 2, 1), basis, index)


def grad_weight(grad_out: Array, x: Array, basis: Array, index: Array, num_weights: int) -> Array:
    grad = np.zeros((num_weights, x.shape[1], grad_out.shape[1]))
    for e in edge_chunks(index, grad.shape):
        np.add.at(grad, index[e], np.einsum("es,ei,eo->esio", basis[e], x[e], grad_out[e]))
    return grad


def grad_basis(grad_out: Array, x: Array, weight: Array, index: Array) -> Array:
    grad = np.empty(index.shape)
    for e in edge_chunks(index, weight.shape):
        grad[e] = np.einsum("eio,esio->es", x[e, :, None] * grad_out[e, None, :], weight[index[e]])
    return grad


def sum_by_node(rows: Array, nodes: Array, num_nodes: int) -> Array:
    total = np.zeros((num_nodes, rows.shape[1]))
    np.add.at(total, nodes, rows)
    return total


def per_degree(rows: Array, receivers: Array) -> Array:
    return rows / np.maximum(np.bincount(receivers, minlength=len(rows)), 1)[:, None]
