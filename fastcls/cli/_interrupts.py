"""Makes sure that Ctrl-C arrives, even while libraries are being imported or kernels compiled."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_SECONDS = 0.05  # after which the code that swallowed it has returned


@contextmanager
def watched() -> Iterator[list[int]]:
    """Yields a list, which gets an entry at each press."""
    presses: list[int] = []
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield presses
        return
    usual_hook = sys.unraisablehook
    retries: list[threading.Timer] = []

    def on_press(number: int, _: Any) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    def on_unraisable(event: Any) -> None:
        """In a callback from LLVM, or a destructor, Python would print it and carry on."""
        if event.exc_type is KeyboardInterrupt:
            retries.append(threading.Timer(_RETRY_SECONDS, _thread.interrupt_main))
            retries[-1].start()
        elif not presses:  # afterwards, half-made objects complain as they go
            usual_hook(event)

    signal.signal(signal.SIGINT, on_press)
    sys.unraisablehook = on_unraisable
    try:
        yield presses
    finally:
        for retry in retries:
            retry.cancel()
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, signal.default_int_handler)
