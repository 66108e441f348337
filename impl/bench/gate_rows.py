"""The gate itself: whole runs, and its judge beside an oracle in mpmath."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
import psutil
from measure import Bench, Row, best_seconds, timed
from native_timer import fastest_turns

# Backend, effort, op set, and the seconds that the run may take on two cores.
RUNS = [
    ("cpu", "quick", 2, 10),
    ("cpu", "standard", 2, 60),
    ("cpu", "standard", 1, 30),
    ("cpu", "deep", 1, 0),
    ("numpy", "standard", 1, 60),
]
# One op in float32 may take a second. These run from the usual to the slowest.
EDITED_OPS = ["add", "reduce_sum", "matmul", "softmax", "conv", "graph", "attention"]
MATMUL_SIDE = 1024
MATMUL_TARGET = 1 / 5  # five times cpu's time
SAMPLE_SECONDS = 0.1
DOES_NOT_CONFORM = 1
ORACLE_TERMS = 20_000
ORACLE_BITS = 192  # those of the reference


class MemoryWatch(threading.Thread):
    """The peak of the summed resident memory of this process's descendants, by sampling."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.megabytes = 0.0
        self.finished = threading.Event()

    def run(self) -> None:
        while not self.finished.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process().children(recursive=True)
                total = sum(member.memory_info().rss for member in family)
                self.megabytes = max(self.megabytes, total / 1e6)


def run_gate(bench: Bench, backend: str, flags: list[str]) -> list[dict[str, Any]]:
    """Returns the report's checks. Only cpu has to conform: NumPy has known defects."""
    command = [str(bench.build / "bin/opconform"), "run", "--backend", backend, *flags]
    if backend == "cpu":
        command += ["--option", f"isa={bench.isa}"]
    else:
        command += ["--python", sys.executable, "--allow-unsupported"]
    with tempfile.TemporaryDirectory() as folder:
        command += ["--json", "report.json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0 and (backend == "cpu" or done.returncode != DOES_NOT_CONFORM):
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr}")
        return json.loads(Path(folder, "report.json").read_text())["checks"]


def run_row(bench: Bench, case: str, backend: str, flags: list[str], limit: float) -> Row:
    jobs = max(bench.thread_counts)
    watch = MemoryWatch()
    watch.start()
    seconds, checks = timed(partial(run_gate, bench, backend, [*flags, f"--jobs={jobs}"]))
    watch.finished.set()
    figures = {"cases": sum(check["cases"] for check in checks), "peak_megabytes": watch.megabytes}
    if limit:
        figures["limit_seconds"] = limit
    return Row("gate", case, jobs, seconds, figures=figures)


def mpmath_oracle(terms: list[list[float]]) -> tuple[Any, Any]:
    """What a bound needs of each three-factor term: its value and its magnitude."""
    total = magnitude = mpmath.mpf(0)
    with mpmath.workprec(ORACLE_BITS):
        for basis, x, weight in terms:
            term = mpmath.mpf(basis) * x * weight
            total += term
            magnitude += abs(term)
    return total, magnitude


def judge_row(bench: Bench, oracle: str, case: str, peer_rate: float) -> Row:
    """The peer's time is what it would take for as many terms, at the rate measured."""
    flags = ["--op=spline_weighting", "--dtype=float32", "--opset=1", "--jobs=1"]
    flags.append(f"--oracle={oracle}")
    checks = run_gate(bench, "cpu", flags)
    terms = sum(check["terms"] for check in checks)
    seconds = sum(check["judge_seconds"] for check in checks)
    target = 500 if oracle == "auto" else None
    figures = {"terms_per_second": terms / seconds, "peer_terms_per_second": peer_rate}
    return Row("judge", case, 1, seconds, "mpmath", terms / peer_rate, target, figures)


def matmul_row(bench: Bench, case: str) -> Row:
    name = f"judge_matmul/{MATMUL_SIDE}"
    a, b = np.random.default_rng(0).standard_normal((2, MATMUL_SIDE, MATMUL_SIDE), np.float32)
    computing = best_seconds(bench.backend(1).bind("matmul", a=a, b=b))
    return Row("judge", case, 1, fastest_turns(bench, name)[name], "cpu", computing, MATMUL_TARGET)


def rows(bench: Bench) -> Iterator[Row]:
    for backend, effort, opset, limit in RUNS:
        if bench.wants("gate", case := f"{effort} on {backend}, op set {opset}"):
            yield run_row(bench, case, backend, [f"--effort={effort}", f"--opset={opset}"], limit)
    for op in EDITED_OPS:
        if bench.wants("gate", case := f"{op} in float32 on cpu"):
            yield run_row(bench, case, "cpu", [f"--op={op}", "--dtype=float32"], 1)
    if bench.wants("judge", case := f"float32 matmul of side {MATMUL_SIDE}"):
        yield matmul_row(bench, case)
    terms = np.random.default_rng(0).standard_normal((ORACLE_TERMS, 3), np.float32).tolist()
    for oracle in "auto", "precise":
        if bench.wants("judge", case := f"spline_weighting, oracle {oracle}"):
            rate = ORACLE_TERMS / best_seconds(partial(mpmath_oracle, terms))
            yield judge_row(bench, oracle, case, rate)
