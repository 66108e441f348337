"""A sound partitioner unlike METIS: recursive bisection along the Fiedler vector."""

import numpy as np


def bisect(adjacency, nodes, parts):
    """Returns one array of nodes for each part."""
    if parts == 1:
        return [nodes]
    inner = adjacency[np.ix_(nodes, nodes)]
    fiedler = np.linalg.eigh(np.diag(inner.sum(axis=1)) - inner)[1][:, 1]
    half = parts // 2
    left, right = np.split(nodes[np.argsort(fiedler)], [len(nodes) * half // parts])
    return bisect(adjacency, left, half) + bisect(adjacency, right, parts - half)


class Backend:
    def partition_graph(self, edge_index, num_nodes, num_parts):
        adjacency = np.zeros((num_nodes, num_nodes))
        adjacency[edge_index[0], edge_index[1]] = adjacency[edge_index[1], edge_index[0]] = 1
        part = np.empty(num_nodes, np.int64)
        for number, nodes in enumerate(bisect(adjacency, np.arange(num_nodes), num_parts)):
            part[nodes] = number
        return part
