"""Loads a Python backend and serves its calls. harness/worker/protocol.h draws the protocol.

It runs in the vendor's interpreter, so it and its modules need Python 3.8 and NumPy alone.
"""

from __future__ import annotations

import faulthandler
import functools
import json
import math
import os
import signal
import struct
import sys
import traceback
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opconform_large import Tiling, reserve
from opconform_wire import IN_WINDOW, MAGIC, MIN_WINDOW_FIELD, NO_WINDOW, Wire, aligned

INSTALL_ADVICE = f"install it for {sys.executable}, or name another interpreter with --python"

INCOMING = OUTGOING = 3
IS_REMOTE = sys.argv[1:] == ["--stdio"]
if IS_REMOTE:
    # First of all, since NumPy may print or start threads.
    from opconform_remote import digest_of_file, take_streams

    INCOMING, OUTGOING = take_streams(MAGIC)

try:
    import numpy as np
except ImportError as error:
    sys.exit(f"a Python backend needs NumPy ({error}); {INSTALL_ADVICE}")

FAILED, CALL, REPLY, CLOSE = range(3, 7)
LARGE, OUTPUT, BLOCK = range(16, 19)
ANSWERED, REFUSED, UNSUPPORTED, MISBEHAVED = range(4)
NONE, TENSOR, INT, UINT, FLOAT, BOOL, STRING, INT_LIST = range(8)
TWIN, TILED = 256, 257
MAX_RANK, MAX_ELEMENTS, MAX_OUTPUTS, MAX_OUTPUT_BYTES = 16, 1 << 26, 1 << 16, 1 << 30
MAX_MESSAGE = 1 << 12
DIGEST = 10
GUARD_BYTES = 1024
WIRE_TYPES = {
    "int32": 0x020,
    "int64": 0x040,
    "uint8": 0x108,
    "float16": 0x210,
    "float32": 0x220,
    "float64": 0x240,
    "bfloat16": 0x410,
    "bool": 0x608,
    "int8": 0x008,
    "float8_e4m3fn": 0xA08,
    "float8_e5m2": 0xC08,
}


class Problem(Exception):
    """What the worker itself finds wrong with a backend."""


@functools.lru_cache(maxsize=None)
def dtype_of(wire_type: int) -> np.dtype[Any]:
    name = next(name for name, code in WIRE_TYPES.items() if code == wire_type)
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise NotImplementedError(f"{name} needs ml_dtypes") from error
    return np.dtype(getattr(ml_dtypes, name))


@functools.lru_cache(maxsize=None)
def wire_type_of(dtype: np.dtype[Any]) -> int:
    """Zero for a type that no op has."""
    return WIRE_TYPES.get(dtype.name, 0)


class Input(NamedTuple):
    """The memory behind an array that a backend is shown, and what it held."""

    name: str
    buffer: bytearray
    guard: bytes
    pieces: list[memoryview]  # of one size

    def check(self) -> None:
        for number, piece in enumerate(self.pieces):
            if not self.buffer.startswith(piece, GUARD_BYTES + number * len(piece)):
                raise Problem(f"changed its input {self.name}")
        if not (self.buffer.startswith(self.guard) and self.buffer.endswith(self.guard)):
            raise Problem(f"wrote outside its input {self.name}")


class Reader:
    """The fields of a frame's body, in order."""

    def __init__(self, body: memoryview, window: memoryview = NO_WINDOW) -> None:
        self._body = body
        self._window = window
        self._words = body.cast("q")
        self._next = 0
        self.inputs: list[Input] = []

    def word(self) -> int:
        self._next += 1
        return self._words[self._next - 1]

    def words(self) -> list[int]:
        start = self._next + 1
        self._next = start + self._words[start - 1]
        return self._words[start : self._next].tolist()

    def blob(self) -> memoryview:
        start = self._next + 1
        size = self._words[start - 1]
        if size >= IN_WINDOW:
            size -= IN_WINDOW
            data, self._window = self._window[:size], self._window[aligned(size) :]
            self._next = start
            return data
        self._next = start + size // 8 + 1
        return self._body[8 * start : 8 * start + size]

    def text(self) -> str:
        return str(self.blob(), "utf-8", "surrogateescape")

    def tiling(self) -> Tiling:
        return Tiling(self.word(), self.blob())

    def array(self, name: str, tiling: Tiling | None = None) -> Any:
        dtype = dtype_of(self.word())
        shape = self.words()
        strides = [stride * dtype.itemsize for stride in self.words()]
        offset = GUARD_BYTES + self.word() * dtype.itemsize
        guard = bytes((self.word(),)) * GUARD_BYTES
        pieces = tiling.tiles(self.blob(), dtype.itemsize) if tiling else [self.blob()]
        # New memory for each call, since a backend may keep its arguments.
        buffer = bytearray().join((guard, *pieces, guard))
        self.inputs.append(Input(name, buffer, guard, pieces))
        return np.ndarray(shape, dtype, buffer, offset, strides)

    def arguments(self) -> dict[str, Any]:
        pairs: list[tuple[str, Any]] = []
        for _ in range(self.word()):
            name, kind = self.text(), self.word()
            pairs.append((name, pairs[self.word()][1] if kind == TWIN else self.value(name, kind)))
        return dict(pairs)

    def value(self, name: str, kind: int) -> Any:
        if kind in (TENSOR, TILED):
            return self.array(name, self.tiling() if kind == TILED else None)
        if kind == NONE:
            return None
        if kind == INT_LIST:
            return self.words()
        if kind == STRING:
            return self.text()
        word = self.word()
        if kind == FLOAT:
            return struct.unpack("d", struct.pack("q", word))[0]
        if kind == BOOL:
            return bool(word)
        return word % (1 << 64) if kind == UINT else word


def pack_words(*words: int) -> bytes:
    return struct.pack(f"{len(words)}q", *words)


def pack_blob(data: bytes) -> list[bytes]:
    return [pack_words(len(data)), data, bytes(8 - len(data) % 8)]


def pack_text(text: str) -> list[bytes]:
    return pack_blob(text.encode("utf-8", "backslashreplace"))


def pack_texts(texts: Sequence[str]) -> list[bytes]:
    return [pack_words(len(texts)), *(part for text in texts for part in pack_text(text))]


def describe_exception(error: BaseException, path: str) -> str:
    """Its type and message, and the deepest line of the backend's own file that it passed."""
    text = traceback.format_exception_only(type(error), error)
    summary = "".join(text).strip()[:MAX_MESSAGE]
    if any(isinstance(cause, ModuleNotFoundError) for cause in (error, error.__cause__)):
        summary += f"; {INSTALL_ADVICE}"
    lines = [
        line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == path
    ]
    if not lines:
        return summary
    first, newline, rest = summary.partition("\n")
    return f"{first} ({os.path.basename(path)}:{lines[-1]}){newline}{rest}"


def import_file(path: str) -> types.ModuleType:
    """Runs the file as `python file.py` would, but under its own name."""
    name = os.path.splitext(os.path.basename(path))[0]
    module = types.ModuleType("opconform_backend" if name in sys.modules else name)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.argv = [path]
    own_folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    # Cached bytecode would hide an edit that keeps the file's size and its second.
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", dont_inherit=True)
    exec(code, module.__dict__)
    return module


def open_backend(path: str, class_name: str, options: dict[str, str]) -> Any:
    backend_class = getattr(import_file(path), class_name, None)
    if not callable(backend_class):
        raise Problem(f"{path} has no class named '{class_name}'; name one as file.py:Class")
    return backend_class(**options)


def pack_greeting(backend: Any, path: str, known_ops: list[str]) -> list[bytes]:
    def declared(attribute: str, default: Any) -> Any:
        value = getattr(backend, attribute, None)
        # A backend that makes its methods in __getattr__ answers to every name.
        return default if value is None or callable(value) else value

    dtypes = declared("dtypes", ["float32", "float16"])
    if isinstance(dtypes, str):
        raise Problem(f"`dtypes` must be a list of names, such as [{dtypes!r}]")
    opset = str(declared("opset", 1)).strip()
    return [
        *pack_text(str(declared("name", os.path.basename(path)))),
        *pack_text(str(declared("version", ""))),
        *pack_text(json.dumps(declared("contract", {}), default=str)),
        *pack_texts([op for op in known_ops if callable(getattr(backend, op, None))]),
        *pack_texts([name if isinstance(name, str) else np.dtype(name).name for name in dtypes]),
        # 0 is no op set. The harness says so, unless a flag or the gate file names one.
        struct.pack("Q", int(opset) if opset.isdecimal() and len(opset) < 9 else 0),
    ]


def as_output(value: Any, number: int, most: int) -> Any:
    if not (hasattr(value, "__array__") or isinstance(value, (int, float))):
        raise Problem(f"output {number} is of class {type(value).__name__}, not a NumPy array")
    array = np.asarray(value)
    if not wire_type_of(array.dtype):
        raise Problem(f"output {number} has type {array.dtype}, which no op returns")
    if array.ndim > MAX_RANK or math.prod(filter(None, array.shape)) > most:
        raise Problem(
            f"output {number} has shape {list(array.shape)}, past the limit of "
            f"rank {MAX_RANK} or {most} elements"
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_outputs(result: Any, large_bytes: int = 0) -> list[Any]:
    if result is None:
        raise Problem("returned None, not a NumPy array")
    several = isinstance(result, tuple) or (
        isinstance(result, list)
        and (not result or any(isinstance(item, np.ndarray) for item in result))
    )
    values = [value for value in result if value is not None] if several else [result]
    arrays = [as_output(value, i, MAX_ELEMENTS + large_bytes) for i, value in enumerate(values, 1)]
    size = sum(array.nbytes for array in arrays)
    if len(arrays) > MAX_OUTPUTS or size > MAX_OUTPUT_BYTES + large_bytes:
        raise Problem(f"the call's outputs are past the limit of {MAX_OUTPUTS}, or of 1 GiB")
    return arrays


def pack_form(array: Any) -> bytes:
    return pack_words(wire_type_of(array.dtype), array.ndim, *array.shape)


def pack_outputs(window: memoryview, result: Any) -> list[bytes]:
    arrays = as_outputs(result)
    body = [pack_words(len(arrays))]
    for array in arrays:
        body.append(pack_form(array))
        if MIN_WINDOW_FIELD <= array.nbytes <= len(window):
            # As integers, so that every bit stays.
            bits = array.view(f"u{array.itemsize}")
            np.ndarray(bits.shape, bits.dtype, window)[...] = bits
            window = window[aligned(array.nbytes) :]
            body.append(pack_words(IN_WINDOW + array.nbytes))
        else:
            body += pack_blob(array.tobytes())
    return body


def send_outputs(
    wire: Wire, serial: int, size: int, tilings: list[Tiling], result: Any
) -> list[bytes]:
    arrays = as_outputs(result, size)
    # A view may need a copy, which must fail before the first frame if it is to.
    flat = [np.ravel(array).view(np.uint8).data for array in arrays]
    for i, array in enumerate(arrays):
        wire.send(OUTPUT, serial, [pack_form(array)])
        if i < len(tilings) and array.size == tilings[i].block * len(tilings[i].keys):
            for number, block in tilings[i].new_blocks(flat[i]):
                wire.send(BLOCK, serial, [pack_words(number), *pack_blob(block)])
    return [pack_words(0)]


ANSWERED_START = b"".join([pack_words(ANSWERED), *pack_text("")])


def pack_failure(status: int, message: str) -> list[bytes]:
    return [pack_words(status), *pack_text(message), pack_words(0)]


def run_call(
    backend: Any, path: str, wire: Wire, kind: int, serial: int, call: Reader
) -> list[bytes]:
    try:
        deliver: Callable[[Any], list[bytes]] = functools.partial(pack_outputs, wire.window)
        if kind == LARGE:
            reserve(call.word())
            size, tilings = call.word(), [call.tiling() for _ in range(call.word())]
            deliver = functools.partial(send_outputs, wire, serial, size, tilings)
        op = call.text()
        method = getattr(backend, op, None)
        if not callable(method):
            return pack_failure(UNSUPPORTED, f"the backend has no method {op}")
        arguments = call.arguments()
        try:
            result = method(**arguments)
        finally:
            for given in call.inputs:
                given.check()
        return [ANSWERED_START, *deliver(result)]
    except Problem as problem:
        return pack_failure(MISBEHAVED, str(problem))
    except NotImplementedError as error:
        return pack_failure(UNSUPPORTED, describe_exception(error, path))
    except Exception as error:
        return pack_failure(REFUSED, describe_exception(error, path))


def serve(wire: Wire) -> None:
    _, serial, body = wire.receive()
    request = Reader(body)
    path, class_name = request.text(), request.text()
    options = {request.text(): request.text() for _ in range(request.word())}
    known_ops = [request.text() for _ in range(request.word())]
    try:
        backend = open_backend(path, class_name, options)
        greeting = pack_greeting(backend, path, known_ops)
    except Exception as error:
        why = str(error) if isinstance(error, Problem) else describe_exception(error, path)
        wire.send(FAILED, serial, pack_text(why))
        return
    wire.send_ready(serial, greeting)
    while True:
        kind, serial, body = wire.receive()
        if kind == DIGEST:
            wire.send(DIGEST, serial, [digest_of_file(path)])
            continue
        if kind == CLOSE:
            return
        wire.send(
            REPLY, serial, run_call(backend, path, wire, kind, serial, Reader(body, wire.window))
        )
        # It may be huge, and the next frame may be long in coming.
        del body


def main() -> None:
    wire = Wire(INCOMING, OUTGOING)
    if not IS_REMOTE:
        wire.take_shortcut()
    faulthandler.enable()
    try:
        serve(wire)
    except ConnectionError:
        # The harness is gone, and the backend's children must not outlive it.
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
