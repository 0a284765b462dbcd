"""The element types of arrays. The extension knows each by its place in DTYPES."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

DType = np.dtype[Any]

CODES = "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "?", "f2", "c8", "c16"
DTYPES: tuple[DType, ...] = tuple(np.dtype(code) for code in CODES)
INTEGERS = DTYPES[:8]
NUMBERS = DTYPES[:10]


def number_of(dtype: DTypeLike, argument: str = "dtype") -> int:
    native = np.dtype(dtype).newbyteorder("=")
    if native not in DTYPES:
        raise TypeError(f"'{argument}' is of {native}, but an Array holds only numbers and bools")
    return DTYPES.index(native)
