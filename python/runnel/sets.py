"""Sets of integers, and lists of them."""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Self, SupportsIndex

import numpy as np

from . import _core
from .arrays import Array, as_array
from .dtypes import INTEGERS

UNITE, INTERSECT, SUBTRACT = range(3)


class Sets:
    """What spaces and partitions share. They are immutable, and may still be being computed.

    `|`, `&` and `-` work piece by piece, and pair a space with every piece. They return at once,
    while questions wait.
    """

    _sets: _core.Sets

    @classmethod
    def _of(cls, sets: _core.Sets) -> Self:
        made = object.__new__(cls)
        made._sets = sets
        return made

    def ready(self) -> _core.Event:
        return self._sets.ready()

    def points(self) -> Array:
        """In ascending order, piece after piece, made on the device that holds the sets."""
        return Array._of(self._sets.points())

    def _combine(self, operation: int, other: "Sets") -> Any:
        if not isinstance(other, Sets):
            return NotImplemented
        left, right = isinstance(self, Partition), isinstance(other, Partition)
        sets = _core.combine(operation, self._sets, left, other._sets, right)
        return (Partition if left or right else IndexSpace)._of(sets)

    def __or__(self, other: "Sets") -> Any:
        return self._combine(UNITE, other)

    def __and__(self, other: "Sets") -> Any:
        return self._combine(INTERSECT, other)

    def __sub__(self, other: "Sets") -> Any:
        return self._combine(SUBTRACT, other)


class IndexSpace(Sets):
    """A set of integers: those below a count, those of a range, or those in an array."""

    def __init__(self, points: Any = 0) -> None:
        self._sets = as_space(points, "points")._sets

    @staticmethod
    def from_bytes(data: bytes) -> "IndexSpace":
        """Reads what `to_bytes` wrote, here or in C++."""
        return IndexSpace._of(_core.set_of_bytes(bytes(data)))

    def to_bytes(self) -> bytes:
        return self._sets.to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexSpace.from_bytes, (self.to_bytes(),)

    def __len__(self) -> int:
        return self._sets.volumes()[0]

    def __contains__(self, point: SupportsIndex) -> bool:
        return self._sets.has(operator.index(point))

    def __eq__(self, other: object) -> bool:
        return self._sets.equals(other._sets) if isinstance(other, IndexSpace) else NotImplemented

    @functools.cached_property
    def _listed(self) -> Array:
        return self.points()


class Partition(Sets):
    """A list of index spaces, which may overlap or be empty."""

    def __init__(self, pieces: Iterable[Any] = ()) -> None:
        self._sets = _core.list_sets([as_space(piece, "pieces")._sets for piece in pieces])

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (list(self),)

    def __len__(self) -> int:
        return self._sets.count

    def __getitem__(self, piece: SupportsIndex) -> IndexSpace:
        return IndexSpace._of(self._sets.piece(range(len(self))[operator.index(piece)]))

    def __iter__(self) -> Iterator[IndexSpace]:
        return (self[piece] for piece in range(len(self)))

    def volumes(self) -> list[int]:
        """The number of points in each piece."""
        return self._sets.volumes()

    def is_disjoint(self) -> bool:
        return self._sets.are_disjoint()

    def covers(self, space: Any) -> bool:
        """Whether each point of `space` is in some piece."""
        return self._sets.cover(as_space(space, "space")._sets)

    def union(self) -> IndexSpace:
        return IndexSpace._of(_core.union_of(self._sets))

    def intersection(self) -> IndexSpace:
        return IndexSpace._of(_core.intersection_of(self._sets))

    def make_disjoint(self) -> "Partition":
        """Each point stays only in the lowest piece that has it."""
        return Partition._of(_core.make_disjoint(self._sets))


def as_space(points: Any, argument: str) -> IndexSpace:
    if isinstance(points, IndexSpace):
        return points
    if isinstance(points, int | np.integer):
        if points < 0:
            raise ValueError(f"'{argument}' is {points}, but a count cannot be negative")
        points = range(points)
    if isinstance(points, range) and points.step == 1:
        return IndexSpace._of(_core.set_of_range(points.start, max(points.start, points.stop)))
    if isinstance(points, Partition):
        raise TypeError(f"'{argument}' is a Partition, but must be one set")
    listed = np.asarray(
        as_array(list(points) if isinstance(points, set) else points, argument, INTEGERS)
    )
    if listed.size > 0 and listed.max() >= 2**63 - 1:
        raise ValueError(f"'{argument}' has the point {listed.max()}, which is too large")
    listed = listed.astype(np.int64, copy=False)
    return IndexSpace._of(_core.set_of_points(listed.ctypes.data, listed.size))


def as_partition(pieces: Any, argument: str) -> Partition:
    if not isinstance(pieces, Partition):
        raise TypeError(f"'{argument}' is a {type(pieces).__name__}, but must be a Partition")
    return pieces
