"""Makes ONNX models of a few nodes, and runs a single node from NumPy arrays to NumPy arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np
import onnxruntime
from array_conventions import ML_DTYPES, Array
from onnx import NodeProto, defs, helper
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException

# The first with Swish. The reductions and the random ops keep to one that older runtimes load.
NODE_OPSET = 24
# Some kernels say only when they run that they lack a type or a form.
LACKS = {
    "data type is not supported with ScatterElements": "ScatterElements has no kernel that adds float16",
    "Tensor type mismatch": "the kernel needs its inputs in one type",
    "inconsistent q_sequence_length": "Attention does not broadcast a mask over the queries",
}


def onnx_type(dtype: str | np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def int64s(values: Any) -> Array:
    return np.array(values, np.int64)


def real_attribute(value: float, data: Array) -> float:
    """ONNX holds it in float32, which is a rounding to the arithmetic type for all but float64."""
    if data.dtype == np.float64 and float(np.float32(value)) != value:
        raise NotImplementedError(f"an attribute of ONNX cannot hold {value}")
    return float(value)


def model_of(nodes: list[NodeProto], inputs: dict[str, Array], opset: int = 20) -> bytes:
    """Its outputs are those of the last node."""
    declared = [
        helper.make_tensor_value_info(name, onnx_type(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
    graph = helper.make_graph(nodes, "op", declared, outputs)
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model_gen_version(graph, opset_imports=imports).SerializeToString()


def require_defined(op_type: str, inputs: Sequence[Array | None]) -> None:
    if not defs.has(op_type):
        raise NotImplementedError(f"this version of ONNX has no {op_type}")
    schema = defs.get_schema(op_type, NODE_OPSET)
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    for formal, array in zip(schema.inputs, inputs):
        if array is not None and formal.type_str in allowed:
            name = helper.tensor_dtype_to_string(onnx_type(array.dtype)).rpartition(".")[2]
            if f"tensor({name.lower()})" not in allowed[formal.type_str]:
                raise NotImplementedError(f"ONNX's {op_type} takes no {array.dtype}")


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


class NodeRunner:
    def __init__(self, session_of: Callable[[bytes], onnxruntime.InferenceSession]) -> None:
        self._session_of = session_of

    def __call__(self, op_type: str, *inputs: Array | None, **attributes: Any) -> Array:
        return self.several(1, op_type, *inputs, **attributes)[0]

    def several(
        self, results: int, op_type: str, *inputs: Array | None, **attributes: Any
    ) -> tuple[Array, ...]:
        """An input or an attribute that is None is left out."""
        require_defined(op_type, inputs)
        names = ["" if array is None else f"in{place}" for place, array in enumerate(inputs)]
        while not names[-1]:
            names.pop()
        given = {name: array for name, array in zip(names, inputs) if array is not None}
        outputs = [f"out{place}" for place in range(results)]
        node = helper.make_node(op_type, names, outputs, **attributes)
        session = self._session_of(model_of([node], given, NODE_OPSET))
        return run_session(session, given)
