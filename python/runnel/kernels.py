"""Loops and reductions from a few lines of C++."""

import ctypes
import re
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from . import _core, compilers, driver
from .arrays import require
from .dtypes import NUMBERS, DType
from .errors import CompileError, choice
from .parameters import DTYPE_OF, VALUE, Parameter, parse_parameters

REDUCTIONS = ("sum", "min", "max")

_programs: dict[tuple[str, str], _core.Program] = {}
"""By source and target. Each stays loaded, so equal kernels share one."""


class Kernel:
    """The body of a loop over `i`, compiled for each kind of device at its first use there.

    `parameters` are C++ declarations of numbers and pointers. A pointer takes an Array: one to
    const is read, and any other is written too. With `reduce` as 'sum', 'min' or 'max', the body
    returns a value of `dtype`. `preamble` may define functions for the body.
    """

    def __init__(
        self,
        parameters: str,
        body: str,
        *,
        name: str = "",
        reduce: str | None = None,
        dtype: DTypeLike = float,
        preamble: str = "",
    ) -> None:
        self.name = name
        self.reduce = reduce
        self.dtype: DType = np.dtype(dtype)
        self._parameters = parse_parameters(parameters)
        self._texts = {"preamble": preamble, "body": body}
        self._packed = list(self._parameters)
        if reduce is not None:
            choice("reduce", reduce, REDUCTIONS)
            if self.dtype not in NUMBERS:
                raise TypeError(
                    f"'dtype' is {self.dtype}, but a reduction gives an integer or a real"
                )
            spelling = next(name for name, known in DTYPE_OF.items() if known == self.dtype)
            self._packed.append(Parameter("initial", spelling, VALUE))
        self._programs: dict[str, _core.Program] = {}

    def _identity(self) -> float:
        if self.reduce == "sum":
            return 0
        if self.dtype.kind == "f":
            return np.inf if self.reduce == "min" else -np.inf
        return np.iinfo(self.dtype).max if self.reduce == "min" else np.iinfo(self.dtype).min

    def _source(self) -> str:
        declared, passed, pointers, values = ["const Index i"], ["i"], [], []
        for place, parameter in enumerate(self._parameters):
            if parameter.passing == VALUE:
                declared.append(f"{parameter.element} {parameter.name}")
                values.append(f"frame::Value<{parameter.element}> a{place};")
                passed.append(f"a{place}.value")
            else:
                declared.append(f"{parameter.element}* {parameter.name}")
                pointers.append(f"frame::Pointer<{parameter.element}> a{place};")
                passed.append(f"a{place}.data")
        result = "void"
        if self.reduce is not None:
            result = self._packed[-1].spelling
            values.append(
                f"frame::Value<{result}> start; using Combine = rn::{self.reduce.title()};"
            )
        lines = [
            '#include "frame.hpp"',
            '#line 1 "preamble"',
            self._texts["preamble"],
            '\n#line 1 "parameters"',
            f"RUNNEL_FN inline {result} runnel_body({', '.join(declared)}) {{",
            '#line 1 "body"',
            self._texts["body"],
            "\n}",
            '#line 1 "frame"',
            "struct RunnelArguments {",
            "frame::Pointer<const Index> points;",
            *pointers,
            *values,
            f"RUNNEL_FN {result} at(Index i) const {{ return runnel_body({', '.join(passed)}); }}",
            "};",
            "RUNNEL_ENTRY(RunnelArguments)\n",
        ]
        return "\n".join(lines)

    def _explain(self, log: str) -> CompileError:
        message = f"{self._label()} does not compile"
        if found := re.search(r"^(body|preamble)[:(](\d+).*error", log, re.MULTILINE):
            lines = self._texts[found[1]].rstrip().split("\n")
            number = min(int(found[2]), len(lines))
            message += f", at line {number} of its {found[1]}:\n    {lines[number - 1].strip()}"
        return CompileError(f"{message}\n{log.strip()}")

    def _compile(self, target: str) -> _core.Program:
        source = self._source()
        if (source, target) not in _programs:
            try:
                path = compilers.compiled(source, target)
            except compilers.RejectedError as rejection:
                raise self._explain(str(rejection)) from None
            address, cubin = 0, b""
            if target == "host":
                address = ctypes.cast(ctypes.CDLL(str(path)).runnel_run, ctypes.c_void_p).value or 0
            else:
                cubin = path.read_bytes()
            codes = [parameter.code for parameter in self._packed]
            reduced = self.dtype.itemsize if self.reduce else 0
            _programs[source, target] = _core.make_program(codes, reduced, address, cubin)
        program = self._programs[target] = _programs[source, target]
        return program

    def _label(self) -> str:
        return f"the kernel {self.name!r}" if self.name else "the kernel"

    def _refuse(self, place: int, value: Any) -> NoReturn:
        """The extension calls this for an argument that does not fit, or with their number."""
        if place < 0:
            names = ", ".join(parameter.name for parameter in self._parameters)
            given = value - (len(self._packed) - len(self._parameters))
            raise TypeError(f"{self._label()} takes the arguments ({names}), but got {given}")
        parameter = self._packed[place]
        if parameter.passing != VALUE:
            require(value, parameter.name, [parameter.dtype])
        if isinstance(value, int | np.integer):
            raise ValueError(f"'{parameter.name}' is {value}, which {parameter.dtype} cannot hold")
        raise TypeError(
            f"'{parameter.name}' is {value!r}, but must be a number of {parameter.dtype}"
        )


def target_of(device: _core.Device) -> str:
    """What a device's kernels are compiled for."""
    return driver.architecture_of(device.ordinal) if device.is_gpu else "host"
