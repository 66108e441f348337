"""NumPy arrays, DLPack tensors and plain values, as a case file holds them."""

from __future__ import annotations

import base64
import ctypes
import math
import sys
from typing import Any

import numpy as np

_CPU = 1
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_WHOLE_NAMES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_pointer_in = ctypes.PYFUNCTYPE(ctypes.POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _entry(dtype: str, array: Any) -> dict[str, Any]:
    encoded = base64.b64encode(array.tobytes()).decode()
    return {"dtype": dtype, "shape": list(array.shape), "base64": encoded}


def _from_dlpack(value: Any) -> dict[str, Any]:
    """By its bits, since NumPy's own import has no bfloat16 or float8."""
    if hasattr(value, "resolve_neg"):
        # torch exports nothing that needs a gradient, and drops the sign of a negated view.
        value = value.detach().resolve_neg().cpu()
        # Nor, in 2.7, a float8 tensor.
        name = str(value.dtype).replace("torch.", "")
        if name.startswith("float8"):
            return {**_from_dlpack(value.view(sys.modules["torch"].uint8)), "dtype": name}
    is_here = value.__dlpack_device__()[0] == _CPU
    capsule = value.__dlpack__() if is_here else value.__dlpack__(dl_device=(_CPU, 0))
    tensor = _pointer_in(capsule, b"dltensor").contents
    family = _FAMILIES.get(tensor.code)
    dtype = f"{family}{tensor.bits}" if family else _WHOLE_NAMES.get(tensor.code)
    if dtype is None or tensor.lanes != 1 or tensor.bits not in (8, 16, 32, 64):
        raise TypeError(f"no op has DLPack's type {tensor.code} of {tensor.bits} bits")
    size = tensor.bits // 8
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    if 0 in shape:
        return _entry(dtype, np.empty(shape))
    steps = tuple(tensor.strides[i] * size for i in range(tensor.ndim)) if tensor.strides else None

    class Memory:
        __array_interface__ = {
            "version": 3,
            "typestr": f"<u{size}",
            "shape": shape,
            "strides": steps,
            "data": (tensor.data + tensor.byte_offset, True),
        }

    return _entry(dtype, np.asarray(Memory()))


def tensor_entry(value: Any) -> dict[str, Any]:
    if isinstance(value, (np.ndarray, np.generic)):
        array = np.asarray(value)
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        return _entry(array.dtype.name, array)
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    raise TypeError(f"expected a NumPy array or a DLPack tensor, not {type(value).__name__}")


def argument_entry(value: Any) -> Any:
    """A NumPy scalar is a number here. A tensor without axes is a 0-d array."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, (list, tuple)):
        return [argument_entry(item) for item in value]
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    return tensor_entry(value)
