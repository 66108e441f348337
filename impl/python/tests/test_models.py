"""--model: the calls and chains of a user's ONNX file."""

import json
from pathlib import Path

import onnx
import pytest
from gating import ADAPTERS, opconform

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
BLOCK = """
<ir_version: 8, opset_import: ["" : 18, "vendor" : 1]>
block (float[batch, 37, 24] x) => (float[batch, 37, 40] y)
<float[24, 40] w = {WEIGHTS}, float half = {0.5}, int64[1] first = {0}, int64[2] rest = {37, 40}> {
    [project] p = MatMul(x, w)
    [shape] s = Shape(x)
    [batch] b = Gather(s, first)
    [target] t = Concat<axis = 0>(b, rest)
    [same] r = Reshape(p, t)
    [halve] h = Mul(r, half)
    [local] l = LRN<size = 3>(h)
    [weigh] y = Softmax(l)
    [secret] z = vendor.Secret(y)
    [after] a = Relu(z)
}
""".replace("WEIGHTS", ", ".join(["1"] * 960))


@pytest.fixture
def model(tmp_path):
    onnx.save(onnx.parser.parse_model(BLOCK), tmp_path / "block.onnx")
    return tmp_path / "block.onnx"


def gate(model, *flags):
    return opconform(model.parent, "run", "--model", model, *flags)


def test_each_node_is_checked_or_named(model):
    run = gate(model, "--dim", " Batch = 2 ", "--backend", "numpy")
    assert run.status == 0, run.text
    assert set(run.checks) == {
        f"{op}/float32/model" for op in ("matmul", "mul", "softmax", "graph")
    }
    assert run.statuses() == {"pass"}
    assert "3 nodes of the model NOT CHECKED" in run.text.splitlines()[-1]
    assert "1 LRN node, as opconform has no such op: local" in run.text
    assert "1 vendor.Secret node, as opconform has no such op: secret" in run.text
    assert "1 Relu node, as the type or the shape of an input is not known: after" in run.text
    assert "1 Concat, 1 Gather, 1 Reshape, 1 Shape" in run.text


def test_a_fault_at_the_models_size_names_its_node_and_replays(model):
    (model.parent / "faulty.py").write_text(f"""
import sys; sys.path.append({str(ADAPTERS)!r})
import numpy_backend

class Backend(numpy_backend.Backend):
    graph = None

    def matmul(self, a, b):
        out = super().matmul(a, b)
        if a.shape[-2:] == (37, 24):
            out[..., -1, :] = 0
        return out
""")
    run = gate(model, "--dim", "batch=2", "--backend", "faulty.py")
    failed = run.checks["matmul/float32/model"]
    assert (run.status, failed["status"]) == (1, "fail"), run.text
    assert "the model's node project (MatMul)" in run.text
    assert "NOT CHECKED: the chains of graph/float32/model" in run.text
    again = opconform(model.parent, "replay", "failures", "--backend", "faulty.py")
    assert again.status == 1, again.text


def test_what_the_selection_leaves_out_is_named(model):
    run = gate(model, "--dim", "batch=1", "--op", "mul")
    assert set(run.checks) == {"mul/float32/model"}
    assert "as matmul/float32/model is not selected: project" in run.text


def test_a_gate_file_names_a_model_whose_weights_are_absent(model):
    whole = onnx.load(model)
    weight = whole.graph.initializer[0]
    weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight), "w"))
    folder = model.parent / "gate"
    folder.mkdir()
    onnx.save(whole, folder / "bare.onnx", save_as_external_data=True, location="weights.bin")
    (folder / "weights.bin").unlink()
    (folder / "gate.toml").write_text('backend = "cpu"\nmodel = "bare.onnx"\n[dims]\nbatch = 3\n')
    run = opconform(model.parent, "run", "--gate", "gate/gate.toml")
    assert (run.status, run.checks["matmul/float32/model"]["status"]) == (0, "pass"), run.text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "its inputs leave batch open"),
        (["--dim", "bacth=1"], "they have batch"),
        (["--dim", "batch"], "expected NAME=N"),
        (["--dim", "batch=-1"], "not a whole number from 0"),
        (["--dim", "batch=1", "--op", "conv"], "none of the selected ops"),
    ],
)
def test_a_wrong_flag_is_named(model, flags, cause):
    run = gate(model, *flags)
    assert run.status == 2
    assert cause in run.text


def test_a_file_that_is_cut_anywhere_or_is_no_model_is_refused(model):
    whole = model.read_bytes()
    cuts = [whole[:length] for length in (2, 3, len(whole) // 2, len(whole) - 1)]
    for content, cause in [(b"", "is empty"), (b'{"format": 1}', "no ONNX model")] + [
        (cut, "cut short") for cut in cuts
    ]:
        model.write_bytes(content)
        run = gate(model, "--dim", "batch=1")
        assert run.status == 2
        assert f"{model}: " in run.text
        assert cause in run.text


def test_functions_that_call_each_other_forever_are_refused(model):
    endless = """
    <ir_version: 8, opset_import: ["" : 18, "mine" : 1]>
    main (float[2] x) => (float[2] y) { y = mine.again(x) }
    <domain: "mine", opset_import: ["mine" : 1]>
    again (x) => (y) { y = mine.again(x) }
    """
    onnx.save(onnx.parser.parse_model(endless), model)
    run = gate(model)
    assert run.status == 2
    assert "past the limit of 32 deep" in run.text


def test_a_node_past_the_limits_is_listed_and_the_rest_is_checked(model):
    wide = """
    <ir_version: 8, opset_import: ["" : 18]>
    main (float[100000, 100000] x, float[3] z) => (y, w) { [huge] y = Relu(x)  w = Neg(z) }
    """
    onnx.save(onnx.parser.parse_model(wide), model)
    run = gate(model)
    assert (run.status, set(run.checks)) == (0, {"neg/float32/model"}), run.text
    assert "limit" in next(line for line in run.text.splitlines() if line.endswith(": huge"))


def gate_text(model, signature, nodes, *flags):
    text = f'<ir_version: 8, opset_import: ["" : 18]> main {signature} {{ {nodes} }}'
    onnx.save(onnx.parser.parse_model(text), model)
    return gate(model, *flags)


def test_unsorted_nodes_and_an_empty_cache_are_checked(model):
    signature = "(float[past, 4] old, float[1, 4] new) => (y)"
    run = gate_text(
        model, signature, "y = Relu(k) k = Concat<axis = 0>(old, new)", "--dim", "past=0"
    )
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text
    assert "NOT CHECKED" not in run.text


def test_a_node_that_breaks_shape_inference_is_listed(model):
    nodes = "[bad] p = LpPool<kernel_shape = [1], strides = [0]>(x) y = Relu(p) z = Neg(x)"
    run = gate_text(model, "(float[1, 1, 4] x) => (y, z)", nodes)
    assert run.status == 0, run.text
    assert "2 nodes of the model NOT CHECKED" in run.text


def test_the_nodes_of_a_subgraph_are_named(model):
    branches = "then_branch = a () => (t) { t = Abs(x) }, else_branch = b () => (e) { e = Exp(x) }"
    run = gate_text(model, "(bool c, float[4] x) => (y, z)", f"y = If<{branches}>(c) z = Neg(x)")
    assert "1 Exp node, as it lies in a subgraph: y/e" in run.text
    assert "3 nodes of the model NOT CHECKED" in run.text


def test_a_chain_that_proves_nothing_does_not_hide_behind_another(model):
    signature = "(float16[4, 768] x, float16[768, 768] w, float16[768] g) => (y, z)"
    nodes = "p = MatMul(x, w) y = LayerNormalization(p, g) n = Neg(x) z = Relu(n)"
    run = gate_text(model, signature, nodes, "--op", "graph")
    assert "1 chain not judged" in run.text.splitlines()[-1]


def test_no_report_overwrites_the_model(model):
    whole = model.read_bytes()
    assert gate(model, "--dim", "batch=1", "--junit", model).status == 2
    assert model.read_bytes() == whole


def test_shards_of_other_extents_do_not_merge(model):
    for shard in (1, 2):
        gate(model, "--dim", f"batch={shard + 1}", "--shard", f"{shard}/2")
        (model.parent / "report.json").rename(model.parent / f"{shard}.json")
    digests = {
        json.loads(path.read_text())["plan"]["digest"] for path in model.parent.glob("?.json")
    }
    assert len(digests) == 2


def test_every_node_of_resnet50_has_a_check(tmp_path):
    flags = ["--model", LIGHT / "light_resnet50.onnx", "--effort", "quick"]
    run = opconform(tmp_path, "run", *flags, "--check", "softmax/*")
    assert run.status == 0, run.text
    assert "the model has 176 nodes to check" in run.text
    assert "as opconform" not in run.text
