"""Arrays that stay coherent across the host and all devices."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import Device, Event, Use
from .dtypes import DTYPES, DType, number_of
from .streams import LEGACY

if TYPE_CHECKING:
    from .queues import Queue

READ, WRITE, OVERWRITE = range(3)
DLPACK_ON_HOST = (1, 3)  # Pageable and pinned.
DLPACK_ON_GPU = (2, 13)  # Device and managed.


def _gpu_of(source: Any, argument: str) -> Device | None:
    if not hasattr(source, "__dlpack_device__"):
        return None
    kind, ordinal = source.__dlpack_device__()
    if kind not in DLPACK_ON_HOST + DLPACK_ON_GPU:
        raise TypeError(f"'{argument}' lies on a device of DLPack's kind {kind}, which is not CUDA")
    return Device(f"cuda:{ordinal}") if kind in DLPACK_ON_GPU else None


@functools.cache
def _default_stream_of(device: Device) -> _core.Queue:
    return _core.borrow_queue(0, device)


def _copy_of(source: Any, dtype: DTypeLike | None, name: str, argument: str) -> "Array":
    if not isinstance(source, Array) and _gpu_of(source, argument) is None:
        values = np.ascontiguousarray(source, dtype)
        values = values.astype(DTYPES[number_of(values.dtype, argument)], copy=False)
        array = zeros(values.shape, values.dtype, name=name)
        array._block.assign(values.ctypes.data)
        return array
    lent = source if isinstance(source, Array) else Array.borrow(source, writable=False)
    if dtype is not None and np.dtype(dtype) != lent.dtype:
        raise TypeError(f"'{argument}' is of {lent.dtype}; convert it to {np.dtype(dtype)} first")
    array = zeros(lent.shape, lent.dtype, name=name)
    lent._block.copy_into_new(array._block)
    if lent is not source:
        lent.give_back().wait()
    return array


@contextmanager
def _opened(use: Use, queue: "Queue | None") -> Iterator[Any]:
    opened = _core.Opened(use, *((queue._queue, queue._stream) if queue else (None, 0)))
    with closing(opened):
        try:
            yield opened.lend()
        finally:
            opened.end_loan()


class Array:
    """Elements in C order. Work that uses them is ordered by what it reads and writes.

    `Array(source)` copies anything that NumPy takes, or an array of CuPy, PyTorch or JAX, on the
    device where that lies. `np.asarray(array)` waits, and gives a copy.
    """

    __slots__ = ("_block", "_shape")
    _block: _core.Block
    _shape: tuple[int, ...]

    def __init__(self, source: Any, dtype: DTypeLike | None = None, *, name: str = "") -> None:
        copy = _copy_of(source, dtype, name, "source")
        self._block, self._shape = copy._block, copy._shape

    @staticmethod
    def _of(block: _core.Block, shape: Sequence[int] | None = None) -> "Array":
        array = object.__new__(Array)
        array._block, array._shape = block, (block.rows,) if shape is None else tuple(shape)
        return array

    @staticmethod
    def borrow(source: Any, *, writable: bool = True, name: str = "") -> "Array":
        """An array over another library's memory, through DLPack and with no copy.

        The source must be in C order, and must be left alone until `give_back` is done. The array
        is read-only if the source is, as those of JAX are.
        """
        if not hasattr(source, "__dlpack__"):
            raise TypeError(f"'source' is a {type(source).__name__}, which has no DLPack memory")
        # JAX does not mark its memory as read-only.
        writable = writable and not type(source).__module__.startswith("jax")
        device, ready = _gpu_of(source, "source"), Event()
        if device is not None:
            try:
                source = source.__dlpack__(stream=LEGACY, max_version=(1, 0))
            except TypeError:  # As DLPack prescribes for a producer from before version 1.
                source = source.__dlpack__(stream=LEGACY)
            ready = _default_stream_of(device).mark()
        return Array._of(
            *_core.borrow_block(source, writable, device or Device("host"), ready, name)
        )

    def give_back(self) -> Event:
        """Once the event is done, the borrowed memory is up to date and its owner's again."""
        return self._block.give_back()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return DTYPES[self._block.type]

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def name(self) -> str:
        return self._block.name

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"Array(shape={self._shape}, dtype={self.dtype}, name={self.name!r})"

    def __getitem__(self, rows: slice) -> "Array":
        """Consecutive rows, which share the data. Disjoint slices do not order each other."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("an Array takes only a slice of rows; read elements with host_read()")
        begin, end, _ = rows.indices(len(self))
        end = max(begin, end)
        return Array._of(self._block.slice(begin, end), (end - begin, *self._shape[1:]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an Array gives NumPy only a copy")
        with ExitStack() as scope:  # No name keeps the memory, which would cost another copy.
            return np.array(scope.enter_context(self.host_read()), dtype)

    def item(self) -> Any:
        """Waits for the one element, such as a reduction's result."""
        return self.__array__().item()

    def prefetch(self, device: Device | str) -> Event:
        """Starts bringing the elements to a device, after their pending writes."""
        return self._block.prefetch(as_device(device))

    def read(self) -> Use:
        """For a task that reads the array."""
        return _core.use(self._block, self._shape, READ)

    def write(self) -> Use:
        """For a task that reads and writes it."""
        return _core.use(self._block, self._shape, WRITE)

    def overwrite(self) -> Use:
        """For a task that writes every element, so that nothing is copied in."""
        return _core.use(self._block, self._shape, OVERWRITE)

    def host_read(self) -> AbstractContextManager[NDArray[Any]]:
        """Waits for the array's writers alone, and gives a read-only NumPy array."""
        return _opened(self.read(), None)

    def host_write(self) -> AbstractContextManager[NDArray[Any]]:
        """Gives a NumPy array whose changes are the array's by the end of the scope.

        If it is kept beyond that, it is a read-only snapshot.
        """
        return _opened(self.write(), None)

    def device_read(self, queue: "Queue") -> AbstractContextManager[Any]:
        """Gives a Loan for work on a borrowed queue's stream; on the CPU, a NumPy array."""
        return _opened(self.read(), queue)

    def device_write(self, queue: "Queue") -> AbstractContextManager[Any]:
        """The same, for work that reads and writes."""
        return _opened(self.write(), queue)


def zeros(
    shape: SupportsIndex | Sequence[SupportsIndex], dtype: DTypeLike = float, *, name: str = ""
) -> Array:
    """An array of zeros, which takes memory where it is first used."""
    try:
        extents = [operator.index(n) for n in (shape if isinstance(shape, Sequence) else [shape])]
    except TypeError:
        raise TypeError(f"'shape' is {shape!r}, but must be one integer or several") from None
    extents = extents or [1]
    if min(extents) < 0 or math.prod(max(n, 1) for n in extents) >= 2**59:
        raise ValueError(f"'shape' is {shape!r}, which is negative or too large")
    block = _core.make_block(number_of(dtype), extents[0], math.prod(extents[1:]), name)
    return Array._of(block, extents)


def as_device(device: Device | str) -> Device:
    return device if isinstance(device, Device) else Device(str(device))


def as_array(
    values: Any, argument: str, dtypes: Sequence[DType], axes: tuple[int, ...] = (1,)
) -> Array:
    """An Array as it is, or a copy of anything else. Integers on the host are made to fit."""
    if not isinstance(values, Array) and _gpu_of(values, argument) is None:
        values = np.asarray(values)
        if values.dtype not in dtypes and (values.size == 0 or values.dtype.kind in "iub"):
            fitted = values.astype(dtypes[-1])
            values = fitted if np.array_equal(fitted, values) else values
    array = values if isinstance(values, Array) else _copy_of(values, None, argument, argument)
    require(array, argument, dtypes)
    if len(array.shape) not in axes:
        wanted = " or ".join(map(str, axes))
        raise ValueError(f"'{argument}' has the shape {array.shape}, but must have {wanted} axes")
    return array


def require(array: Array, argument: str, dtypes: Sequence[DType] = DTYPES) -> _core.Block:
    """For an argument that is written, or that is used later, and so cannot be a copy."""
    if not isinstance(array, Array):
        raise TypeError(
            f"'{argument}' is a {type(array).__name__}, but must be a runnel.Array; "
            "make one with Array(values) or Array.borrow(values)"
        )
    if array.dtype not in dtypes:
        wanted = " or ".join(map(str, dtypes))
        raise TypeError(f"'{argument}' is of {array.dtype}, but must be of {wanted}")
    return array._block
