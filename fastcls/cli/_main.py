"""Parses the arguments, runs a subcommand, and turns its outcome into an exit status."""

import io
import logging
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fastcls import __version__
from fastcls.cli import _interrupts

_MISTAKE = 2  # as argparse has it
_INTERRUPTED = 130  # as a shell reports SIGINT
_BROKEN_PIPE = 141  # and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Returns 0, 2 after a user's mistake, or 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page cannot spell every label
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    with _interrupts.watched() as presses:
        try:
            return _run(argv, presses)
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Exception:
            if presses:  # a library that is being imported may turn it into any error
                return _INTERRUPTED
            raise


def _run(argv: Sequence[str] | None, presses: list[int]) -> int:
    try:
        args = _parser().parse_args(argv)
        with _notices():
            args.run(args)
            sys.stdout.flush()
    except SystemExit as stop:  # argparse has printed its help or its complaint
        return int(stop.code or 0)
    except BrokenPipeError:  # the reader has left, and Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (ValueError, OSError, MemoryError, ImportError) as error:
        if presses:
            raise
        print(f"fastcls: error: {_describe(error)}", file=sys.stderr)
        return _MISTAKE
    return 0


def _parser() -> ArgumentParser:
    from fastcls.cli import _evaluate, _fit, _predict, _score  # late, once Ctrl-C is watched

    parser = ArgumentParser(prog="fastcls", description="Exact, fast classic classifiers.")
    parser.add_argument("--version", action="version", version=f"fastcls {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _evaluate.configure(commands.add_parser("evaluate", help="score models on held-out rows"))
    _fit.configure(commands.add_parser("fit", help="train a model and save it"))
    _predict.configure(commands.add_parser("predict", help="classify rows with a saved model"))
    _score.configure(commands.add_parser("score", help="score a saved model on labelled rows"))
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"Out of memory. {error}" if isinstance(error, MemoryError) else str(error)


class _CompileNotice(logging.Handler):
    """Says it once, though the library logs each kernel."""

    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said and record.getMessage().startswith("Compiling"):
            self.said = True
            print("Compiling kernels for this CPU (first use only) ...", file=sys.stderr)


@contextmanager
def _notices() -> Iterator[None]:
    """Report compilation, and warnings without their source lines, on standard error."""
    log = logging.getLogger("fastcls")
    handler = _CompileNotice()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)  # each model gets its own
            warnings.showwarning = _show_warning
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"fastcls: warning: {message}", file=sys.stderr)
