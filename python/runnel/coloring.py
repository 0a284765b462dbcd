"""Chooses each point's piece, and measures the choice. Each call waits for its result.

`weights` has a cost for each point, and `edge_weights` one for each of a graph's indices. Given
`previous` colours, the pieces are numbered so that many points keep theirs. With `ranks`, a call
is collective: each rank passes its own points, which are numbered rank after rank.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._core import Device
from .arrays import Array, as_array, as_device
from .dtypes import NUMBERS
from .partitioning import as_relation

if TYPE_CHECKING:
    from .mpi import Communicator

COLORS = (np.dtype(np.int32),)


@dataclass(frozen=True, slots=True)
class Measures:
    """`imbalance` is the heaviest piece's weight over the mean. The lists go by piece."""

    edge_cut: float
    imbalance: float
    ghosts: list[int]
    neighbors: list[int]


def _choices(weights: Any, edges: Any, previous: Any, device: Device | str | None) -> _core.Choices:
    return _core.Choices(
        None if weights is None else as_array(weights, "weights", NUMBERS, (1, 2))._block,
        None if edges is None else as_array(edges, "edge_weights", NUMBERS, (1, 2))._block,
        None if previous is None else as_array(previous, "previous", COLORS)._block,
        None if device is None else as_device(device),
    )


def color_by_coordinates(
    coordinates: Any,
    pieces: int,
    *,
    weights: Any = None,
    previous: Any = None,
    device: Device | str | None = None,
    ranks: "Communicator | None" = None,
) -> Array:
    """Cuts points, each a row of one to three coordinates, by recursive bisection."""
    places = as_array(coordinates, "coordinates", NUMBERS, (1, 2))._block
    color = ranks._ranks.color_points if ranks else _core.color_points
    return Array._of(color(places, pieces, _choices(weights, None, previous, device)))


def color_by_graph(
    graph: Any,
    pieces: int,
    *,
    weights: Any = None,
    edge_weights: Any = None,
    previous: Any = None,
    ranks: "Communicator | None" = None,
) -> Array:
    """Cuts few edges of a sparse matrix or a relation: by METIS, or by PT-Scotch across ranks."""
    rows = as_relation(graph, "graph")._rows
    color = ranks._ranks.color_graph if ranks else _core.color_graph
    return Array._of(color(rows, pieces, _choices(weights, edge_weights, previous, None)))


def measure_partition(
    graph: Any,
    colors: Any,
    pieces: int,
    *,
    weights: Any = None,
    edge_weights: Any = None,
    device: Device | str | None = None,
    ranks: "Communicator | None" = None,
) -> Measures:
    """The graph must list each edge at both ends."""
    rows, block = as_relation(graph, "graph")._rows, as_array(colors, "colors", COLORS)._block
    measure = ranks._ranks.measure if ranks else _core.measure
    return Measures(*measure(rows, block, pieces, _choices(weights, edge_weights, None, device)))
