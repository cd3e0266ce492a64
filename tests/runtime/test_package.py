from pathlib import Path

import numba
import pytest

import fastcls
from fastcls._simd import cpu


@pytest.mark.slow
def test_only_an_estimator_loads_scikit_learn(python):
    program = """
        import sys
        import fastcls
        assert "numpy" not in sys.modules
        import numpy as np

        X = np.random.default_rng(0).integers(256, size=(1000, 32), dtype=np.uint8)
        fastcls.knn_vote(fastcls.nearest_neighbors(X, X, 3)[1] % 2, 2)
        fastcls.show_config()
        assert "sklearn" not in sys.modules
        fastcls.KNeighborsClassifier
        assert "sklearn" in sys.modules
    """
    python(program)


def test_show_config(python, tmp_path):
    program = "import fastcls; fastcls.show_config()"
    lines = python(program, NUMBA_CACHE_DIR=tmp_path, NUMBA_NUM_THREADS=1).splitlines()
    facts = {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}
    assert facts["fastcls"] == fastcls.__version__
    assert facts["numba"] == numba.__version__
    assert facts["cpu path"] == cpu.PATH.name
    assert facts["threads"] == "1"
    assert Path(facts["cache folder"]).is_relative_to(tmp_path)


def test_without_numbas_compiler_the_error_names_the_variable(python):
    program = """
        import fastcls
        print(fastcls.reference.pairwise_distances([[0, 0]], [[3, 4]]).item())
        try:
            fastcls.pairwise_distances([[0, 0]], [[3, 4]])
        except ValueError as error:
            print(error)
    """
    assert python(program, NUMBA_DISABLE_JIT=1).startswith("5.0\nNUMBA_DISABLE_JIT is set")
