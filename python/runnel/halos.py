"""Ghosts, local numbering and exchanges."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from .arrays import Array, require
from .partitioning import as_relation
from .queues import Queue
from .sets import IndexSpace, Partition, as_partition

if TYPE_CHECKING:
    from .mpi import Communicator


class HaloGroup:
    """A local numbering: the owned points, and then the ghosts. Its arrays are for reading only.

    `points` has the point that each local index stands for. `indptr` and `indices` are the relation
    in local terms, with -1 for a point that no piece owns. `boundary_rows` reach a ghost, and
    `interior_rows` do not.
    """

    def __init__(self, numbering: "_core.Numbering") -> None:
        owned_count, points, indptr, indices, interior_rows, boundary_rows = numbering
        self.owned_count: int = owned_count
        self.local_count: int = points.rows
        self.points: Array = Array._of(points)
        self.indptr: Array = Array._of(indptr)
        self.indices: Array = Array._of(indices)
        self.interior_rows: Array = Array._of(interior_rows)
        self.boundary_rows: Array = Array._of(boundary_rows)


class HaloPiece(HaloGroup):
    """One piece, with a numbering of its own. `neighbors` are the pieces that own its ghosts."""

    def __init__(self, piece: "_core.Piece") -> None:
        numbering, number, owned, ghosts, neighbors = piece
        super().__init__(numbering)
        self.id: int = number
        self.owned: IndexSpace = IndexSpace._of(owned)
        self.ghosts: IndexSpace = IndexSpace._of(ghosts)
        self.neighbors: list[int] = neighbors


class HaloPlan:
    """Piece k owns `owned[k]`, and reads what the relation gives for those points or `sources[k]`.

    The relation may be a sparse matrix. `bytes_per_point` is the most that one row of an array may
    hold. With `ranks` it is collective, and each rank gives its own pieces.
    """

    def __init__(
        self,
        owned: Partition,
        relation: Any,
        sources: Partition | None = None,
        *,
        queue: Queue | None = None,
        layers: int = 1,
        bytes_per_point: int = 64,
        ranks: "Communicator | None" = None,
    ) -> None:
        self.queue: Queue = queue or Queue()
        make = ranks._ranks.make_plan if ranks else _core.make_plan
        self._plan = make(
            as_partition(owned, "owned")._sets,
            as_relation(relation, "relation")._rows,
            None if sources is None else as_partition(sources, "sources")._sets,
            _core.PlanOptions(self.queue._queue, bytes_per_point, layers),
        )

    @functools.cached_property
    def pieces(self) -> list[HaloPiece]:
        """Those that this process holds."""
        return [HaloPiece(piece) for piece in self._plan.pieces()]

    @functools.cached_property
    def group(self) -> HaloGroup:
        """All of those numbered as one, so that one array and one loop serve them all."""
        numbering = self._plan.group()
        if numbering is None:
            raise ValueError("this process holds none of the plan's pieces")
        return HaloGroup(numbering)

    def update(self, arrays: Array | Sequence[Array]) -> _core.Event:
        """Copies owners' values to their ghosts, in the group's array or in one for each piece."""
        return self._plan.exchange(_blocks_of(arrays), False)

    def accumulate(self, arrays: Array | Sequence[Array]) -> _core.Event:
        """Adds each ghost's value to its owner's."""
        return self._plan.exchange(_blocks_of(arrays), True)


def _blocks_of(arrays: Array | Sequence[Array]) -> list[_core.Block]:
    listed = arrays if isinstance(arrays, Sequence) else [arrays]
    for array in listed:
        require(array, "arrays")
    return [require(array, "arrays", [listed[0].dtype]) for array in listed]
