import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send Ctrl-C")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_ctrl_c_stops_a_long_search_and_the_next_call_works(python, dtype):
    program = f"""
        import faulthandler, os, signal, threading, time
        import numpy as np
        from numba.core import event
        from numba.core.compiler_lock import global_compiler_lock
        from fastcls import nearest_neighbors

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        X = (255 * np.random.default_rng(0).random((1_000_000, 32), "float32")).astype("{dtype}")
        expected = nearest_neighbors(X[:200], X[:5000], 3, n_jobs=2)

        def press():
            with global_compiler_lock:  # Python may drop a press that meets the compiler
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.2)  # in which a caller that waits for the lock takes the press

        def search(n_jobs):  # returns whether it had to compile a kernel
            threading.Timer(0.7, press).start()
            with event.install_recorder("numba:compile") as compiled:
                try:
                    nearest_neighbors(X, X, 3, n_jobs=n_jobs)
                except KeyboardInterrupt:
                    return bool(compiled.buffer)
            raise AssertionError("It was not stopped.")

        while search(2):  # only the whole search is sure to take the same route
            pass

        # Left alone, a search takes minutes. Exiting joins any helper thread that carries on.
        faulthandler.dump_traceback_later(30, exit=True)
        for n_jobs in (1, 2):
            search(n_jobs)
            print("stopped")
            assert np.array_equal(nearest_neighbors(X[:200], X[:5000], 3, n_jobs=2), expected)
    """
    assert python(program).split() == ["stopped", "stopped"]


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send Ctrl-C")
@pytest.mark.parametrize("kind", ["LinearSVMClassifier", "LinearSVMClassifierCV"])
def test_ctrl_c_stops_a_fit_that_would_never_end(python, kind):
    program = f"""
        import faulthandler, os, signal, threading, warnings
        import numpy as np
        import fastcls

        signal.signal(signal.SIGINT, signal.default_int_handler)
        warnings.simplefilter("ignore")
        X, y = np.random.default_rng(0).random((20_000, 400)), np.arange(20_000) % 10
        model = fastcls.{kind}(tol=0, max_iter=1, n_jobs=2)
        model.fit(X[:1500], y[:1500]).set_params(max_iter=10**9)

        faulthandler.dump_traceback_later(60, exit=True)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(program) == "stopped"


@pytest.mark.parametrize("module", ["numpy", "numba", "sklearn"])
@pytest.mark.parametrize("how", ["plainly", "as another error", "in a destructor"])
def test_ctrl_c_during_start_up_prints_no_traceback(module, how):
    program = f"""if True:
        import signal, sys

        class Press:
            def __del__(self):
                signal.raise_signal(signal.SIGINT)

        def watch(event, arguments):
            if event != "import" or arguments[0].partition(".")[0] != {module!r} or pressed:
                return
            pressed.append(True)
            try:
                Press() if {how!r} == "in a destructor" else Press.__del__(None)
            except KeyboardInterrupt:
                raise ImportError if {how!r} == "as another error" else KeyboardInterrupt

        pressed = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(watch)
        from fastcls.cli import main
        sys.exit(main(["evaluate"]))
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def with_ctrl_c_at_import(module, program):
    """The program, with Ctrl-C pressed once, as the import of `module` begins."""
    watcher = f"""
        import signal, sys

        def watch(event, arguments):
            if event == "import" and arguments[0] == {module!r} and not pressed:
                pressed.append(True)
                signal.raise_signal(signal.SIGINT)

        pressed = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(watch)
    """
    return watcher + program


def test_ctrl_c_during_the_late_import_of_numba_spares_the_next_call(python):
    program = """
        import fastcls

        for _ in range(2):
            try:
                print(fastcls.nearest_neighbors([[0.9]], [[0.0], [1.0]], 1)[1].item())
            except KeyboardInterrupt:
                print("stopped")
    """
    program = with_ctrl_c_at_import("numba.core.decorators", program)
    assert python(program).split() == ["stopped", "1"]


def test_ctrl_c_while_numba_loads_its_registries_spares_the_next_call(python, tmp_path):
    program = """
        import signal
        from numba.core.imputils import RegistryLoader
        from fastcls import nearest_neighbors

        def press_part_way(loader, name):
            for entry in new_registrations(loader, name):
                if "shape" in entry and not pressed:  # which every kernel needs
                    pressed.append(True)
                    signal.raise_signal(signal.SIGINT)
                yield entry

        pressed = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        new_registrations = RegistryLoader.new_registrations
        RegistryLoader.new_registrations = press_part_way
        for _ in range(2):
            try:
                print(nearest_neighbors([[0.9]], [[0.0], [1.0]], 1)[1].item())
            except KeyboardInterrupt:
                print("stopped")
    """
    assert python(program, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["stopped", "1"]


def test_ctrl_c_during_the_late_import_of_pandas_spares_the_next_read(python, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("size,label\n1.5,a\n2.5,b\n")
    program = f"""
        from fastcls import datasets

        for _ in range(2):
            try:
                print(datasets.load({str(table)!r}).X_train.sum())
            except KeyboardInterrupt:
                print("stopped")
    """
    program = with_ctrl_c_at_import("pandas.core.frame", program)
    assert python(program).split() == ["stopped", "4.0"]


@pytest.mark.parametrize(
    ("package", "dependency", "name"),
    [
        ("fastcls.distributed", "numba.core.types.npytypes", "SoftmaxClassifier"),
        ("fastcls.plot", "pandas.core.frame", "weights"),
    ],
)
def test_ctrl_c_waits_for_the_import_of_a_subpackage(python, package, dependency, name):
    program = f"""
        import sys

        for _ in range(2):
            try:
                from {package} import {name}
                print({name}.__name__)
            except KeyboardInterrupt:
                print("stopped", {dependency!r} in sys.modules)
    """
    program = with_ctrl_c_at_import(dependency, program)
    assert python(program).split() == ["stopped", "True", name]


def test_a_deferral_leaves_other_handlers_alone(python):
    program = """
        import _thread, signal
        from fastcls._runtime.interrupts import deferred

        def own(*_):
            print("handled")

        def on_another_thread():
            try:
                with deferred():
                    print("ran")
            finally:
                running.release()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        running = _thread.allocate_lock()
        running.acquire()
        _thread.start_new_thread(on_another_thread, ())
        running.acquire()

        with deferred():  # as a library might, while it is imported
            signal.signal(signal.SIGINT, own)
        with deferred():
            signal.raise_signal(signal.SIGINT)
            print("inside")
        print(signal.getsignal(signal.SIGINT) is own)
    """
    assert python(program).split() == ["ran", "handled", "inside", "True"]
