"""Runs a function of tensors on an IPU through PopTorch, from NumPy arrays to NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import poptorch
import torch
from torch_runner import Array, Function, Op, signature_of

# The SDK keeps at most 256 executables loaded.
MAX_LOADED = 128
# PopTorch would convert any other type on the host, without a word.
DEVICE_TYPES = ("float32", "float16", "int32", "uint8", "bool")
DECLINED = ("Unsupported ops found in compiled model", "Zero-sized tensors are unsupported")


class OpOnIpu(Op):
    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        out = super().forward(*tensors)
        results = (out,) if torch.is_tensor(out) else tuple(out)
        # PopTorch only warns of such a result, and returns it from every call.
        if any(result.device.type != "ipu" for result in results):
            raise NotImplementedError("PopTorch computed a result on the host")
        return results


def require_device_type(name: str, dtype: str) -> None:
    if dtype not in DEVICE_TYPES:
        raise NotImplementedError(f"{name} is {dtype}, which PopTorch would narrow or convert")


def to_input(name: str, array: Array) -> torch.Tensor:
    require_device_type(name, array.dtype.name)
    if array.size == 0:
        raise NotImplementedError(f"{name} is empty, and PopTorch takes no empty tensor")
    if not array.flags.c_contiguous:
        raise NotImplementedError(f"{name} is a view, which PopTorch would copy on the host")
    return torch.from_numpy(array)


class IpuRunner:
    def __init__(self, simulated: bool) -> None:
        if not simulated and not poptorch.ipuHardwareIsAvailable():
            raise RuntimeError(
                "PopTorch finds no IPU, or POPTORCH_IPU_MODEL or POPTORCH_SMALL_IPU_MODEL hides "
                "it; target=model asks for Poplar's simulator"
            )
        self._simulated = simulated
        # In the order of their last use.
        self._loaded: dict[str, poptorch.PoplarExecutor] = {}
        self._holder: poptorch.PoplarExecutor | None = None

    def results(
        self, function: Function, arguments: dict[str, Any], seed: int | None = None
    ) -> tuple[Array, ...]:
        tensors = {n: to_input(n, a) for n, a in arguments.items() if isinstance(a, np.ndarray)}
        attributes = {name: value for name, value in arguments.items() if name not in tensors}
        if attributes.get("dtype"):
            require_device_type("dtype", attributes["dtype"])
        try:
            executor = self._executor(function, tensors, attributes)
            if seed is not None:
                # Options.randomSeed would cost a compilation for each seed.
                executor.rng_state = [seed]
            return tuple(result.numpy() for result in executor(*tensors.values()))
        except poptorch.Error as error:
            if any(words in str(error) for words in DECLINED):
                raise NotImplementedError(str(error)) from error
            raise

    def _executor(
        self, function: Function, tensors: dict[str, torch.Tensor], attributes: dict[str, Any]
    ) -> poptorch.PoplarExecutor:
        signature = signature_of(function, tensors, attributes)
        executor = self._loaded.pop(signature, None)
        if executor is not self._holder:
            self._release_device()
        if executor is None:
            if len(self._loaded) == MAX_LOADED:
                self._loaded.pop(next(iter(self._loaded))).destroy()
            executor = poptorch.inferenceModel(
                OpOnIpu(function, list(tensors), attributes), self._options()
            )
            executor.compile(*tensors.values())
        self._loaded[signature] = self._holder = executor
        return executor

    def _release_device(self) -> None:
        """An executable keeps its IPU from every other until it is detached."""
        holder, self._holder = self._holder, None
        if holder is not None and holder.isAttachedToDevice():
            holder.detachFromDevice()

    def _options(self) -> poptorch.Options:
        options = poptorch.Options()
        options.useIpuModel(self._simulated)
        options.showCompilationProgressBar(False)
        return options
