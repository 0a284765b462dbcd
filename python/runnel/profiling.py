"""When each operation ran."""

import os
from dataclasses import dataclass
from typing import Self

from . import _core

OPERATIONS = (
    *("parallel_for", "single", "reduce", "scan", "sort", "task", "host_task", "copy", "fill"),
    *("by_field", "image", "preimage", "set", "gather", "scatter", "select", "unique"),
)


@dataclass(frozen=True, slots=True)
class Record:
    """One operation. Its times are a start and an end, in the seconds of `time.monotonic`."""

    name: str
    operation: str
    device: _core.Device
    on_device: tuple[float, float] | None
    on_host: tuple[float, float] | None
    bytes: int


class Profiler:
    """Records what any thread submits within a with statement, whose end waits for that work.

    It then has `records`, and counts in `dropped` those that it lost. It can also write a trace
    that Perfetto opens.
    """

    def __init__(self, trace: str | os.PathLike[str] | None = None) -> None:
        self._trace = trace
        self.records: list[Record] = []
        self.dropped = 0

    def __enter__(self) -> Self:
        trace = self._trace
        self._running = _core.Profiler() if trace is None else _core.Profiler(os.fsencode(trace))
        return self

    def __exit__(self, *_: object) -> None:
        self.records = [
            Record(name, OPERATIONS[operation], device, on_device, on_host, size)
            for name, operation, device, on_device, on_host, size in self._running.finish()
        ]
        self.dropped = self._running.dropped
