"""Makes ONNX models of a few nodes, and runs a single node from NumPy arrays to NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import numpy as np
from array_conventions import Array
from onnx import ModelProto, NodeProto, defs, helper

# Before this opset, its scale had one entry for each group.
FIRST_OPSETS = {"GroupNormalization": 21}


class Attribute(np.ndarray):  # type: ignore[type-arg]
    """An input of ONNX's that is an attribute of ours, such as axes or bounds."""


def onnx_type(dtype: str | np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def int64s(values: Any) -> Array:
    return np.array(values, np.int64).view(Attribute)


def real_attribute(value: float, data: Array) -> float:
    """ONNX holds it in float32, which is a rounding to the arithmetic type for all but float64."""
    if data.dtype == np.float64 and float(np.float32(value)) != value:
        raise NotImplementedError(f"an attribute of ONNX cannot hold {value}")
    return float(value)


def model_of(nodes: list[NodeProto], inputs: dict[str, Array], opset: int) -> ModelProto:
    """Its outputs are those of the last node."""
    declared = [
        helper.make_tensor_value_info(name, onnx_type(array.dtype), array.shape)
        for name, array in inputs.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
    graph = helper.make_graph(nodes, "op", declared, outputs)
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model_gen_version(graph, opset_imports=imports)


def require_defined(op_type: str, inputs: Sequence[Array | None], opset: int) -> None:
    if not defs.has(op_type, opset) or opset < FIRST_OPSETS.get(op_type, 0):
        raise NotImplementedError(f"opset {opset} of this ONNX has no {op_type}")
    schema = defs.get_schema(op_type, opset)
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    for formal, array in zip(schema.inputs, inputs):
        if array is not None and formal.type_str in allowed:
            name = helper.tensor_dtype_to_string(onnx_type(array.dtype)).rpartition(".")[2]
            if f"tensor({name.lower()})" not in allowed[formal.type_str]:
                raise NotImplementedError(f"ONNX's {op_type} takes no {array.dtype}")


class NodeRunner:
    def __init__(self, run_model: Callable[..., tuple[Array, ...]], opset: int) -> None:
        self._run_model = run_model
        self._opset = opset

    def __call__(self, op_type: str, *inputs: Array | None, **attributes: Any) -> Array:
        return self.several(1, op_type, *inputs, **attributes)[0]

    def several(
        self, results: int, op_type: str, *inputs: Array | None, **attributes: Any
    ) -> tuple[Array, ...]:
        """An input or an attribute that is None is left out."""
        require_defined(op_type, inputs, self._opset)
        names = ["" if array is None else f"in{place}" for place, array in enumerate(inputs)]
        while not names[-1]:
            names.pop()
        given = {name: array for name, array in zip(names, inputs) if array is not None}
        outputs = [f"out{place}" for place in range(results)]
        node = helper.make_node(op_type, names, outputs, **attributes)
        return self._run_model(model_of([node], given, self._opset), given)
