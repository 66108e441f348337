"""The reductions and random_uniform, beside the faster of PyTorch and NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from c_backend import Array
from measure import Bench, Row, best_seconds, require_agreement, timed

SIDE = 4096
SAMPLES = 16_000_000
AXES = {"all axes": None, "axis 0": 0, "axis 1": 1}
REDUCTIONS = ["any", "all", "sum", "mean", "nansum", "count_nonzero", "min", "max"]
FLOAT16_AGREEMENT = 2.0**-9

Peers = dict[str, Callable[[], Any]]


def fastest(peers: Peers) -> tuple[float, str]:
    """A peer whose first run is far behind is not run again."""
    first = {name: timed(peer)[0] for name, peer in peers.items()}
    near = [name for name in peers if first[name] < 3 * min(first.values())]
    return min((best_seconds(peers[name]), name) for name in near)


def reduction_input(name: str, x: Array) -> Array:
    """No element settles the result early, so that every library has to read them all."""
    return np.full_like(x, 0) if name == "any" else x


def reduction_peers(name: str, x: Array, axis: int | None) -> Peers:
    in_torch = getattr(torch, {"min": "amin", "max": "amax"}.get(name, name))
    dim = {} if axis is None else {"dim": axis}
    return {
        "torch": partial(in_torch, torch.from_numpy(x), **dim),
        "numpy": partial(getattr(np, name), x, axis=axis),
    }


def reduction_rows(bench: Bench, threads: int) -> Iterator[Row]:
    backend = bench.backend(threads)
    # Small, so that a float16 sum stays finite, and never zero.
    values = (np.random.default_rng(0).random((SIDE, SIDE), np.float32) + 1) / 1024
    inputs: dict[str, Array] = {"float32": values, "float16": values.astype(np.float16)}
    for name, (label, axis) in product(REDUCTIONS, AXES.items()):
        op, seconds = f"reduce_{name}", {}
        for dtype in inputs:
            case = f"{dtype}, {label}"
            if not bench.wants(op, case):
                continue
            x = reduction_input(name, inputs[dtype])
            dims = None if axis is None else [axis]
            ours = backend.bind(op, x=x, dims=dims, keepdim=False, dtype=None)
            peers = reduction_peers(name, x, axis)
            require_agreement(op, ours(), [peers["torch"]()], FLOAT16_AGREEMENT)
            seconds[dtype] = best_seconds(ours)
            figures = {"share_of_bandwidth": bench.read_seconds(x, threads) / seconds[dtype]}
            if len(seconds) == len(inputs):
                figures["float16_over_float32"] = seconds["float16"] / seconds["float32"]
            peer_seconds, peer = fastest(peers)
            yield Row(op, case, threads, seconds[dtype], peer, peer_seconds, 1, figures)


def random_row(bench: Bench, case: str, threads: int) -> Row:
    draw = partial(
        bench.backend(threads).bind, "random_uniform", shape=[SAMPLES], low=0.0, high=1.0, seed=0
    )
    ours = draw(dtype="float32")
    peers: Peers = {
        "torch": partial(torch.rand, SAMPLES),
        "numpy": partial(np.random.default_rng(0).random, SAMPLES, np.float32),
    }
    # Streams differ, so it is the histograms that agree: here within 8 standard deviations.
    mine, theirs = (np.histogram(x, 10, (0, 1))[0] for x in (ours()[0], peers["numpy"]()))
    require_agreement("random_uniform", [mine], [theirs], 8 * (2 * 10 / SAMPLES) ** 0.5)
    seconds = best_seconds(ours)
    figures = {
        "float16_over_float32": best_seconds(draw(dtype="float16")) / seconds,
        "fill_seconds": best_seconds(partial(np.ones, SAMPLES, np.float32)),
    }
    peer_seconds, peer = fastest(peers)
    return Row("random_uniform", case, threads, seconds, peer, peer_seconds, 4, figures)


def rows(bench: Bench) -> Iterator[Row]:
    for threads in bench.thread_counts:
        yield from reduction_rows(bench, threads)
    if bench.wants("random_uniform", case := "16 million float32"):
        for threads in bench.thread_counts:
            yield random_row(bench, case, threads)
