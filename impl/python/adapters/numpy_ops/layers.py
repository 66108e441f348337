"""Products, normalisation and pooling. NumPy has only matmul; the rest are written in float64."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from array_conventions import Array, Function, Ops, along, scalar_as_row, wide


def in_float64(formula: Function, data: str = "x") -> Function:
    """Widens the real tensors, and rounds the result to the type of the argument `data`."""

    def method(**arguments: Any) -> Array:
        reals = {
            name: wide(value)
            for name, value in arguments.items()
            if isinstance(value, np.ndarray) and value.dtype != bool
        }
        return np.asarray(formula(**{**arguments, **reals})).astype(arguments[data].dtype)

    return method


def affine(x: Array, weight: Array | None, bias: Array | None, dim: int | None = None) -> Array:
    scaled = x if weight is None else x * along(weight, dim, x.ndim)
    return scaled if bias is None else scaled + along(bias, dim, x.ndim)


def scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: str) -> Array:
    return (wide(a) @ wide(b) * wide(scale_a) * wide(scale_b)).astype(dtype)


def taps(
    kernel: Sequence[int], stride: list[int], dilation: list[int], counts: Sequence[int]
) -> Iterator[tuple[Any, Any]]:
    """For each place in a kernel: its index, and that of what it meets in `counts` windows."""
    for place in np.ndindex(*kernel):
        spans = zip(place, dilation, stride, counts)
        yield (..., *place), (..., *(slice(k * d, k * d + n * s, s) for k, d, s, n in spans))


def padded(x: Array, before: list[int], after: list[int], value: float) -> Array:
    return np.pad(x, [(0, 0), (0, 0), *zip(before, after)], constant_values=value)


def window_counts(
    x: Array,
    kernel: Sequence[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool = False,
) -> list[int]:
    counts = []
    for size, k, s, p, d in zip(x.shape[2:], kernel, stride, padding, dilation):
        last = (size + 2 * p - d * (k - 1) - 1 + (s - 1 if ceil_mode else 0)) // s
        # ceil_mode adds no window that starts past the input.
        counts.append(last if ceil_mode and last * s >= size + p else last + 1)
    return counts


def split(array: Array, axis: int, groups: int) -> Array:
    shape = array.shape
    return array.reshape(*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])


def conv(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    groups: int,
) -> Array:
    counts = window_counts(x, weight.shape[2:], stride, padding, dilation)
    image, filters = split(padded(x, padding, padding, 0), 1, groups), split(weight, 0, groups)
    out = np.zeros([len(x), len(weight), *counts])
    for tap, met in taps(weight.shape[2:], stride, dilation, counts):
        out += np.einsum("ngc...,goc->ngo...", image[met], filters[tap]).reshape(out.shape)
    return affine(out, None, bias, 1)


def conv_transpose(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: list[int],
    padding: list[int],
    output_padding: list[int],
    dilation: list[int],
    groups: int,
) -> Array:
    axes = zip(x.shape[2:], weight.shape[2:], stride, dilation, output_padding)
    sizes = [(size - 1) * s + (k - 1) * d + 1 + extra for size, k, s, d, extra in axes]
    image, filters = split(x, 1, groups), split(weight, 0, groups)
    out = np.zeros([len(x), groups * weight.shape[1], *sizes])
    for tap, met in taps(weight.shape[2:], stride, dilation, x.shape[2:]):
        out[met] += np.einsum("ngc...,gco->ngo...", image, filters[tap]).reshape(out[met].shape)
    inner: Any = (..., *(slice(p, size - p) for p, size in zip(padding, sizes)))
    return affine(out[inner], None, bias, 1)


def less_maximum(x: Array, dim: int) -> Array:
    return x - x.max(dim, keepdims=True, initial=-np.inf)


def softmax(x: Array, dim: int) -> Array:
    weights = np.exp(less_maximum(x, dim))
    return weights / weights.sum(dim, keepdims=True)


def log_softmax(x: Array, dim: int) -> Array:
    shifted = less_maximum(x, dim)
    return shifted - np.log(np.exp(shifted).sum(dim, keepdims=True))


def logsumexp(x: Array, dim: int, keepdim: bool) -> Array:
    shift = np.nan_to_num(x.max(dim, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    out = shift + np.log(np.exp(x - shift).sum(dim, keepdims=True))
    return out if keepdim else out.squeeze(dim)


def attention(
    query: Array, key: Array, value: Array, mask: Array | None, causal: bool, scale: float | None
) -> Array:
    repeats = query.shape[1] // max(key.shape[1], 1)
    scores = query @ key.repeat(repeats, 1).swapaxes(2, 3)
    scores *= 1 / math.sqrt(max(query.shape[3], 1)) if scale is None else scale
    if causal:
        mask = np.tri(query.shape[2], key.shape[2], dtype=bool)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    return softmax(scores, 3) @ value.repeat(repeats, 1)


def mean_of_last(x: Array, axes: int) -> Array:
    return x.sum(tuple(range(-axes, 0)), keepdims=True) / math.prod(x.shape[-axes:])


def rms_norm(x: Array, axes: int, weight: Array | None, eps: float) -> Array:
    return affine(x / np.sqrt(mean_of_last(x * x, axes) + eps), weight, None)


def layer_norm(x: Array, axes: int, weight: Array | None, bias: Array | None, eps: float) -> Array:
    return affine(rms_norm(x - mean_of_last(x, axes), axes, None, eps), weight, bias)


def group_norm(
    x: Array, groups: int, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    normal = layer_norm(split(x, 1, groups), x.ndim - 1, None, None, eps)
    return affine(normal.reshape(x.shape), weight, bias, 1)


def batch_norm(
    x: Array, mean: Array, variance: Array, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    normal = (x - along(mean, 1, x.ndim)) / np.sqrt(along(variance, 1, x.ndim) + eps)
    return affine(normal, weight, bias, 1)


def max_pool(
    x: Array,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
) -> Array:
    counts = window_counts(x, kernel, stride, padding, dilation, ceil_mode)
    image = padded(x, padding, [p + s for p, s in zip(padding, stride)], -np.inf)
    parts = (image[met] for _, met in taps(kernel, stride, dilation, counts))
    return functools.reduce(np.maximum, parts)


def avg_pool(
    x: Array,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    count_include_pad: bool,
) -> Array:
    dense = [1] * len(kernel)
    counts = window_counts(x, kernel, stride, padding, dense, ceil_mode)

    def sums(values: Array, pad_value: float) -> Any:
        # What ceil_mode reaches beyond the padding is never counted.
        image = padded(padded(values, padding, padding, pad_value), [0] * len(kernel), stride, 0)
        return sum(image[met] for _, met in taps(kernel, stride, dense, counts))

    return sums(x, 0) / sums(np.ones([1, 1, *x.shape[2:]]), count_include_pad)


OPS: Ops = {
    # ml_dtypes has no matmul, so NumPy multiplies bfloat16 as float32.
    "matmul": lambda a, b: np.matmul(a, b).astype(a.dtype),
    "linear": in_float64(lambda x, weight, bias: affine(x @ weight.T, None, bias)),
    "scaled_matmul": scaled_matmul,
    "conv": in_float64(conv),
    "conv_transpose": in_float64(conv_transpose),
    "attention": in_float64(attention, "query"),
    "softmax": scalar_as_row(in_float64(softmax)),
    "log_softmax": scalar_as_row(in_float64(log_softmax)),
    "logsumexp": scalar_as_row(in_float64(logsumexp)),
    "layer_norm": in_float64(layer_norm),
    "rms_norm": in_float64(rms_norm),
    "group_norm": in_float64(group_norm),
    "batch_norm": in_float64(batch_norm),
    "max_pool": in_float64(max_pool),
    "avg_pool": in_float64(avg_pool),
}
