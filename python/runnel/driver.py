"""The few calls of the CUDA driver that the package makes itself."""

import ctypes
import functools

from .errors import Error

EVENT_DISABLE_TIMING = 2
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise Error(f"{name} failed with the CUDA driver's error {status}")


def order_streams(earlier: int, later: int) -> None:
    """Has one stream wait for another's work so far. Their context must be current."""
    event = ctypes.c_void_p()
    _call("cuEventCreate", ctypes.byref(event), EVENT_DISABLE_TIMING)
    try:
        _call("cuEventRecord", event, ctypes.c_void_p(earlier))
        _call("cuStreamWaitEvent", ctypes.c_void_p(later), event, 0)
    finally:
        _call("cuEventDestroy_v2", event)


def architecture_of(ordinal: int) -> str:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    _call("cuDeviceGetAttribute", ctypes.byref(major), CAPABILITY_MAJOR, device)
    _call("cuDeviceGetAttribute", ctypes.byref(minor), CAPABILITY_MINOR, device)
    return f"sm_{major.value}{minor.value}"
