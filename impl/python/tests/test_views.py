"""Reversed and overlapping views, as the worker and the case reader build them."""

import json
import runpy
import sys
import types

import numpy as np
import pytest
from gating import ROOT

sys.path.append(str(ROOT / "impl/python"))
worker = types.SimpleNamespace(**runpy.run_path(str(ROOT / "impl/python/opconform_worker.py")))

# Strides, offset and elements of views of the buffer 0, 1, ..., 5.
VIEWS = [
    ([-3, -1], 5, [[5, 4, 3], [2, 1, 0]]),
    ([3, -2], 2, [[2, 0], [5, 3]]),
    ([1, 1], 1, [[1, 2, 3], [2, 3, 4], [3, 4, 5]]),
    ([-1, 1], 2, [[2, 3], [1, 2], [0, 1]]),
]


@pytest.mark.parametrize(("strides", "offset", "elements"), VIEWS)
def test_the_worker_builds_the_view(strides, offset, elements):
    words = [worker.WIRE_TYPES["int32"], 2, *np.shape(elements), 2, *strides, offset, 0xFF]
    buffer = np.arange(6, dtype=np.int32).tobytes()
    body = b"".join([worker.pack_words(*words), *worker.pack_blob(buffer)])
    view = worker.Reader(memoryview(body)).array("x")
    assert view.tolist() == elements
    assert view.strides == tuple(4 * stride for stride in strides)


@pytest.mark.parametrize(("strides", "offset", "elements"), VIEWS)
def test_the_case_reader_builds_the_view(tmp_path, monkeypatch, strides, offset, elements):
    monkeypatch.syspath_prepend(ROOT / "golden/python")
    import opconform_cases

    x = {"dtype": "int32", "data": elements, "strides": strides, "offset": offset}
    case = {"format": 1, "calls": [{"op": "reduce_sum", "args": {"x": x}}]}
    (tmp_path / "case.json").write_text(json.dumps(case))
    view = opconform_cases.load(tmp_path / "case.json").calls[0].args["x"]
    assert view.tolist() == elements
    assert view.strides == tuple(4 * stride for stride in strides)
