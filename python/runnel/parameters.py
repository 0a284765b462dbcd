"""The parameters of a Kernel, as C++ declares them."""

import re
from dataclasses import dataclass

import numpy as np

from .dtypes import DTYPES, DType

VALUE, READ, WRITE = range(3)
MOST = 64

SPELLINGS = {
    "i1": ("int8_t", "signed char"),
    "u1": ("uint8_t", "unsigned char"),
    "i2": ("int16_t", "short"),
    "u2": ("uint16_t", "unsigned short"),
    "i4": ("int32_t", "int"),
    "u4": ("uint32_t", "unsigned", "unsigned int"),
    "i8": ("int64_t", "long", "long long", "Index"),
    "u8": ("uint64_t", "unsigned long", "unsigned long long", "size_t"),
    "f4": ("float",),
    "f8": ("double",),
    "?": ("bool",),
}
DTYPE_OF = {name: np.dtype(code) for code, names in SPELLINGS.items() for name in names}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    spelling: str
    passing: int

    @property
    def dtype(self) -> DType:
        return DTYPE_OF[self.spelling]

    @property
    def code(self) -> tuple[int, int]:
        """As the extension takes it."""
        return self.passing, DTYPES.index(self.dtype)

    @property
    def element(self) -> str:
        return f"const {self.spelling}" if self.passing == READ else self.spelling


def _parse_one(text: str) -> Parameter:
    found = re.fullmatch(r"([\w\s]+?)(\s+|\s*\*\s*(?:const\s+)?)([A-Za-z_]\w*)", text, re.ASCII)
    words = found[1].split() if found else []
    spelling = " ".join(word for word in words if word != "const")
    if found is None or spelling not in DTYPE_OF:
        raise ValueError(
            f"'parameters' has {text!r}, but each must be a name with a type such as int, double, "
            "or const float*"
        )
    passing = VALUE if "*" not in found[2] else READ if "const" in words else WRITE
    return Parameter(found[3], spelling, passing)


def parse_parameters(text: str) -> list[Parameter]:
    plain = re.sub(r"\b(std|rn)::|\b(__restrict__|__restrict|restrict)\b", "", text)
    parameters = [_parse_one(part.strip()) for part in plain.split(",") if part.strip()]
    names = ["i"] + [parameter.name for parameter in parameters]
    if len(parameters) > MOST:
        raise ValueError(f"'parameters' has {len(parameters)}, and the limit is {MOST}")
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"'parameters' repeats the name {twice[0]!r}; the loop's index is 'i'")
    return parameters
