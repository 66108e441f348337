"""A backend written in Python: a class with a method for each op."""

from __future__ import annotations

import os
import sys
import traceback
import types
from typing import Any

import numpy as np

from .tensors import Defect, Input, Output, Placed, Refused, SameAs, Unsigned, Unsupported, held_as


def numpy_type(dtype: str) -> Any:
    if not dtype.startswith(("bfloat", "float8")):
        return dtype
    import ml_dtypes

    return getattr(ml_dtypes, dtype)


def outputs_of(result: Any) -> list[Output]:
    several = isinstance(result, tuple) or (
        isinstance(result, list)
        and (not result or any(isinstance(item, np.ndarray) for item in result))
    )
    outputs = []
    for value in [item for item in result if item is not None] if several else [result]:
        if not (hasattr(value, "__array__") or isinstance(value, (int, float))):
            raise Defect(f"returned a {type(value).__name__}, not a NumPy array")
        array = np.asarray(value).copy()
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        if not array.dtype.name.startswith(("float", "bfloat", "int", "uint", "bool")):
            raise Defect(f"returned an array of {array.dtype}, which no op does")
        outputs.append(Output(array.dtype.name, array.view(held_as(array.dtype.name))))
    return outputs


class PythonBackend:
    def __init__(self, path: str, class_name: str, options: dict[str, str]) -> None:
        name = os.path.splitext(os.path.basename(path))[0]
        module = types.ModuleType("opconform_backend" if name in sys.modules else name)
        module.__file__ = path
        sys.modules[module.__name__] = module
        sys.argv = [path]
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        with open(path, "rb") as source:
            exec(compile(source.read(), path, "exec", dont_inherit=True), module.__dict__)
        self.backend = getattr(module, class_name)(**options)

    def call(self, op: str, args: dict[str, Any]) -> list[Output]:
        if not callable(getattr(self.backend, op, None)):
            raise Unsupported("it has no such method")
        inputs = {name: Placed(value) for name, value in args.items() if isinstance(value, Input)}
        shown: dict[str, Any] = {}
        for name, value in args.items():
            if isinstance(value, Input):
                value = inputs[name].array.view(numpy_type(value.dtype))
            elif isinstance(value, SameAs):
                value = shown[value.name]
            shown[name] = int(value) if isinstance(value, Unsigned) else value
        try:
            result = getattr(self.backend, op)(**shown)
        except NotImplementedError as error:
            raise Unsupported(error) from error
        except Exception as error:
            traceback.print_exc()
            raise Refused(f"{type(error).__name__}: {error}") from error
        finally:
            for name, given in inputs.items():
                given.check(name)
        return outputs_of(result)
