"""Tensors, held in types that NumPy has."""

from __future__ import annotations

import base64
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# These are written and held as their bits. A bool is its byte, so that a 2 is seen.
HELD_AS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8", "bool": "uint8"}
GUARD_BYTES = 1024


class Defect(Exception):
    """What the backend did wrong."""


class Refused(Exception):
    """The backend would not answer."""


class Unsupported(Exception):
    """The backend lacks the op or the type."""


class Unsigned(int):
    """An argument that C sees as unsigned."""


class SameAs(NamedTuple):
    """The very tensor that another argument is."""

    name: str


def held_as(dtype: str) -> np.dtype[Any]:
    return np.dtype(HELD_AS.get(dtype, dtype))


def array_of(dtype: str, shape: list[int], elements: Any) -> Any:
    """From one value for all, a row-major list, or the bytes in base64."""
    if isinstance(elements, str):
        return np.frombuffer(base64.b64decode(elements), held_as(dtype)).reshape(shape)
    flat = np.array(elements, held_as(dtype))
    return np.broadcast_to(flat, [math.prod(shape)]).reshape(shape)


class Output(NamedTuple):
    dtype: str
    held: Any

    def values(self) -> Any:
        """As float64 or int64, which hold them exactly."""
        held = self.held.reshape(-1)
        if self.dtype == "bfloat16":
            held = (held.astype(np.uint32) << 16).view(np.float32)
        elif self.dtype == "float8_e5m2":
            held = (held.astype(np.uint16) << 8).view(np.float16)
        elif self.dtype == "float8_e4m3fn":
            size = ((held & 0x7F).astype(np.uint16) << 7).view(np.float16) * 256.0
            held = np.where(held & 0x7F == 0x7F, np.nan, np.where(held < 0x80, size, -size))
        with np.errstate(invalid="ignore"):
            wide = held.astype(np.float64 if "float" in self.dtype else np.int64)
        return wide.reshape(self.held.shape)


class Guarded:
    """`size` bytes between two guards, all filled with one byte."""

    def __init__(self, size: int, filler: int, memory: Any = None) -> None:
        total = size + 2 * GUARD_BYTES
        self.whole = np.empty(total, np.uint8) if memory is None else memory[:total]
        self.whole[:] = self.filler = filler
        self.inner = self.whole[GUARD_BYTES:-GUARD_BYTES]
        self.address: int = self.whole.ctypes.data + GUARD_BYTES

    def check(self, what: str) -> None:
        for guard in (self.whole[:GUARD_BYTES], self.whole[-GUARD_BYTES:]):
            if (guard != self.filler).any():
                raise Defect(f"wrote outside {what}")


@dataclass
class Input:
    """`strides` and `offset` count elements. `around` is the byte in its gaps and beyond it."""

    dtype: str
    shape: list[int]
    elements: Any
    strides: list[int] | None = None
    offset: int = 0
    around: int = 0


class Placed:
    """An input in memory of its own, as `allocate(size, filler)` gives it."""

    def __init__(self, given: Input, allocate: Any = Guarded) -> None:
        held, shape = held_as(given.dtype), given.shape
        self.strides = given.strides or [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        reach = sum((extent - 1) * max(step, 0) for extent, step in zip(shape, self.strides))
        places = given.offset + (reach + 1 if all(shape) else 0)
        self.memory: Guarded = allocate(places * held.itemsize, given.around)
        start = GUARD_BYTES + given.offset * held.itemsize
        steps = [step * held.itemsize for step in self.strides]
        self.array: Any = np.ndarray(shape, held, self.memory.whole.data, start, steps)
        self.array[...] = array_of(given.dtype, shape, given.elements)
        self.original = self.memory.inner.tobytes()

    def check(self, name: str) -> None:
        if self.memory.inner.tobytes() != self.original:
            raise Defect(f"changed its input {name}")
        self.memory.check(f"its input {name}")
