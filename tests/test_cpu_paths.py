"""Runs the kernels' parity tests again on each CPU path below the host's own."""

from pathlib import Path

import pytest

from fastcls._simd import cpu

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parent
KERNEL_TESTS = "simd", "search/kernels", "training/kernels"
# Each of these is the other path but for its byte product, which some kernels never reach.
TWINS = {"avx512": "avx512-vnni", "avx-vnni": "avx2"}
WITHOUT_A_BYTE_PRODUCT = "search/kernels/test_postings.py", "training/kernels"
PATIENCE = 1200  # seconds. Compiling every kernel for a path takes 450 on a slow machine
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

    def run(path, *tests, ignored=()):
        name, features = TARGETS[path.name]
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-m", ""]
        options += [f"{TESTS}/{each}" for each in tests]
        options += [f"--ignore={TESTS}/{each}" for each in ignored]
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
    twins = [each for each in cpu.PATHS if each.name == TWINS.get(path.name)]
    is_twin_tested = any(twin.needs <= cpu.FEATURES for twin in twins)
    ignored = WITHOUT_A_BYTE_PRODUCT if is_twin_tested else ()
    run_on(path, *(each for each in KERNEL_TESTS if each not in ignored), ignored=ignored)


@pytest.mark.parametrize(("name", "twin"), TWINS.items())
def test_twins_differ_only_in_their_byte_products(name, twin):
    one, other = (next(path for path in cpu.PATHS if path.name == each) for each in (name, twin))
    different = {field for field in vars(one) if getattr(one, field) != getattr(other, field)}
    assert different == {"name", "needs", "byte_dot", "code_dot"}


@pytest.mark.parametrize("path", [p for p in cpu.PATHS if "avx" in p.name], ids=lambda p: p.name)
def test_the_filters_tile_compiles_for_a_path_that_cannot_run_here(run_on, path):
    if "avx2" not in cpu.FEATURES or path.needs <= cpu.FEATURES:
        pytest.skip("this is not an x86 host, or it runs the path")
    run_on(path, "search/kernels/test_codes.py::test_the_tile_takes_the_paths_own_instruction")
