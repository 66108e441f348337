"""cluster_epoch through PyG's ClusterData, ClusterLoader and Pad."""

from __future__ import annotations

import torch
from array_conventions import Array
from torch_geometric.data import Data
from torch_geometric.loader import ClusterData, ClusterLoader
from torch_geometric.transforms import Pad
from torch_memory import to_numpy, to_torch


class GivenClusters(ClusterData):
    """ClusterData with the caller's partition in place of METIS's."""

    def __init__(self, graph: Data, part: torch.Tensor, num_parts: int) -> None:
        self.part = part
        super().__init__(graph, num_parts, log=False)

    def _metis(self, edge_index: torch.Tensor, num_nodes: int) -> torch.Tensor:
        return self.part


def results_of(padded: Data, graph_pad_value: float | None) -> list[torch.Tensor]:
    """Pad knows of one graph, so the padding graph's share is added here."""
    y, mask = padded.y, padded.pad_node_mask
    if graph_pad_value is not None:
        y = torch.cat([y, y.new_full([1], graph_pad_value)])
    batch = (~mask).long()
    ptr = torch.tensor([0, int(mask.sum()), len(mask)])
    masks = [mask, padded.pad_edge_mask, torch.tensor([True, False])]
    return [padded.x, padded.edge_index, padded.edge_attr, y, batch, ptr, *masks]


def cluster_epoch(
    x: Array,
    edge_index: Array,
    edge_attr: Array,
    node_y: Array | None,
    graph_y: Array | None,
    part: Array,
    num_parts: int,
    order: list[int] | None,
    batch_size: int,
    drop_last: bool,
    num_nodes: int,
    num_edges: int,
    node_pad_value: float,
    edge_pad_value: float,
    graph_pad_value: float,
    oversize: str,
) -> tuple[Array, ...]:
    labels = [to_torch(y) for y in (node_y, graph_y) if y is not None]
    graph = Data(to_torch(x), to_torch(edge_index), to_torch(edge_attr), *labels)
    clusters = GivenClusters(graph, to_torch(part), num_parts)
    loader = ClusterLoader(clusters, batch_size=batch_size, sampler=order, drop_last=drop_last)
    pad = Pad(num_nodes, num_edges, node_pad_value, edge_pad_value, add_pad_mask=True)
    label_pad = None if graph_y is None else graph_pad_value
    results = []
    for batch in loader:
        has_room = batch.num_nodes < num_nodes and batch.num_edges <= num_edges
        if oversize != "error" and not has_room:
            raise NotImplementedError("PyG's Pad does not trim")
        results += results_of(pad(batch), label_pad)
    return tuple(map(to_numpy, results))
