"""A progress bar on standard error."""

import sys
import threading
import time
from typing import Self

_WIDTH = 24  # characters of the bar
_LINE = 79  # and of the line that it overwrites
_TERMINAL_PAUSE = 0.1  # seconds between two drawings
_LOG_PAUSE = 2  # the same in a log, where each drawing stays


class Progress:
    """Counts work towards `total`, from any thread. A terminal gets a bar, a log a few lines."""

    def __init__(self, label: str = "", total: float = 1, show: bool = False) -> None:
        self.label = label
        self.total = total
        self.show = show
        self.done = 0.0
        self.note = ""
        self._started = self._drawn = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def advance(self, amount: float = 1, note: str = "") -> None:
        if self.show:
            with self._lock:
                self.done += amount
                self.note = note
                pause = _TERMINAL_PAUSE if sys.stderr.isatty() else _LOG_PAUSE
                if time.monotonic() - self._drawn > pause:
                    self._draw("\r" if sys.stderr.isatty() else "\n")

    def reach(self, done: float, note: str = "") -> None:
        """Advance to so much work, and never go back."""
        self.advance(max(done - self.done, 0), note)

    def __exit__(self, failure: type | None, *_: object) -> None:
        if self.show and failure is None:
            self.done = self.total
            self._draw("\n")
        elif self.show and self._drawn > self._started and sys.stderr.isatty():
            print(file=sys.stderr)

    def _draw(self, end: str) -> None:
        self._drawn = time.monotonic()
        share = min(self.done / self.total, 1)
        bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH, ".")
        line = f"{self.label} [{bar}] {share:4.0%} {self._drawn - self._started:.1f} s {self.note}"
        print(line.ljust(_LINE) if sys.stderr.isatty() else line.rstrip(), end=end, file=sys.stderr)
        sys.stderr.flush()


QUIET = Progress()
