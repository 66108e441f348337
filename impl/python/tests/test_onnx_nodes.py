"""The judge admits what ONNX's own node tests expect. The onnx package holds those tests."""

import json
from pathlib import Path

import numpy as np
import onnx
import opconform_cases
import pytest
from array_conventions import DTYPES
from gating import ADAPTERS, HELPERS, TESTS, opconform
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_nodes import TRANSLATIONS, NoCounterpart, call_of, require, results_of

# docs/method/selftest.md gives these counts, and explains each exception.
MAPPED = 430
BY_EXP_LESS_ONE = ["test_elu", "test_elu_default"]
TYPED_IN_FOUR_DECIMALS = "test_averagepool_2d_ceil_last_window_starts_on_pad"
EXCEPTIONS = [*BY_EXP_LESS_ONE, TYPED_IN_FOUR_DECIMALS]


def tensors(folder, prefix):
    files = sorted(folder.glob(f"test_data_set_0/{prefix}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def answered_call(folder):
    graph = onnx.load(folder / "model.onnx").graph
    require(len(graph.node) == 1 and graph.node[0].op_type in TRANSLATIONS)
    inputs, outputs = tensors(folder, "input"), tensors(folder, "output")
    require(all(array.dtype.name in DTYPES for array in inputs + outputs))
    op, args = call_of(graph.node[0], {each.name: x for each, x in zip(graph.input, inputs)})
    return op, args, results_of(op, outputs)


@pytest.fixture(scope="module")
def calls():
    mapped = {}
    for test in load_model_tests(kind="node"):
        try:
            mapped[test.name] = answered_call(Path(test.model_dir))
        except NoCounterpart:
            continue
    return mapped


def replay(folder, calls, *flags):
    """Judges the calls' own outputs. They go in one case, since each case starts a worker."""

    def encoded(value):
        return opconform_cases._tensor(value) if isinstance(value, np.ndarray) else value

    entries = [
        {
            "op": op,
            "args": {k: encoded(v) for k, v in args.items()},
            "outputs": [*map(encoded, out)],
        }
        for op, args, out in calls
    ]
    (folder / "case.json").write_text(json.dumps({"format": 1, "calls": entries}))
    backend = ["--backend", TESTS / "stand_ins/recorded.py", "--option", "case=case.json"]
    path = f"{ADAPTERS}:{HELPERS}"
    return opconform(folder, "replay", "case.json", *backend, *flags, PYTHONPATH=path)


def test_the_expected_outputs_lie_inside_our_intervals(tmp_path, calls):
    assert len(calls) == MAPPED
    run = replay(tmp_path, [call for name, call in calls.items() if name not in EXCEPTIONS])
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text


@pytest.mark.parametrize("name", EXCEPTIONS)
def test_an_exception_is_rejected_even_after_another_op(tmp_path, calls, name):
    run = replay(tmp_path, [calls["test_add_int8"], calls[name]])
    assert run.status == 1, run.text
    assert "call 2: out[" in run.text


def test_the_outputs_of_elu_conform_with_the_error_of_exp_less_one(tmp_path, calls):
    budget = ["--contract", "functions.elu.absolute=2e-7"]
    run = replay(tmp_path, [calls[name] for name in BY_EXP_LESS_ONE], *budget)
    assert run.status == 0, run.text


def test_the_typed_output_is_the_true_one_in_four_decimals(calls):
    _, args, (typed,) = calls[TYPED_IN_FOUR_DECIMALS]
    # The one window holds the whole input and five places of padding.
    assert np.abs(args["x"].sum((2, 3), keepdims=True) / 9 - typed).max() < 1e-4
