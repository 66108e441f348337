"""PyTorch as a backend. It uses torch_spline_conv and PyG where they are installed."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from types import ModuleType
from typing import Any, Tuple

import numpy as np
import torch
from array_conventions import DTYPES, Ops
from graph_program import given, interpret, read_program
from torch_ops import elementwise, indexing, layers
from torch_runner import Array, Function, Runner

Arrays = Tuple[Array, ...]

# The values of the option `splines`, and the module of each.
SPLINES = {"torch_spline_conv": "torch_spline_conv", "plain": "torch_ops.splines"}


def optional_module(name: str) -> ModuleType:
    """Imported at its first use. Without it, its ops are unsupported and the others still run."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise NotImplementedError(f"{error.name} is not installed") from error


def spline_op(name: str, splines: str = "torch_spline_conv") -> Function:
    return getattr(optional_module(SPLINES[splines]), name)


# These two answer in uint8 for uint8.
def any_of(x: torch.Tensor, dim: list[int] | None, keepdim: bool) -> torch.Tensor:
    return torch.any(x, dim, keepdim).bool()


def all_of(x: torch.Tensor, dim: list[int] | None, keepdim: bool) -> torch.Tensor:
    return torch.all(x, dim, keepdim).bool()


def count_nonzero(x: torch.Tensor, dim: list[int] | None, keepdim: bool) -> torch.Tensor:
    counts = torch.count_nonzero(x, dim)
    if keepdim and x.dim() > 0:
        for axis in sorted(axis % x.dim() for axis in dim or range(x.dim())):
            counts = counts.unsqueeze(axis)
    return counts


def method_of(function: Function) -> Function:
    def method(self: Backend, **arguments: Any) -> Arrays:
        return self.runner.results(function, arguments)

    return method


def reduction(function: Function) -> Function:
    """The op that calls function(x, dim, keepdim[, dtype])."""

    def apply(x: torch.Tensor, dims: list[int] | None, keepdim: bool, dtype: str | None) -> Any:
        return function(x, dims, keepdim, **({"dtype": getattr(torch, dtype)} if dtype else {}))

    return apply


OPS: Ops = {
    "reduce_any": reduction(any_of),
    "reduce_all": reduction(all_of),
    "reduce_sum": reduction(torch.sum),
    "reduce_mean": reduction(torch.mean),
    "reduce_nansum": reduction(torch.nansum),
    "reduce_count_nonzero": reduction(count_nonzero),
    "reduce_min": reduction(torch.amin),
    "reduce_max": reduction(torch.amax),
    **elementwise.OPS,
    **layers.OPS,
    **indexing.OPS,
}


# A program that comes again must give the same function, or it would be compiled again.
@functools.lru_cache(maxsize=16)
def graph_function(program: str) -> tuple[Function, dict[str, Array]]:
    """The graph as one function of its inputs and constants, and the constants."""
    constants, nodes, outputs = read_program(program, OPS.get)
    return lambda **values: interpret(nodes, outputs, values), constants


def uniform(
    shape: list[int], dtype: str, low: float, high: float, device: torch.device
) -> torch.Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtype), device=device).uniform_(low, high)


def uniform_like(x: torch.Tensor, dtype: str | None, low: float, high: float) -> torch.Tensor:
    return torch.empty_like(x, dtype=getattr(torch, dtype) if dtype else None).uniform_(low, high)


class Backend:
    name = "torch"
    dtypes = [name for name in DTYPES if hasattr(torch, name)]

    def __init__(
        self,
        device: str = "cpu",
        threads: str | None = None,
        wrap: str | None = None,
        splines: str | None = None,
    ) -> None:
        if splines is None:
            splines = (
                "torch_spline_conv" if importlib.util.find_spec("torch_spline_conv") else "plain"
            )
        self._splines = splines.strip().lower()
        if self._splines not in SPLINES:
            raise ValueError(f"splines must be {' or '.join(SPLINES)}, not '{splines}'")
        source = "plain torch" if self._splines == "plain" else self._splines
        self.version = f"{torch.__version__} (splines in {source})"
        if threads is not None:
            if not threads.strip().isdecimal() or int(threads) < 1:
                raise ValueError(f"threads must be a whole number from 1 up, not '{threads}'")
            torch.set_num_threads(int(threads))
        self.runner = Runner(device, wrap)

    def graph(self, program: str, model: Array, **inputs: Array | None) -> Arrays:
        function, constants = graph_function(program)
        return self.runner.results(function, given(inputs), constants=constants)

    def random_uniform(self, seed: int, **arguments: Any) -> Arrays:
        return self.runner.results(uniform, {**arguments, "device": self.runner.device}, seed)

    def random_uniform_like(self, seed: int, **arguments: Any) -> Arrays:
        return self.runner.results(uniform_like, arguments, seed)

    def spline_basis(self, **arguments: Any) -> Arrays:
        return self.runner.results(self._spline_op("spline_basis"), arguments)

    def spline_basis_backward(self, grad_basis: Array, **arguments: Any) -> Arrays:
        return self.runner.gradients(
            self._spline_op("spline_basis"), arguments, grad_basis, ["pseudo"]
        )

    def spline_weighting(self, **arguments: Any) -> Arrays:
        return self.runner.results(self._spline_op("spline_weighting"), arguments)

    def spline_weighting_backward_x(self, grad_out: Array, **arguments: Any) -> Arrays:
        shape = (len(grad_out), arguments["weight"].shape[1])
        return self._weighting_gradient("x", shape, grad_out, arguments)

    def spline_weighting_backward_weight(
        self, grad_out: Array, num_weights: int, **arguments: Any
    ) -> Arrays:
        shape = (num_weights, arguments["x"].shape[1], grad_out.shape[1])
        return self._weighting_gradient("weight", shape, grad_out, arguments)

    def spline_weighting_backward_basis(self, grad_out: Array, **arguments: Any) -> Arrays:
        shape = arguments["weight_index"].shape
        return self._weighting_gradient("basis", shape, grad_out, arguments)

    def spline_conv(self, **arguments: Any) -> Arrays:
        return self.runner.results(self._spline_op("spline_conv"), arguments)

    def spline_conv_backward(self, grad_out: Array, **arguments: Any) -> Arrays:
        inputs = ["x", "pseudo", "weight", "root_weight", "bias"]
        return self.runner.gradients(self._spline_op("spline_conv"), arguments, grad_out, inputs)

    def cluster_epoch(self, **arguments: Any) -> Any:
        if not self.runner.is_plain_cpu:
            raise NotImplementedError("PyG's loader runs on the host, outside `device` and `wrap`")
        return optional_module("torch_ops.pyg_clusters").cluster_epoch(**arguments)

    def _spline_op(self, name: str) -> Function:
        return spline_op(name, self._splines)

    def _weighting_gradient(
        self, name: str, shape: tuple[int, ...], grad_out: Array, arguments: dict[str, Any]
    ) -> Arrays:
        # The op is linear in each input, so its gradient is the same at zero as anywhere.
        arguments = {**arguments, name: np.zeros(shape, grad_out.dtype)}
        return self.runner.gradients(
            self._spline_op("spline_weighting"), arguments, grad_out, [name]
        )


for op, function in OPS.items():
    setattr(Backend, op, method_of(function))
