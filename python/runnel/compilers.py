"""Compiles a Kernel's source, and keeps the result on disk for every process of the user."""

import contextlib
import ctypes
import fcntl
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from cuda import pathfinder

from .errors import unsupported

INCLUDE = Path(__file__).parent / "include"
HOST_FLAGS = ["-std=c++20", "-O3", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--no-undefined"]
HOST_FLAGS += ["-Werror=return-type"]
GPU_FLAGS = ["--std=c++20", "--device-as-default-execution-space", "--diag-error=940"]
GPU_FLAGS += ["--diag-suppress=161"]  # These are a missing return, and the pragmas for g++.
STANDARD_HEADERS = [b"concepts", b"cstddef", b"cstdint", b"cstring", b"type_traits"]


class RejectedError(Exception):
    """Holds what the compiler said."""


@functools.cache
def _digest_of_headers() -> str:
    headers = sorted(INCLUDE.rglob("*.hpp"))
    return hashlib.sha256(b"".join(header.read_bytes() for header in headers)).hexdigest()


def _host_compiler() -> tuple[str, Callable[[str, Path], None]]:
    program, *flags = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    found = shutil.which(program)
    if found is None:
        raise unsupported(f"a Kernel needs a C++ compiler, and there is no {program}; set CXX")
    command = [found, *flags, *HOST_FLAGS]

    def build(source: str, output: Path) -> None:
        words = [*command, f"-I{INCLUDE}", "-o", str(output), "-x", "c++", "-"]
        done = subprocess.run(
            words,
            input=source.encode(),
            capture_output=True,
            cwd=output.parent,
            env=os.environ | {"LC_ALL": "C"},
        )
        if done.returncode != 0:
            raise RejectedError(done.stderr.decode(errors="replace"))

    return f"{command} {os.stat(found).st_mtime} {platform.machine()} {platform.libc_ver()}", build


@functools.cache
def _nvrtc() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    except pathfinder.DynamicLibNotFoundError as error:
        raise unsupported("a Kernel needs NVRTC on a GPU; install nvidia-cuda-nvrtc") from error


def _gpu_compiler(architecture: str) -> tuple[str, Callable[[str, Path], None]]:
    nvrtc = _nvrtc()
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    flags = [*GPU_FLAGS, f"--gpu-architecture={architecture}"]

    def strings(texts: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
        return (ctypes.c_char_p * len(texts))(*texts)

    def build(source: str, output: Path) -> None:
        program, count = ctypes.c_void_p(), len(STANDARD_HEADERS)

        def fetch(what: str) -> bytes:
            size = ctypes.c_size_t()
            getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
            room = ctypes.create_string_buffer(size.value)
            getattr(nvrtc, f"nvrtcGet{what}")(program, room)
            return room.raw

        headers = strings([b'#include "standard.hpp"'] * count), strings(STANDARD_HEADERS)
        if nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, count, *headers):
            raise MemoryError("NVRTC cannot make a program")
        try:
            words = [os.fsencode(flag) for flag in [*flags, f"-I{INCLUDE}"]]
            if nvrtc.nvrtcCompileProgram(program, len(words), strings(words)):
                raise RejectedError(fetch("ProgramLog").rstrip(b"\0").decode(errors="replace"))
            output.write_bytes(fetch("CUBIN"))
        finally:
            nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

    return f"{flags} {major.value}.{minor.value}", build


def compiled(source: str, target: str) -> Path:
    """A shared library if the target is 'host', or else a cubin for one such as 'sm_90'."""
    identity, build = _host_compiler() if target == "host" else _gpu_compiler(target)
    key = hashlib.sha256(repr((identity, _digest_of_headers(), source)).encode()).hexdigest()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "runnel"
    path = folder / f"{key}.{target}"
    if path.exists():
        return path
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = path.with_suffix(".lock").open("w")
    except OSError as error:
        error.add_note("Compiled kernels are kept there; XDG_CACHE_HOME names another folder.")
        raise
    with lock, tempfile.TemporaryDirectory(dir=folder) as drafts:
        # The lock only saves work, and some file systems have none. The renaming makes it safe.
        with contextlib.suppress(OSError):
            fcntl.lockf(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = Path(drafts) / "kernel"
            build(source, draft)
            with draft.open("rb") as written:
                os.fsync(written)
            draft.replace(path)
    return path
