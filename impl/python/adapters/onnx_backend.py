"""Any module with ONNX's standard backend interface, as a backend."""

from __future__ import annotations

import contextlib
import sys
import unittest
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from array_conventions import DTYPES, ML_DTYPES, Array, chosen_dtypes
from onnx import ModelProto, defs, numpy_helper, shape_inference
from onnx_ops.adapter import Arrays, OnnxAdapter
from onnx_ops.nodes import Attribute
from user_code import module_named

# From here on, each reduction takes its axes as an input.
OLDEST_OPSET = 18
# The interface has no error for what a runtime lacks, so runtimes name their own.
LACK_NAMES = ("NotImplemented", "Unsupported", "NotSupported")
NUMPYS_DTYPES = ",".join(name for name in DTYPES if name not in ML_DTYPES)


def prepare_reference(model: ModelProto, device: str) -> Any:
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(model)
    names = input_names(model)
    return SimpleNamespace(run=lambda inputs: evaluator.run(None, dict(zip(names, inputs))))


REFERENCE = SimpleNamespace(prepare=prepare_reference, supports_device=lambda name: name == "CPU")


def runtime_named(name: str) -> tuple[Any, str]:
    """What has `prepare`, and the version of its package."""
    source, _, attribute = name.partition(":")
    module = module_named(source)
    package = sys.modules[module.__name__.partition(".")[0]]
    version = str(getattr(module, "__version__", getattr(package, "__version__", "")))
    runtime = REFERENCE if name == "onnx.reference" else module
    if attribute:
        if not hasattr(module, attribute):
            raise ValueError(f"{source} has nothing named '{attribute}'")
        runtime = getattr(module, attribute)
    if not callable(getattr(runtime, "prepare", None)):
        raise ValueError(f"{name} has no prepare(model, device); name a class as module:Class")
    return runtime, version


def input_names(model: ModelProto) -> list[str]:
    constants = {initializer.name for initializer in model.graph.initializer}
    return [each.name for each in model.graph.input if each.name not in constants]


def with_static_shapes(model: ModelProto, inputs: dict[str, Array]) -> ModelProto:
    """Axes and bounds become constants, and the outputs get types, since compilers need both."""
    for declared in list(model.graph.input):
        if isinstance(inputs[declared.name], Attribute):
            constant = numpy_helper.from_array(np.asarray(inputs[declared.name]), declared.name)
            model.graph.initializer.append(constant)
            model.graph.input.remove(declared)
    try:
        return shape_inference.infer_shapes(model, check_type=True)
    except shape_inference.InferenceError as error:
        if "unsupported type" in str(error):
            raise NotImplementedError(f"ONNX does not define this: {error}") from error
        raise


@contextlib.contextmanager
def lacks_as_unsupported() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        names = " ".join(base.__name__ for base in type(error).__mro__)
        # ONNX's own BackendIsNotSupposedToImplementIt is a SkipTest.
        if isinstance(error, unittest.SkipTest) or any(name in names for name in LACK_NAMES):
            raise NotImplementedError(f"{type(error).__name__}: {error}") from error
        raise


class Backend(OnnxAdapter):
    # The interface has no seed, and says nothing of strides.
    contract = {
        "strided": False,
        "ops": {"random_*": {"deterministic": False}, "onnx_run": {"deterministic": False}},
    }

    def __init__(
        self,
        module: str = "",
        device: str = "CPU",
        dtypes: str = NUMPYS_DTYPES,
        onnx_opset: str | None = None,
    ) -> None:
        if not module.strip():
            raise ValueError("name a runtime, as in --option module=onnxruntime.backend")
        newest = defs.onnx_opset_version()
        opset = str(min(self.node_opset, newest)) if onnx_opset is None else onnx_opset.strip()
        if not opset.isdecimal() or not OLDEST_OPSET <= int(opset) <= newest:
            raise ValueError(f"onnx_opset must be from {OLDEST_OPSET} to {newest}, not '{opset}'")
        self.node_opset = int(opset)
        self.dtypes = chosen_dtypes(dtypes)
        self.name = module.strip()
        self._runtime, self.version = runtime_named(self.name)
        self._device = device.strip().upper()
        if not getattr(self._runtime, "supports_device", lambda _: True)(self._device):
            raise ValueError(f"{self.name} does not support the device '{self._device}'")

    def onnx_run(
        self, model: Array, x: Array | None, y: Array | None, seed: int, runs: int
    ) -> Arrays:
        inputs = [array for array in (x, y) if array is not None]
        return self._run(onnx.load_model_from_string(model.tobytes()), inputs, runs)

    def run_model(self, model: ModelProto, inputs: dict[str, Array]) -> Arrays:
        return self._run_by_name(with_static_shapes(model, inputs), inputs)

    def run_seeded(self, model: ModelProto, inputs: dict[str, Array], seed: int) -> Arrays:
        return self.run_model(model, inputs)

    def run_graph(self, model: bytes, inputs: dict[str, Array]) -> Arrays:
        return self._run_by_name(onnx.load_model_from_string(model), inputs)

    def _run_by_name(self, model: ModelProto, inputs: dict[str, Array]) -> Arrays:
        return self._run(model, [inputs[name] for name in input_names(model)])

    def _run(self, model: ModelProto, inputs: list[Array], runs: int = 1) -> Arrays:
        dense = [np.asarray(array, order="C") for array in inputs]
        outputs: list[Any] = []
        with lacks_as_unsupported():
            if not getattr(self._runtime, "is_compatible", lambda *_: True)(model, self._device):
                raise NotImplementedError("is_compatible declined the model")
            prepared = self._runtime.prepare(model, self._device)
            for _ in range(runs):
                out = prepared.run(dense)
                if isinstance(out, Mapping):
                    out = [out[each.name] for each in model.graph.output]
                # A runtime may use an output's memory again in its next run.
                outputs += map(np.array, out if isinstance(out, (list, tuple)) else [out])
        return tuple(outputs)
