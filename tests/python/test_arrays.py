import gc
import weakref

import numpy as np
import pytest

import runnel as rn


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", ">f8", "c8", "c16"])
def test_every_dtype_comes_back(queue, dtype):
    values = (np.arange(24).reshape(2, 3, 4) % 5).astype(dtype).transpose()
    copy = rn.zeros(values.shape, dtype)
    queue.copy(copy, rn.Array(values))
    assert np.array_equal(copy, values)
    assert np.array_equal(copy[1:-1], values[1:-1])
    assert np.array_equal(rn.Array(copy[3:9]), values[3:])
    assert np.asarray(copy[3:1]).shape == (0, 3, 2)


def test_a_kept_numpy_array_is_a_snapshot(queue):
    array = rn.zeros(1000)
    with array.host_write() as written:
        written[:] = 1
    with array.host_read() as read:
        part = read[10:]
    queue.fill(array, 2)
    assert np.all(np.asarray(array) == 2)
    del array
    queue.fill(rn.zeros(1000), 3).wait()
    for kept in written, read, part:
        assert np.all(kept == 1)
        assert not kept.flags.writeable


def test_numpy_gets_the_arrays_own_memory_until_it_keeps_it():
    queue, array, addresses, kept = rn.Queue("host"), rn.zeros(1000), [], []

    def add_one(values, keeps=False):
        addresses.append(values.ctypes.data)
        values += 1
        if keeps:
            kept.append(values[10:])

    gate = rn.UserEvent()
    queue.depend_on(gate.event)
    for keeps in False, True, False, False:
        queue.host_task(add_one, array.write(), keeps)
        queue.parallel_for(1000, rn.Kernel("double* x", "x[i] *= 2;"), array)
    gate.trigger()
    queue.wait()
    assert addresses[0] == addresses[1] != addresses[2] == addresses[3]
    assert np.all(kept[0] == 3)
    kept[0][:] = -1
    assert np.all(np.asarray(array) == 30)


def test_a_task_may_keep_an_array_and_write_a_slice_of_it(queue):
    array, kept = rn.zeros(8), []

    def body(whole, part):
        kept.append(whole)
        part[:] = 5

    queue.host_task(body, array.read(), array[:4].write())
    queue.fill(array[2:], 1)
    assert np.asarray(array).tolist() == [5, 5] + [1] * 6
    assert kept[0].tolist() == [5] * 4 + [0] * 4


def test_an_open_access_refuses_its_threads_conflicting_work(queue):
    array = rn.zeros(3)
    with array.host_write(), pytest.raises(rn.Error, match="open"):
        queue.fill(array, 1)


def test_borrowing_uses_the_sources_own_memory():
    values = np.zeros((4, 2))
    lent = rn.Array.borrow(values)
    rn.Queue("host").fill(lent[1:2], 5).wait()
    assert values.sum() == values[1].sum() == 10
    lent.give_back().wait()
    with pytest.raises(rn.Error, match="given back"):
        np.asarray(lent)


def test_dropping_a_borrowed_array_gives_it_back(queue):
    values = np.zeros(100_000)
    queue.fill(rn.Array.borrow(values), 7)
    assert np.all(values == 7)
    source = weakref.ref(values)
    del values
    assert source() is None


def test_collecting_one_with_work_held_back_neither_hangs_nor_frees_it(queue):
    gate, values = rn.UserEvent(), np.zeros(100_000)
    source = weakref.ref(values)
    cycle = [rn.Array.borrow(values)]
    cycle.append(cycle)
    queue.depend_on(gate.event)
    queue.host_task(gc.collect)
    queue.fill(cycle[0], 7)
    del cycle, values
    gc.collect()
    values = source()
    gate.trigger()
    queue.wait()
    assert np.all(values == 7)


def test_a_task_may_collect_an_array_that_later_work_uses(queue):
    gate, values = rn.UserEvent(), np.zeros(10)
    holder = [rn.Array.borrow(values)]
    queue.host_task(holder.clear, after=gate.event)
    queue.fill(holder[0], 7)
    gate.trigger()
    queue.wait()
    assert np.all(values == 7)


def test_read_only_memory_stays_so(queue):
    values = np.ones(3)
    values.flags.writeable = False
    lent = rn.Array.borrow(values)
    assert np.array_equal(lent, values)
    with pytest.raises(rn.Error, match="const memory"):
        queue.fill(lent, 0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rn.Array.borrow(np.zeros(8)[::2]), ValueError, "'source' has strides"),
        (lambda: rn.Array.borrow(np.zeros((2, 3)).T), ValueError, "'source' has strides"),
        (lambda: rn.Array.borrow([1, 2]), TypeError, "'source' is a list"),
        (lambda: rn.Array.borrow(np.array(["a"])), TypeError, "'source'"),
        (lambda: rn.Array(["a"]), TypeError, "'source' is of <U1"),
        (lambda: rn.zeros(2.5), TypeError, "'shape'"),
        (lambda: rn.zeros((2, -1)), ValueError, "'shape'"),
        (lambda: rn.zeros(3)[1], TypeError, "host_read"),
        (lambda: rn.Queue().copy(rn.zeros(3), rn.zeros(4)), ValueError, "'source' has the shape"),
        (lambda: rn.Queue().fill(np.zeros(3), 1), TypeError, "'array' is a ndarray"),
        (lambda: rn.Queue("abacus"), ValueError, "abacus"),
        (lambda: rn.Queue(order="any"), ValueError, "'order'"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
