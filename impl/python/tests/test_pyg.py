import json

import pytest
from gating import opconform

DEFECTS = {
    "edgeless": "refused valid input",
    "no_padding_node": "no node is left for its padding edges",
    "lone_item": "y has shape",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pyg")


@pytest.fixture(scope="module")
def run(folder):
    selection = ["--op", "cluster_epoch", "--dtype", "float32", "--effort", "quick"]
    return opconform(folder, "run", "--backend", "torch", *selection, "--jobs", "1")


def kinds_with(run, status):
    names = (name for name, check in run.checks.items() if check["status"] == status)
    return {name.rpartition("/")[2] for name in names}


def test_each_defect_fails_its_own_check_and_no_other(run):
    assert run.status == 1, run.text
    assert kinds_with(run, "fail") == {*DEFECTS, "golden_edgeless", "golden_refusal"}
    assert kinds_with(run, "unsupported") == {"trim"}
    assert run.statuses() == {"pass", "fail", "unsupported"}


@pytest.mark.parametrize("kind", DEFECTS)
def test_a_defect_is_shrunk_and_replays_on_pyg_alone(folder, run, kind):
    case_file = folder / run.checks[f"cluster_epoch/float32/{kind}"]["case_file"]
    arguments = json.loads(case_file.read_text())["calls"][0]["args"]
    assert arguments["edge_index"]["shape"][1] <= 2
    replay = opconform(folder, "replay", case_file, "--backend", "torch")
    assert replay.status == 1, replay.text
    assert DEFECTS[kind] in replay.text
    assert opconform(folder, "replay", case_file, "--backend", "cpu").status == 0
