"""The adapters' `graph` method, called in this process."""

import importlib

import numpy as np
import pytest
from gating import TESTS
from programs import EXPECTED, arguments, node


def backend(name, **options):
    if name == "onnx":
        options["module"] = "onnx.reference"
    return importlib.import_module(f"{name}_backend").Backend(**options)


def assert_expected(outputs):
    assert len(outputs) == len(EXPECTED)
    for output, expected in zip(outputs, EXPECTED):
        np.testing.assert_array_equal(output, expected, strict=True)


@pytest.mark.parametrize("name", ["numpy", "torch", "jax", "onnxruntime", "onnx"])
def test_a_graph_gives_its_outputs_in_order(name):
    assert_expected(backend(name).graph(**arguments()))


@pytest.mark.parametrize("name", ["numpy", "torch", "jax"])
def test_a_graph_with_an_unknown_op_is_unsupported(name):
    with pytest.raises(NotImplementedError, match="holds swizzle"):
        backend(name).graph(**arguments([node("swizzle", "t0", {"x": "x0"})], ["t0"]))


def test_torch_compile_is_given_one_whole_graph_with_the_constants_as_buffers():
    import compilers

    wrapped = backend("torch", wrap="compilers:recording")
    assert_expected(wrapped.graph(**arguments()))
    assert_expected(wrapped.graph(**arguments()))
    (module,), (graph,) = compilers.MODULES, compilers.GRAPHS
    assert [buffer.tolist() for buffer in module.buffers()] == [[2]]
    assert sum(each.op == "call_function" for each in graph.graph.nodes) == 4


def test_a_graph_that_torch_compile_leaves_to_eager_is_unsupported():
    with pytest.raises(NotImplementedError, match="run eagerly"):
        backend("torch", wrap=f"{TESTS}/compilers.py:declining_rank_2").graph(**arguments())


def test_onnxruntime_refuses_an_unknown_level():
    assert_expected(backend("onnxruntime", optimize="None").graph(**arguments()))
    with pytest.raises(ValueError, match="all, extended, basic, none, not 'most'"):
        backend("onnxruntime", optimize="most")
