"""Every op that ONNX has, as methods of a backend. A subclass says how a model is run."""

from __future__ import annotations

import abc
from typing import Any, Tuple

from array_conventions import Array, Function
from graph_program import given
from onnx import ModelProto, NodeProto, helper

from onnx_ops import elementwise, indexing, layers
from onnx_ops.nodes import NodeRunner, int64s, model_of, onnx_type

Arrays = Tuple[Array, ...]

# The reductions and the random ops keep to one that older runtimes load.
REDUCTION_OPSET = 20


class OnnxAdapter(abc.ABC):
    # The first of ONNX's opsets that has Swish.
    node_opset = 24

    @abc.abstractmethod
    def run_model(self, model: ModelProto, inputs: dict[str, Array]) -> Arrays:
        """A model that was made here, whose outputs have no types yet."""

    @abc.abstractmethod
    def run_seeded(self, model: ModelProto, inputs: dict[str, Array], seed: int) -> Arrays:
        """The same, with a random node."""

    @abc.abstractmethod
    def run_graph(self, model: bytes, inputs: dict[str, Array]) -> Arrays:
        """A whole model, as opconform wrote it."""

    def graph(self, program: str, model: Array, **inputs: Array | None) -> Arrays:
        return self.run_graph(model.tobytes(), given(inputs))

    def random_uniform(
        self, shape: list[int], dtype: str, low: float, high: float, seed: int
    ) -> Arrays:
        node = helper.make_node(
            "RandomUniform", [], ["out"], dtype=onnx_type(dtype), low=low, high=high
        )
        # The type of an empty list must be spelled out.
        node.attribute.add(name="shape", ints=shape, type="INTS")
        return self.run_seeded(self._model_of([node], {}), {}, seed)

    def random_uniform_like(
        self, x: Array, dtype: str | None, low: float, high: float, seed: int
    ) -> Arrays:
        node = helper.make_node(
            "RandomUniformLike",
            ["x"],
            ["out"],
            dtype=dtype and onnx_type(dtype),
            low=low,
            high=high,
        )
        return self.run_seeded(self._model_of([node], {"x": x}), {"x": x}, seed)

    def reduce_sum(self, x: Array, dtype: str | None, **axes: Any) -> Arrays:
        if dtype in ("bool", "uint8"):
            raise NotImplementedError(f"ONNX has no sum in {dtype}")
        # ONNX sums integers in their own type.
        dtype = dtype or ("int64" if x.dtype.kind in "biu" else None)
        return self._reduce("ReduceSum", x, dtype, **axes)

    def reduce_mean(self, **arguments: Any) -> Arrays:
        return self._reduce("ReduceMean", **arguments)

    def reduce_min(self, **arguments: Any) -> Arrays:
        return self._reduce("ReduceMin", **arguments)

    def reduce_max(self, **arguments: Any) -> Arrays:
        return self._reduce("ReduceMax", **arguments)

    def _reduce(
        self, op_type: str, x: Array, dtype: str | None, dims: list[int] | None, keepdim: bool
    ) -> Arrays:
        inputs = {"x": x}
        # ONNX gives a 0-d tensor no axis to name.
        if dims is not None and x.ndim > 0:
            inputs["axes"] = int64s(dims)
        nodes = [helper.make_node(op_type, list(inputs), ["out"], keepdims=int(keepdim))]
        if dtype is not None:
            nodes[0].input[0] = "cast"
            nodes.insert(0, helper.make_node("Cast", ["x"], ["cast"], to=onnx_type(dtype)))
        return self.run_model(self._model_of(nodes, inputs), inputs)

    def _model_of(self, nodes: list[NodeProto], inputs: dict[str, Array]) -> ModelProto:
        return model_of(nodes, inputs, min(self.node_opset, REDUCTION_OPSET))


def method_of(function: Function) -> Function:
    def method(self: OnnxAdapter, **arguments: Any) -> Any:
        return function(NodeRunner(self.run_model, self.node_opset), **arguments)

    return method


for family in (elementwise, layers, indexing):
    for op, function in family.OPS.items():
        setattr(OnnxAdapter, op, method_of(function))
