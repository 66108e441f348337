"""Products, normalisation and pooling. What JAX lacks is written in it, in float32 or wider."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
from array_conventions import Ops, along, scalar_as_row
from jax import Array, lax
from numpy_ops.layers import affine, split, window_counts

from jax_ops.elementwise import widened


def wide_type(x: Array) -> Any:
    return jnp.promote_types(x.dtype, "float32")


def linear(x: Array, weight: Array, bias: Array | None) -> Array:
    sums = jnp.matmul(x, weight.T, preferred_element_type=wide_type(x))
    return affine(sums, None, bias).astype(x.dtype)


def scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: str) -> Array:
    arithmetic = jnp.promote_types(dtype, "float32")
    sums = jnp.matmul(a, b, preferred_element_type="int32" if a.dtype == "int8" else arithmetic)
    return (sums.astype(arithmetic) * scale_a * scale_b).astype(dtype)


def convolved(x: Array, weight: Array, bias: Array | None, groups: int, **window: Any) -> Array:
    sums = lax.conv_general_dilated(
        x, weight, feature_group_count=groups, preferred_element_type=wide_type(x), **window
    )
    return affine(sums, None, bias, 1).astype(x.dtype)


def conv(stride: list[int], padding: list[int], dilation: list[int], **rest: Any) -> Array:
    margins = list(zip(padding, padding))
    return convolved(window_strides=stride, padding=margins, rhs_dilation=dilation, **rest)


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
    # lax.conv_transpose has no groups. It is this convolution of a dilated input.
    kernel = weight.shape[2:]
    filters = split(jnp.flip(weight, tuple(range(2, x.ndim))), 0, groups).swapaxes(1, 2)
    reaches = [d * (k - 1) - p for d, k, p in zip(dilation, kernel, padding)]
    return convolved(
        x,
        filters.reshape(groups * weight.shape[1], len(weight) // groups, *kernel),
        bias,
        groups,
        window_strides=[1] * len(kernel),
        padding=[(reach, reach + extra) for reach, extra in zip(reaches, output_padding)],
        lhs_dilation=stride,
        rhs_dilation=dilation,
    )


def attention(
    query: Array, key: Array, value: Array, mask: Array | None, causal: bool, scale: float | None
) -> Array:
    if value.shape != key.shape:
        raise NotImplementedError("JAX's attention needs values as wide as the keys")
    masks = {} if mask is None else {"mask" if mask.dtype == bool else "bias": mask}
    by_position = (each.swapaxes(1, 2) for each in (query, key, value))
    out = jax.nn.dot_product_attention(*by_position, scale=scale, is_causal=causal, **masks)
    return out.swapaxes(1, 2)


def mean_of_last(x: Array, axes: int) -> Array:
    return x.mean(tuple(range(-axes, 0)), keepdims=True)


def scaled_to_one(x: Array, axes: int, eps: float) -> Array:
    return x * lax.rsqrt(mean_of_last(x * x, axes) + eps)


def standardized(x: Array, axes: int, eps: float) -> Array:
    return scaled_to_one(widened(x) - mean_of_last(widened(x), axes), axes, eps)


def rms_norm(x: Array, axes: int, weight: Array | None, eps: float) -> Array:
    return affine(scaled_to_one(widened(x), axes, eps), weight, None).astype(x.dtype)


def layer_norm(x: Array, axes: int, weight: Array | None, bias: Array | None, eps: float) -> Array:
    return affine(standardized(x, axes, eps), weight, bias).astype(x.dtype)


def group_norm(
    x: Array, groups: int, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    normal = standardized(split(x, 1, groups), x.ndim - 1, eps).reshape(x.shape)
    return affine(normal, weight, bias, 1).astype(x.dtype)


def batch_norm(
    x: Array, mean: Array, variance: Array, weight: Array | None, bias: Array | None, eps: float
) -> Array:
    scale = lax.rsqrt(along(widened(variance), 1, x.ndim) + eps)
    return affine((widened(x) - along(mean, 1, x.ndim)) * scale, weight, bias, 1).astype(x.dtype)


def windows(
    x: Array,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
) -> dict[str, Any]:
    """As lax.reduce_window takes them. Under ceil_mode the last may reach past the padding."""
    counts = window_counts(x, kernel, stride, padding, dilation, ceil_mode)
    axes = zip(counts, x.shape[2:], kernel, stride, padding, dilation)
    margins = [
        (p, max((n - 1) * s + d * (k - 1) + 1 - size - p, 0)) for n, size, k, s, p, d in axes
    ]
    return {
        "window_dimensions": [1, 1, *kernel],
        "window_strides": [1, 1, *stride],
        "padding": [(0, 0), (0, 0), *margins],
        "window_dilation": [1, 1, *dilation],
    }


def max_pool(x: Array, **window: Any) -> Array:
    return lax.reduce_window(x, -math.inf, lax.max, **windows(x, **window))


def avg_pool(x: Array, padding: list[int], count_include_pad: bool, **rest: Any) -> Array:
    window = windows(x, padding=padding, dilation=[1] * len(padding), **rest)
    sums = lax.reduce_window(widened(x), 0.0, lax.add, **window)
    counted = jnp.ones((1, 1, *x.shape[2:]), sums.dtype)
    if count_include_pad:
        # What ceil_mode reaches beyond the padding is never counted.
        margins = window["padding"]
        counted = jnp.pad(counted, [(p, min(p, end)) for p, end in margins], constant_values=1)
        window["padding"] = [(0, max(end - p, 0)) for p, end in margins]
    return (sums / lax.reduce_window(counted, 0.0, lax.add, **window)).astype(x.dtype)


OPS: Ops = {
    "matmul": lambda a, b: jnp.matmul(a, b),
    "linear": linear,
    "scaled_matmul": scaled_matmul,
    "conv": conv,
    "conv_transpose": conv_transpose,
    "attention": attention,
    "softmax": scalar_as_row(lambda x, dim: jax.nn.softmax(x, dim)),
    "log_softmax": scalar_as_row(lambda x, dim: jax.nn.log_softmax(x, dim)),
    "logsumexp": scalar_as_row(lambda x, dim, keepdim: jax.nn.logsumexp(x, dim, keepdims=keepdim)),
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "max_pool": max_pool,
    "avg_pool": avg_pool,
}
