"""Indexing, movement and order, as functions of PyTorch's tensors."""

from __future__ import annotations

import torch
from array_conventions import Ops
from torch import Tensor
from torch.nn import functional


def pad(x: Tensor, before: list[int], after: list[int], mode: str, value: float) -> Tensor:
    # PyTorch counts from the last axis.
    widths = [width for pair in zip(before[::-1], after[::-1]) for width in pair]
    if mode == "constant":
        return functional.pad(x, widths, value=value)
    return functional.pad(x, widths[:-4], mode)


OPS: Ops = {
    "gather": lambda x, dim, index: torch.gather(x, dim, index),
    "index_select": lambda x, dim, index: torch.index_select(x, dim, index),
    "scatter_add": lambda x, dim, index, source: torch.scatter_add(x, dim, index, source),
    "index_add": lambda x, dim, index, source: torch.index_add(x, dim, index, source),
    "nonzero": lambda x: torch.nonzero(x),
    "concat": lambda a, b, c, dim: torch.cat([a, b] if c is None else [a, b, c], dim),
    "slice": lambda x, dim, start, stop, step: torch.ops.aten.slice(x, dim, start, stop, step),
    "flip": lambda x, dims: torch.flip(x, dims),
    "permute": lambda x, dims: torch.permute(x, dims),
    "reshape": lambda x, shape: torch.reshape(x, shape),
    "pad": pad,
    "argmax": lambda x, dim, keepdim: torch.argmax(x, dim, keepdim),
    "argmin": lambda x, dim, keepdim: torch.argmin(x, dim, keepdim),
    "sort": lambda x, **rest: tuple(torch.sort(x, **rest)),
    "topk": lambda x, k, dim, largest: tuple(torch.topk(x, k, dim, largest)),
    "cumsum": lambda x, dim: torch.cumsum(x, dim),
}
