"""Events that the program completes, and the end of the program."""

import atexit
import signal
import weakref

from . import _core


class UserEvent:
    """An event that the program completes, once. Dropping one that is still open fails it."""

    def __init__(self) -> None:
        self._open = _core.OpenEvent()
        self.event: _core.Event = self._open.event
        _user_events.add(self)

    def trigger(self) -> None:
        self._open.trigger()

    def fail(self, exception: BaseException) -> None:
        """Whoever waits for the event, or for work behind it, gets this exception."""
        if not isinstance(exception, BaseException):
            raise TypeError(f"'exception' is {exception!r}, but must be an exception")
        self._open.fail(exception)


_user_events: weakref.WeakSet[UserEvent] = weakref.WeakSet()


@atexit.register
def _finish_work() -> None:
    """Pending tasks need the interpreter, so they end before it. Ctrl-C then ends the process."""
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    _core.finish_work()
    while _user_events:
        _user_events.pop()._open.drop()
        _core.finish_work()
    _core.refuse_tasks()
    _core.finish_work()  # A daemon thread may have got one more in.
    signal.signal(signal.SIGINT, handler or signal.SIG_DFL)
