"""--define: the functions of an ONNX file as ops, and the rules that read their nodes."""

import re
import subprocess
import sys

import onnx
import pytest
from gating import ROOT, opconform

HEAD = '<ir_version: 8, opset_import: ["" : 21, "mine" : 1]>\n'
FUNCTION = '<domain: "mine", opset_import: ["" : {opset}]>\n{text}\n'


def ints(name, *entries):
    return f"{name} = Constant<value_ints = {list(entries)}>() "


# The shapes of the inputs a, b and c, and nodes that give y. The first item may be an op set.
BODIES = {
    "gemm": ([[4, 3], [4, 5], [3, 5]], "y = Gemm<transA = 1, alpha = 0.5, beta = 2.0>(a, b, c)"),
    "dense": ([[3, 4], [5, 4], [5]], "y = Gemm<transB = 1>(a, b, c)"),
    "same": (
        [[1, 2, 7, 6], [3, 2, 4, 4]],
        'y = Conv<auto_pad = "SAME_LOWER", strides = [2, 1]>(a, b)',
    ),
    "uneven": ([[1, 2, 7]], "y = MaxPool<kernel_shape = [3], pads = [0, 2]>(a)"),
    "spread": (
        [[1, 2, 5], [2, 3, 4]],
        "y = ConvTranspose<strides = [2], output_padding = [1]>(a, b)",
    ),
    "whole": ([[2, 3, 4, 5]], "p = GlobalAveragePool(a) q = GlobalMaxPool(a) y = Sum(p, q, p)"),
    "instance": ([[2, 3, 5], [3], [3]], "y = InstanceNormalization<epsilon = 0.5>(a, b, c)"),
    "layer": ([[2, 3, 5], [3, 5]], "y = LayerNormalization<axis = 1, epsilon = 0.5>(a, b)"),
    "old_softmax": (11, [[2, 3, 4]], "y = Softmax(a)"),
    "old_clip": (10, [[5]], "y = Clip<min = -1.0, max = 2.0>(a)"),
    "backward": (
        [[7, 5]],
        ints("s", -2, 1)
        + ints("e", -100, 100)
        + ints("x", 0, -1)
        + ints("t", -2, 3)
        + "y = Slice(a, s, e, x, t)",
    ),
    "pieces": (
        [[3, 8]],
        "p, q, r = Split<axis = 1, num_outputs = 3>(a) y = Concat<axis = -1>(r, p, q, p)",
    ),
    "table": ([[6, 3]], "i = Constant<value = int64[2, 2] {0, -1, 1, 1}>() y = Gather(a, i)"),
    "axes": (
        [[2, 1, 3]],
        ints("x", -1, 0) + "u = Unsqueeze(a, x) t = Transpose(u) y = Flatten<axis = 2>(t)",
    ),
    "margins": ([[2, 3]], ints("p", 1, 2) + ints("x", -1) + 'y = Pad(a, p, "", x)'),
    "halves": (
        [[3, 8]],
        "s = Shape<start = -1>(a) "
        + ints("two", 2)
        + ints("z", 0)
        + ints("x", -1)
        + "h = Div(s, two) y = Slice(a, z, h, x)",
    ),
    "hard": ([[9]], "p = HardSwish(a) q = HardSigmoid(a) r = LeakyRelu(a) y = Mean(p, q, r)"),
    "length": ([[3, 5]], ints("x", 1) + "y = ReduceL2<keepdims = 0>(a, x)"),
    "running": ([[3, 5]], "x = Constant<value_int = 1>() y = CumSum(a, x)"),
}

# It runs the function itself, so each of our rules is held against onnxruntime's reading.
RUNTIME = """
import onnx, onnxruntime
from onnx import helper

FUNCTIONS = {function.name: function for function in onnx.load("ops.onnx").functions}

class Backend:
    dtypes = ["float32"]

def method_for(function):
    def method(self, **inputs):
        declared = [helper.make_tensor_value_info(n, 1, x.shape) for n, x in inputs.items()]
        outputs = map(helper.make_empty_tensor_value_info, function.output)
        graph = helper.make_graph(function.node, "g", declared, outputs)
        model = helper.make_model(graph, ir_version=10, opset_imports=function.opset_import)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        return tuple(session.run(None, inputs))
    return method

for name, function in FUNCTIONS.items():
    setattr(Backend, name, method_for(function))
"""


def save(folder, *functions, graph="main () => () {}\n", opset=21):
    text = HEAD + graph + "".join(FUNCTION.format(opset=opset, text=f) for f in functions)
    onnx.save(onnx.parser.parse_model(text), folder / "ops.onnx")


def gate(folder, *flags):
    return opconform(folder, "run", "--define", "ops.onnx", *flags)


def test_the_rules_agree_with_onnxruntime(tmp_path):
    declared, calls, functions = [], [], []
    for name, row in BODIES.items():
        opset, shapes, nodes = row if len(row) == 3 else (21, *row)
        letters = "abc"[: len(shapes)]
        declared += [f"float{shape} {name}_{letter}" for shape, letter in zip(shapes, letters)]
        calls.append(f"{name}_y = mine.{name}({', '.join(f'{name}_{x}' for x in letters)})")
        text = f"{name} ({', '.join(letters)}) => (y) {{ {nodes} }}"
        functions.append(FUNCTION.format(opset=opset, text=text))
    graph = f"main ({', '.join(declared)}) => () {{ {' '.join(calls)} }}\n"
    onnx.save(onnx.parser.parse_model(HEAD + graph + "".join(functions)), tmp_path / "ops.onnx")
    (tmp_path / "runtime.py").write_text(RUNTIME)
    run = gate(
        tmp_path, "--backend", "runtime.py", "--check", "*/example,*/exact", "--effort", "quick"
    )
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text
    assert len(run.checks) == 2 * len(BODIES)


def test_the_fault_of_the_manuals_kernel_is_shrunk_and_replayed(tmp_path):
    page = (ROOT / "docs/guide/model.md").read_text()
    for name, source in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(source)
    subprocess.run([sys.executable, "make_model.py"], cwd=tmp_path, check=True)
    flags = ["--define", "model.onnx", "--backend", "kernels.py"]
    run = opconform(tmp_path, "run", *flags, "--check", "SwiGLU/*/general")
    assert run.status == 1
    assert "gate: float32 [1, 17]" in run.text
    assert "--define model.onnx" in run.text
    assert opconform(tmp_path, "replay", "failures", *flags).status == 1


ADD_NORM = """add_norm <eps: float = 0.25> (x, residual, weight) => (out, total) {
    total = Add(x, residual)
    out = LayerNormalization<epsilon: float = @eps>(total, weight)
}"""
KERNEL = """
import numpy as np

class Backend:
    dtypes = ["float32", "float16"]

    def __init__(self, fault=""):
        self.fault = fault

    def add_norm(self, x, residual, weight, eps):
        assert weight.ndim == 1
        wide = np.float16 if self.fault == "narrow" else np.float64
        total = x.astype(wide) + residual.astype(wide)
        centred = total - total.mean(-1, keepdims=True)
        count = max(x.shape[-1] - (self.fault == "unbiased"), 1)
        variance = (centred * centred).sum(-1, keepdims=True) / count
        out = centred / np.sqrt(variance + (0.25 if self.fault == "eps" else eps)) * weight
        return out.astype(x.dtype), total.astype(x.dtype)
"""


@pytest.mark.parametrize("fault", ["none", "narrow", "unbiased", "eps"])
def test_shapes_and_attributes_need_no_example(tmp_path, fault):
    save(tmp_path, ADD_NORM)
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "gate.toml").write_text(
        'ops = ["add_norm"]\ndefine = "ops.onnx"\nbackend = "kernel.py"\neffort = "quick"\n'
    )
    flags = ["--gate", "gate.toml", "--option", f"fault={fault}", "--fail-fast"]
    run = opconform(tmp_path, "run", *flags)
    assert run.status == int(fault != "none"), run.text


@pytest.mark.parametrize(
    "halves",
    [
        "a, b = Split<axis = -1, num_outputs = 2>(x)",
        ints("z", 0) + ints("h", 4) + ints("e", 2**62) + ints("k", -1)
        + "a = Slice(x, z, h, k) b = Slice(x, h, e, k)",
    ],
)  # fmt: skip
def test_a_rotary_kernel_gets_only_rows_that_it_can_halve(tmp_path, halves):
    rest = "n = Neg(b) r = Concat<axis = -1>(n, a) p = Mul(x, c) q = Mul(r, s) y = Add(p, q)"
    save(tmp_path, f"rotary (x, c, s) => (y) {{ {halves} {rest} }}")
    (tmp_path / "kernel.py").write_text("""
import numpy as np

class Backend:
    dtypes = ["float32"]

    def rotary(self, x, c, s):
        a, b = np.split(x, 2, -1)
        with np.errstate(all="ignore"):
            return x * c + np.concatenate([-b, a], -1) * s
""")
    run = gate(tmp_path, "--backend", "kernel.py", "--effort", "quick")
    assert (run.status, run.statuses()) == (0, {"pass"}), run.text


def test_a_backend_without_the_op_does_not_conform(tmp_path):
    save(tmp_path, ADD_NORM)
    run = gate(tmp_path, "--backend", "cpu", "--op", "add_norm")
    assert (run.status, run.statuses()) == (1, {"unsupported"})


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        ([], "holds no function"),
        (["Relu (x) => (y) { y = Abs(x) }"], "already an op called Relu"),
        (["odd (x) => (y) { y = LRN<size = 3>(x) }"], "its node y (LRN) cannot be judged"),
        (["odd <k> (x) => (y) { y = Softmax<axis: int = @k>(x) }"], "attribute k needs a default"),
        (["odd (x) => (y) { z = Abs(x) }"], "nothing gives one of its outputs"),
    ],
)
def test_a_function_that_cannot_be_an_op_is_named(tmp_path, functions, cause):
    save(tmp_path, *functions)
    run = gate(tmp_path)
    assert run.status == 2
    assert cause in run.text


def test_a_name_cannot_lead_out_of_the_folder_of_failures(tmp_path):
    save(tmp_path, ADD_NORM)
    model = onnx.load(tmp_path / "ops.onnx")
    model.functions[0].name = "../up"
    onnx.save(model, tmp_path / "ops.onnx")
    run = gate(tmp_path)
    assert run.status == 2
    assert "'../up' cannot name an op" in run.text
