"""Products, normalisation and pooling, as functions of PyTorch's tensors."""

from __future__ import annotations

from typing import Any

import torch
from array_conventions import Function, Ops
from torch import Tensor
from torch.nn import functional


def recent(name: str) -> Function:
    if not hasattr(torch, name):
        raise NotImplementedError(f"torch {torch.__version__} has no {name}")
    return getattr(torch, name)


def spatial(name: str, x: Tensor) -> Function:
    """Such as conv2d, for an `x` with two spatial axes."""
    return getattr(functional, f"{name}{x.dim() - 2}d")


def scaled_matmul(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, dtype: str) -> Tensor:
    result_type = getattr(torch, dtype)
    if a.dtype == torch.int8:
        arithmetic = torch.promote_types(result_type, torch.float32)
        return (recent("_int_mm")(a, b).to(arithmetic) * scale_a * scale_b).to(result_type)
    return recent("_scaled_mm")(a, b, scale_a, scale_b, out_dtype=result_type)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
) -> Tensor:
    # torch 2.0 has neither keyword.
    options: dict[str, Any] = {} if scale is None else {"scale": scale}
    if query.shape[1] != key.shape[1]:
        options["enable_gqa"] = True
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, **options
    )


OPS: Ops = {
    "matmul": lambda a, b: torch.matmul(a, b),
    "linear": lambda x, weight, bias: functional.linear(x, weight, bias),
    "scaled_matmul": scaled_matmul,
    "conv": lambda x, **rest: spatial("conv", x)(x, **rest),
    "conv_transpose": lambda x, **rest: spatial("conv_transpose", x)(x, **rest),
    "attention": attention,
    "softmax": lambda x, dim: torch.softmax(x, dim),
    "log_softmax": lambda x, dim: torch.log_softmax(x, dim),
    "logsumexp": lambda x, dim, keepdim: torch.logsumexp(x, dim, keepdim),
    "layer_norm": lambda x, axes, **rest: functional.layer_norm(x, x.shape[-axes:], **rest),
    "rms_norm": lambda x, axes, **rest: recent("rms_norm")(x, x.shape[-axes:], **rest),
    # functional.group_norm adds a rule for training, that a group has several values.
    "group_norm": lambda x, groups, **rest: torch.group_norm(x, groups, **rest),
    "batch_norm": lambda x, mean, variance, **rest: functional.batch_norm(
        x, mean, variance, **rest
    ),
    "max_pool": lambda x, kernel, **rest: spatial("max_pool", x)(x, kernel, **rest),
    "avg_pool": lambda x, kernel, **rest: spatial("avg_pool", x)(x, kernel, **rest),
}
