"""Calls to a worker, beside bare copies of the same bytes. worker_bench does the timing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from measure import Bench, Row
from native_timer import fastest_turns

LANGUAGES = {"C": "c", "Python": "python"}
SIZES = {"2^22": 1 << 22, "16": 16}
# The backend gives one number, as a reduction does, or a copy of its input.
TRIPS = {"there, one number back": "there", "there and back": "back"}
TARGET = 0.5  # twice the bare copy's time


def rows(bench: Bench) -> Iterator[Row]:
    seconds: dict[str, float] = {}
    for size, trip, language in product(SIZES, TRIPS, LANGUAGES):
        if not bench.wants("worker", case := f"{size} float32 {trip}, {language}"):
            continue
        seconds = seconds or fastest_turns(bench, "bare_|worker_call")
        ending = f"{TRIPS[trip]}/{SIZES[size]}"
        ours = seconds[f"worker_call/{LANGUAGES[language]}_{ending}"]
        row = Row("worker", case, 1, ours, "bare socket", seconds[f"bare_socket/{ending}"])
        if size == "2^22":
            row.target = TARGET
            row.figures["memcpy_seconds"] = seconds[f"bare_memcpy/{ending}"]
        yield row
