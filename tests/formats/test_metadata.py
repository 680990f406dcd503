import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from formats.specimens import (
    by_pillow,
    camera_exif,
    loaded,
    noise,
    pillow_pixels,
    png_chunk,
    png_of,
    profile,
    written,
)
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from warpmill.cli.formats import Metadata, Picture

HOLDERS = ["jpeg", "png", "tiff", "webp"]
PIXELS = noise((6, 10, 3))


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize("source", HOLDERS)
@pytest.mark.parametrize("target", HOLDERS)
@pytest.mark.parametrize("endian", "<>")
def test_profile_and_exif_survive(source, target, endian):
    icc = profile(length=70_000)  # more than one JPEG segment
    data = by_pillow(PIXELS, source, icc_profile=icc, exif=camera_exif(endian=endian))
    image = opened(written(loaded(data), target))
    exif = image.getexif()
    assert image.info["icc_profile"] == icc
    assert exif[271] == "Maker"
    assert exif.get_ifd(0x8825)[2] == (60, 10, 30.5)
    assert exif.get_ifd(0x8769) == {36867: "2020:01:02 03:04:05", 40962: 10, 40963: 6, 33434: 0.125}


def test_bmp_keeps_a_profile():
    data = written(Picture(PIXELS, "HWC", metadata=Metadata(icc=profile())), "bmp")
    assert loaded(data).metadata.icc == profile()
    assert_array_equal(pillow_pixels(data), PIXELS)


@pytest.mark.parametrize("format", HOLDERS)
def test_strip_drops_both(format):
    data = by_pillow(PIXELS, "PNG", icc_profile=profile(), exif=camera_exif())
    output = written(loaded(data), format, strip=True)
    assert profile() not in output
    assert b"Maker" not in output
    assert loaded(output).metadata == Metadata()


@pytest.mark.parametrize("format", HOLDERS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    data = by_pillow(PIXELS, format, exif=camera_exif(orientation), lossless=True)
    upright = np.asarray(ImageOps.exif_transpose(opened(data)))
    assert_array_equal(loaded(data).pixels, upright)
    assert opened(written(loaded(data), "png")).getexif()[274] == 1
    as_stored = loaded(data, orient="raw")
    assert as_stored.pixels.shape == PIXELS.shape
    assert_array_equal(loaded(written(as_stored, "tiff")).pixels, upright)


def test_pages_keep_exif_and_orientation():
    pages = noise((3, 6, 10))
    metadata = Metadata(exif=camera_exif(8).removeprefix(b"Exif\0\0"))
    data = written(Picture(pages, "NHW", metadata=metadata), "tiff")
    assert opened(data).getexif()[271] == "Maker"
    assert_array_equal(loaded(data).pixels, np.rot90(pages, axes=(1, 2)))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_becomes_rgb_without_its_profile(format):
    inks = Image.frombytes("CMYK", (10, 6), noise((6, 10, 4)).tobytes())
    data = by_pillow(inks, format, icc_profile=profile(b"CMYK"))
    picture = loaded(data)
    assert_array_equal(picture.pixels, pillow_pixels(data, "RGB"))
    assert picture.metadata.icc is None


@pytest.mark.parametrize("format", [*HOLDERS, "bmp"])
def test_a_profile_of_another_colour_type_is_not_written(format):
    icc = profile(b"GRAY")
    output = written(Picture(PIXELS, "HWC", metadata=Metadata(icc=icc)), format)
    assert icc not in output
    assert b"iCCP" not in output


def test_png_keeps_its_gamma():
    data = png_of(1, 1, 8, 0, [b"\7"], png_chunk(b"gAMA", (100_000).to_bytes(4)))
    assert opened(written(loaded(data), "png")).info["gamma"] == 1


@pytest.mark.parametrize("format", HOLDERS)
def test_no_preview_shows_what_a_crop_cut_off(format):
    preview = by_pillow(PIXELS, "JPEG")
    note = b"MAKER NOTE" + preview + b"MORE"

    def directory(following, *entries):
        packed = b"".join(struct.pack("<HHII", *entry) for entry in entries)
        return struct.pack("<H", len(entries)) + packed + struct.pack("<I", following)

    block = b"II*\0\x08\0\0\0" + directory(44, (34665, 4, 1, 26))
    block += directory(0, (37500, 7, len(note), 100))
    block += directory(0, (513, 4, 1, 100 + len(note)), (514, 4, 1, len(preview)))
    block = block.ljust(100, b"\0") + note + preview
    picture = loaded(by_pillow(PIXELS, "JPEG", exif=b"Exif\0\0" + block))
    output = written(replace(picture, pixels=picture.pixels[:2, :2]), format)
    assert preview[-60:] not in output
    blanked = b"MAKER NOTE" + bytes(len(preview)) + b"MORE"
    assert opened(output).getexif().get_ifd(0x8769)[37500] == blanked
    if format != "tiff":
        assert loaded(output).metadata.exif.index(blanked) == 100


def test_unreadable_exif_is_dropped_and_the_picture_kept():
    picture = loaded(by_pillow(PIXELS, "PNG", exif=b"Exif\0\0II*\0\xff\xff\xff\xff"))
    assert_array_equal(picture.pixels, PIXELS)
    assert b"eXIf" not in written(picture, "png")
