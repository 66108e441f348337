"""Runs the built opconform on the adapters, in the interpreter that runs the tests."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
GATES = ROOT / "impl/python/gates"
ADAPTERS = ROOT / "impl/python/adapters"
HELPERS = ROOT / "golden/python"
TESTS = Path(__file__).resolve().parent
# Idle threads must not spin while other workers need the cores.
ENVIRONMENT = {"OMP_WAIT_POLICY": "passive", **os.environ}


class Run(NamedTuple):
    status: int
    text: str
    checks: dict

    def statuses(self):
        return {check["status"] for check in self.checks.values()}


def opconform(folder, *arguments, python=sys.executable, **variables):
    """Runs in `folder`, where the failures and the report are written."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    flags = ["--json", report] if arguments[0] in ("run", "replay") else []
    done = subprocess.run(
        [ROOT / "build/bin/opconform", *arguments, "--python", python, *flags],
        cwd=folder,
        env={**ENVIRONMENT, **variables},
        capture_output=True,
        text=True,
    )
    checks = json.loads(report.read_text())["checks"] if report.exists() else []
    return Run(done.returncode, done.stdout + done.stderr, {c["name"]: c for c in checks})


def python38():
    """The interpreter of environment38.yml, which `./dev peers` installs and names."""
    return Path(os.environ["OPCONFORM_PEERS38"]) / "bin/python"
