"""Derives partitions from colours and from the pointers between sets.

Each operation returns at once, and runs where its arrays lie unless it is given a `device`. With
`scratch_bytes` it takes no more temporary memory there than that. Wherever a set is expected, a
count or a range will do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

from . import _core
from ._core import Device
from .arrays import as_array, as_device
from .dtypes import INTEGERS
from .sets import IndexSpace, Partition, as_space

SetsT = TypeVar("SetsT", IndexSpace, Partition)


@dataclass(frozen=True, slots=True)
class Relation:
    """Relates each row to some points. It shares the data of Arrays, and copies any other."""

    _rows: _core.Rows


def csr(indptr: Any, indices: Any = None) -> Relation:
    """Row i has `indices[indptr[i]:indptr[i + 1]]`. It also takes a sparse matrix alone."""
    if indices is None:
        return as_relation(indptr, "indptr")
    offsets = as_array(indptr, "indptr", INTEGERS)
    return Relation(_core.csr(offsets._block, as_array(indices, "indices", INTEGERS)._block))


def table(indices: Any) -> Relation:
    """Row i has `indices[i]`, which is one point or several."""
    return Relation(_core.table(as_array(indices, "indices", INTEGERS, (1, 2))._block))


def ranges(bounds: Any) -> Relation:
    """Row i has `range(*bounds[i])`."""
    pairs = as_array(bounds, "bounds", INTEGERS, (2,))
    if pairs.shape[1] != 2:
        raise ValueError(f"'bounds' has the shape {pairs.shape}, but a row is a start and a stop")
    return Relation(_core.ranges(pairs._block))


def affine(scale: int, offset: int = 0) -> Relation:
    """Row i has the point `scale * i + offset`, for every integer i."""
    return Relation(_core.affine(scale, offset))


def as_integer_list(values: Any, argument: str) -> list[int]:
    listed: list[int] = as_array(values, argument, INTEGERS).__array__().tolist()
    return listed


def as_relation(relation: Any, argument: str) -> Relation:
    if isinstance(relation, Relation):
        return relation
    if not hasattr(relation, "tocsr"):
        raise TypeError(
            f"'{argument}' is a {type(relation).__name__}, but must be a sparse matrix, or come "
            "from csr(), table(), ranges() or affine()"
        )
    matrix = relation.tocsr()
    return csr(matrix.indptr, matrix.indices)


def as_pointers(colors: Any) -> _core.Rows:
    return _core.table(as_array(colors, "colors", INTEGERS)._block)


def where(device: Device | str | None, scratch_bytes: int | None) -> _core.Where:
    if scratch_bytes is None:
        return _core.Where(None if device is None else as_device(device), -1)
    if scratch_bytes < 0:
        raise ValueError(f"'scratch_bytes' is {scratch_bytes}, which is negative")
    return _core.Where(as_device(device or _core.default_device()), scratch_bytes)


def follow(
    operation: Callable[[_core.Rows, _core.Sets, _core.Sets, _core.Where], _core.Sets],
    relation: Any,
    sets: SetsT,
    within: Any,
    place: _core.Where,
) -> SetsT:
    """Takes an image or a preimage, of a partition or of one set."""
    rows = as_relation(relation, "relation")._rows
    given = sets if isinstance(sets, Partition) else as_space(sets, "sets")
    found = operation(rows, given._sets, as_space(within, "within")._sets, place)
    return type(given)._of(found)


def partition_equally(space: Any, pieces: int) -> Partition:
    """Of n points in K pieces, piece k has those from the (k n // K)-th on."""
    return Partition._of(_core.equally(as_space(space, "space")._sets, pieces))


def partition_by_weights(space: Any, weights: Sequence[int]) -> Partition:
    """The same, cut in proportion to an integer for each piece."""
    listed = as_integer_list(weights, "weights")
    return Partition._of(_core.by_weights(as_space(space, "space")._sets, listed))


def partition_by_field(
    space: Any,
    colors: Any,
    pieces: int | Sequence[int],
    *,
    device: Device | str | None = None,
    scratch_bytes: int | None = None,
) -> Partition:
    """Piece k has the points p of `space` for which `colors[p]` is k, or is `pieces[k]`."""
    sets, rows = as_space(space, "space")._sets, as_pointers(colors)
    place = where(device, scratch_bytes)
    if isinstance(pieces, Integral):
        return Partition._of(_core.by_field(sets, rows, int(pieces), place))
    listed = as_integer_list(pieces, "pieces")
    return Partition._of(_core.by_colors(sets, rows, listed, place))


def image(
    relation: Any,
    sets: SetsT,
    within: Any,
    *,
    device: Device | str | None = None,
    scratch_bytes: int | None = None,
) -> SetsT:
    """For each set of rows, the points of `within` that they reach."""
    return follow(_core.image, relation, sets, within, where(device, scratch_bytes))


def preimage(
    relation: Any,
    sets: SetsT,
    within: Any,
    *,
    device: Device | str | None = None,
    scratch_bytes: int | None = None,
) -> SetsT:
    """For each set of points, the rows in `within` that reach it."""
    return follow(_core.preimage, relation, sets, within, where(device, scratch_bytes))
