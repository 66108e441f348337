"""Runs a function of tensors as an nn.Module, from NumPy arrays to NumPy arrays."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, Callable

import torch
from numpy.typing import NDArray
from torch_memory import on_device, to_numpy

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
    forms = [
        (n, t.dtype, t.shape, t.stride(), t.storage_offset(), t.requires_grad)
        for n, t in tensors.items()
    ]
    return repr((function, attributes, forms))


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
        constants = constants or {}
        with on_device({**arguments, **constants}, self.device) as moved:
            buffers = {name: moved.pop(name) for name in constants}
            return tuple(map(to_numpy, self._forward(function, moved, buffers, seed)))

    def gradients(
        self, function: Function, arguments: dict[str, Any], grad: Array, names: Sequence[str]
    ) -> tuple[Array, ...]:
        """Of the first result, by autograd, for those of `names` that are not None."""
        with on_device({**arguments, "grad": grad}, self.device) as moved:
            grad_out = moved.pop("grad")
            leaves = [moved[name].requires_grad_() for name in names if moved[name] is not None]
            out = self._forward(function, moved, {})[0]
            return tuple(map(to_numpy, torch.autograd.grad(out, leaves, grad_out)))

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
