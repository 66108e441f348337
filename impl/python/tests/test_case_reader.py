"""The case reader's int8 and float8, against ml_dtypes."""

import importlib
import json
import sys

import ml_dtypes
import numpy as np
import pytest
from gating import ROOT

FLOAT8 = ["float8_e4m3fn", "float8_e5m2"]


@pytest.fixture(params=["with ml_dtypes", "without ml_dtypes"])
def load(request, tmp_path, monkeypatch):
    """Gives the case whose `x` has this type and these data."""
    if request.param == "without ml_dtypes":
        monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    monkeypatch.syspath_prepend(ROOT / "golden/python")
    monkeypatch.delitem(sys.modules, "opconform_cases", raising=False)
    reader = importlib.import_module("opconform_cases")

    def case_of(dtype, data):
        call = {"op": "cast", "args": {"x": {"dtype": dtype, "data": data}, "dtype": dtype}}
        (tmp_path / "case.json").write_text(json.dumps({"format": 1, "calls": [call]}))
        return reader.load(tmp_path / "case.json")

    return case_of


@pytest.mark.parametrize("dtype", FLOAT8)
def test_float8_is_rounded_as_in_ml_dtypes(load, dtype):
    # These hold each float8 value, each tie, its neighbours, and what lies past the range.
    values = (np.arange(0, 2**16, 32)[:, None] + [-1, 0, 1]).astype(np.uint16).view(np.float16)
    values = np.append(values[~np.isnan(values)].astype(np.float32), np.float32("nan"))
    x = load(dtype, [f"{value:.30f}" for value in values.tolist()]).calls[0].args["x"]
    assert x.tobytes() == values.astype(getattr(ml_dtypes, dtype)).tobytes()


def test_a_decimal_rounds_once_to_float8(load):
    x = load("float8_e4m3fn", ["17.000000000000000000001", "17"]).calls[0].args["x"]
    assert x.tobytes() == np.array([18, 16], ml_dtypes.float8_e4m3fn).tobytes()


@pytest.mark.parametrize("dtype", ["int8", *FLOAT8])
def test_an_answer_keeps_its_type_and_bits(load, dtype):
    case = load(dtype, [-128, 3])
    x = case.calls[0].args["x"]
    case.calls[0].answer(x)
    case.save()
    assert json.loads(case.path.read_text())["calls"][0]["outputs"][0]["dtype"] == dtype
    assert case.calls[0].outputs[0].tobytes() == np.array([-128, 3]).astype(dtype).tobytes()
