"""How the sizes of tiles, blocks and lists must relate. Kernels check no bounds."""

import pytest

from fastcls._search.kernels.filters import int8
from fastcls._search.kernels.shortlist import ROOM
from fastcls._search.matrices import dense
from fastcls._simd import cpu
from fastcls._training.kernels import outer

MASK_BITS = 64  # of the set of a tile's columns that passed a comparison


@pytest.mark.parametrize("path", cpu.PATHS, ids=lambda path: path.name)
def test_the_tiles_of_every_path_fit_the_blocks(path):
    steps = path.byte_dot, path.byte_l1, path.code_dot
    tiles = [(step.rows, step.columns) for step in steps]
    for rows, vectors in path.product_tile, path.difference_tile:
        tiles += [(rows, vectors * path.register_bits // bits) for bits in (32, 64)]
    for rows, columns in tiles:
        assert cpu.PANEL % columns == 0
        assert dense._WHOLE_TILES % columns == 0
        assert columns <= MASK_BITS
        assert max(2 * rows, columns) <= ROOM
    assert outer._BAND % path.product_tile[0] == 0


def test_the_tile_of_bits_fits_the_blocks():
    assert cpu.STEPS["bits"].columns == cpu.PANEL == MASK_BITS


def test_a_block_of_the_filter_is_whole_tiles_and_fits_a_list():
    assert int8.BLOCK % cpu.PATH.code_dot.rows == 0
    assert 0 < int8.BLOCK <= ROOM


@pytest.mark.slow
def test_a_filter_tile_of_twelve_rows(python, tmp_path):
    program = """
        from dataclasses import replace
        from fastcls._simd import cpu
        cpu.STEPS["code_dot"] = replace(cpu.STEPS["code_dot"], rows=12)
        from fastcls._search.kernels import shortlist
        from fastcls._search.kernels.filters import int8
        print(int8.BLOCK, shortlist.ROOM)
    """
    assert python(program, NUMBA_CACHE_DIR=tmp_path) == "252 256"
