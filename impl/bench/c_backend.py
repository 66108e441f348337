"""Calls a C backend in this process, through the interface of backend.h."""

from __future__ import annotations

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NONE, TENSOR, INT, UINT, FLOAT, BOOL, STRING, INT_LIST = range(8)
DL_CPU = 1
DL_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "bool": 6}
DL_KINDS = {code: kind for kind, code in DL_CODES.items()}
INT64S = c.POINTER(c.c_int64)
STRINGS = c.POINTER(c.c_char_p)


class DataType(c.Structure):
    _fields_ = [("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16)]


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("dtype", DataType),
        ("shape", INT64S),
        ("strides", INT64S),
        ("byte_offset", c.c_uint64),
    ]


class Argument(c.Structure):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("name", c.c_char_p),
        ("kind", c.c_int32),
        ("tensor", c.POINTER(Tensor)),
        ("integer", c.c_int64),
        ("unsigned_integer", c.c_uint64),
        ("real", c.c_double),
        ("string", c.c_char_p),
        ("list", INT64S),
        ("list_size", c.c_size_t),
    ]


AddOutput = c.CFUNCTYPE(c.c_void_p, c.c_void_p, DataType, c.c_int32, INT64S)
SetMessage = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)


class Call(c.Structure):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("op", c.c_char_p),
        ("args", c.POINTER(c.POINTER(Argument))),
        ("num_args", c.c_size_t),
        ("add_output", AddOutput),
        ("set_message", SetMessage),
        ("worker_data", c.c_void_p),
    ]


class Host(c.Structure):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("abi_version", c.c_uint32),
        ("option_keys", STRINGS),
        ("option_values", STRINGS),
        ("num_options", c.c_size_t),
        ("set_message", SetMessage),
        ("worker_data", c.c_void_p),
    ]


class Exported(c.Structure):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("abi_version", c.c_uint32),
        ("name", c.c_char_p),
        ("version", c.c_char_p),
        ("ops", STRINGS),
        ("dtypes", STRINGS),
        ("contract", c.c_char_p),
        ("state", c.c_void_p),
        ("run", c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(Call))),
    ]


def _c_array(element: Any, values: Any) -> Any:
    return (element * len(values))(*values)


def _describe(array: Array) -> Tensor:
    kind = array.dtype.name.rstrip("0123456789")
    return Tensor(
        data=array.ctypes.data,
        device=(DL_CPU, 0),
        ndim=array.ndim,
        dtype=DataType(DL_CODES[kind], 8 * array.itemsize, 1),
        shape=_c_array(c.c_int64, array.shape),
        strides=_c_array(c.c_int64, [stride // array.itemsize for stride in array.strides]),
    )


def _argument(name: str, value: Any) -> Argument:
    fields: dict[str, Any]
    if value is None:
        fields = {"kind": NONE}
    elif isinstance(value, np.ndarray):
        fields = {"kind": TENSOR, "tensor": c.pointer(_describe(value))}
    elif name == "seed":
        fields = {"kind": UINT, "unsigned_integer": value}
    elif isinstance(value, int):
        fields = {"kind": BOOL if isinstance(value, bool) else INT, "integer": value}
    elif isinstance(value, float):
        fields = {"kind": FLOAT, "real": value}
    elif isinstance(value, str):
        fields = {"kind": STRING, "string": value.encode()}
    else:
        fields = {"kind": INT_LIST, "list": _c_array(c.c_int64, value), "list_size": len(value)}
    return Argument(c.sizeof(Argument), name.encode(), **fields)


class BoundCall:
    """An op and its arguments, marshalled once. Each call allocates new results, as peers do."""

    def __init__(self, exported: Exported, op: str, arguments: dict[str, Any]) -> None:
        self._exported = exported
        self._arguments = arguments  # keeps the arrays alive
        self._outputs: list[tuple[Array, Tensor]] = []
        self._message = ""
        pointers = [c.pointer(_argument(name, value)) for name, value in arguments.items()]
        self._call = Call(
            c.sizeof(Call),
            op.encode(),
            _c_array(c.POINTER(Argument), pointers),
            len(pointers),
            AddOutput(self._add_output),
            SetMessage(self._set_message),
        )

    def _add_output(self, _call: int, dtype: DataType, ndim: int, shape: Any) -> int:
        kind = DL_KINDS[dtype.code]
        array = np.empty(shape[:ndim], kind if kind == "bool" else f"{kind}{dtype.bits}")
        # The backends that ship with opconform read nothing of a result but its address.
        tensor = Tensor(data=array.ctypes.data)
        self._outputs.append((array, tensor))
        return c.addressof(tensor)

    def _set_message(self, _call: int, text: bytes) -> None:
        self._message = text.decode()

    def __call__(self) -> list[Array]:
        status = self._exported.run(self._exported.state, c.byref(self._call))
        outputs, self._outputs = self._outputs, []
        if status != 0:
            raise RuntimeError(f"{self._call.op.decode()}: {self._message or 'unsupported'}")
        return [array for array, _ in outputs]

    def run_and_discard(self, native: c.CDLL) -> None:
        """For a call with so many small results that Python's callbacks would be most of it."""
        if native.run_and_discard(c.byref(self._exported), c.byref(self._call)) != 0:
            raise RuntimeError(self._message)


class CBackend:
    def __init__(self, library: Path, **options: object) -> None:
        messages: list[bytes] = []
        host = Host(
            c.sizeof(Host),
            1,
            _c_array(c.c_char_p, [key.encode() for key in options]),
            _c_array(c.c_char_p, [str(value).encode() for value in options.values()]),
            len(options),
            SetMessage(lambda _host, text: messages.append(text)),
        )
        entry = c.CDLL(str(library)).opconform_open
        entry.restype = c.POINTER(Exported)
        opened = entry(c.byref(host))
        if not opened:
            raise RuntimeError(b"".join(messages).decode())
        self._exported: Exported = opened.contents
        self.version: str = self._exported.version.decode()

    def bind(self, op: str, **arguments: Any) -> BoundCall:
        return BoundCall(self._exported, op, arguments)
