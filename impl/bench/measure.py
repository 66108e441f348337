"""Timing, and the rates of the machine that the rows are measured against."""

from __future__ import annotations

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import torch
from c_backend import Array, CBackend

LIBC = ctypes.CDLL(None)
MIN_SECONDS = 0.15
MIN_RUNS = 3
TURNS = 10


@dataclass
class Row:
    op: str
    case: str
    threads: int
    seconds: float
    peer: str | None = None
    peer_seconds: float | None = None
    target: float | None = None  # the least peer_seconds / seconds that is aimed for
    figures: dict[str, float] = field(default_factory=dict)


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def best_seconds(function: Callable[[], Any]) -> float:
    """The fastest of several runs. A run that takes a second is not repeated."""
    times = [timed(function)[0]]
    while sum(times) < MIN_SECONDS or (len(times) < MIN_RUNS and sum(times) < 1):
        times.append(timed(function)[0])
    return min(times)


def best_seconds_in_turns(functions: Sequence[Callable[[], Any]], threads: int) -> list[float]:
    """The fastest run of each. They take turns, so that a change in the machine's load meets all.

    One thread is timed by its CPU time, which leaves out the time that others had its core.
    """
    clock = time.thread_time if threads == 1 else time.perf_counter
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(TURNS):
        for function, own in zip(functions, times, strict=True):
            turn_ends = sum(own) + MIN_SECONDS / TURNS
            while sum(own) < min(turn_ends, 1):
                start = clock()
                function()
                own.append(clock() - start)
    return [min(own) for own in times]


def require_agreement(what: str, ours: Sequence[Any], theirs: Sequence[Any], share: float) -> None:
    """Guards against timing two different computations. Conformance is the gate's business.

    Elements may differ by `share` of the peer's largest magnitude.
    """
    for mine, other in zip(ours, theirs, strict=True):
        mine, other = np.asarray(mine, np.float64), np.asarray(other, np.float64)
        bound = share * np.abs(other).max()
        if mine.shape != other.shape or not np.abs(mine - other).max() <= bound:
            raise SystemExit(f"bench: {what} disagrees with its peer")


def peak_megabytes(function: Callable[[], Any]) -> float:
    """How far one call raises this process's resident memory, its results included."""

    def high_water() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3

    LIBC.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = high_water()
    function()
    return high_water() - before


def matrix_product_flops() -> float:
    """The rate of a large float32 product in PyTorch's BLAS."""
    size = 1536
    left, right = torch.ones(2, size, size)
    return 2 * size**3 / best_seconds(lambda: left @ right)


@dataclass
class Bench:
    build: Path
    patterns: list[str]
    thread_counts: list[int]
    isa: str

    def wants(self, op: str, case: str) -> bool:
        return any(fnmatchcase(f"{op}/{case}", pattern) for pattern in self.patterns)

    def backend(self, threads: int) -> CBackend:
        """Our backend on this many threads. From now on PyTorch has the same."""
        torch.set_num_threads(threads)
        return CBackend(self.build / "lib/opconform/cpu.so", isa=self.isa, threads=threads)

    def native(self) -> ctypes.CDLL:
        return ctypes.CDLL(str(self.build / "impl/bench/native.so"))

    def read_seconds(self, array: Array, threads: int) -> float:
        """The least time in which this many threads read the array's bytes."""
        read = self.native().read_memory
        read.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint]
        return best_seconds(lambda: read(array.ctypes.data, array.nbytes, threads))
