"""Turns a call's arrays into tensors on a device, with the guards and gaps that lie around them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from array_conventions import ML_DTYPES, Array

# `cpu:0` is not this one, and so takes the path of a device.
HOST = torch.device("cpu")


def to_torch(array: Array) -> torch.Tensor:
    """On the host, in the array's own memory."""
    if min(array.strides, default=0) < 0:
        raise NotImplementedError("PyTorch has no reversed views")
    if array.dtype.name in ML_DTYPES:
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def to_numpy(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach().cpu()
    name = str(tensor.dtype).rpartition(".")[2]
    if name in ML_DTYPES:
        return tensor.view(torch.int16 if name == "bfloat16" else torch.int8).numpy().view(name)
    return tensor.numpy()


class Mirror:
    """A device's copy of all the memory that the worker laid out for one input."""

    def __init__(self, array: Array, memory: bytearray, device: torch.device) -> None:
        self._memory = np.frombuffer(memory, array.dtype)
        self._copy = to_torch(self._memory).to(device, copy=True)
        # A transfer may change a bool's or a NaN's bits, which is no fault of the op's.
        self._before = self._bytes().copy()
        offset = (array.ctypes.data - self._memory.ctypes.data) // array.itemsize
        self.tensor = self._copy.as_strided(array.shape, to_torch(array).stride(), offset)

    def _bytes(self) -> Array:
        return to_numpy(self._copy).view(np.uint8)

    def repeat_writes(self) -> None:
        """Changes the same bytes on the host, where the worker looks."""
        self._memory.view(np.uint8)[self._bytes() != self._before] ^= 0xFF


@contextlib.contextmanager
def on_device(arguments: dict[str, Any], device: torch.device) -> Iterator[dict[str, Any]]:
    mirrors: dict[int, Mirror] = {}

    def converted(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if device == HOST or not isinstance(value.base, bytearray):
            return to_torch(value).to(device)
        # An array that is given twice stays one piece of memory.
        if id(value) not in mirrors:
            mirrors[id(value)] = Mirror(value, value.base, device)
        return mirrors[id(value)].tensor.detach()

    try:
        yield {name: converted(value) for name, value in arguments.items()}
    finally:
        for mirror in mirrors.values():
            mirror.repeat_writes()
