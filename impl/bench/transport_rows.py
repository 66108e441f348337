"""Calls to a worker, beside bare copies of the same bytes. worker_bench does the timing."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import product

from measure import TURNS, Bench, Row

LANGUAGES = {"C": "c", "Python": "python"}
SIZES = {"2^22": 1 << 22, "16": 16}
# The backend gives one number, as a reduction does, or a copy of its input.
TRIPS = {"there, one number back": "there", "there and back": "back"}
TURN_SECONDS = 0.02
TARGET = 0.5  # twice the bare copy's time


def fastest_turns(bench: Bench) -> dict[str, float]:
    """The seconds of a call, by worker_bench's names. Its cases take turns in a random order."""
    command = [
        str(bench.build / "tests/worker_bench"),
        "--benchmark_filter=bare_|worker_call",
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


def rows(bench: Bench) -> Iterator[Row]:
    seconds: dict[str, float] = {}
    for size, trip, language in product(SIZES, TRIPS, LANGUAGES):
        if not bench.wants("worker", case := f"{size} float32 {trip}, {language}"):
            continue
        seconds = seconds or fastest_turns(bench)
        ending = f"{TRIPS[trip]}/{SIZES[size]}"
        ours = seconds[f"worker_call/{LANGUAGES[language]}_{ending}"]
        row = Row("worker", case, 1, ours, "bare socket", seconds[f"bare_socket/{ending}"])
        if size == "2^22":
            row.target = TARGET
            row.figures["memcpy_seconds"] = seconds[f"bare_memcpy/{ending}"]
        yield row
