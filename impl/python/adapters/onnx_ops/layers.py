"""Products, normalisation and pooling, as ONNX's nodes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from array_conventions import Array, Function, Ops, scalar_as_row

from onnx_ops.nodes import NodeRunner, int64s, onnx_type, real_attribute

ATTRIBUTES = {
    "kernel": "kernel_shape",
    "stride": "strides",
    "dilation": "dilations",
    "groups": "group",
}


def windowed(op_type: str) -> Function:
    """A convolution or a pooling."""

    def function(
        run: NodeRunner,
        x: Array,
        padding: list[int],
        weight: Array | None = None,
        bias: Array | None = None,
        **rest: Any,
    ) -> Array:
        attributes = {ATTRIBUTES.get(name, name): value for name, value in rest.items()}
        return run(op_type, x, weight, bias, pads=padding + padding, **attributes)

    return function


def linear(run: NodeRunner, x: Array, weight: Array, bias: Array | None) -> Array:
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    return run("Gemm", rows, weight, bias, transB=1).reshape(*x.shape[:-1], len(weight))


def scaled_matmul(
    run: NodeRunner, a: Array, b: Array, scale_a: Array, scale_b: Array, dtype: str
) -> Array:
    arithmetic = "float64" if dtype == "float64" else "float32"
    out = run("Cast", run("MatMulInteger", a, b), to=onnx_type(arithmetic))
    for scale in (scale_a, scale_b):
        out = run("Mul", out, scale.astype(arithmetic))
    return run("Cast", out, to=onnx_type(dtype))


def attention(
    run: NodeRunner,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    causal: bool,
    scale: float | None,
) -> Array:
    if mask is not None:
        # ONNX would pad a mask's last axis with removed keys, where we broadcast it.
        mask = np.broadcast_to(mask, (*mask.shape[:-1], key.shape[2]))
    scale = None if scale is None else real_attribute(scale, query)
    return run("Attention", query, key, value, mask, is_causal=causal, scale=scale)


def given_or(tensor: Array | None, neutral: int, shape: tuple[int, ...], like: Array) -> Array:
    """ONNX requires some weights and biases that are optional here."""
    return np.full(shape, neutral, like.dtype) if tensor is None else tensor


def statistics(x: Array, eps: float) -> dict[str, Any]:
    """By default, ONNX would find the mean and the variance of float64 in float32."""
    arithmetic = np.promote_types(x.dtype, "float32")
    return {"epsilon": real_attribute(eps, x), "stash_type": onnx_type(arithmetic)}


def norm_of_last(op_type: str) -> Function:
    def function(
        run: NodeRunner,
        x: Array,
        axes: int,
        weight: Array | None,
        eps: float,
        bias: Array | None = None,
    ) -> Array:
        weight = given_or(weight, 1, x.shape[-axes:], x)
        return run(op_type, x, weight, bias, axis=-axes, **statistics(x, eps))

    return function


def per_channel(x: Array, weight: Array | None, bias: Array | None) -> tuple[Array, Array]:
    return given_or(weight, 1, x.shape[1:2], x), given_or(bias, 0, x.shape[1:2], x)


def group_norm(run: NodeRunner, x: Array, groups: int, eps: float, **affine: Any) -> Array:
    inputs = (x, *per_channel(x, **affine))
    return run("GroupNormalization", *inputs, num_groups=groups, **statistics(x, eps))


def batch_norm(
    run: NodeRunner, x: Array, mean: Array, variance: Array, eps: float, **affine: Any
) -> Array:
    inputs = (x, *per_channel(x, **affine), mean, variance)
    return run("BatchNormalization", *inputs, epsilon=real_attribute(eps, x))


OPS: Ops = {
    "matmul": lambda run, a, b: run("MatMul", a, b),
    "linear": linear,
    "scaled_matmul": scaled_matmul,
    "conv": windowed("Conv"),
    "conv_transpose": windowed("ConvTranspose"),
    "attention": attention,
    "softmax": scalar_as_row(lambda run, x, dim: run("Softmax", x, axis=dim)),
    "log_softmax": scalar_as_row(lambda run, x, dim: run("LogSoftmax", x, axis=dim)),
    "logsumexp": scalar_as_row(
        lambda run, x, dim, keepdim: run("ReduceLogSumExp", x, int64s([dim]), keepdims=keepdim)
    ),
    "layer_norm": norm_of_last("LayerNormalization"),
    "rms_norm": norm_of_last("RMSNormalization"),
    "group_norm": group_norm,
    "batch_norm": batch_norm,
    "max_pool": windowed("MaxPool"),
    "avg_pool": windowed("AveragePool"),
}
