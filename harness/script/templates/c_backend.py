"""A backend in a shared library. The structures are those of opconform/backend.h."""

from __future__ import annotations

import ctypes as c
import math
import os
from typing import Any

import numpy as np

from .tensors import (
    GUARD_BYTES,
    Defect,
    Guarded,
    Input,
    Output,
    Placed,
    Refused,
    SameAs,
    Unsigned,
    Unsupported,
    held_as,
)

# DLPack's code and bits, and what an output holds until it is written.
C_TYPES = {
    "float16": (2, 16, 0x7EA5),
    "bfloat16": (4, 16, 0x7FE5),
    "float32": (2, 32, 0x7FE5A5A5),
    "float64": (2, 64, 0x7FFDA5A5A5A5A5A5),
    "float8_e4m3fn": (10, 8, 0xA5),
    "float8_e5m2": (12, 8, 0xA5),
    "bool": (6, 8, 0xA5),
    "uint8": (1, 8, 0xA5),
    "int8": (0, 8, 0xA5),
    "int32": (0, 32, 0xA5A5A5A5),
    "int64": (0, 64, 0xA5A5A5A5A5A5A5A5),
}
ALIGNMENT, MAX_RANK, MAX_ELEMENTS = 256, 16, 1 << 26


def structure(**fields: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


def c_array(element: Any, items: Any) -> Any:
    return (element * len(items))(*items)


Integers, Texts = c.POINTER(c.c_int64), c.POINTER(c.c_char_p)
SetMessage = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)
DataType = structure(code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16)
AddOutput = c.CFUNCTYPE(c.c_void_p, c.c_void_p, DataType, c.c_int32, Integers)
# fmt: off
DLTensor = structure(
    data=c.c_void_p, device_type=c.c_int32, device_id=c.c_int32, ndim=c.c_int32, dtype=DataType,
    shape=Integers, strides=Integers, byte_offset=c.c_uint64)
CArg = structure(
    size=c.c_size_t, name=c.c_char_p, kind=c.c_int32, tensor=c.POINTER(DLTensor),
    integer=c.c_int64, unsigned=c.c_uint64, real=c.c_double, string=c.c_char_p, list=Integers,
    list_size=c.c_size_t)
CCall = structure(
    size=c.c_size_t, op=c.c_char_p, args=c.POINTER(c.POINTER(CArg)), num_args=c.c_size_t,
    add_output=AddOutput, set_message=SetMessage, worker_data=c.c_void_p)
CHost = structure(
    size=c.c_size_t, abi_version=c.c_uint32, keys=Texts, values=Texts, num_options=c.c_size_t,
    set_message=SetMessage, worker_data=c.c_void_p)
COpened = structure(
    size=c.c_size_t, abi_version=c.c_uint32, name=c.c_char_p, version=c.c_char_p, ops=Texts,
    dtypes=Texts, contract=c.c_char_p, state=c.c_void_p,
    run=c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(CCall)))
# fmt: on


def dl_tensor(address: int, dtype: str, shape: list[int], strides: list[int]) -> Any:
    extents, steps = c_array(c.c_int64, shape), c_array(c.c_int64, strides)
    return DLTensor(address, 1, 0, len(shape), DataType(*C_TYPES[dtype][:2], 1), extents, steps)


def c_fields(value: Any) -> dict[str, Any]:
    """Of an argument that is no tensor."""
    if value is None:
        return {}
    if isinstance(value, Unsigned):
        return {"kind": 3, "unsigned": value}
    if isinstance(value, int):
        return {"kind": 5 if isinstance(value, bool) else 2, "integer": value}
    if isinstance(value, float):
        return {"kind": 4, "real": value}
    if isinstance(value, str):
        return {"kind": 6, "string": value.encode("utf-8", "surrogateescape")}
    return {"kind": 7, "list": c_array(c.c_int64, value), "list_size": len(value)}


class CBackend:
    def __init__(self, path: str, options: dict[str, str]) -> None:
        self.message = ""
        self.buffers: list[Any] = []
        self.used = 0
        self.set_message = SetMessage(self.note)
        keys = c_array(c.c_char_p, [os.fsencode(key) for key in options])
        values = c_array(c.c_char_p, [os.fsencode(value) for value in options.values()])
        host = CHost(c.sizeof(CHost), 1, keys, values, len(options), self.set_message)
        library = c.CDLL(path)
        library.opconform_open.restype = c.POINTER(COpened)
        self.opened = library.opconform_open(c.byref(host))
        if not self.opened:
            raise RuntimeError(f"opconform_open failed: {self.message}")

    def note(self, _: Any, message: bytes | None) -> None:
        self.message = (message or b"").decode(errors="replace")

    def allocate(self, size: int, filler: int) -> Guarded:
        """A call gets the addresses of the call before it, as far as they are large enough."""
        needed = size + 2 * GUARD_BYTES + ALIGNMENT
        if self.used == len(self.buffers) or self.buffers[self.used].size < needed:
            self.buffers[self.used : self.used + 1] = [np.empty(max(needed, 1 << 16), np.uint8)]
        buffer = self.buffers[self.used]
        self.used += 1
        return Guarded(size, filler, buffer[-buffer.ctypes.data % ALIGNMENT :])

    def run(self, op: str, args: dict[str, Any], flip: int) -> list[tuple[Output, Any]]:
        """Each output, and which of its elements still hold what they were given."""
        self.used, self.message = 0, "the backend gave no reason"
        inputs, tensors, c_args = {}, {}, []
        for name, value in args.items():
            if isinstance(value, Input):
                given = inputs[name] = Placed(value, self.allocate)
                address = given.memory.address + value.offset * given.array.itemsize
                tensors[name] = dl_tensor(address, value.dtype, value.shape, given.strides)
            elif isinstance(value, SameAs):
                tensors[name] = tensors[value.name]
            is_tensor = name in tensors
            fields = (
                {"kind": 1, "tensor": c.pointer(tensors[name])} if is_tensor else c_fields(value)
            )
            c_args.append(c.pointer(CArg(c.sizeof(CArg), name.encode(), **fields)))
        added: list[Any] = []

        def add_output(_: Any, kind: Any, rank: int, extents: Any) -> int | None:
            form = (kind.code, kind.bits, kind.lanes)
            dtype = next((name for name, row in C_TYPES.items() if (*row[:2], 1) == form), "")
            is_shape = rank == 0 or (0 < rank <= MAX_RANK and extents)
            shape = [extents[axis] for axis in range(rank)] if is_shape else [-1]
            if not dtype or min(shape, default=0) < 0 or math.prod(shape) > MAX_ELEMENTS:
                added.append(None)
                return None
            memory = self.allocate(math.prod(shape) * kind.bits // 8, 0xC3)
            bits = memory.inner.view(f"uint{kind.bits}").reshape(shape)
            bits[...] = C_TYPES[dtype][2] ^ flip
            strides = [math.prod(shape[axis + 1 :]) for axis in range(rank)]
            tensor = dl_tensor(memory.address, dtype, shape, strides)
            added.append((dtype, bits, memory, tensor))
            return c.addressof(tensor)

        listed = c_array(c.POINTER(CArg), c_args)
        callbacks = AddOutput(add_output), self.set_message
        call = CCall(c.sizeof(CCall), op.encode(), listed, len(c_args), *callbacks)
        status = self.opened.contents.run(self.opened.contents.state, c.byref(call))
        outputs = []
        for number, (dtype, bits, memory, _) in enumerate([one for one in added if one], 1):
            memory.check(f"output {number}")
            untouched = bits == bits.dtype.type(C_TYPES[dtype][2] ^ flip)
            outputs.append((Output(dtype, bits.view(held_as(dtype)).copy()), untouched))
        for name, given in inputs.items():
            given.check(name)
        if status in (1, 2):
            raise (Refused if status == 1 else Unsupported)(self.message)
        if status != 0:
            raise Defect(f"returned {status}, which is not an opconform_status")
        if len(outputs) < len(added):
            raise Defect("asked for an output that cannot be given")
        return outputs

    def call(self, op: str, args: dict[str, Any]) -> list[Output]:
        first = self.run(op, args, 0)
        # What an element was given may be its right value, so it is given another.
        if any(untouched.any() for _, untouched in first):
            for number, (one, other) in enumerate(zip(first, self.run(op, args, 0xF)), 1):
                if one[1].shape == other[1].shape and (one[1] & other[1]).any():
                    raise Defect(f"left output {number} unwritten, or read it before writing")
        return [output for output, _ in first]
