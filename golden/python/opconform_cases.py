"""Loads opconform's case files as NumPy arrays, and adds a backend's replies to them.

It needs NumPy alone, so copy it to wherever the hardware is. docs/guide/ci.md has an example.
It trusts its input; `opconform replay` explains what is wrong with a malformed file.
"""

from __future__ import annotations

import base64
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Dict

import numpy as np
from numpy.typing import NDArray


def _extra_type(name: str, bits: str) -> np.dtype[Any]:
    """A type that NumPy lacks: that of ml_dtypes, or else its bits."""
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype([(name, bits)])
    return np.dtype(getattr(ml_dtypes, name))


BFLOAT16 = _extra_type("bfloat16", "<u2")
FLOAT8_E4M3FN = _extra_type("float8_e4m3fn", "u1")
FLOAT8_E5M2 = _extra_type("float8_e5m2", "u1")

_FORMAT = 1
_NUMPY_TYPES = ("float32", "float16", "float64", "bool", "int8", "uint8", "int32", "int64")
_DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in _NUMPY_TYPES}
_DTYPES.update(bfloat16=BFLOAT16, float8_e4m3fn=FLOAT8_E4M3FN, float8_e5m2=FLOAT8_E5M2)
# Fraction bits, the exponent of the least normal value, and the codes of an overflow and of NaN.
_FLOAT8 = {"float8_e4m3fn": (3, -6, 0x7F, 0x7F), "float8_e5m2": (2, -14, 0x7C, 0x7E)}
_REPLY_KEYS = ("outputs", "refused", "unsupported", "misbehaved", "crashed", "timed_out", "log")

Array = NDArray[Any]
Json = Dict[str, Any]


class _Digits(str):
    """A JSON number as it was written, so that it rounds once and is saved unchanged."""


def _name(text: str) -> str:
    return text.strip().lower()


def _rounded_to_odd(text: str) -> float:
    """A float64 that rounds to any narrower type as the decimal itself would."""
    nearest = float(text)
    if not math.isfinite(nearest) or np.float64(nearest).view(np.int64) & 1:
        return nearest
    exact, rounded = Decimal(text), Decimal(nearest)
    if exact == rounded:
        return nearest
    return float(np.nextafter(nearest, math.inf if exact > rounded else -math.inf))


def _to_bfloat16(values: Array) -> Array:
    spacing = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
    rounded = (np.rint(values / spacing) * spacing).astype(np.float32)
    return (rounded.view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)


def _to_float8(values: Array, dtype: str) -> Array:
    fraction_bits, least, overflow, nan = _FLOAT8[dtype]
    sizes = np.fmin(np.abs(values), 2.0**17)
    exponents = np.frexp(np.maximum(sizes, 2.0**least))[1] - 1
    # A significand that rounds up to 2 carries into the exponent's bits.
    codes = np.rint(np.ldexp(sizes, fraction_bits - exponents))
    codes += (exponents - least) << fraction_bits
    codes = np.where(np.isnan(values), nan, np.minimum(codes, overflow))
    return (codes + 0x80 * np.signbit(values)).astype(np.uint8).view(_DTYPES[dtype])


def _integer(value: Any) -> int:
    text = _name(str(value))
    return int(text == "true") if text in ("true", "false") else int(Decimal(text))


def _elements(values: Array, dtype: str) -> Array:
    if "float" not in dtype:
        return np.array([_integer(value) for value in values], dtype)
    parse = float if dtype == "float64" else _rounded_to_odd
    reals = np.array([parse(value) for value in values], np.float64)
    if dtype in _FLOAT8:
        return _to_float8(reals, dtype)
    with np.errstate(over="ignore"):
        return _to_bfloat16(reals) if dtype == "bfloat16" else reals.astype(dtype)


def _with_layout(array: Array, tensor: Json) -> Array:
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    strides = [_integer(stride) for stride in tensor.get("strides", strides)]
    offset = _integer(tensor.get("offset", 0))
    reaches = (max(size - 1, 0) * max(stride, 0) for size, stride in zip(array.shape, strides))
    last = offset + sum(reaches)
    buffer = np.zeros(last + 1, array.dtype)
    view: Array = np.ndarray(
        array.shape,
        array.dtype,
        buffer.view(np.uint8).data,
        offset * array.itemsize,
        [stride * array.itemsize for stride in strides],
    )
    view[...] = array
    return view


def _array(entry: Json) -> Array:
    tensor = {key: value for key, value in entry.items() if value is not None}
    dtype = _name(tensor["dtype"])
    data = np.array(tensor.get("data", tensor.get("fill")), object)
    shape = [_integer(size) for size in tensor.get("shape", data.shape)]
    if "base64" in tensor:
        flat = np.frombuffer(base64.b64decode(tensor["base64"] + "=="), _DTYPES[dtype]).copy()
    else:
        flat = _elements(data.ravel(), dtype).repeat(math.prod(shape) if "fill" in tensor else 1)
    array = flat.reshape(shape)
    return _with_layout(array, tensor) if "strides" in tensor or "offset" in tensor else array


def _argument(value: Any) -> Any:
    if isinstance(value, dict):
        return _array(value)
    if isinstance(value, list):
        return [_integer(item) for item in value]
    if not isinstance(value, str):
        return value
    for number in (int, float):
        try:
            return number(value)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(_name(value), _name(value))


def _tensor(output: Any) -> Json:
    array = np.asarray(output)
    for name, dtype in _DTYPES.items():
        if array.dtype == dtype:
            encoded = base64.b64encode(array.tobytes()).decode()
            return {"dtype": name, "shape": list(array.shape), "base64": encoded}
    raise TypeError(f"an output has type {array.dtype}; the types are {', '.join(_DTYPES)}")


def _json(value: Any, indent: str = "\n") -> str:
    deeper = indent + "  "
    if isinstance(value, dict):
        members = (f"{json.dumps(key)}: {_json(item, deeper)}" for key, item in value.items())
        return "{" + deeper + f",{deeper}".join(members) + indent + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_json(item, indent) for item in value) + "]"
    return value if isinstance(value, _Digits) else json.dumps(value)


class Call:
    """One call of an op. `args` suits a backend's method: `method(**call.args)`."""

    def __init__(self, entry: Json) -> None:
        self._entry = entry
        self.op = _name(entry["op"])
        if "recipe" in entry:
            raise ValueError("a large case holds no tensors; run it with `opconform replay`")
        self.args = {name: _argument(value) for name, value in entry["args"].items()}
        twins = entry.get("twins") or []
        for name in twins[1:]:
            self.args[name] = self.args[twins[0]]

    @property
    def outputs(self) -> list[Array] | None:
        """What a backend gave, if the file has it."""
        return self._results("outputs")

    @property
    def expected(self) -> list[Array] | None:
        """A golden's right results."""
        return self._results("expected")

    def answer(self, outputs: Array | Sequence[Array | None]) -> None:
        """Records an array, or a tuple of them in which a None is left out."""
        arrays = outputs if isinstance(outputs, (tuple, list)) else [outputs]
        self._reply("outputs", [_tensor(array) for array in arrays if array is not None])

    def refuse(self, message: str) -> None:
        self._reply("refused", message)

    def unsupported(self, message: str) -> None:
        self._reply("unsupported", message)

    def _results(self, key: str) -> list[Array] | None:
        tensors = self._entry.get(key)
        return None if tensors is None else [_array(tensor) for tensor in tensors]

    def _reply(self, key: str, value: Any) -> None:
        for earlier in _REPLY_KEYS:
            self._entry.pop(earlier, None)
        self._entry[key] = value


@dataclass
class Case:
    path: Path
    check: str
    prelude: list[Call]  # to run first; they take no reply
    calls: list[Call]
    _document: Json

    def save(self) -> None:
        """Writes the replies into the file. If that fails, the file stays as it was."""
        draft = self.path.with_name(f".opconform-{os.getpid()}-{id(self)}")
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(_json(self._document) + "\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Case:
    document = json.loads(
        Path(path).read_bytes(),
        parse_int=_Digits,
        parse_float=_Digits,
        object_pairs_hook=lambda members: {_name(key): value for key, value in members},
    )
    if not isinstance(document, dict) or _integer(document.get("format", 0)) != _FORMAT:
        raise ValueError(f"{path} is not a case file of format {_FORMAT}")
    prelude = [Call(entry) for entry in document.get("prelude") or []]
    calls = [Call(entry) for entry in document["calls"]]
    return Case(Path(path), _name(document.get("check") or ""), prelude, calls, document)
