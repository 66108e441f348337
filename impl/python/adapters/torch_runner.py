"""Runs a function of tensors as an nn.Module, from NumPy arrays to NumPy arrays."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np
import torch
from array_conventions import ML_DTYPES
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]


class Op(torch.nn.Module):
    """An op with its attributes bound, so that `forward` takes tensors alone, as compilers need."""

    def __init__(
        self,
        function: Function,
        names: Sequence[str],
        attributes: dict[str, Any],
        constants: dict[str, torch.Tensor] | None = None,
    ) -> None:
        super().__init__()
        constants = constants or {}
        self.function = function
        self.names = (*names, *constants, *attributes)
        # As buffers, which a compiler may fold. A buffer's name must be an identifier.
        self.buffer_names = tuple(f"constant{place}" for place in range(len(constants)))
        for name, constant in zip(self.buffer_names, constants.values()):
            self.register_buffer(name, constant)
        self.attributes = tuple(attributes.values())

    def forward(self, *tensors: torch.Tensor) -> Any:
        # The Dynamo of torch 2.0 traces neither dict(zip()) nor functools.partial.
        values = tensors + tuple([getattr(self, n) for n in self.buffer_names]) + self.attributes
        return self.function(**{name: value for name, value in zip(self.names, values)})


def signature_of(
    function: Function, tensors: dict[str, torch.Tensor], attributes: dict[str, Any]
) -> str:
    """All that a compiler may specialize on."""
    forms = [(n, t.dtype, t.shape, t.stride(), t.requires_grad) for n, t in tensors.items()]
    return repr((function, attributes, forms))


def to_torch(array: Array, device: torch.device) -> torch.Tensor:
    if min(array.strides, default=0) < 0:
        raise NotImplementedError("PyTorch has no reversed views")
    if array.dtype.name in ML_DTYPES:
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        tensor = bits.view(getattr(torch, array.dtype.name))
    else:
        tensor = torch.from_numpy(array)
    # Moving a view would make it contiguous, so the memory under it is moved.
    span = tensor.untyped_storage().nbytes() // array.itemsize
    return tensor.as_strided([span], [1]).to(device).as_strided(tensor.shape, tensor.stride())


def to_numpy(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach().cpu()
    name = str(tensor.dtype).rpartition(".")[2]
    if name in ML_DTYPES:
        return tensor.view(torch.int16 if name == "bfloat16" else torch.int8).numpy().view(name)
    return tensor.numpy()


class Runner:
    def __init__(self, device: str, wrap: str | None) -> None:
        self.device = torch.device(device)
        fallback = f"PYTORCH_ENABLE_{self.device.type.upper()}_FALLBACK"
        if os.environ.get(fallback, "0") != "0":
            raise ValueError(f"{fallback} lets the CPU run what the device lacks; unset it")
        torch.empty(0, device=self.device)  # A missing device fails the load, not every call.
        self.is_plain_cpu = self.device.type == "cpu" and wrap is None
        self._wrap = None
        if wrap is not None:
            from torch_wrap import Wrap  # It imports Dynamo, which takes seconds.

            self._wrap = Wrap(wrap)

    def results(
        self,
        function: Function,
        arguments: dict[str, Any],
        seed: int | None = None,
        constants: dict[str, Array] | None = None,
    ) -> tuple[Array, ...]:
        """`constants` are further arguments, which are the same whenever `function` is."""
        buffers = self._converted(constants or {})
        out = self._forward(function, self._converted(arguments), buffers, seed)
        return tuple(map(to_numpy, out))

    def gradients(
        self, function: Function, arguments: dict[str, Any], grad: Array, names: Sequence[str]
    ) -> tuple[Array, ...]:
        """Of the first result, by autograd, for those of `names` that are not None."""
        arguments = self._converted(arguments)
        leaves = [arguments[name].requires_grad_() for name in names if arguments[name] is not None]
        out = self._forward(function, arguments, {})[0]
        return tuple(map(to_numpy, torch.autograd.grad(out, leaves, to_torch(grad, self.device))))

    def _converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {
            name: to_torch(value, self.device) if isinstance(value, np.ndarray) else value
            for name, value in arguments.items()
        }

    def _forward(
        self,
        function: Function,
        arguments: dict[str, Any],
        constants: dict[str, torch.Tensor],
        seed: int | None = None,
    ) -> Sequence[torch.Tensor]:
        tensors = {name: value for name, value in arguments.items() if torch.is_tensor(value)}
        attributes = {name: value for name, value in arguments.items() if name not in tensors}
        try:
            if self._wrap is None:
                module: Function = Op(function, list(tensors), attributes, constants)
            else:
                module = self._wrap.module(function, tensors, attributes, constants)
            if seed is not None:
                torch.manual_seed(seed)
            out = module(*tensors.values())
        except RuntimeError as error:
            # The last line, since TorchScript puts its own traceback first.
            reason = str(error).strip().rpartition("\n")[2]
            if "not implemented for" in reason:
                raise NotImplementedError(reason.replace("RuntimeError: ", "", 1)) from error
            raise
        return [out] if torch.is_tensor(out) else out
