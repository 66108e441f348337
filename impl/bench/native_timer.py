"""The timings that worker_bench takes in C++."""

from __future__ import annotations

import json
import os
import subprocess
import sys

from measure import TURNS, Bench

TURN_SECONDS = 0.02


def fastest_turns(bench: Bench, names: str) -> dict[str, float]:
    """The seconds of a call, by worker_bench's names. Its cases take turns in a random order."""
    command = [
        str(bench.build / "tests/worker_bench"),
        f"--benchmark_filter={names}",
        f"--benchmark_min_time={TURN_SECONDS}",
        f"--benchmark_repetitions={TURNS}",
        "--benchmark_enable_random_interleaving",
        "--benchmark_format=json",
    ]
    environment = {**os.environ, "OPCONFORM_PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    turns: dict[str, list[float]] = {}
    for turn in json.loads(done.stdout)["benchmarks"]:
        if turn.get("error_occurred"):
            raise RuntimeError(f"{turn['name']}: {turn['error_message']}")
        if turn["run_type"] == "iteration":
            name = turn["name"].removesuffix("/real_time")
            turns.setdefault(name, []).append(turn["real_time"] / 1e6)
    return {name: min(seconds) for name, seconds in turns.items()}
