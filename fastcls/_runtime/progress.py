"""A progress bar on standard error."""

import sys
import threading
import time
from typing import Self

_WIDTH = 24


class Progress:
    """Counts work towards `total`, from any thread. A terminal gets a bar, a log a few lines."""

    def __init__(self, label: str = "", total: float = 1, show: bool = False) -> None:
        self.label, self.total, self.show = label, total, show
        self.done, self.note = 0.0, ""
        self._started = self._drawn = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def advance(self, amount: float = 1, note: str = "") -> None:
        if self.show:
            with self._lock:
                self.done, self.note = self.done + amount, note
                if time.monotonic() - self._drawn > (0.1 if sys.stderr.isatty() else 2):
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
        print(line.ljust(79) if sys.stderr.isatty() else line.rstrip(), end=end, file=sys.stderr)
        sys.stderr.flush()


QUIET = Progress()
