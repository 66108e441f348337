"""PopTorch as a backend. It has only what runs on the IPU: no gradients, clusters or ONNX."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import poptorch
import torch
from poptorch_runner import IpuRunner
from torch_backend import Arrays, count_nonzero, method_of, reduction, spline_op, uniform_like
from torch_runner import Array, Function

TARGETS = ("ipu", "model")


def dim_by_dim(
    function: Function, x: torch.Tensor, dims: list[int] | None, keepdim: bool
) -> torch.Tensor:
    """PopTorch's any and all take one dim, or the whole tensor with no keepdim."""
    if x.dim() == 0 or (dims is None and not keepdim):
        return function(x)
    for axis in sorted((dim % x.dim() for dim in dims or range(x.dim())), reverse=True):
        x = function(x, axis, keepdim)
    return x


def extreme(function: Function) -> Function:
    def of_numbers(x: torch.Tensor, dims: list[int] | None, keepdim: bool) -> torch.Tensor:
        if x.dtype == torch.bool:
            raise NotImplementedError("PopLibs has no minimum or maximum of bool")
        return function(x, dims, keepdim)

    return reduction(of_numbers)


def uniform(
    anchor: torch.Tensor, shape: list[int], dtype: str, low: float, high: float
) -> torch.Tensor:
    return anchor.new_empty(shape, dtype=getattr(torch, dtype)).uniform_(low, high)


class Backend:
    version = f"{poptorch.__version__}, torch {torch.__version__}"
    dtypes = ("float32", "float16", "bool", "int32")
    contract = {"index": "int32", "strided": False}

    def __init__(self, target: str = "ipu") -> None:
        if target.lower() not in TARGETS:
            raise ValueError(f"unknown target '{target}'; give {', '.join(TARGETS)}")
        simulated = target.lower() == "model"
        self.name = "poptorch on the IPU Model" if simulated else "poptorch"
        self.runner = IpuRunner(simulated)

    reduce_any = method_of(reduction(functools.partial(dim_by_dim, torch.any)))
    reduce_all = method_of(reduction(functools.partial(dim_by_dim, torch.all)))
    reduce_sum = method_of(reduction(torch.sum))
    reduce_mean = method_of(reduction(torch.mean))
    reduce_nansum = method_of(reduction(torch.nansum))
    reduce_count_nonzero = method_of(reduction(count_nonzero))
    reduce_min = method_of(extreme(torch.amin))
    reduce_max = method_of(extreme(torch.amax))

    def random_uniform(self, seed: int, **arguments: Any) -> Arrays:
        if 0 in arguments["shape"]:
            raise NotImplementedError("PopTorch makes no empty tensor")
        # The samples are made on this input's device.
        anchor = np.zeros(1, np.float32)
        return self.runner.results(uniform, {"anchor": anchor, **arguments}, seed)

    def random_uniform_like(self, seed: int, **arguments: Any) -> Arrays:
        return self.runner.results(uniform_like, arguments, seed)

    def spline_basis(self, **arguments: Any) -> Arrays:
        return self.runner.results(spline_op("spline_basis"), arguments)

    def spline_weighting(self, **arguments: Array) -> Arrays:
        return self.runner.results(spline_op("spline_weighting"), arguments)

    def spline_conv(self, **arguments: Any) -> Arrays:
        return self.runner.results(spline_op("spline_conv"), arguments)
