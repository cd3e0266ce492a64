import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from fastcls.datasets import load
from fastcls.datasets._read import read
from fastcls.datasets._request import Request

COLOUR = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]


@pytest.fixture
def put(tmp_path):
    def put(name, pixels=COLOUR, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name, **options)
        return tmp_path / name

    return put


def test_subfolders_are_classes_and_strays_are_skipped(tmp_path, put):
    for i, name in enumerate(["007/b.PNG", "bus/deep/a.bmp", "e\u0301/a.png", "train/a.Tiff"]):
        put(name, COLOUR + i)
    for name in ["README.txt", "bus/Thumbs.db", "bus/._a.png", ".git/a.png", "__MACOSX/a.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("no image")
    data = load(tmp_path)
    assert (data.X_train.dtype, data.X_test) == ("u1", None)
    assert np.array_equal(data.X_train, [COLOUR + i for i in range(4)])
    assert data.y_train.tolist() == ["007", "bus", "\xe9", "train"]
    assert data.ids_train[:2].tolist() == ["007/b.PNG", "bus/deep/a.bmp"]


def test_train_and_test_folders(tmp_path, put):
    for i, name in enumerate(["Train/a/1.png", "Train/b/1.png", "test/b/1.png", "val/a/1.png"]):
        put(name, GREY + i)
    data = load(tmp_path)
    assert np.array_equal(data.X_train, [GREY, GREY + 1])
    assert np.array_equal(data.X_test, [GREY + 2])
    assert (data.y_train.tolist(), data.y_test.tolist()) == (["a", "b"], ["b"])
    assert data.ids_test.tolist() == ["test/b/1.png"]


def test_test_images_without_classes_are_predicted_but_not_scored(tmp_path, put):
    put("train/a/1.png")
    put("test/1.png", COLOUR + 1)
    assert load(tmp_path).X_test is None
    data = read(tmp_path, Request(needs_labels=False))
    assert np.array_equal(data.X_test, [COLOUR + 1])
    assert (data.ids_test.tolist(), data.y_test) == (["test/1.png"], None)


@pytest.mark.parametrize(
    "names",
    [
        ("train/1.png", "test/1.png"),
        ("Training/a/1.png", "Testing/a/1.png"),
        ("seg_train/a/1.png", "seg_test/a/1.png"),
    ],
)
def test_parts_are_not_taken_for_classes(tmp_path, put, names):
    for name in names:
        put(name)
    with pytest.raises(ValueError, match="parts of a data set, not classes"):
        load(tmp_path)


def test_kinds_of_train_are_classes(tmp_path, put):
    put("freight_train/1.png")
    put("night_train/1.png")
    assert load(tmp_path).y_train.tolist() == ["freight_train", "night_train"]


def test_grey_among_colour(tmp_path, put):
    put("a/1.png", GREY)
    put("a/2.png", GREY.astype("u2") * 257)
    put("a/3.png")
    assert np.array_equal(load(tmp_path).X_train, [np.dstack([GREY] * 3)] * 2 + [COLOUR])


def test_transparency_shows_white(tmp_path, put):
    put("a/1.png", np.array([[[9, 8, 7, 255], [0, 0, 0, 0]]], "u1"))
    assert load(tmp_path).X_train.tolist() == [[[[9, 8, 7], [255, 255, 255]]]]


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_exif_rotation(tmp_path, put, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = load(put(f"plain/a/1.{suffix}").parents[1]).X_train[0]  # after any lossy coding
    put(f"turned/a/1.{suffix}", exif=exif)
    assert np.array_equal(load(tmp_path / "turned").X_train, [np.rot90(stored, turns)])


def test_mixed_sizes_take_the_commonest(tmp_path, put):
    put("a/1.png", np.full((9, 5, 3), 77, "u1"))
    put("a/2.png")
    put("a/3.png")
    assert np.array_equal(load(tmp_path).X_train, [np.full_like(COLOUR, 77), COLOUR, COLOUR])


def test_large_photos_are_scaled_down(tmp_path, put):
    put("a/1.png", np.full((100, 1024), 77, "u1"))
    assert np.array_equal(load(tmp_path).X_train, np.full((1, 50, 512), 77))


@pytest.mark.parametrize(
    ("shape", "pixel"), [((2, 5), 76), ((2, 5, 1), 76), ((7, 3, 3), [255, 0, 0])]
)
def test_images_to_predict_take_the_shape_of_the_model(tmp_path, put, shape, pixel):
    file = put("red.png", np.full((4, 6, 3), [255, 0, 0], "u1"))
    for path in (file, tmp_path):
        data = read(path, Request(row_shape=shape, needs_labels=False))
        assert np.array_equal(data.X_train, np.full((1, *shape), pixel))
        assert (data.ids_train.tolist(), data.y_train) == (["red.png"], None)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "gif", "bmp", "webp"])
@pytest.mark.parametrize("share", [0, 0.1, 0.6])
def test_an_unreadable_image_is_named(tmp_path, put, suffix, share):
    file = put(f"a/cut.{suffix}", np.tile(COLOUR, (4, 4, 1)))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(ValueError, match=rf"cut\.{suffix} is not a readable image"):
        load(tmp_path)


def test_a_folder_without_images_or_classes_is_named(tmp_path, put):
    with pytest.raises(ValueError, match="has no images"):
        load(tmp_path)
    put("a/1.png")
    put("loose.png")
    with pytest.raises(ValueError, match=r"loose\.png has no class"):
        load(tmp_path)


def test_size_limits(tmp_path, put):
    put("a/1.png")
    with pytest.raises(ValueError, match="limit is 16 GiB"):
        read(tmp_path, Request(row_shape=(10**6, 10**6)))
    (tmp_path / "a/2.pgm").write_bytes(b"P5 20000 20000 255 ")
    with pytest.raises(ValueError, match=r"2\.pgm.*exceeds limit"):
        load(tmp_path)


def test_a_missing_extra_is_named(tmp_path, put, monkeypatch):
    put("a/1.png")
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ImportError, match=r'needs Pillow.*pip install "\.\[images\]"'):
        load(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_every_orientation_of_a_grey_image(tmp_path, put, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    put(f"a/1.{suffix}", GREY, exif=exif)
    turned = GREY.T if orientation > 4 else GREY
    axes = [(), (1,), (0, 1), (0,)][(orientation - 1) % 4]
    assert np.array_equal(load(tmp_path).X_train, [np.flip(turned, axes)])


@pytest.mark.parametrize(
    ("name", "dtype", "step"),
    [
        ("1.png", "u2", 257),
        ("1.tif", "u2", 257),
        ("1.pgm", "u2", 257),
        ("1.tif", "i4", 257),
        ("1.tif", "f4", 1),
    ],
)
def test_deep_pixels_keep_every_level(tmp_path, put, name, dtype, step):
    levels = GREY.astype(dtype) + np.array(2**30 * (dtype == "i4"), dtype)
    put("a/0.png", GREY)
    put(f"a/{name}", levels)
    shallow, deep = load(tmp_path).X_train
    assert np.array_equal(shallow, GREY)
    assert np.array_equal(np.rint(deep * step), levels)


def write_deep_png(path, levels, colour_type, extra=()):
    """Pillow writes neither 16-bit colour nor, in every version, its transparency."""
    header = struct.pack(">IIBBBBB", levels.shape[1], len(levels), 16, colour_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)
    content = b"\x89PNG\r\n\x1a\n"
    for kind, data in (b"IHDR", header), *extra, (b"IDAT", zlib.compress(rows)), (b"IEND", b""):
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        content += struct.pack(">I", len(data)) + kind + data + checksum
    path.parent.mkdir()
    path.write_bytes(content)


def test_deep_colour_keeps_its_low_bytes(tmp_path):
    levels = 3 * COLOUR.astype(int)
    write_deep_png(tmp_path / "a/1.png", levels, 2)
    assert np.array_equal(np.rint(257 * load(tmp_path).X_train[0]), levels)
    grey = read(tmp_path, Request(row_shape=(2, 3))).X_train
    assert grey.mean() == pytest.approx((levels @ [0.299, 0.587, 0.114]).mean() / 257, 0.05)


def test_deep_transparency_shows_white(tmp_path):
    write_deep_png(tmp_path / "a/1.png", np.array([[0, 257, 7]]), 0, [(b"tRNS", b"\0\7")])
    assert load(tmp_path).X_train.tolist() == [[[0, 1, 255]]]


def test_the_first_page_is_read(tmp_path, put):
    put("a/1.tif", GREY, save_all=True, append_images=[Image.fromarray(GREY + 1)])
    assert np.array_equal(load(tmp_path).X_train, [GREY])


def test_odd_exif_does_not_lose_the_image(tmp_path, put):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    odd = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    stored = load(put("plain/a/1.jpg").parents[1]).X_train[0]
    put("odd/a/1.jpg", exif=odd)
    put("broken/a/1.png", exif=b"Exif\0\0not a directory")
    assert np.array_equal(load(tmp_path / "odd").X_train, [np.rot90(stored, -1)])
    assert np.array_equal(load(tmp_path / "broken").X_train, [COLOUR])


def write_tiff(path, levels, changes):
    """One deflated strip of grey, in layouts that Pillow cannot write."""
    strip, (height, width) = zlib.compress(levels.tobytes()), levels.shape
    tags = {256: width, 257: height, 258: 8 * levels.itemsize, 259: 8, 262: 1, 273: 8} | changes
    tags |= {279: len(strip)}
    order = ">" if levels.dtype.byteorder == ">" else "<"
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, tags[tag], 0) for tag in sorted(tags)]
    head = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8 + len(strip))
    path.parent.mkdir()
    path.write_bytes(
        head + strip + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)
    )


@pytest.mark.parametrize(
    ("stored", "tags", "expected"),
    [
        (np.array([[3.5, 900]], ">f4"), {339: 3}, [3.5, 900]),
        (np.array([[-257, 514]], ">i4"), {339: 2}, [-1, 2]),
        (np.array([[257, 2**32 - 1]], "<u4"), {}, [1, (2**32 - 1) / 257]),
        (np.array([[0, 65535]], "<u2"), {262: 0}, [255, 0]),
    ],
)
def test_tiffs_that_pillow_alone_would_misread(tmp_path, stored, tags, expected):
    write_tiff(tmp_path / "a/1.tif", stored, tags)
    assert load(tmp_path).X_train.tolist() == [[expected]]


@pytest.mark.parametrize("name", ["val", "Valid", "validation"])
def test_a_validation_part_stands_in_for_the_test_part(tmp_path, put, name):
    for file in "train/a/1.png", f"{name}/a/2.png", "test/3.png", "extra/4.png":
        put(file)
    (tmp_path / "train/a/notes.txt").touch()
    data = load(tmp_path)
    assert data.ids_test.tolist() == [f"{name}/a/2.png"]
    assert f"{name}/, is the test part" in data.notes[0]
    assert data.notes[1] == "Unused folders: extra/, test/."
    assert "notes.txt" in data.notes[2]


def test_flat_parts_are_not_told_to_take_the_names_they_have(tmp_path):
    for part in "train", "test":
        (tmp_path / part).mkdir()
        Image.new("L", (4, 4)).save(tmp_path / part / "0.png")
    with pytest.raises(ValueError, match="not read from a table beside them"):
        load(tmp_path)
