"""`opconform.run` and `opconform.assert_conforms`."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opconform
import pytest
from opconform import NonconformingError, UsageError, assert_conforms
from vendor_support import code_block

ONES = {"x": np.ones((4096, 2), np.float16), "dims": [0], "keepdim": False}
STALLED = np.full(2, 2048, np.float16)
SUMMED = np.full(2, 4096, np.float16)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Exported:
    """A tensor that is known only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_the_examples_in_the_docs(capsys):
    names = {}
    exec(code_block("reference/python.md", "python", "assert_conforms"), names)
    exec(code_block("reference/python.md", "python", "opconform.run"), names)
    assert "accumulate=storage" in capsys.readouterr().out
    report = names["report"]
    assert not report and report.verdict.startswith("DOES NOT CONFORM")
    assert all(Path(check.script).is_file() for check in report.failures)
    Path("report.json").write_text(json.dumps(report.json))
    assert opconform.Report.load("report.json") == report


def test_run_passes_its_keywords_on():
    report = opconform.run(
        Path(opconform.prefix(), "lib/opconform/variants.so"),
        options={"variant": "reduce_max.starts_from_zero"},
        checks=["reduce_m??/float32/short"],
        contract={"ops": {"reduce_min": {"subnormals": "flush"}}},
        seed=7,
        failures="kept here",
        flags=["--junit", "junit.xml"],
    )
    assert [check.name for check in report.failures] == ["reduce_max/float32/short"]
    assert report.failures[0].case_file.startswith("kept here/")
    assert report["Reduce_Min/float32/short"].status == "pass"
    assert report.json["departures"] == {"subnormals=flush": ["reduce_min"]}
    assert report.seed == 7 and Path("junit.xml").exists()


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"ops": ["no_such_op"]}, UsageError, "no_such_op"),
        ({"ops": []}, UsageError, "ops is empty"),
        ({"flags": "--large"}, UsageError, "list of words"),
        ({"dims": {"batch": 2}}, UsageError, "--dim binds"),
        ({"backend": "missing.py"}, opconform.CouldNotRunError, "missing.py"),
    ],
)
def test_run_raises_where_there_is_no_verdict(keywords, error, words):
    with pytest.raises(error, match=words):
        opconform.run(**keywords)


def test_a_failure_names_the_element_and_the_contract_that_admits_it():
    with pytest.raises(NonconformingError, match=r"out\[0\] = 2048, expected") as caught:
        assert_conforms("reduce_sum", {**ONES, "x": ONES["x"][:2050]}, STALLED)
    assert "accumulate=storage" in caught.value.verdict.conforms_under


@pytest.mark.filterwarnings("ignore::opconform.InconclusiveWarning")
def test_a_contract_counts_only_where_it_is_scoped():
    weak = {"accumulate": "storage"}
    scoped = {"ops": {"reduce_*": {"dtypes": {"float16": weak}}}}
    assert assert_conforms("reduce_sum", ONES, STALLED, scoped).status != "fail"
    with pytest.raises(NonconformingError):
        assert_conforms("reduce_sum", ONES, STALLED, {"ops": {"matmul": weak}})

    Path("gate.toml").write_text('[contract]\naccumulate = "storage"\n')
    assert assert_conforms("reduce_sum", ONES, STALLED, gate="gate.toml").status != "fail"
    Path("gate.toml").write_text('profile = "ieee"\n')
    with pytest.raises(NonconformingError):
        assert_conforms("reduce_sum", ONES, STALLED, gate="gate.toml")


def test_bounds_that_reject_nothing_give_a_warning():
    with pytest.warns(opconform.InconclusiveWarning):
        assert_conforms("reduce_sum", ONES, STALLED, {"accumulate": "storage"})


@pytest.mark.parametrize("wrap", [Exported, lambda x: x, lambda x: x.astype(">f4")])
def test_views_are_read_by_their_values(wrap):
    x = np.arange(24, dtype=np.float32).reshape(4, 6).T[::2, 1:]
    assert assert_conforms("neg", {"x": wrap(x)}, wrap(-x)).status == "pass"
    with pytest.raises(NonconformingError):
        assert_conforms("neg", {"x": wrap(x)}, wrap(-x[::-1]))


def test_several_outputs_and_none_of_the_elements():
    x = np.float32([3, 1, 2])
    args = {"x": x, "dim": np.int64(0), "descending": False, "stable": True}
    assert_conforms("sort", args, (np.sort(x), np.argsort(x)))
    with pytest.raises(NonconformingError):
        assert_conforms("sort", args, np.sort(x))
    assert_conforms("neg", {"x": Exported(x[:0])}, Exported(x[:0]))


@pytest.mark.parametrize(
    ("op", "args", "keywords", "words"),
    [
        ("reduce_summ", ONES, {}, "reduce_summ"),
        ("reduce_sum", {**ONES, "axis": 0}, {}, "^args.*axis"),
        ("reduce_sum", {**ONES, "dims": [5]}, {}, "invalid"),
        ("reduce_sum", {**ONES, "x": np.ones(2, np.complex64)}, {}, "complex64"),
        ("reduce_sum", ONES, {"contract": {"tolerance": 0.1}}, "tolerance"),
        ("reduce_sum", ONES, {"gate": "missing.toml"}, "missing.toml"),
    ],
)
def test_a_bad_call_is_no_verdict_and_spoils_no_later_one(op, args, keywords, words):
    with pytest.raises(UsageError, match=words):
        assert_conforms(op, args, SUMMED, **keywords)
    assert assert_conforms("reduce_sum", ONES, SUMMED).status == "pass"


def conforms(out):
    try:
        return assert_conforms("reduce_sum", ONES, out).status == "pass"
    except NonconformingError:
        return False


def test_threads_and_forks_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(conforms, [SUMMED, STALLED] * 8)) == [True, False] * 8
    child = os.fork()
    if child == 0:
        try:
            os._exit(int(any(conforms(STALLED) for _ in range(8))))
        finally:
            os._exit(2)
    assert all(conforms(SUMMED) for _ in range(8))
    assert os.waitpid(child, 0)[1] == 0
