"""Runs a function of tensors as an nn.Module, from NumPy arrays to NumPy arrays."""

from __future__ import annotations

import functools
import importlib
import inspect
import runpy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]

# How many wrapped modules are kept, since wrapping may compile.
MAX_WRAPPED = 256


class Op(torch.nn.Module):
    """An op with its attributes bound, so that `forward` takes tensors alone, as compilers need."""

    def __init__(
        self, function: Function, names: Sequence[str], attributes: dict[str, Any]
    ) -> None:
        super().__init__()
        self.function = functools.partial(function, **attributes)
        self.names = names

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.function(**dict(zip(self.names, tensors)))


def function_named(name: str) -> Function:
    source, _, attribute = name.rpartition(":")
    if not source or not attribute:
        raise ValueError(f"wrap must be module:function or file.py:function, not '{name}'")
    is_file = source.endswith(".py")
    scope = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    if not callable(scope.get(attribute)):
        raise ValueError(f"{source} has no function named '{attribute}'")
    return scope[attribute]


def to_torch(array: Array, device: torch.device) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        tensor = torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(array)
    # Moving a view would make it contiguous, so the memory under it is moved.
    span = tensor.untyped_storage().nbytes() // array.itemsize
    return tensor.as_strided([span], [1]).to(device).as_strided(tensor.shape, tensor.stride())


def to_numpy(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view("bfloat16")
    return tensor.numpy()


class Runner:
    def __init__(self, device: str, wrap: str | None) -> None:
        self.device = torch.device(device)
        torch.empty(0, device=self.device)  # A missing device fails the load, not every call.
        self._wrap = function_named(wrap) if wrap else None
        self._wrapped: dict[str, Function] = {}

    def results(
        self, function: Function, arguments: dict[str, Any], seed: int | None = None
    ) -> tuple[Array, ...]:
        return tuple(map(to_numpy, self._forward(function, self._converted(arguments), seed)))

    def gradients(
        self, function: Function, arguments: dict[str, Any], grad: Array, names: Sequence[str]
    ) -> tuple[Array, ...]:
        """Of the first result, by autograd, for those of `names` that are not None."""
        arguments = self._converted(arguments)
        leaves = [arguments[name].requires_grad_() for name in names if arguments[name] is not None]
        out = self._forward(function, arguments)[0]
        return tuple(map(to_numpy, torch.autograd.grad(out, leaves, to_torch(grad, self.device))))

    def _converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {
            name: to_torch(value, self.device) if isinstance(value, np.ndarray) else value
            for name, value in arguments.items()
        }

    def _forward(
        self, function: Function, arguments: dict[str, Any], seed: int | None = None
    ) -> Sequence[torch.Tensor]:
        tensors = {name: value for name, value in arguments.items() if torch.is_tensor(value)}
        attributes = {name: value for name, value in arguments.items() if name not in tensors}
        try:
            module = self._module(function, tensors, attributes)
            if seed is not None:
                torch.manual_seed(seed)
            out = module(*tensors.values())
        except RuntimeError as error:
            # The last line, since TorchScript puts its own traceback first.
            reason = str(error).strip().rpartition("\n")[2]
            if "not implemented for" in reason:
                raise NotImplementedError(reason.removeprefix("RuntimeError: ")) from error
            raise
        return [out] if torch.is_tensor(out) else out

    def _module(
        self, function: Function, tensors: dict[str, torch.Tensor], attributes: dict[str, Any]
    ) -> Function:
        module = Op(function, list(tensors), attributes)
        if self._wrap is None:
            return module
        forms = [(n, t.dtype, t.shape, t.stride(), t.requires_grad) for n, t in tensors.items()]
        signature = repr((function, attributes, forms))
        if signature not in self._wrapped:
            if len(self._wrapped) == MAX_WRAPPED:
                del self._wrapped[next(iter(self._wrapped))]
            traces = "example_inputs" in inspect.signature(self._wrap).parameters
            examples = {"example_inputs": tuple(tensors.values())} if traces else {}
            self._wrapped[signature] = self._wrap(module, **examples)
        return self._wrapped[signature]
