"""Where work is submitted."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from . import _core
from ._core import Device, Event
from .arrays import Array, as_device, require, zeros
from .dtypes import DTYPES
from .errors import choice
from .kernels import Kernel, target_of
from .sets import IndexSpace
from .streams import LEGACY, handle_of

ORDERS = ("in_order", "dataflow")
SUBMISSIONS = ("instant", "worker", "automatic", "batched")
COMPLETIONS = ("automatic", "context", "observed", "stream")

After = Event | Sequence[Event]


def _listed(after: After) -> Sequence[Event]:
    return (after,) if isinstance(after, Event) else after


class Queue:
    """Runs work on one device. Any thread may submit, and submitting does not wait for the work.

    With `order='dataflow'` only arrays and events order its operations. Work that depends on failed
    work fails too, and whoever waits for it gets the first exception.
    """

    def __init__(
        self,
        device: Device | str | None = None,
        *,
        name: str = "",
        order: str = "in_order",
        submission: str = "batched",
    ) -> None:
        where = _core.default_device() if device is None else as_device(device)
        modes = choice("order", order, ORDERS), choice("submission", submission, SUBMISSIONS)
        self._start(_core.make_queue(where, name, *modes))

    def _start(self, queue: _core.Queue, stream: int = 0, owner: object = None) -> None:
        self._queue, self._stream, self._owner = queue, stream, owner
        self.device: Device = queue.device
        self._target = target_of(self.device)

    @staticmethod
    def borrow(stream: Any, device: Device | str | None = None) -> "Queue":
        """A queue on a stream of CuPy or PyTorch, whose own work it is in order with."""
        handle = handle_of(stream)
        if device is None:
            ordinal = getattr(stream, "device_index", getattr(stream, "device_id", -1))
            device = f"cuda:{ordinal}" if ordinal >= 0 else _core.default_device()
        queue = object.__new__(Queue)
        borrowed = _core.borrow_queue(0 if handle == LEGACY else handle, as_device(device))
        queue._start(borrowed, handle, stream)
        return queue

    def parallel_for(
        self, points: SupportsIndex | IndexSpace, kernel: Kernel, *arguments: Any, after: After = ()
    ) -> Event:
        """Runs the kernel for each `i` below a count, or in a set, in any order."""
        if not isinstance(kernel, Kernel) or kernel.reduce is not None:
            raise TypeError("'kernel' must be a Kernel that is no reduction")
        if type(points) is int and after == () and (program := kernel._programs.get(self._target)):
            return program.launch(
                self._queue, points, None, kernel, arguments, kernel.name, (), None
            )
        return self._launch(points, kernel, arguments, after, None)

    def reduce(
        self,
        points: SupportsIndex | IndexSpace,
        kernel: Kernel,
        *arguments: Any,
        initial: float | None = None,
        out: Array | None = None,
        after: After = (),
    ) -> Array:
        """Folds what the kernel returns into an array of one element, which stays on the device."""
        if not isinstance(kernel, Kernel) or kernel.reduce is None:
            raise TypeError("'kernel' must be a Kernel that was made with `reduce`")
        if out is None:
            out = zeros(1, kernel.dtype, name=kernel.name)
        result = require(out, "out", [kernel.dtype])
        if out.size != 1:
            raise ValueError(f"'out' has the shape {out.shape}, but must have one element")
        start = kernel._identity() if initial is None else initial
        self._launch(points, kernel, (*arguments, start), after, result)
        return out

    def _launch(
        self,
        points: SupportsIndex | IndexSpace,
        kernel: Kernel,
        arguments: tuple[Any, ...],
        after: After,
        result: _core.Block | None,
    ) -> Event:
        program = kernel._programs.get(self._target) or kernel._compile(self._target)
        listed = None
        if isinstance(points, IndexSpace):
            listed = points._listed._block
            count = listed.rows
        else:
            try:
                count = operator.index(points)
            except TypeError:
                raise TypeError(f"'points' is {points!r}, not a count or an IndexSpace") from None
        return program.launch(
            self._queue, count, listed, kernel, arguments, kernel.name, _listed(after), result
        )

    def fill(self, array: Array, value: float) -> Event:
        """Sets every element of an array of integers, reals or bools."""
        block = require(array, "array", DTYPES[:12])
        return self._queue.fill(block, array.dtype.type(value).tobytes())

    def copy(self, to: Array, source: Array) -> Event:
        """The arrays must have the same shape and dtype, and must not overlap."""
        blocks = require(to, "to"), require(source, "source", [to.dtype])
        if to.shape != source.shape:
            raise ValueError(f"'source' has the shape {source.shape}, but 'to' has {to.shape}")
        return self._queue.copy(*blocks)

    def task(
        self,
        function: Callable[..., object],
        *arguments: Any,
        name: str = "",
        after: After = (),
        completion: str = "automatic",
    ) -> Event:
        """Calls `function(task, *arguments)` to give the device work of another library's.

        Each `array.read()`, `write()` or `overwrite()` among the arguments arrives as a Loan on a
        GPU, and as a NumPy array elsewhere. `completion` is 'automatic', which is safe for any
        code, 'context', 'observed', or 'stream' if all the work is on `task.stream`.
        """
        kind = choice("completion", completion, COMPLETIONS)
        return self._submit(function, arguments, name, after, kind)

    def host_task(
        self, function: Callable[..., object], *arguments: Any, name: str = "", after: After = ()
    ) -> Event:
        """Calls `function(*arguments)` on a worker thread. Uses arrive as NumPy arrays."""
        return self._submit(function, arguments, name, after, -1)

    def _submit(
        self,
        function: Callable[..., object],
        arguments: tuple[Any, ...],
        name: str,
        after: After,
        completion: int,
    ) -> Event:
        if not callable(function):
            raise TypeError(f"'function' is {function!r}, which cannot be called")
        label = name or getattr(function, "__name__", "")
        return _core.submit_task(
            self._queue, function, arguments, label, _listed(after), completion
        )

    def mark(self) -> Event:
        """The end of all work so far."""
        return self._queue.mark()

    def depend_on(self, events: After) -> None:
        """Later work starts after these events. The host goes on."""
        self._queue.depend_on(_listed(events))

    def wait(self) -> None:
        """Waits for all work so far, and raises a failure that it has not raised before."""
        self._queue.wait()


class Replay:
    """Sends the kernels of a repeated step out as one graph. Their arguments may change."""

    def __init__(self) -> None:
        self._replay = _core.Replay()

    def __call__(self, step: Callable[..., object], *arguments: Any) -> None:
        """Always calls `step(*arguments)`, with the result that it would have on its own."""
        self._replay.run(lambda: step(*arguments))
