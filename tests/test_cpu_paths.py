"""Runs the kernels' parity tests again on each CPU path below the host's own."""

from pathlib import Path

import pytest

from fastcls._simd import cpu

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parent
KERNEL_TESTS = "simd", "search/kernels", "training/kernels"
PATIENCE = 1200  # seconds. Compiling every kernel for a path takes 300 on a slow machine
TARGETS = {
    "avx512-vnni": ("cascadelake", "+avx2,+fma,+avx512f,+avx512bw,+avx512vl,+avx512vnni"),
    "avx512": ("skylake-avx512", "+avx2,+fma,+avx512f,+avx512bw,+avx512dq,+avx512vl"),
    "avx-vnni": ("haswell", "+avx2,+fma,+avxvnni"),
    "avx2": ("haswell", "+avx2,+fma"),
    "neon": ("generic", ""),
    "portable": ("generic", ""),
}


@pytest.fixture
def run_on(python):
    """Run some tests, the slow ones too, in a process that compiles for the given path."""

    def run(path, *tests):
        name, features = TARGETS[path.name]
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-m", ""]
        options += [f"{TESTS}/{each}" for each in tests]
        program = f"""
            import pytest
            from fastcls._simd import cpu
            assert cpu.PATH.name == {path.name!r}
            raise SystemExit(pytest.main({options!r}))
        """
        python(program, patience=PATIENCE, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)

    return run


@pytest.mark.parametrize("path", cpu.PATHS, ids=lambda path: path.name)
def test_parity_on_path(run_on, path):
    is_outranked = path.name == "portable" and "neon" in cpu.FEATURES
    if path is cpu.PATH or not path.needs <= cpu.FEATURES or is_outranked:
        pytest.skip("this is the host's own path, or one that it cannot run")
    run_on(path, *KERNEL_TESTS)


@pytest.mark.parametrize("path", [p for p in cpu.PATHS if "avx" in p.name], ids=lambda p: p.name)
def test_the_filters_tile_compiles_for_a_path_that_cannot_run_here(run_on, path):
    if "avx2" not in cpu.FEATURES or path.needs <= cpu.FEATURES:
        pytest.skip("this is not an x86 host, or it runs the path")
    run_on(path, "search/kernels/test_codes.py::test_the_tile_takes_the_paths_own_instruction")
