"""ONNX Runtime as a backend. Each op but onnx_run becomes a model of its own."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnxruntime
import onnxruntime_elementwise
import onnxruntime_indexing
import onnxruntime_layers
from array_conventions import DTYPES, Array, Function
from graph_program import given
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel
from onnxruntime_nodes import NodeRunner, model_of, onnx_type, run_session

CPU = "CPUExecutionProvider"
LEVELS = {
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
}


class Backend:
    name = "onnxruntime"
    version = onnxruntime.__version__
    # Its CPU provider does no arithmetic in bfloat16.
    dtypes = [name for name in DTYPES if name != "bfloat16"]

    def __init__(self, provider: str = CPU, threads: str = "1", optimize: str = "all") -> None:
        providers = onnxruntime.get_available_providers()
        self._providers = [name for name in providers if name.lower() == provider.lower()]
        if not self._providers:
            raise ValueError(f"unknown provider '{provider}'; give {', '.join(providers)}")
        if not threads.strip().isdecimal() or int(threads) < 1:
            raise ValueError(f"threads must be a whole number from 1 up, not '{threads}'")
        level = LEVELS.get(optimize.strip().lower())
        if level is None:
            raise ValueError(f"optimize must be one of {', '.join(LEVELS)}, not '{optimize}'")
        self._options = onnxruntime.SessionOptions()
        self._options.graph_optimization_level = level
        self._options.intra_op_num_threads = int(threads)
        if self._providers != [CPU]:
            # A provider that cannot start fails the load, not every call.
            identity = helper.make_node("Identity", ["x"], ["out"])
            self._session(model_of([identity], {"x": np.zeros(1, np.float32)}))
            self._options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        # Its random kernels keep the low 32 bits of a seed.
        self.contract = {"seed_bits": 32}

    def onnx_run(
        self, model: Array, x: Array | None, y: Array | None, seed: int, runs: int
    ) -> tuple[Array, ...]:
        inputs = [array for array in (x, y) if array is not None]
        return self._run(model.tobytes(), inputs, seed, runs)

    def graph(self, program: str, model: Array, **inputs: Array | None) -> tuple[Array, ...]:
        try:
            session = self._session(model.tobytes())
        except NotImplementedError as lack:
            if self._loads_unoptimized(model.tobytes()):
                raise RuntimeError(f"the optimiser made a node that cannot run: {lack}") from lack
            raise
        return run_session(session, given(inputs))

    def random_uniform(
        self, shape: list[int], dtype: str, low: float, high: float, seed: int
    ) -> tuple[Array, ...]:
        node = helper.make_node(
            "RandomUniform", [], ["out"], dtype=onnx_type(dtype), low=low, high=high
        )
        # The type of an empty list must be spelled out.
        node.attribute.add(name="shape", ints=shape, type="INTS")
        return self._run(model_of([node], {}), [], seed)

    def random_uniform_like(
        self, x: Array, dtype: str | None, low: float, high: float, seed: int
    ) -> tuple[Array, ...]:
        node = helper.make_node(
            "RandomUniformLike",
            ["x"],
            ["out"],
            dtype=dtype and onnx_type(dtype),
            low=low,
            high=high,
        )
        return self._run(model_of([node], {"x": x}), [x], seed)

    def reduce_sum(self, x: Array, dtype: str | None, **axes: Any) -> tuple[Array, ...]:
        if dtype in ("bool", "uint8"):
            raise NotImplementedError(f"ONNX has no sum in {dtype}")
        # ONNX sums integers in their own type.
        dtype = dtype or ("int64" if x.dtype.kind in "biu" else None)
        return self._reduce("ReduceSum", x, dtype, **axes)

    def reduce_mean(self, **arguments: Any) -> tuple[Array, ...]:
        return self._reduce("ReduceMean", **arguments)

    def reduce_min(self, **arguments: Any) -> tuple[Array, ...]:
        return self._reduce("ReduceMin", **arguments)

    def reduce_max(self, **arguments: Any) -> tuple[Array, ...]:
        return self._reduce("ReduceMax", **arguments)

    def _reduce(
        self, op_type: str, x: Array, dtype: str | None, dims: list[int] | None, keepdim: bool
    ) -> tuple[Array, ...]:
        inputs = {"x": x}
        # ONNX gives a 0-d tensor no axis to name.
        if dims is not None and x.ndim > 0:
            inputs["axes"] = np.array(dims, np.int64)
        nodes = [helper.make_node(op_type, list(inputs), ["out"], keepdims=int(keepdim))]
        if dtype is not None:
            nodes[0].input[0] = "cast"
            nodes.insert(0, helper.make_node("Cast", ["x"], ["cast"], to=onnx_type(dtype)))
        return self._run(model_of(nodes, inputs), list(inputs.values()))

    def _run(
        self, model: bytes, inputs: list[Array], seed: int = 0, runs: int = 1
    ) -> tuple[Array, ...]:
        # It takes a signed seed, and its kernels read that when the session is made.
        onnxruntime.set_seed(int(np.uint64(seed).astype(np.int64)))
        session = self._session(model)
        feed = {declared.name: array for declared, array in zip(session.get_inputs(), inputs)}
        return tuple(output for _ in range(runs) for output in session.run(None, feed))

    def _loads_unoptimized(self, model: bytes) -> bool:
        level = self._options.graph_optimization_level
        self._options.graph_optimization_level = LEVELS["none"]
        try:
            self._session(model)
        except NotImplementedError:
            return False
        finally:
            self._options.graph_optimization_level = level
        return True

    def _session(self, model: bytes) -> onnxruntime.InferenceSession:
        (provider,) = self._providers
        try:
            session = onnxruntime.InferenceSession(
                model,
                self._options,
                self._providers,
                enable_fallback=False,
                # Constants are folded by the CPU's kernels.
                disabled_optimizers=[] if provider == CPU else ["ConstantFolding"],
            )
        except MissingKernel as error:
            raise NotImplementedError(str(error)) from error
        except Fail as error:
            if "fallback to CPU EP has been explicitly disabled" in str(error):
                raise NotImplementedError(f"{provider} leaves a node to the CPU") from error
            raise
        # A provider whose libraries do not load is dropped with no more than a warning.
        if provider not in session.get_providers():
            raise RuntimeError(f"the provider {provider} did not start")
        return session


def method_of(function: Function) -> Function:
    def method(self: Backend, **arguments: Any) -> Any:
        return function(NodeRunner(self._session), **arguments)

    return method


for family in (onnxruntime_elementwise, onnxruntime_layers, onnxruntime_indexing):
    for op, function in family.OPS.items():
        setattr(Backend, op, method_of(function))
