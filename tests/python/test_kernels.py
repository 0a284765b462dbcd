import re
import sys

import numpy as np
import pytest

import runnel as rn
from runnel import compilers

AXPY = rn.Kernel("double a, const double* x, double* y", "y[i] += a * x[i];", name="axpy")
TOTAL = rn.Kernel("const double* x", "return x[i];", reduce="sum")
MIXED = rn.Kernel(
    "bool on, std::int8_t small, float const *__restrict__ x, unsigned long long wide, int*bins",
    """if (on && wide == ~0ULL) rn::atomic_add(bins[halved(i)], small * int(sqrt(x[i])));
       rn::atomic_max(bins[2], rn::min(int(i), 2)); // A comment at the end""",
    preamble="int halved(Index i) { return i / 2; }",
)
LEAST = rn.Kernel("const short* x", "return x[i];", reduce="min", dtype="i2")


def test_loops_and_reductions_chain_without_the_host(queue):
    n = 100_001
    x, y = rn.Array(np.ones(n)), rn.zeros(n)
    replay = rn.Replay()
    for step in range(20):
        replay(queue.parallel_for, n, AXPY, step, x, y)
    assert queue.reduce(n, TOTAL, y, initial=0.5).item() == 190 * n + 0.5
    assert queue.reduce(0, TOTAL, rn.zeros(0)).item() == 0


def test_a_loop_takes_a_set_and_slices(queue):
    y = rn.zeros(6)
    queue.parallel_for(rn.IndexSpace([3, 0]), AXPY, 2.0, rn.Array(np.arange(1.0, 5)), y[2:])
    assert np.array_equal(y, [0, 0, 2, 0, 0, 8])
    queue.reduce(rn.IndexSpace(range(3, 6)), TOTAL, y, out=y[:1])
    assert y[:1].item() == 8


def test_parameters_of_any_type_and_helpers(queue):
    bins = rn.zeros(3, np.int32)
    queue.parallel_for(4, MIXED, True, np.int64(-3), rn.Array([1, 4, 9, 16], "f4"), 2**64 - 1, bins)
    assert np.array_equal(bins, [-9, -21, 2])
    values = rn.Array([5, -2, 9], "i2")
    assert queue.reduce(3, LEAST, values).item() == -2
    assert queue.reduce(0, LEAST, values).item() == 32767


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((1.0, rn.zeros(3, "f4"), rn.zeros(3)), TypeError, "'x' is of float32"),
        ((1.0, rn.zeros(3), np.zeros(3)), TypeError, "'y' is a ndarray"),
        ((1.0, None, rn.zeros(3)), TypeError, "'x' is a NoneType"),
        (("1", rn.zeros(3), rn.zeros(3)), TypeError, "'a' is '1'"),
        ((1.0,), TypeError, r"\(a, x, y\), but got 1"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        rn.Queue().parallel_for(3, AXPY, *arguments)


def test_an_integer_must_fit():
    for small, error in (128, ValueError), (1.5, TypeError):
        with pytest.raises(error, match="'small'"):
            rn.Queue().parallel_for(0, MIXED, True, small, rn.zeros(0, "f4"), 0, rn.zeros(0, "i4"))


@pytest.mark.parametrize("text", ["double", "double** x", "string s", "int i", "int a, int a"])
def test_bad_parameters_are_refused(text):
    with pytest.raises(ValueError, match="'parameters'"):
        rn.Kernel(text, "")


@pytest.fixture(params=["host", "sm_75", "sm_90"])
def target(request):
    if request.param != "host":
        try:
            compilers._nvrtc()
        except rn.Error:
            pytest.skip("there is no NVRTC")
    return request.param


def test_kernels_compile_for_each_target(target):
    for kernel in AXPY, TOTAL, MIXED, LEAST:
        assert b"runnel_run" in compilers.compiled(kernel._source(), target).read_bytes()


def test_a_compile_error_shows_the_users_line(target):
    kernel = rn.Kernel("double* y", "y[i] = 1;\n  y[i] += nowhere;", name='"; rm x')
    with pytest.raises(rn.CompileError, match=re.escape("line 2 of its body:\n    y[i] += now")):
        kernel._compile(target)
    with pytest.raises(rn.CompileError, match="return"):
        rn.Kernel("double* y", "y[i] = 1;", reduce="sum")._compile(target)


def test_processes_that_start_together_compile_once(run, tmp_path):
    compiler = tmp_path / "count"
    compiler.write_text(f'#!/bin/sh\necho >>"{tmp_path}/calls"\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    program = (
        "import runnel as rn; kernel = rn.Kernel('', 'return i;', reduce='max', dtype=int);"
        "assert rn.Queue('host').reduce(8, kernel).item() == 7"
    )
    done = run(
        f"""
        import subprocess
        children = [subprocess.Popen([{sys.executable!r}, "-c", {program!r}]) for _ in range(4)]
        assert [child.wait() for child in children] == [0] * 4
        """,
        CXX=str(compiler),
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(rn.Error, match="there is no no-such-compiler"):
        rn.Queue("host").parallel_for(1, rn.Kernel("", "// Not compiled before."))
