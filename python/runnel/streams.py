"""CUDA streams, as other libraries name them."""

from dataclasses import dataclass
from typing import Any

LEGACY = 1
"""The default stream's handle, both in DLPack and in the driver. It may also be written as 0."""


@dataclass(frozen=True, slots=True)
class Stream:
    """A CUDA stream that CuPy's `Stream.from_external` takes. `int(stream)` is its handle."""

    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __int__(self) -> int:
        return self.handle


def handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int):
        raise TypeError(f"'stream' is a {type(stream).__name__}, not a stream of CuPy or PyTorch")
    return handle
