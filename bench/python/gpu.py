"""Times the Python package against CuPy and PyTorch on a GPU. A lower ratio is better."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy
import torch

import runnel as rn

Round = Callable[[], object]
POINTS, STEPS = 3000, 5_000


def compare(case: str, target: float, ours: Round, theirs: Round, each: int = 1) -> None:
    """They take turns, after a round to warm up."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(8):
        for work, taken in zip((ours, theirs), times, strict=True):
            start = time.perf_counter()
            work()
            taken.append((time.perf_counter() - start) * 1e6 / each)
    runnel, baseline = (statistics.median(taken[1:]) for taken in times)
    print(f"{case}: {runnel:.2f} against {baseline:.2f} us, {runnel / baseline:.2f} of {target}")


def time_launch() -> None:
    parameters, body = "const double* x, const double* y, double* z", "z[i] += x[i] * y[i];"
    kernel, queue = rn.Kernel(parameters, body), rn.Queue("cuda")
    raw = cupy.RawKernel(
        f'extern "C" __global__ void add({parameters}) {{'
        f"int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < {POINTS}) {body} }}",
        "add",
    )
    plain = tuple(cupy.ones(POINTS) for _ in range(3))
    x, y, z = map(rn.Array, plain)
    grid, block = ((POINTS + 255) // 256,), (256,)

    def ours() -> None:
        for _ in range(STEPS):
            queue.parallel_for(POINTS, kernel, x, y, z)
        queue.wait()

    def theirs() -> None:
        for _ in range(STEPS):
            raw(grid, block, plain)
        cupy.cuda.get_current_stream().synchronize()

    compare("python.launch", 0.5, ours, theirs, STEPS)
    assert z[-1:].item() == plain[2][-1].item() == 1 + 8 * STEPS


def time_task() -> None:
    queue, plain = rn.Queue("cuda"), (cupy.ones(POINTS), cupy.ones(POINTS))
    x, y = map(rn.Array, plain)

    def add(task: rn.Task, source: Any, target: Any) -> None:
        total = cupy.from_dlpack(target)
        cupy.add(cupy.from_dlpack(source), total, out=total)

    def ours() -> None:
        for _ in range(STEPS):
            queue.task(add, x.read(), y.write())
        queue.wait()

    def theirs() -> None:
        for _ in range(STEPS):
            cupy.add(plain[0], plain[1], out=plain[1])
        cupy.cuda.get_current_stream().synchronize()

    compare("python.task", 2.5, ours, theirs, STEPS)
    assert y[-1:].item() == plain[1][-1].item() == 1 + 8 * STEPS


def time_image() -> None:
    """Pointers lie within 1,000 of their source, but for 5% that go anywhere."""
    n, pieces = 100_000_000, 64
    near = (cupy.arange(n) + cupy.random.randint(-1000, 1001, n)) % n
    pointers = cupy.where(cupy.random.random(n) < 0.05, cupy.random.randint(0, n, n), near)
    sources = rn.partition_equally(n, pieces)
    targets = torch.from_dlpack(pointers)
    owners = torch.arange(n, device="cuda") * pieces // n

    def ours() -> int:
        relation = rn.table(rn.Array.borrow(pointers, writable=False))
        return sum(rn.image(relation, sources, n).volumes())

    def theirs() -> int:
        return len(torch.unique(owners * n + targets))

    compare("python.image", 0.25, ours, theirs)
    assert ours() == theirs()


if __name__ == "__main__":
    time_launch()
    time_task()
    time_image()
