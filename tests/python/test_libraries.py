"""Ordering against CuPy and PyTorch. Each test first makes the earlier side slow."""

import numpy as np
import pytest

import runnel as rn

SLOW_FILL = rn.Kernel(
    "double* x, double value",
    "for (long start = clock64(); clock64() - start < 100000000;) {}\nx[i] = value;",
)
DOUBLE = rn.Kernel("double* x", "x[i] *= 2;")


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        text = 'extern "C" __global__ void spin() { for (long long start = clock64(); '
        self.spin = self.module.RawKernel(text + "clock64() - start < 100000000;) {} }", "spin")

    def stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return (
            self.module.cuda.Stream.from_external(stream) if type(stream) is rn.Stream else stream
        )

    def pause(self):
        self.spin((1,), (1,), ())

    def zeros(self):
        return self.module.zeros(4)


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")

    def stream(self):
        return self.module.cuda.Stream()

    def on(self, stream):
        cuda = self.module.cuda
        return cuda.stream(
            cuda.ExternalStream(int(stream)) if type(stream) is rn.Stream else stream
        )

    def pause(self):
        self.module.cuda._sleep(100_000_000)

    def zeros(self):
        return self.module.zeros(4, dtype=self.module.float64, device="cuda")


@pytest.fixture(params=[CuPy, Torch])
def library(request):
    if len(rn.devices()) == 1:
        pytest.skip("there is no GPU")
    library = request.param()
    # Loading a kernel may wait for the whole GPU, which would hide a missing fence.
    queue, array, values = rn.Queue("cuda"), rn.zeros(4), library.zeros()
    queue.parallel_for(4, SLOW_FILL, array, 1)
    queue.parallel_for(4, DOUBLE, array).wait()
    library.pause()
    values += 1
    values.tolist()
    return library


@pytest.mark.parametrize("completion", ["automatic", "context", "observed", "stream"])
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_task_lies_between_its_neighbours(library, completion, own_stream):
    queue, array, other = rn.Queue("cuda"), rn.zeros(4), library.stream()

    def add_one(task, loan):
        with library.on(other if own_stream else task.stream):
            values = library.module.from_dlpack(loan)
            library.pause()
            values += 1

    queue.parallel_for(4, SLOW_FILL, array, 3)
    queue.task(add_one, array.write(), completion=completion)
    queue.parallel_for(4, DOUBLE, array)
    assert np.all(np.asarray(array) == 8)


def test_borrowing_follows_the_producers_stream(library):
    with library.on(library.stream()):
        values = library.zeros()
        library.pause()
        values += 1
        lent = rn.Array.borrow(values)
        rn.Queue("cuda").parallel_for(4, DOUBLE, lent)
        lent.give_back().wait()
        assert values.tolist() == [2] * 4


def test_a_loan_on_a_borrowed_stream_is_ordered_and_ends(library):
    queue, array, stream = rn.Queue("cuda"), rn.zeros(4), library.stream()
    queue.parallel_for(4, SLOW_FILL, array, 3)
    with library.on(stream), array.device_write(rn.Queue.borrow(stream)) as loan:
        values = library.module.from_dlpack(loan)
        library.pause()
        values += 1
    queue.parallel_for(4, DOUBLE, array)
    assert np.all(np.asarray(array) == 8)
    with pytest.raises(BufferError):
        loan.__dlpack__()


def test_a_tensor_on_the_host_is_borrowed(queue):
    tensor = pytest.importorskip("torch").ones(4, dtype=float)
    lent = rn.Array.borrow(tensor)
    queue.parallel_for(4, DOUBLE, lent)
    lent.give_back().wait()
    assert tensor.tolist() == [2] * 4


def test_an_array_of_jax_is_only_read(queue):
    lent = rn.Array.borrow(pytest.importorskip("jax.numpy").arange(4))
    assert np.array_equal(lent, range(4))
    with pytest.raises(rn.Error, match="const memory"):
        queue.fill(lent, 0)
