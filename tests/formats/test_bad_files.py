import io
import pickle
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from formats.fuzzing import fuzz
from formats.specimens import by_pillow, every_kind, loaded, noise, png_of, saved

from warpmill.cli.formats import read, read_camera
from warpmill.ops.errors import WarpmillError

FILES = every_kind()


@pytest.mark.parametrize("kind", FILES)
def test_a_cut_file_is_an_error(kind):
    data = FILES[kind]
    assert loaded(data).pixels.size
    for fraction in (0.1, 0.3, 0.6, 0.9):
        with pytest.raises(WarpmillError):
            read(data[: int(len(data) * fraction)])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_cut_jpeg_with_an_end_marker_is_an_error(progressive):
    data = by_pillow(noise((64, 64, 3)), "JPEG", progressive=progressive)
    with pytest.raises(WarpmillError, match="damaged or truncated JPEG"):
        read(data[:-200] + b"\xff\xd9")


@pytest.mark.parametrize("kind", ["png", "npz"])
def test_a_flipped_bit_fails_the_checksum(kind):
    data = bytearray(FILES[kind])
    data[-120] ^= 1
    with pytest.raises(WarpmillError, match="damaged"):
        read(bytes(data))


def test_an_lzw_code_beyond_the_table_is_an_error():
    data = bytearray(FILES["tiff-lzw"])
    data[8:10] = (256 << 7 | 0x7F).to_bytes(2)  # a clear, then a code of at least 508
    with pytest.raises(WarpmillError, match="LZW"):
        read(bytes(data))


def npy_header(shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def expanding_archive():
    """A few MB that truly hold 32,000 by 32,000 zeros, just past the pixel limit."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as member,
    ):
        member.write(npy_header((32_000, 32_000)))
        for _ in range(1000):
            member.write(bytes(32 * 32_000))
    return file.getvalue()


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))
BOMBS = {
    "png": (read, png_of(100_000, 100_000, 8, 2, [b"\0"]), "--max-pixels"),
    "gif": (read, b"GIF89a" + b"\xff" * 4 + FILES["gif"][10:], "--max-pixels"),
    "flo": (read, b"PIEH" + struct.pack("<II", 20_000, 20_000), "promises"),
    "npy": (read, npy_header((30_000, 30_000)), "promises"),
    "npz": (read, expanding_archive, "--max-pixels"),
    "pickle": (read, pickle.dumps([1]), "pickle"),
    "objects": (read, saved(np.save, np.array([{}])), "pickled"),
    "aliases": (read_camera, ALIASES.encode(), "aliases"),
    "nesting": (read_camera, b"[" * 500, "nested"),
    "entities": (read_camera, b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
    "long": (read_camera, b"#" * (9 << 20), "8 MB"),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_bombs_are_refused_before_allocating(kind):
    reader, data, message = BOMBS[kind]
    data = data() if callable(data) else data
    tracemalloc.start()
    try:
        with pytest.raises(WarpmillError, match=message):
            reader(data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20e6  # room for importing a codec


def test_the_pixel_limit_counts_every_frame_and_can_be_raised():
    assert loaded(FILES["gif"], max_pixels=3 * 9 * 14).pixels.shape == (3, 9, 14, 3)
    with pytest.raises(WarpmillError, match="378 pixels, and the limit is 377"):
        loaded(FILES["gif"], max_pixels=377)


def test_messages_start_with_the_name(tmp_path):
    with pytest.raises(WarpmillError, match=r"gone\.png: cannot be read"):
        read(tmp_path / "gone.png")
    with pytest.raises(WarpmillError, match="standard input: it is empty"):
        read(b"")


@pytest.mark.filterwarnings("error")
def test_mutated_files_raise_only_our_error():
    assert 200 < fuzz(2000, seed=0) < 1800  # both outcomes are reached


def test_jpeg_and_png_import_no_heavy_library():
    script = """if True:
        import io, sys
        from warpmill.cli import formats
        png = io.BytesIO()
        formats.write(formats.read(sys.stdin.buffer.read()), png, "png")
        formats.write(formats.read(png.getvalue()), io.BytesIO(), "jpeg")
        print({"PIL", "cv2", "tifffile", "yaml", "llvmlite"} & set(sys.modules))
    """
    output = subprocess.check_output([sys.executable, "-c", script], input=FILES["jpeg"])
    assert output.strip() == b"set()"
