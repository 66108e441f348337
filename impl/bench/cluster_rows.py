"""cluster_epoch beside PyG's ClusterLoader and Pad, on one given partition."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from c_backend import Array
from measure import Bench, Row, best_seconds, require_agreement, timed
from torch_geometric.data import Data
from torch_geometric.loader import ClusterData, ClusterLoader
from torch_geometric.transforms import Pad

RESULTS_PER_BATCH = 9
SHARE_OF_EDGES_WITHIN_PARTS = 0.8


@dataclass(frozen=True)
class Workload:
    name: str
    nodes: int
    edges: int
    channels: int
    parts: int
    batch_size: int


WORKLOADS = [
    *(Workload(f"110 nodes, 8 parts, {size} a batch", 110, 638, 4, 8, size) for size in (1, 2, 4)),
    Workload("a million edges, 256 parts, 4 a batch", 100_000, 1_000_000, 16, 256, 4),
]


class GivenClusters(ClusterData):
    def __init__(self, data: Data, part: Array, num_parts: int) -> None:
        self._part = torch.from_numpy(part)
        super().__init__(data, num_parts, log=False)

    def _metis(self, edge_index: torch.Tensor, num_nodes: int) -> torch.Tensor:
        return self._part


def epoch_arguments(load: Workload) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    # Before the nodes are shuffled, node n lies in part n modulo the number of parts.
    ends = rng.integers(load.nodes - load.parts, size=(2, load.edges))
    within = rng.random(load.edges) < SHARE_OF_EDGES_WITHIN_PARTS
    ends[1] += within * ((ends[0] - ends[1]) % load.parts)
    shuffled = rng.permutation(load.nodes)
    part = np.argsort(shuffled) % load.parts
    edge_index = shuffled[ends]
    edge_index = np.ascontiguousarray(edge_index[:, np.lexsort(edge_index[::-1])])
    batch = part // load.batch_size
    sources, targets = batch[edge_index]
    return {
        "x": rng.random((load.nodes, load.channels), np.float32),
        "edge_index": edge_index,
        "edge_attr": rng.random((load.edges, 1), np.float32),
        "node_y": rng.integers(10, size=load.nodes),
        "graph_y": None,
        "part": part,
        "num_parts": load.parts,
        "order": None,
        "batch_size": load.batch_size,
        "drop_last": False,
        "num_nodes": int(np.bincount(batch).max()) + 10,
        "num_edges": int(np.bincount(sources[sources == targets]).max()) + 10,
        "node_pad_value": 0.0,
        "edge_pad_value": 0.0,
        "graph_pad_value": 0.0,
        "oversize": "error",
    }


def pyg_epoch(clusters: GivenClusters, arguments: dict[str, Any]) -> list[Data]:
    pad = Pad(arguments["num_nodes"], arguments["num_edges"], add_pad_mask=True)
    return [pad(batch) for batch in ClusterLoader(clusters, batch_size=arguments["batch_size"])]


def require_same_batches(ours: list[Array], theirs: list[Data]) -> None:
    """The order of nodes and edges is free, so sorted attributes are compared."""
    for position, name in (0, "x"), (2, "edge_attr"), (3, "y"):
        mine = [np.sort(tensor, axis=0) for tensor in ours[position::RESULTS_PER_BATCH]]
        other = [np.sort(batch[name].numpy(), axis=0) for batch in theirs]
        require_agreement("cluster_epoch", mine, other, 0)


def workload_rows(bench: Bench, load: Workload) -> Iterator[Row]:
    arguments = epoch_arguments(load)
    names = {"x": "x", "edge_index": "edge_index", "edge_attr": "edge_attr", "y": "node_y"}
    data = Data(**{key: torch.from_numpy(arguments[name]) for key, name in names.items()})
    for threads in bench.thread_counts:
        ours = bench.backend(threads).bind("cluster_epoch", **arguments)
        setup, clusters = timed(partial(GivenClusters, data, arguments["part"], load.parts))
        peer = partial(pyg_epoch, clusters, arguments)
        require_same_batches(ours(), peer())
        seconds = best_seconds(partial(ours.run_and_discard, bench.native()))
        figures = {"peer_setup_seconds": setup}
        yield Row(
            "cluster_epoch", load.name, threads, seconds, "PyG", best_seconds(peer), 20, figures
        )


def rows(bench: Bench) -> Iterator[Row]:
    for load in WORKLOADS:
        if bench.wants("cluster_epoch", load.name):
            yield from workload_rows(bench, load)
