"""NumPy as a backend: its own ops where it has them, and the others written in it."""

from __future__ import annotations

from typing import Any

import numpy as np
from array_conventions import DTYPES, Function, reduced_axes, sum_type, wide
from graph_program import given, interpret, read_program
from numpy_ops import elementwise, indexing, layers, splines
from numpy_ops.splines import Array, Spline

GENERATORS = {"pcg64": np.random.PCG64, "philox": np.random.Philox, "mt19937": np.random.MT19937}


def values_within(dtype: np.dtype[Any], low: float, high: float) -> tuple[Array, Array]:
    """The least and the greatest value of `dtype` in [low, high)."""
    first, last, infinity = np.array([[low], [high], [np.inf]]).astype(dtype)
    if low == high:
        return first, last
    return (
        first if wide(first)[0] >= low else np.nextafter(first, infinity),
        last if wide(last)[0] < high else np.nextafter(last, -infinity),
    )


def with_arrays(method: Function) -> Function:
    """NumPy gives a scalar for a 0-d result, and the next node of a graph needs an array."""

    def function(**arguments: Any) -> tuple[Array, ...]:
        out = method(**arguments)
        return tuple(map(np.asarray, out if isinstance(out, tuple) else (out,)))

    return function


class Backend:
    name = "numpy"
    version = np.__version__
    dtypes = DTYPES

    def __init__(self, generator: str = "pcg64") -> None:
        if generator.lower() not in GENERATORS:
            raise ValueError(f"unknown generator '{generator}'; give {', '.join(GENERATORS)}")
        self._generator = GENERATORS[generator.lower()]

    def reduce_any(self, x: Array, dims: list[int] | None, keepdim: bool, dtype: None) -> Any:
        return np.any(x, reduced_axes(x, dims), keepdims=keepdim)

    def reduce_all(self, x: Array, dims: list[int] | None, keepdim: bool, dtype: None) -> Any:
        return np.all(x, reduced_axes(x, dims), keepdims=keepdim)

    def reduce_min(self, x: Array, dims: list[int] | None, keepdim: bool, dtype: None) -> Any:
        return np.min(x, reduced_axes(x, dims), keepdims=keepdim)

    def reduce_max(self, x: Array, dims: list[int] | None, keepdim: bool, dtype: None) -> Any:
        return np.max(x, reduced_axes(x, dims), keepdims=keepdim)

    def reduce_count_nonzero(
        self, x: Array, dims: list[int] | None, keepdim: bool, dtype: None
    ) -> Any:
        return np.count_nonzero(x, reduced_axes(x, dims), keepdims=keepdim)

    def reduce_sum(self, x: Array, dims: list[int] | None, keepdim: bool, dtype: str | None) -> Any:
        return np.sum(x, reduced_axes(x, dims), sum_type(x, dtype), keepdims=keepdim)

    def reduce_nansum(
        self, x: Array, dims: list[int] | None, keepdim: bool, dtype: str | None
    ) -> Any:
        return np.nansum(x, reduced_axes(x, dims), sum_type(x, dtype), keepdims=keepdim)

    def reduce_mean(
        self, x: Array, dims: list[int] | None, keepdim: bool, dtype: str | None
    ) -> Any:
        return np.mean(x, reduced_axes(x, dims), dtype, keepdims=keepdim)

    def random_uniform(
        self, shape: list[int], dtype: str, low: float, high: float, seed: int
    ) -> Array:
        # NumPy has bounds for float64 alone, and says that rounding may reach `high`.
        draws = np.random.Generator(self._generator(seed)).uniform(low, high, shape)
        first, last = values_within(np.dtype(dtype), low, high)
        return np.asarray(np.clip(draws, wide(first)[0], wide(last)[0])).astype(dtype)

    def random_uniform_like(
        self, x: Array, dtype: str | None, low: float, high: float, seed: int
    ) -> Array:
        return self.random_uniform(list(x.shape), dtype or x.dtype.name, low, high, seed)

    def graph(self, program: str, model: Array, **inputs: Array | None) -> tuple[Array, ...]:
        constants, nodes, outputs = read_program(
            program, lambda op: with_arrays(getattr(self, op)) if hasattr(self, op) else None
        )
        with np.errstate(all="ignore"):
            return interpret(nodes, outputs, {**given(inputs), **constants})

    def spline_basis(
        self, pseudo: Array, kernel_size: Array, is_open_spline: Array, degree: int
    ) -> tuple[Array, Array]:
        spline = Spline(wide(pseudo), kernel_size, is_open_spline, degree)
        return spline.basis().astype(pseudo.dtype), spline.weight_index()

    def spline_basis_backward(
        self,
        grad_basis: Array,
        pseudo: Array,
        kernel_size: Array,
        is_open_spline: Array,
        degree: int,
    ) -> Array:
        spline = Spline(wide(pseudo), kernel_size, is_open_spline, degree)
        return spline.grad_pseudo(wide(grad_basis)).astype(pseudo.dtype)

    def spline_weighting(self, x: Array, weight: Array, basis: Array, weight_index: Array) -> Array:
        return splines.weighting(wide(x), wide(weight), wide(basis), weight_index).astype(x.dtype)

    def spline_weighting_backward_x(
        self, grad_out: Array, weight: Array, basis: Array, weight_index: Array
    ) -> Array:
        grad = splines.grad_x(wide(grad_out), wide(weight), wide(basis), weight_index)
        return grad.astype(grad_out.dtype)

    def spline_weighting_backward_weight(
        self, grad_out: Array, x: Array, basis: Array, weight_index: Array, num_weights: int
    ) -> Array:
        grad = splines.grad_weight(wide(grad_out), wide(x), wide(basis), weight_index, num_weights)
        return grad.astype(grad_out.dtype)

    def spline_weighting_backward_basis(
        self, grad_out: Array, x: Array, weight: Array, weight_index: Array
    ) -> Array:
        grad = splines.grad_basis(wide(grad_out), wide(x), wide(weight), weight_index)
        return grad.astype(grad_out.dtype)

    def spline_conv(
        self,
        x: Array,
        edge_index: Array,
        pseudo: Array,
        weight: Array,
        kernel_size: Array,
        is_open_spline: Array,
        degree: int,
        norm: bool,
        root_weight: Array | None,
        bias: Array | None,
    ) -> Array:
        receivers, senders = edge_index
        spline = Spline(wide(pseudo), kernel_size, is_open_spline, degree)
        messages = splines.weighting(
            wide(x)[senders], wide(weight), spline.basis(), spline.weight_index()
        )
        out = splines.sum_by_node(messages, receivers, len(x))
        if norm:
            out = splines.per_degree(out, receivers)
        if root_weight is not None:
            out += wide(x) @ wide(root_weight)
        if bias is not None:
            out += wide(bias)
        return out.astype(x.dtype)

    def spline_conv_backward(
        self,
        grad_out: Array,
        x: Array,
        edge_index: Array,
        pseudo: Array,
        weight: Array,
        kernel_size: Array,
        is_open_spline: Array,
        degree: int,
        norm: bool,
        root_weight: Array | None,
        bias: Array | None,
    ) -> tuple[Array, ...]:
        dtype = x.dtype
        grad_out, x, weight = wide(grad_out), wide(x), wide(weight)
        receivers, senders = edge_index
        spline = Spline(wide(pseudo), kernel_size, is_open_spline, degree)
        basis, index = spline.basis(), spline.weight_index()
        grad_messages = (splines.per_degree(grad_out, receivers) if norm else grad_out)[receivers]
        grads = [
            splines.sum_by_node(
                splines.grad_x(grad_messages, weight, basis, index), senders, len(x)
            ),
            spline.grad_pseudo(splines.grad_basis(grad_messages, x[senders], weight, index)),
            splines.grad_weight(grad_messages, x[senders], basis, index, len(weight)),
        ]
        if root_weight is not None:
            grads[0] += grad_out @ wide(root_weight).T
            grads.append(x.T @ grad_out)
        if bias is not None:
            grads.append(grad_out.sum(0))
        return tuple(grad.astype(dtype) for grad in grads)


for family in (elementwise, layers, indexing):
    for op, function in family.OPS.items():
        # Overflow and NaN are results here, not causes for a warning.
        setattr(Backend, op, staticmethod(np.errstate(all="ignore")(function)))
