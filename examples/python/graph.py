"""Cuts a graph into pieces with their halos, and has PyTorch pass messages piece by piece."""

import sys
from typing import Any

import numpy as np
import torch
from scipy import sparse, spatial

import runnel as rn

NODES, FEATURES, PIECES, LAYERS = 2000, 8, 4, 3


def pass_messages(task: rn.Task, indptr: Any, indices: Any, features: Any) -> None:
    """Replaces each owned node's features by the tanh of its neighbours' sum."""
    offsets, neighbors, values = map(torch.from_dlpack, (indptr, indices, features))
    owned = len(offsets) - 1
    rows = torch.repeat_interleave(offsets.diff(), output_size=len(neighbors))
    sums = torch.zeros_like(values[:owned]).index_add_(0, rows, values[neighbors])
    values[:owned] = sums.tanh()


def main() -> int:
    random = np.random.default_rng(1)
    places, features = random.random((NODES, 2)), random.normal(size=(NODES, FEATURES))
    edges = spatial.KDTree(places).query_pairs(0.03, output_type="ndarray").T
    graph = sparse.csr_array((np.ones(edges.shape[1]), edges), (NODES, NODES))
    graph += graph.T

    colors = rn.color_by_coordinates(places, PIECES)
    print(rn.measure_partition(graph, colors, PIECES))
    plan = rn.HaloPlan(rn.partition_by_field(NODES, colors, PIECES), graph)
    points = [np.asarray(piece.points) for piece in plan.pieces]
    arrays = [rn.Array(features[each]) for each in points]

    for _ in range(LAYERS):
        for piece, array in zip(plan.pieces, arrays, strict=True):
            plan.queue.task(pass_messages, piece.indptr.read(), piece.indices.read(), array.write())
        plan.update(arrays)
        features = np.tanh(graph @ features)

    agrees = all(np.allclose(a, features[each]) for a, each in zip(arrays, points, strict=True))
    print("The pieces match the whole graph." if agrees else "The pieces DIFFER from the graph.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
