"""An array's memory in another library's hands, for the length of a scope."""

import ctypes
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, driver
from .dtypes import DTYPES
from .streams import LEGACY

READ, WRITE, OVERWRITE = range(3)
DLPACK_CUDA = 2


@dataclass(frozen=True, slots=True)
class Terms:
    """What is lent, and how. It keeps the data alive, but prolongs no borrowing."""

    view: _core.View
    type: int
    shape: tuple[int, ...]
    access: int


@dataclass(frozen=True, slots=True)
class Use:
    """What a task will do with an array, from `Array.read`, `write` or `overwrite`."""

    _terms: Terms
    _block: _core.Block = field(repr=False)


class Loan:
    """Memory on a GPU, for `cupy.from_dlpack` or `torch.from_dlpack`, with no copy.

    What they give must not be used after the scope, nor be written if the loan is for reading. The
    stream that is current in that call is ordered after the data, and before later uses of it.
    """

    def __init__(self, terms: Terms, address: int, ordinal: int, stream: int) -> None:
        self.shape = terms.shape
        self.dtype = DTYPES[terms.type]
        self._memory = _core.export_memory(address, terms.shape, terms.type, ordinal, terms.view)
        self._ordinal = ordinal
        self._stream = stream or LEGACY
        self._other_streams: set[int] = set()

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._ordinal

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if self._memory is None:
            raise BufferError("this loan has ended with its task or its with statement")
        consumer = stream or LEGACY
        if consumer not in (-1, self._stream):
            driver.order_streams(self._stream, consumer)
            self._other_streams.add(consumer)
        return self._memory.__dlpack__(**options)

    def _end(self) -> None:
        self._memory = None
        for consumer in self._other_streams:
            driver.order_streams(consumer, self._stream)


class Lending:
    """Gives `value` to the borrower, until `end`.

    Memory that the CPU reaches is copied both ways. A NumPy array cannot be taken back from whoever
    keeps it, and must then stay as it is.
    """

    def __init__(self, terms: Terms, address: int, device: _core.Device | None, stream: int):
        self._terms = terms
        self._address = address
        self.value: Loan | NDArray[Any]
        if device is not None and device.is_gpu:
            self.value = Loan(terms, address, device.ordinal, stream)
            return
        dtype = DTYPES[terms.type]
        self._bytes = math.prod(terms.shape) * dtype.itemsize
        self.value = (np.zeros if terms.access == OVERWRITE else np.empty)(terms.shape, dtype)
        self._copy = self.value.ctypes.data
        if terms.access != OVERWRITE:
            ctypes.memmove(self._copy, address, self._bytes)
        self.value.flags.writeable = terms.access != READ

    def end(self) -> None:
        if isinstance(self.value, Loan):
            self.value._end()
        elif self._terms.access != READ:
            self.value.flags.writeable = False
            ctypes.memmove(self._address, self._copy, self._bytes)
