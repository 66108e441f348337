"""Reads the `program` of the op `graph`, and runs its nodes on an adapter's own ops."""

from __future__ import annotations

import json
from typing import Any, Callable, NamedTuple

import numpy as np
from array_conventions import Array, Function

FORMAT = 1


class Node(NamedTuple):
    function: Function
    # Each tensor argument that is given, and the value that it reads.
    reads: dict[str, str]
    # All other arguments.
    attributes: dict[str, Any]
    results: list[str]


class Program(NamedTuple):
    constants: dict[str, Array]
    nodes: list[Node]
    outputs: list[str]


def read_constant(dtype: str, shape: list[int], bytes: str) -> Array:
    return np.frombuffer(bytearray.fromhex(bytes), dtype).reshape(shape)


def read_node(node: dict[str, Any], function_of: Callable[[str], Function | None]) -> Node:
    function = function_of(node["op"])
    if function is None:
        raise NotImplementedError(f"the graph holds {node['op']}, which the backend lacks")
    reads = {name: value for name, value in node["tensors"].items() if value is not None}
    attributes: dict[str, Any] = {name: None for name in node["tensors"] if name not in reads}
    for name, value in node["attributes"].items():
        attributes[name] = float(value["float"]) if isinstance(value, dict) else value
    return Node(function, reads, attributes, node["results"])


def read_program(text: str, function_of: Callable[[str], Function | None]) -> Program:
    """`function_of` gives the adapter's function for an op's name, or None if it has none."""
    program = json.loads(text)
    if program["format"] != FORMAT:
        raise ValueError(f"the program has format {program['format']}, not {FORMAT}")
    return Program(
        {name: read_constant(**constant) for name, constant in program["constants"].items()},
        [read_node(node, function_of) for node in program["nodes"]],
        program["outputs"],
    )


def given(inputs: dict[str, Array | None]) -> dict[str, Array]:
    return {name: array for name, array in inputs.items() if array is not None}


def interpret(nodes: list[Node], outputs: list[str], values: dict[str, Any]) -> tuple[Any, ...]:
    """`values` has the inputs and the constants. Dynamo and JAX trace through this."""
    values = {**values}
    for function, reads, attributes, results in nodes:
        out = function(**{name: values[value] for name, value in reads.items()}, **attributes)
        for name, result in zip(results, out if isinstance(out, tuple) else (out,)):
            values[name] = result
    return tuple([values[name] for name in outputs])
