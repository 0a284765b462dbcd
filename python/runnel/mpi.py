"""Runnel across the ranks of an mpi4py program.

All ranks make the same calls in the same order. HaloPlan and the colourings take a Communicator as
`ranks`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from .arrays import Array, as_array, require
from .dtypes import NUMBERS
from .errors import choice, unsupported
from .kernels import REDUCTIONS
from .partitioning import Relation, SetsT, as_pointers, as_relation, follow, where
from .queues import Queue
from .sets import Partition, as_partition, as_space

try:
    from . import _mpi
except ImportError as error:
    raise ImportError(
        "runnel.mpi needs the MPI that Runnel was built with; install MPI, and build Runnel again"
    ) from error

if TYPE_CHECKING:
    from mpi4py import MPI


def rows_from(first: int, relation: Any) -> Relation:
    """A rank's rows of a matrix or a table, of which the first is the point `first`."""
    return Relation(_mpi.rows_from(first, as_relation(relation, "relation")._rows))


class Communicator:
    """The ranks of an mpi4py communicator, by default MPI.COMM_WORLD. Making one is collective.

    In its partitioning calls, a rank passes its own rows and its own pieces, and gets for each of
    those what one process with all the rows would.
    """

    def __init__(self, comm: "MPI.Comm | None" = None) -> None:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD if comm is None else comm
        if not isinstance(comm, MPI.Comm):
            raise TypeError(f"'comm' is a {type(comm).__name__}, not a communicator of mpi4py")
        if MPI.Is_finalized() or not _mpi.is_running():
            raise unsupported("MPI is not running, or mpi4py and Runnel use different MPIs")
        self._ranks = _mpi.make_communicator(comm.py2f())
        self.rank: int = comm.rank
        self.size: int = comm.size

    def all_reduce(self, queue: Queue, array: Array, operation: str = "sum") -> _core.Event:
        """Replaces each element by its 'sum', 'min' or 'max' on all ranks, in the queue's order."""
        kind = choice("operation", operation, REDUCTIONS)
        return self._ranks.all_reduce(queue._queue, require(array, "array", NUMBERS), kind)

    def partition_by_field(self, space: range, colors: Any, pieces: int) -> Partition:
        """`colors` are those of this rank's range of points. It gets the next `pieces` colours."""
        if not isinstance(space, range):
            raise TypeError(f"'space' is a {type(space).__name__}, but must be a range")
        rows = _mpi.rows_from(space.start, as_pointers(colors))
        sets = as_space(space, "space")._sets
        return Partition._of(self._ranks.by_field(sets, rows, pieces, where(None, None)))

    def image(self, relation: Any, sets: SetsT, within: Any) -> SetsT:
        return follow(self._ranks.image, relation, sets, within, where(None, None))

    def preimage(self, relation: Any, sets: SetsT, within: Any) -> SetsT:
        return follow(self._ranks.preimage, relation, sets, within, where(None, None))

    def make_disjoint(self, pieces: Partition) -> Partition:
        """Each point stays only in the lowest piece of the lowest rank that has it."""
        return Partition._of(self._ranks.make_disjoint(as_partition(pieces, "pieces")._sets))


class Migration:
    """Moves row i of any array to the rank `destinations[i]`, in the queue's order.

    Rows arrive by the rank that they came from, and then in their old order.
    """

    def __init__(self, ranks: Communicator, queue: Queue, destinations: Any) -> None:
        listed = as_array(destinations, "destinations", [np.dtype(np.int32), np.dtype(np.int64)])
        self._plan = ranks._ranks.migration(queue._queue, listed._block)

    def __call__(self, array: Array) -> Array:
        """A new array of what arrives."""
        return self._move(array, False)

    def back(self, array: Array) -> Array:
        """Returns each row to where it came from."""
        return self._move(array, True)

    def _move(self, array: Array, goes_back: bool) -> Array:
        moved = self._plan.move(require(array, "array"), goes_back)
        return Array._of(moved, (moved.rows, *array.shape[1:]))
