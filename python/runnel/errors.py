"""The exceptions that Runnel raises, besides TypeError and ValueError."""

CODES = (
    "invalid_argument",
    "invalid_state",
    "unsupported",
    "out_of_memory",
    "device_lost",
    "task_failed",
)


class Error(RuntimeError):
    """A call that Runnel refused, or the failure of submitted work. `code` is one of CODES."""

    code = "invalid_state"


class ArgumentError(Error, ValueError):
    """An argument whose value makes no sense."""

    code = "invalid_argument"


class OutOfMemoryError(Error, MemoryError):
    """A device has no room, even after evicting what it can."""

    code = "out_of_memory"


class CompileError(ArgumentError):
    """A Kernel that does not compile."""


def error_of(number: int, message: bytes | str) -> Error:
    """The exception for a C++ Error."""
    kinds = {"invalid_argument": ArgumentError, "out_of_memory": OutOfMemoryError}
    text = message if isinstance(message, str) else message.decode(errors="replace")
    error: Error = kinds.get(CODES[number], Error)(text)
    error.code = CODES[number]
    return error


def unsupported(message: str) -> Error:
    return error_of(CODES.index("unsupported"), message)


def choice(argument: str, value: str, choices: tuple[str, ...]) -> int:
    """The place of a value among those that an argument may have."""
    if value not in choices:
        raise ValueError(f"'{argument}' is {value!r}, but must be one of {', '.join(choices)}")
    return choices.index(value)
