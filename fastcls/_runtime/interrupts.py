"""Holds Ctrl-C back where it would leave a library broken for the rest of the process."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def deferred() -> Iterator[None]:
    """Ctrl-C takes effect when the block ends. A program's own handler is left alone."""
    presses: list[int] = []

    def note(number: int, _: object) -> None:
        presses.append(number)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with suppress(ValueError):  # on any thread but the main one, which alone gets Ctrl-C
            signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is note:  # unless a library has put in its own
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:
            raise KeyboardInterrupt
