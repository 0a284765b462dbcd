import json
import re
import signal
import threading
import traceback
import weakref
from pathlib import Path

import numpy as np
import pytest

import runnel as rn


def test_host_tasks_are_ordered_by_their_arrays(queue):
    def add(source, target, amount):
        target += source + amount

    flow = rn.Queue(queue.device, order="dataflow")
    x, y = rn.zeros(50), rn.zeros(50)
    for step in range(200):
        flow.fill(x, step)
        flow.host_task(add, x.read(), y.write(), 1)
    assert np.all(np.asarray(y) == 200 * 201 / 2)


@pytest.mark.parametrize("device", ["host", "emulated"])
@pytest.mark.parametrize("completion", ["automatic", "context", "observed", "stream"])
def test_a_task_on_the_cpu_gets_numpy_arrays(device, completion):
    kept, array, queue = [], rn.zeros((2, 3), int), rn.Queue(device)

    def body(task, values):
        values[...] = 4 + int(task.stream)
        kept.append(values)

    queue.task(body, array.overwrite(), completion=completion)
    with array.device_write(rn.Queue.borrow(0, device)) as values:
        values += 1
    assert np.all(np.asarray(array) == 5)
    assert np.all(kept[0] == 4)


def test_an_exception_reaches_the_waiter_with_its_traceback(queue):
    def divide(values):
        values[0] = 1 // 0

    array = rn.zeros(1)
    queue.host_task(divide, array.write())
    later = queue.fill(rn.zeros(1), 1)
    for wait in later.wait, array.item, queue.wait:
        with pytest.raises(ZeroDivisionError) as raised:
            wait()
        assert "values[0] = 1 // 0" in "".join(traceback.format_exception(raised.value))
    assert queue.fill(rn.zeros(1), 1).wait()


def test_user_events_hold_fail_and_are_dropped(queue):
    gate, ran = rn.UserEvent(), []
    held = queue.host_task(ran.append, 1, after=gate.event)
    assert not held.wait(timeout=0)
    gate.trigger()
    assert rn.when_all([held]).wait()
    with pytest.raises(rn.Error, match="no longer open"):
        gate.trigger()
    gate = rn.UserEvent()
    gate.fail(KeyError("cause"))
    with pytest.raises(KeyError, match="cause"):
        rn.Queue().host_task(ran.append, 2, after=[gate.event]).wait()
    with pytest.raises(rn.Error):
        rn.UserEvent().event.wait()
    assert ran == [1]


def test_a_finished_task_lets_go_of_its_arguments(queue):
    argument = np.zeros(1)
    alive = weakref.ref(argument)
    queue.host_task(len, argument)
    del argument
    queue.wait()
    assert alive() is None


def test_threads_submit_beyond_the_backlog_while_tasks_need_the_interpreter(queue):
    counts = []

    def submit():
        for _ in range(2500):
            queue.host_task(counts.append, 1)

    threads = [threading.Thread(target=submit) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    queue.wait()
    assert len(counts) == 7500


def test_a_signal_ends_each_kind_of_wait_and_the_work_goes_on(queue):
    gate, array = rn.UserEvent(), rn.zeros(2, np.int32)
    queue.depend_on(gate.event)
    event = queue.fill(array, 1)
    pieces = rn.partition_by_field(2, array, 2)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for wait in event.wait, queue.wait, array.__array__, pieces.volumes:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                wait()
    finally:
        signal.signal(signal.SIGALRM, before)
    gate.trigger()
    assert pieces.volumes() == [0, 2]
    assert np.array_equal(array, [1, 1])


def test_a_bare_array_is_no_argument_for_a_task(queue):
    with pytest.raises(TypeError, match="argument 1 is an Array"):
        queue.task(print, 0, rn.zeros(1))


def test_the_profiler_records_and_traces(queue, tmp_path):
    with rn.Profiler(tmp_path / "trace.json") as profiler:
        queue.host_task(int, name='a "task"')
    [record] = profiler.records
    assert (record.name, record.operation) == ('a "task"', "host_task")
    assert record.on_host[0] <= record.on_host[1]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert 'a "task"' in [event.get("name") for event in events]


def test_pending_work_ends_before_the_interpreter(run):
    done = run("""
        import threading, time
        queue, gate = rn.Queue("emulated"), rn.UserEvent()
        threading.Thread(target=gate.event.wait, daemon=True).start()
        rn.Queue().host_task(print, "held", after=gate.event)
        lent = rn.Array.borrow(np.zeros(3))
        queue.host_task(time.sleep, 0.2)
        queue.fill(lent, 2)
        queue.host_task(print, lent.read())
        """)
    assert (done.returncode, done.stdout) == (0, "[2. 2. 2.]\n"), done.stderr


def test_a_daemon_thread_may_be_in_runnel_at_exit(run):
    done = run("""
        import threading
        queue, array, going = rn.Queue("emulated"), rn.zeros(3), threading.Event()
        def work():
            while queue.fill(array, 1).wait():
                going.set()
        threading.Thread(target=work, daemon=True).start()
        going.wait()
        """)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_failure_that_nobody_heard_fails_the_process(run):
    done = run("rn.Queue().host_task(lambda: 1 / 0)")
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr


def test_a_forked_child_gets_an_error_and_exits(run):
    done = run("""
        import os, sys
        queue, gate, lent = rn.Queue("emulated"), rn.UserEvent(), rn.Array.borrow(np.zeros(3))
        queue.host_task(print, lent.read(), after=gate.event)
        if os.fork() == 0:
            try:
                queue.wait()
            except rn.Error as error:
                sys.exit(7 if "fork" in str(error) else 1)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        gate.trigger()
        """)
    assert (done.returncode, done.stdout) == (0, "[0. 0. 0.]\n"), done.stderr


def test_the_manuals_code_runs(run, queue):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    done = run(
        "".join(re.findall("```python(.*?)```", page, re.S)), RUNNEL_DEVICE=str(queue.device)
    )
    assert (done.returncode, done.stdout) == (0, "[9900. 9900. 9900.]\n"), done.stderr
