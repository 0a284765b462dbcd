"""A task runtime for CPUs and NVIDIA GPUs, for mesh, sparse and particle codes."""

from . import _core
from ._core import Device, Event, Loan, Task, Use, default_device, devices, when_all
from .arrays import Array, zeros
from .coloring import Measures, color_by_coordinates, color_by_graph, measure_partition
from .errors import ArgumentError, CompileError, Error, OutOfMemoryError
from .events import UserEvent
from .halos import HaloGroup, HaloPiece, HaloPlan
from .kernels import Kernel
from .partitioning import (
    Relation,
    affine,
    csr,
    image,
    partition_by_field,
    partition_by_weights,
    partition_equally,
    preimage,
    ranges,
    table,
)
from .profiling import Profiler, Record
from .queues import Queue, Replay
from .sets import IndexSpace, Partition
from .streams import Stream

__version__: str = _core.version
__all__ = [
    "ArgumentError", "Array", "CompileError", "Device", "Error", "Event", "HaloGroup", "HaloPiece",
    "HaloPlan", "IndexSpace", "Kernel", "Loan", "Measures", "OutOfMemoryError", "Partition",
    "Profiler", "Queue", "Record", "Relation", "Replay", "Stream", "Task", "Use", "UserEvent",
    "affine", "color_by_coordinates", "color_by_graph", "csr", "default_device", "devices", "image",
    "measure_partition", "partition_by_field", "partition_by_weights", "partition_equally",
    "preimage", "ranges", "table", "when_all", "zeros",
]  # fmt: skip
