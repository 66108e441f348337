"""What the adapters share: their types, and conventions of the ops that NumPy and ONNX lack."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Dict

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]
Ops = Dict[str, Function]

FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
ML_DTYPES = ("bfloat16", *FLOAT8)
DTYPES = ["float32", "float16", "float64", "bool", "uint8", "int32", "int64", "int8"]
with contextlib.suppress(ImportError):
    import ml_dtypes

    DTYPES.insert(2, np.dtype(ml_dtypes.bfloat16).name)
    DTYPES += FLOAT8


def wide(array: Array) -> Array:
    return array.astype(np.float64)


def scalar_as_row(function: Function) -> Function:
    """An op along `dim` takes a 0-d `x` for a row of one element, and gives 0-d results."""

    @functools.wraps(function)
    def lifted(*leading: Any, **arguments: Any) -> Any:
        if arguments["x"].ndim > 0:
            return function(*leading, **arguments)
        rows = {
            name: value.reshape(1)
            for name, value in arguments.items()
            if getattr(value, "ndim", None) == 0
        }
        out = function(*leading, **{**arguments, **rows})
        results = out if isinstance(out, tuple) else (out,)
        return tuple(each.reshape(()) if each.size == 1 else each for each in results)

    return lifted


def along(values: Array, dim: int | None, rank: int) -> Array:
    """A 1-d array, shaped to broadcast along `dim`. Without a `dim` it stays as it is."""
    if dim is None or values.ndim == 0:
        return values
    return values.reshape([len(values) if axis == dim % rank else 1 for axis in range(rank)])


def corner(array: Array, shape: tuple[int, ...]) -> Array:
    """The part of an array that an index of this shape reaches."""
    return array[tuple(slice(extent) for extent in shape)]


def reduced_axes(x: Array, dims: list[int] | None) -> tuple[int, ...] | None:
    """NumPy gives a 0-d array no axis to name."""
    return None if dims is None or x.ndim == 0 else tuple(dims)


def sum_type(x: Array, dtype: str | None) -> str | None:
    """NumPy would sum uint8 in uint64."""
    return dtype or ("int64" if x.dtype.kind in "biu" else None)


def at(dim: int, rank: int, index: Any) -> tuple[Any, ...]:
    return (slice(None),) * (dim % rank) + (index,)


def places(index: Array, dim: int) -> tuple[Array, ...]:
    """Each element's own coordinates, with the one along `dim` taken from `index`."""
    coordinates = list(np.indices(index.shape, sparse=True))
    coordinates[dim] = index
    return tuple(coordinates)


def unary(function: Function) -> Function:
    return lambda x: function(x)


def binary(function: Function) -> Function:
    return lambda a, b: function(a, b)


def chosen_dtypes(option: str) -> list[str]:
    names = option.lower().replace(",", " ").split()
    if not names or not set(names) <= set(DTYPES):
        raise ValueError(f"dtypes must be some of {', '.join(DTYPES)}, not '{option}'")
    return names
