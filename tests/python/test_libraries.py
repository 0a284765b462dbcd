"""Ordering against CuPy and PyTorch. Each test makes the earlier side slow, and has a case that
goes wrong without the fence."""

import numpy as np
import pytest

import runnel as rn

PAUSE = 100_000_000  # Cycles.
SLOW_FILL = rn.Kernel(
    "double* x, double value",
    f"for (long t = clock64(); clock64() - t < {2 * PAUSE};) {{}}\nx[i] = value;",
)
DOUBLE = rn.Kernel("double* x", "x[i] *= 2;")


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        text = 'extern "C" __global__ void spin(long long n) { for (long long t = clock64(); '
        self.spin = self.module.RawKernel(text + "clock64() - t < n;) {} }", "spin")

    def stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return (
            self.module.cuda.Stream.from_external(stream) if type(stream) is rn.Stream else stream
        )

    def pause(self, times):
        self.spin((1,), (1,), (times * PAUSE,))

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

    def pause(self, times):
        self.module.cuda._sleep(times * PAUSE)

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
    library.pause(1)
    values += 1
    values.tolist()
    return library


class Unordered:
    """Tells a DLPack producer not to order the consumer's stream."""

    def __init__(self, producer):
        self.producer = producer
        self.__dlpack_device__ = producer.__dlpack_device__

    def __dlpack__(self, *, stream=None, **options):
        return self.producer.__dlpack__(stream=-1, **options)


def add_one_between_loops(library, own_stream, completion, wrap=lambda loan: loan, promises=False):
    queue, array, other = rn.Queue("cuda"), rn.zeros(4), library.stream()

    def add_one(task, loan):
        with library.on(other if own_stream else task.stream):
            values = library.module.from_dlpack(wrap(loan))
            library.pause(1)
            values += 1
        if promises:
            task.promise_stream_order()

    queue.parallel_for(4, SLOW_FILL, array, 3)
    queue.task(add_one, array.write(), completion=completion)
    queue.parallel_for(4, DOUBLE, array)
    result = np.asarray(array).tolist()
    other.synchronize()
    return result


@pytest.mark.parametrize("completion", ["automatic", "context", "observed", "stream"])
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_task_lies_between_its_neighbours(library, completion, own_stream):
    assert add_one_between_loops(library, own_stream, completion) == [8] * 4


def test_a_late_promise_still_orders_the_consumers_stream(library):
    assert add_one_between_loops(library, True, "automatic", promises=True) == [8] * 4


@pytest.mark.parametrize("completion", ["automatic", "context", "observed", "stream"])
def test_only_a_fence_orders_a_stream_that_dlpack_does_not(library, completion):
    is_right = add_one_between_loops(library, True, completion, Unordered) == [8] * 4
    assert is_right == (completion != "stream")


@pytest.mark.parametrize("is_ordered", [True, False])
def test_borrowing_follows_the_producers_stream(library, is_ordered):
    with library.on(library.stream()):
        values = library.zeros()
        values.tolist()
        library.pause(4)
        values += 1
        lent = rn.Array.borrow(values if is_ordered else Unordered(values))
        rn.Queue("cuda").parallel_for(4, DOUBLE, lent)
        lent.give_back().wait()
        assert values.tolist() == [2 if is_ordered else 1] * 4


@pytest.mark.parametrize("consumer", ["borrowed", "other", "unordered"])
def test_a_loan_on_a_borrowed_stream_is_ordered_and_ends(library, consumer):
    queue, array, stream = rn.Queue("cuda"), rn.zeros(4), library.stream()
    current = stream if consumer == "borrowed" else library.stream()
    queue.parallel_for(4, SLOW_FILL, array, 3)
    with library.on(current), array.device_write(rn.Queue.borrow(stream)) as loan:
        values = library.module.from_dlpack(Unordered(loan) if consumer == "unordered" else loan)
        library.pause(1)
        values += 1
    queue.parallel_for(4, DOUBLE, array)
    assert np.all(np.asarray(array) == 8) == (consumer != "unordered")
    current.synchronize()
    with pytest.raises(BufferError):
        loan.__dlpack__()


@pytest.mark.parametrize("library", [CuPy], indirect=True)
def test_an_array_of_jax_on_a_gpu_is_copied_there(library):
    values = pytest.importorskip("jax.numpy").arange(4.0)
    assert np.asarray(rn.Array(values)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("library", [CuPy], indirect=True)
def test_a_sparse_matrix_of_cupy_is_a_relation(library):
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    matrix = sparse.random(300, 300, density=0.02, format="csr")
    rows = rn.partition_equally(300, 3)
    assert list(rn.image(matrix, rows, 300)) == list(rn.image(matrix.get(), rows, 300))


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
