"""The spline ops on three graphs of the sizes that SplineCNN is used at."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import spline_peers as peers
import torch
from measure import (
    Bench,
    Row,
    best_seconds,
    matrix_product_flops,
    peak_megabytes,
    require_agreement,
    timed,
)

Arguments = dict[str, Any]
LIBRARY = "torch_spline_conv"
FLOAT32_AGREEMENT = 1e-4
# Each op, and the number of contractions that it makes.
CONTRACTIONS = {
    "spline_weighting": 1,
    "spline_weighting_backward_x": 1,
    "spline_weighting_backward_weight": 1,
    "spline_weighting_backward_basis": 1,
    "spline_conv": 1,
    "spline_conv_backward": 3,
}


@dataclass(frozen=True)
class Graph:
    name: str
    nodes: int
    edges: int
    kernel: tuple[int, ...]
    channels: tuple[int, int]

    def flops(self, op: str) -> float:
        """Those of the formula, one product for each term, whatever the kernel saves."""
        terms = self.edges << len(self.kernel)
        return 2.0 * terms * math.prod(self.channels) * CONTRACTIONS[op]


MESH = Graph("mesh", 6890, 41328, (5, 5, 5), (64, 64))
SUPERPIXELS = Graph("superpixels", 4800, 89000, (5, 5), (32, 64))
CITATION = Graph("citation", 2708, 10556, (2,), (1433, 16))


def basis_arguments(graph: Graph, degree: int) -> Arguments:
    shape = (graph.edges, len(graph.kernel))
    return {
        "pseudo": np.random.default_rng(0).random(shape, np.float32),
        "kernel_size": np.array(graph.kernel),
        "is_open_spline": np.ones(len(graph.kernel), np.uint8),
        "degree": degree,
    }


def op_arguments(op: str, graph: Graph) -> Arguments:
    """The arguments of an op and of its gradients. A backend ignores those it does not take."""
    rng = np.random.default_rng(1)
    normal = partial(rng.standard_normal, dtype=np.float32)
    is_conv = op.startswith("spline_conv")
    rows = graph.nodes if is_conv else graph.edges
    spline = basis_arguments(graph, 1)
    shared = {
        "x": normal((rows, graph.channels[0])),
        "grad_out": normal((rows, graph.channels[1])),
        "weight": normal((math.prod(graph.kernel), *graph.channels)),
    }
    if not is_conv:
        basis, index = (tensor.numpy() for tensor in peers.basis(peers.as_tensors(spline)))
        return {
            **shared,
            "basis": basis,
            "weight_index": index,
            "num_weights": math.prod(graph.kernel),
        }
    return {
        **shared,
        **spline,
        "edge_index": rng.integers(graph.nodes, size=(2, graph.edges)),
        "norm": True,
        "root_weight": normal(graph.channels),
        "bias": normal(graph.channels[1]),
    }


def in_float16(arguments: Arguments) -> Arguments:
    return {
        name: value.astype(np.float16) if getattr(value, "dtype", None) == np.float32 else value
        for name, value in arguments.items()
    }


def contraction_rows(bench: Bench, op: str, graph: Graph) -> Iterator[Row]:
    arguments = op_arguments(op, graph)
    library = peers.library_conv if op.startswith("spline_conv") else peers.library_weighting
    # Its kernels have one thread and take seconds, so one run with every core serves all rows.
    torch.set_num_threads(max(bench.thread_counts))
    library_seconds, expected = timed(peers.prepare(op, arguments, library))
    for threads in bench.thread_counts:
        backend = bench.backend(threads)
        ours = backend.bind(op, **arguments)
        matmul = peers.prepare(op, arguments, partial(peers.matmul_forward, op))
        require_agreement(op, ours(), expected, FLOAT32_AGREEMENT)
        require_agreement(f"{op} by matmul", matmul(), expected, FLOAT32_AGREEMENT)
        if op.endswith("basis"):  # the forward pass holds all of its products
            matmul = partial(peers.with_forward, op, arguments)
        seconds = best_seconds(ours)
        float16_seconds = best_seconds(backend.bind(op, **in_float16(arguments)))
        figures = {
            "share_of_matrix_product": graph.flops(op) / seconds / matrix_product_flops(),
            "matmul_peer_seconds": best_seconds(matmul),
            "float16_over_float32": float16_seconds / seconds,
        }
        yield Row(op, graph.name, threads, seconds, LIBRARY, library_seconds, 100, figures)


def basis_rows(bench: Bench, case: str, arguments: Arguments) -> Iterator[Row]:
    peer = partial(peers.basis, peers.as_tensors(arguments))
    for threads in bench.thread_counts:
        backend = bench.backend(threads)
        ours = backend.bind("spline_basis", **arguments)
        require_agreement("spline_basis", ours(), peer(), FLOAT32_AGREEMENT)
        seconds = best_seconds(ours)
        float16_seconds = best_seconds(backend.bind("spline_basis", **in_float16(arguments)))
        figures = {"float16_over_float32": float16_seconds / seconds}
        yield Row("spline_basis", case, threads, seconds, LIBRARY, best_seconds(peer), 10, figures)


def scaling_rows(bench: Bench, op: str, case: str) -> Iterator[Row]:
    small = op_arguments(op, MESH)
    large = op_arguments(op, replace(MESH, nodes=10 * MESH.nodes, edges=10 * MESH.edges))
    for threads in bench.thread_counts:
        backend = bench.backend(threads)
        once, tenfold = backend.bind(op, **small), backend.bind(op, **large)
        seconds = best_seconds(tenfold)
        figures = {
            "time_over_mesh": seconds / best_seconds(once),
            "peak_megabytes": peak_megabytes(tenfold),
            "mesh_peak_megabytes": peak_megabytes(once),
        }
        yield Row(op, case, threads, seconds, figures=figures)


def rows(bench: Bench) -> Iterator[Row]:
    for op in CONTRACTIONS:
        for graph in MESH, SUPERPIXELS, CITATION:
            if bench.wants(op, graph.name):
                yield from contraction_rows(bench, op, graph)
    for op in "spline_conv", "spline_conv_backward":
        if bench.wants(op, "mesh x10"):
            yield from scaling_rows(bench, op, "mesh x10")
    for graph in MESH, SUPERPIXELS:
        for degree in 1, 3:
            case = f"{graph.name}, degree {degree}"
            if bench.wants("spline_basis", case):
                yield from basis_rows(bench, case, basis_arguments(graph, degree))
