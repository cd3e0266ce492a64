import gc
import logging
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # collections take a tenth of the compiler's time


def pytest_collection_modifyitems(items):
    """Each other CPU path takes minutes. Begun last, it would leave the other cores idle."""
    items.sort(key=lambda item: item.originalname != "test_parity_on_path")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def python():
    """Run a program in a new process, with some variables set, and return what it prints."""

    def run(program, *, patience=300, **variables):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(program)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=patience,  # seconds, after which it is taken to hang
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def debug_log(caplog):
    """The lines that fastcls has logged so far, which tell what ran. Compiling is at INFO."""
    caplog.set_level("DEBUG", "fastcls")
    wanted = "fastcls", logging.DEBUG
    return lambda: [line for name, level, line in caplog.record_tuples if (name, level) == wanted]
