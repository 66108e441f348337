"""A failure's script shows the defect while it is there, and no longer once it is gone."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path.cwd()
MODULES = BUILD / "lib/opconform"
GONE, THERE, UNKNOWN = 0, 1, 3

# A variant, the check that catches it, what its script says, and the script's status on `cpu`.
FAULTS = [
    ("reduce_mean.split_unevenly", "float32/long", r"out = \S+, expected \S+ to", GONE),
    ("reduce_all.x_strides_ignored", "float32/strided", "expected exactly", GONE),
    ("reduce_max.every_unit_axis_squeezed", "float32/crossed", r"out is float32 \[", GONE),
    ("reduce_max.stores_a_whole_vector", "float32/short", "wrote outside output 1", GONE),
    ("reduce_mean.last_not_written", "float32/empty", "left output 1 unwritten", GONE),
    ("reduce_min.plan_cached_by_shape", "float16/sequence", "call 2: out", GONE),
    ("spline_basis.scales_pseudo_in_place", "float32/partition_of_unity", "its input", GONE),
    ("spline_weighting_backward_x.index_not_checked", "float16/invalid", "have refused", GONE),
    ("softmax.denominator_summed_in_storage_type", "bfloat16/crossed", "expected", GONE),
    ("mul.low_words_multiplied_signed", "int64/sweep", "expected exactly", GONE),
    ("rms_norm.block_narrows_for_many_rows", "float32/batch_invariant", "invariant: el", GONE),
    ("neg.subtracted_from_zero", "float32/signed_zeros", "those that were rejected", GONE),
    ("graph.permutations_composed_backwards", "float32/transpose", r"outputs\[0\]\[", GONE),
    ("partition_graph.odd_parts_bisected_evenly", "int64/mesh", "were rejected", UNKNOWN),
]
BACKEND = """
import os, time
import numpy as np

class Mine:
    name = "'''\\"\\nprint('injected')"
    dtypes = ["float32"]

    def __init__(self, note):
        assert note == {note!r}

    def neg(self, x):
        {fault}
        return np.negative(x)
"""
NOTE = "é \"'''\\ \n#"


class Scripts(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self.addCleanup(folder.cleanup)
        self.here = Path(folder.name)

    def failure(self, check, backend, *flags):
        command = [BUILD / "bin/opconform", "run", "--check", check, "--backend", backend, *flags]
        command += ["--opset", "2", "--effort", "quick", "--fail-fast", "--json", "report.json"]
        done = subprocess.run(
            [*command, "--python", sys.executable], cwd=self.here, capture_output=True
        )
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        return json.loads((self.here / "report.json").read_text())["checks"][0]

    def script_of(self, *words):
        return self.here / self.failure(*words)["script"]

    def run_script(self, status, *words):
        done = subprocess.run(
            [sys.executable, "-I", *words], cwd="/", capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def write_backend(self, fault):
        (self.here / "mine.py").write_text(BACKEND.format(note=NOTE, fault=fault))
        return ("neg/float32/crossed", "mine.py:Mine", "--option", f"note={NOTE}")

    def test_faults_in_c(self):
        for variant, kind, words, status_on_cpu in FAULTS:
            with self.subTest(variant):
                check = f"{variant.split('.')[0]}/{kind}"
                option = f"variant={variant}"
                script = self.script_of(check, MODULES / "variants.so", "--option", option)
                self.assertRegex(self.run_script(THERE, script), words)
                script.write_text(re.sub(r"\nOPTIONS = .*", "\nOPTIONS = {}", script.read_text()))
                self.run_script(status_on_cpu, script, MODULES / "cpu.so")

    def test_faults_in_python(self):
        for fault, words in {
            "os.abort()": "crashed: Abort",
            "os._exit(0)": "ended the process",
            "time.sleep(60)": "no answer within 2 s",
            "raise ValueError('no\\nprint(1)')": "refused valid input: ValueError",
            "x[...] = 7": "changed its input x",
        }.items():
            with self.subTest(fault):
                flags = ("--no-shrink", "--timeout", "2")
                script = self.script_of(*self.write_backend(fault), *flags)
                self.assertIn(words, self.run_script(THERE, script))
                self.write_backend("pass")
                self.assertEqual(self.run_script(GONE, script), "PASS: the defect does not show\n")
        self.assertIn("No such file", self.run_script(UNKNOWN, script, "missing.py"))

    def test_a_shipped_adapter_goes_into_the_script(self):
        script = self.script_of("reduce_sum/float16/accumulator", "numpy")
        self.assertNotIn(str(BUILD), script.read_text())
        self.assertIn("= 2048.0, expected", self.run_script(THERE, script))

    def test_a_file_of_the_users_is_kept(self):
        run = self.write_backend("return x")
        script = self.script_of(*run)
        script.write_text("mine")
        check = self.failure(*run)
        self.assertNotIn("script", check)
        self.assertIn("is another file", check["lines"][-1])
        self.assertEqual(script.read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
