"""The pytest plugin, in sessions of its own."""

import re
import shutil
from xml.etree import ElementTree

from wheel_support import PYTHON_FAULT, WheelWorkplace

GOLDEN = "spline_weighting/float32/golden"
ONE_TEST = f"gate.toml::{GOLDEN}"
FEW_CHECKS = "--check=*/float32/golden*,*/float32/special,*/float32/empty"


class TestPlugin(WheelWorkplace):
    def setUp(self):
        super().setUp()
        self.start_quick_gate()

    def outcomes(self, *flags, status=0):
        self.printed = self.sh("pytest", "--junitxml=junit.xml", *flags, status=status)
        outcomes = {}
        for test in ElementTree.parse(self.here / "junit.xml").iter("testcase"):
            ends = [end for end in test if end.tag != "properties"]
            is_xfail = ends and ends[0].get("type") == "pytest.xfail"
            outcomes[test.get("name")] = "xfail" if is_xfail else ends[0].tag if ends else "passed"
        return outcomes

    def test_xdist_gives_the_commands_results(self):
        self.edit(*PYTHON_FAULT)
        self.sh(
            "opconform", "run", "--gate", "gate.toml", FEW_CHECKS, "--json=report.json", status=1
        )
        named = {"pass": "passed", "fail": "failure", "inconclusive": "skipped"}
        checks = self.read_json("report.json")["checks"]
        expected = {check["name"]: named[check["status"]] for check in checks}
        outcomes = self.outcomes("-n", "2", f"--opconform={FEW_CHECKS}", status=1)
        self.assertEqual(set(outcomes.values()), {"passed", "failure"})
        self.assertEqual(outcomes, {**expected, "verdict": "failure"})

    def test_only_the_selected_checks_run(self):
        flags = ("-k", "golden and not (float16 or strided)", "--opconform-run", "--json mine.json")
        self.assertEqual(self.outcomes(*flags), {GOLDEN: "passed"})
        self.assertEqual([one["name"] for one in self.read_json("mine.json")["checks"]], [GOLDEN])

    def test_a_waiver_is_a_strict_xfail(self):
        self.append("gate.toml", f'[[waiver]]\nchecks = "{GOLDEN}"\nreason = "ticket 7"\n')
        self.assertEqual(self.outcomes(ONE_TEST, status=1), {GOLDEN: "failure"})
        self.assertRegex(self.printed, r"XPASS\(strict\)\] gate.toml:\d+: .* is stale")
        self.edit(*PYTHON_FAULT)
        self.assertEqual(self.outcomes(ONE_TEST, "-rx"), {GOLDEN: "xfail"})
        self.assertIn("ticket 7", self.printed)

    def test_the_waivers_that_waive_writes_are_strict_too(self):
        self.edit(
            "backend.py", "return out.astype(x.dtype)", "return np.nan_to_num(out).astype(x.dtype)"
        )
        self.sh("opconform", "waive", "--gate", "gate.toml", FEW_CHECKS)
        outcomes = self.outcomes(f"--opconform={FEW_CHECKS}")
        waived = {name for name, outcome in outcomes.items() if outcome == "xfail"}
        self.edit("backend.py", "np.nan_to_num(out)", "out")
        self.assertEqual(
            self.outcomes(f"gate.toml::{min(waived)}", status=1)[min(waived)], "failure"
        )
        self.assertIn("no longer fails", self.printed)

    def test_the_verdict_has_what_belongs_to_no_check(self):
        self.append("gate.toml", '[[waiver]]\nchecks = "nothing/*"\nreason = "typo"\n')
        outcomes = self.outcomes("--opconform", f"--check {GOLDEN}", status=1)
        self.assertEqual(outcomes, {GOLDEN: "passed", "verdict": "failure"})
        self.assertIn("matches no check", self.printed)

    def test_a_crash_fails_its_test(self):
        self.edit("backend.py", "return out", "__import__('os').abort(); return out")
        outcomes = self.outcomes(ONE_TEST, "--opconform-run=--no-shrink", status=1)
        self.assertEqual(outcomes, {GOLDEN: "failure"})
        self.assertIn(f"CRASH {GOLDEN}", self.printed)

    def test_what_cannot_run_is_never_green(self):
        self.outcomes(ONE_TEST, "--opconform-run=--no-such-flag", status=1)
        self.assertIn("--no-such-flag", self.printed)
        self.append("backend.py", "raise OSError('no device')\n")
        self.assertIn("no device", self.sh("pytest", status=2))

    def test_which_files_are_gates(self):
        for name in ("cuda.gate.toml", "other.toml"):
            shutil.copy(self.here / "gate.toml", self.here / name)

        def collected(*flags):
            listing = self.sh("pytest", "--collect-only", "-q", *flags)
            return set(re.findall(r"(\S+)::verdict", listing))

        self.assertEqual(collected(), {"gate.toml", "cuda.gate.toml"})
        self.assertEqual(collected("other.toml"), {"other.toml"})
        self.assertEqual(collected("-o", "opconform_gates=oth*"), {"other.toml"})
