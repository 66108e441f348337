"""ONNX Runtime as a backend. Each op but onnx_run becomes a model of its own."""

from __future__ import annotations

import ctypes

import numpy as np
import onnxruntime
from array_conventions import DTYPES, ML_DTYPES, Array
from onnx import ModelProto, helper
from onnx_ops.adapter import REDUCTION_OPSET, Arrays, OnnxAdapter
from onnx_ops.nodes import model_of, onnx_type
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel

CPU = "CPUExecutionProvider"
LEVELS = {
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
}
# Some kernels say only when they run that they lack a type or a form.
LACKS = {
    "data type is not supported with ScatterElements": "ScatterElements cannot add float16",
    "Tensor type mismatch": "the kernel needs its inputs in one type",
    "inconsistent q_sequence_length": "Attention does not broadcast a mask over the queries",
}


def to_value(array: Array) -> onnxruntime.OrtValue:
    dense = np.asarray(array, order="C")
    if dense.dtype.name in ML_DTYPES:
        bits, dtype = dense.view(f"u{dense.itemsize}"), onnx_type(dense.dtype)
        return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, dtype)
    return onnxruntime.OrtValue.ortvalue_from_numpy(dense)


def to_array(value: onnxruntime.OrtValue) -> Array:
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    if dtype.name not in ML_DTYPES:
        return value.numpy().copy()
    # The binding makes no array of these types.
    bits = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(bits, dtype).reshape(value.shape())


def run_session(
    session: onnxruntime.InferenceSession, inputs: dict[str, Array]
) -> tuple[Array, ...]:
    feed = {name: to_value(array) for name, array in inputs.items()}
    try:
        return tuple(map(to_array, session.run_with_ort_values(None, feed)))
    except RuntimeException as error:
        for words, lack in LACKS.items():
            if words in str(error):
                raise NotImplementedError(lack) from error
        raise


class Backend(OnnxAdapter):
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
            model = model_of([identity], {"x": np.zeros(1, np.float32)}, REDUCTION_OPSET)
            self._session(model.SerializeToString())
            self._options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        # Its random kernels keep the low 32 bits of a seed.
        self.contract = {"seed_bits": 32}

    def onnx_run(
        self, model: Array, x: Array | None, y: Array | None, seed: int, runs: int
    ) -> tuple[Array, ...]:
        inputs = [array for array in (x, y) if array is not None]
        return self._run(model.tobytes(), inputs, seed, runs)

    def run_model(self, model: ModelProto, inputs: dict[str, Array]) -> Arrays:
        return run_session(self._session(model.SerializeToString()), inputs)

    def run_seeded(self, model: ModelProto, inputs: dict[str, Array], seed: int) -> Arrays:
        return self._run(model.SerializeToString(), list(inputs.values()), seed)

    def run_graph(self, model: bytes, inputs: dict[str, Array]) -> Arrays:
        try:
            session = self._session(model)
        except NotImplementedError as lack:
            if self._loads_unoptimized(model):
                raise RuntimeError(f"the optimiser made a node that cannot run: {lack}") from lack
            raise
        return run_session(session, inputs)

    def _run(
        self, model: bytes, inputs: list[Array], seed: int, runs: int = 1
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
