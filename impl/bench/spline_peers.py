"""The spline ops in torch_spline_conv, and as matrix products in plain PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch_spline_conv
from torch import Tensor

Tensors = dict[str, Any]
Forward = Callable[[Tensors], Tensor]

GRADIENTS = {
    "spline_weighting_backward_x": ["x"],
    "spline_weighting_backward_weight": ["weight"],
    "spline_weighting_backward_basis": ["basis"],
    "spline_conv_backward": ["x", "pseudo", "weight", "root_weight", "bias"],
}


def as_tensors(arguments: dict[str, Any]) -> Tensors:
    return {
        name: torch.from_numpy(value) if isinstance(value, np.ndarray) else value
        for name, value in arguments.items()
    }


def basis(t: Tensors) -> tuple[Tensor, Tensor]:
    names = ["pseudo", "kernel_size", "is_open_spline", "degree"]
    return torch_spline_conv.spline_basis(*(t[name] for name in names))


def library_weighting(t: Tensors) -> Tensor:
    return torch_spline_conv.spline_weighting(t["x"], t["weight"], t["basis"], t["weight_index"])


def library_conv(t: Tensors) -> Tensor:
    names = ["x", "edge_index", "pseudo", "weight", "kernel_size", "is_open_spline", "degree"]
    return torch_spline_conv.spline_conv(*(t[n] for n in [*names, "norm", "root_weight", "bias"]))


def grouped_products(t: Tensors, values: Tensor, index: Tensor, ends: Tensor) -> Tensor:
    """One product for each weight, of the rows of all its terms."""
    order = index.flatten().argsort()
    receivers, senders = ends[:, order // index.shape[1]]
    counts = index.flatten().bincount(minlength=len(t["weight"])).tolist()
    rows = t["x"].index_select(0, senders) * values.flatten()[order, None]
    products = torch.cat([a @ w for a, w in zip(rows.split(counts), t["weight"], strict=True)])
    return products.new_zeros(len(t["x"]), products.shape[1]).index_add(0, receivers, products)


def table_products(t: Tensors, values: Tensor, index: Tensor, ends: Tensor) -> Tensor:
    """Every row times every weight, then a look-up for each term. It wins with few weights."""
    count, _, width = t["weight"].shape
    table = (t["x"] @ t["weight"].transpose(0, 1).flatten(1)).view(-1, width)
    rows = table.index_select(0, (ends[1, :, None] * count + index).flatten())
    messages = (rows.view(*index.shape, width) * values[..., None]).sum(1)
    return messages.new_zeros(len(t["x"]), width).index_add(0, ends[0], messages)


def matmul_forward(op: str, t: Tensors) -> Tensor:
    """Takes the formulation with fewer multiplications."""
    is_conv = op.startswith("spline_conv")
    values, index = basis(t) if is_conv else (t["basis"], t["weight_index"])
    ends = t["edge_index"] if is_conv else torch.arange(len(index)).expand(2, -1)
    few_weights = len(t["x"]) * len(t["weight"]) <= index.numel()
    sums = (table_products if few_weights else grouped_products)(t, values, index, ends)
    if not is_conv:
        return sums
    degree = ends[0].bincount(minlength=len(sums)).clamp(min=1)
    return sums / degree[:, None] + t["x"] @ t["root_weight"] + t["bias"]


def prepare(op: str, arguments: dict[str, Any], forward: Forward) -> Callable[[], list[Tensor]]:
    """The call to time. A gradient's forward pass runs here, outside it."""
    t = as_tensors(arguments)
    if op not in GRADIENTS:
        return lambda: [forward(t)]
    inputs = [t[name].requires_grad_() for name in GRADIENTS[op]]
    out = forward(t)
    return lambda: list(torch.autograd.grad(out, inputs, t["grad_out"], retain_graph=True))


def with_forward(op: str, arguments: dict[str, Any]) -> list[Tensor]:
    return prepare(op, arguments, partial(matmul_forward, op))()
