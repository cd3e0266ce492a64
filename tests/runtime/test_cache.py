import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastcls

pytestmark = pytest.mark.slow

CALLEE = """
from fastcls._runtime.jit import inline

@inline
def callee(x):
    return x + 1
"""
CALLER = """
from fastcls._kernels.callee import callee
from fastcls._runtime.jit import jit

@jit
def caller(x):
    return callee(x)
"""


@pytest.fixture
def call(python, tmp_path):
    """Call a kernel of a copy of the package in a new process: its result, and how it was got."""
    package = tmp_path / "fastcls"
    shutil.copytree(Path(fastcls.__file__).parent, package)
    (package / "_kernels/callee.py").write_text(CALLEE)
    (package / "_kernels/caller.py").write_text(CALLER)

    def run(argument=1, before=""):
        program = f"""
            import os, sys, time
            sys.path.insert(0, {str(tmp_path)!r})
            from fastcls._kernels.caller import caller
            {before}
            print(caller({argument}), "loaded" if caller.stats.cache_hits else "compiled")
        """
        return python(program, NUMBA_CACHE_DIR=tmp_path / "cache")

    return run


def test_a_kernel_is_loaded_until_its_callee_in_another_file_changes(call, tmp_path):
    assert [call(), call()] == ["2 compiled", "2 loaded"]
    (tmp_path / "fastcls/_kernels/callee.py").write_text(CALLEE.replace("+ 1", "+ 10"))
    assert call() == "11 compiled"


@pytest.mark.parametrize("folder", ["_search/kernels", "_training/kernels", "_search/kernels/more"])
def test_a_change_in_any_folder_of_kernels_is_noticed(call, tmp_path, folder):
    callee = tmp_path / "fastcls" / folder / "callee.py"
    callee.parent.mkdir(exist_ok=True)
    callee.write_text(CALLEE)
    caller = CALLER.replace("._kernels.", f".{folder.replace('/', '.')}.")
    (tmp_path / "fastcls/_kernels/caller.py").write_text(caller)
    assert [call(), call()] == ["2 compiled", "2 loaded"]
    callee.write_text(CALLEE.replace("+ 1", "+ 10"))
    assert call() == "11 compiled"


def test_two_files_of_one_name_do_not_share_an_entry(call, tmp_path):
    namesake = CALLER.replace("callee(x)", "-callee(x)")
    for engine in "_search", "_training":
        (tmp_path / "fastcls" / engine / "kernels/caller.py").write_text(namesake)
        namesake = namesake.replace("-callee", "-10 * callee")
    search = "from fastcls._search.kernels.caller import caller"
    training = "from fastcls._training.kernels.caller import caller"
    for how in "compiled", "loaded":
        printed = [call(), call(before=search), call(before=training)]
        assert printed == [f"2 {how}", f"-2 {how}", f"-20 {how}"]


def test_a_damaged_file_is_replaced(call, tmp_path):
    call()
    (path,) = tmp_path.glob("cache/fastcls/*/*")
    path.write_bytes(path.read_bytes()[:-100])
    assert [call(), call()] == ["2 compiled", "2 loaded"]


def test_a_folder_that_cannot_be_made_is_harmless(call, tmp_path):
    (tmp_path / "cache").touch()
    assert call() == "2 compiled"


def test_processes_compile_at_once(call, tmp_path):
    arguments, gate = [1, 1, 0.5, 0.5], tmp_path / "gate"
    gate.mkdir()
    meet = f"""os.mkdir(os.path.join({str(gate)!r}, str(os.getpid())))
            while len(os.listdir({str(gate)!r})) < {len(arguments)}: time.sleep(0.001)"""
    with ThreadPoolExecutor(len(arguments)) as pool:
        printed = list(pool.map(lambda argument: call(argument, meet), arguments))
    assert [line.split()[0] for line in printed] == ["2", "2", "1.5", "1.5"]
    assert len(list(tmp_path.glob("cache/fastcls/*/*"))) == 2  # no draft is left behind
    assert call(0.5, before="caller(1); assert not caller.stats.cache_misses") == "1.5 loaded"


@pytest.mark.slow
def test_a_second_process_compiles_nothing_for_a_small_fit(python):
    program = """
        import logging, sys
        import numpy as np
        import fastcls

        logging.basicConfig(stream=sys.stdout)
        logging.getLogger("fastcls").setLevel("INFO")
        X, y = np.random.default_rng(0).random((60, 3)), np.arange(60) % 3
        for name in "Softmax", "LinearSVM", "KNeighbors":
            getattr(fastcls, f"{name}Classifier")().fit(X, y).predict(X)
    """
    python(program)
    assert python(program) == ""
