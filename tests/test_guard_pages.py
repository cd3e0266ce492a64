import mmap
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(mmap, "PROT_READ"), reason="needs mprotect")
def test_a_read_of_one_byte_too_many_is_fatal(python):
    program = f"""
        import ctypes, os, resource, runpy, numpy
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        guarded = runpy.run_path({str(Path(__file__).parent / "guard_pages.py")!r})["guarded"]
        array = guarded(numpy.ones(5, "u1"), [])
        for length in (5, 6):
            if os.fork() == 0:
                ctypes.string_at(array.ctypes.data, length)
                os._exit(0)
            print(os.WIFSIGNALED(os.wait()[1]))
    """
    assert python(program).split() == ["False", "True"]
