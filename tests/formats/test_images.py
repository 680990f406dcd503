import io
import struct

import cv2
import numpy as np
import pytest
import tifffile
from formats.specimens import (
    RAMP,
    animation,
    bmp_of,
    by_pillow,
    by_tifffile,
    gif_of,
    indexed,
    loaded,
    noise,
    pillow_pixels,
    png_chunk,
    png_of,
    written,
)
from numpy.testing import assert_array_equal
from PIL import Image

from warpmill.cli.formats import Picture, WriteOptions, check_writable, format_of, write
from warpmill.ops.errors import WarpmillError

GREY, GREY_ALPHA, RGB, RGBA = (7, 13), (7, 13, 2), (7, 13, 3), (7, 13, 4)


def swap_red_and_blue(pixels):
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels


def opencv_pixels(data):
    return swap_red_and_blue(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))


@pytest.mark.parametrize(
    ("format", "shape", "dtype"),
    [
        *[("png", shape, dtype) for shape in (GREY, RGB, RGBA) for dtype in ("u1", "u2")],
        *[("bmp", shape, "u1") for shape in (GREY, RGB, RGBA)],
        *[("pnm", shape, dtype) for shape in (GREY, RGB) for dtype in ("u1", "u2")],
        ("pfm", GREY, "f4"),
        ("pfm", RGB, "f4"),
        ("tiff", RGB, "u2"),
        ("webp", RGB, "u1"),
        ("png", (1, 1), "u1"),
        ("png", (300, 700, 3), "u1"),  # several bands
    ],
)
def test_lossless_formats_agree_with_opencv_both_ways(format, shape, dtype):
    pixels = noise(shape, dtype)
    assert_array_equal(opencv_pixels(written(pixels, format)), pixels, strict=True)
    theirs = cv2.imencode(f".{format}", swap_red_and_blue(pixels))[1].tobytes()
    assert_array_equal(loaded(theirs).pixels, pixels, strict=True)


@pytest.mark.parametrize("format", ["png", "tiff", "webp", "bmp"])
@pytest.mark.parametrize("shape", [GREY_ALPHA, RGBA])
@pytest.mark.parametrize("alpha", [0, 90, 255])
def test_alpha_and_the_colour_under_it_survive(format, shape, alpha):
    pixels = noise(shape)
    pixels[..., -1] = alpha
    data = written(Picture(pixels, "HWC", alpha=True), format)
    assert_array_equal(pillow_pixels(data, "RGBA"), Image.fromarray(pixels).convert("RGBA"))
    back = loaded(data)
    assert back.alpha
    assert_array_equal(back.pixels[..., [0, -1]], pixels[..., [0, -1]])


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_compression_trades_size_and_keeps_pixels(format):
    ramp = np.add.outer(np.arange(90), np.arange(120)).astype(np.uint16) * 99
    stored, small = (written(ramp, format, compression=level) for level in (0, 9))
    assert len(small) < len(stored) / 4
    assert_array_equal(opencv_pixels(stored), ramp)
    assert_array_equal(opencv_pixels(small), ramp)


def test_png_of_two_bits_fills_the_range_and_honours_its_clear_value():
    data = png_of(4, 1, 2, 0, [bytes([0b00011011])], png_chunk(b"tRNS", b"\0\1"))
    assert loaded(data).pixels.tolist() == [[[0, 255], [85, 0], [170, 255], [255, 255]]]


@pytest.mark.parametrize("source", ["PNG", "TIFF", "BMP", "GIF"])
@pytest.mark.parametrize("target", ["png", "tiff", "bmp"])
def test_labels_keep_indices_and_palette(source, target):
    indices, colours = noise(GREY) % 5, noise((5, 3))
    colours[3] = colours[1]  # the colour alone cannot tell these classes apart
    data = by_pillow(indexed(indices, colours), source, optimize=False)
    assert_array_equal(loaded(data).pixels, colours[indices])
    labels = loaded(data, labels=True)
    assert_array_equal(labels.pixels, indices)
    output = written(labels, target, strip=True)
    assert_array_equal(Image.open(io.BytesIO(output)), indices)
    assert_array_equal(pillow_pixels(output, "RGB"), colours[indices])


def test_a_fill_beyond_the_palette_and_a_clear_class_are_kept():
    source = by_pillow(indexed(noise(GREY) % 3, noise((3, 3))), "PNG", transparency=1)
    metadata = loaded(source, labels=True).metadata
    data = written(Picture(np.uint8([[0, 1, 255]]), "HW", metadata=metadata), "png", compression=6)
    assert loaded(data, labels=True).pixels.tolist() == [[0, 1, 255]]
    assert pillow_pixels(data, "RGBA")[0, :, 3].tolist() == [255, 0, 255]


@pytest.mark.parametrize("shape", [GREY, RGB])
def test_jpeg_matches_pillow_at_quality_95(shape):
    theirs = by_pillow(noise(shape), "JPEG", quality=95)
    assert_array_equal(loaded(theirs).pixels, pillow_pixels(theirs))
    assert_array_equal(pillow_pixels(written(noise(shape), "jpeg")), pillow_pixels(theirs))


@pytest.mark.parametrize("format", ["jpeg", "webp"])
def test_lower_quality_is_smaller(format):
    pixels = noise((32, 32, 3))
    assert len(written(pixels, format, quality=20)) < len(written(pixels, format, quality=90))


def test_jpeg_of_odd_subsampling_is_not_called_damaged():
    data = by_pillow(Image.fromarray(noise(RGB)).convert("CMYK"), "JPEG", subsampling=2)
    assert pillow_pixels(data, "RGB").shape == RGB
    with pytest.raises(WarpmillError, match="subsampling is not supported"):
        loaded(data)


def test_jpeg_padded_with_zeros_is_read():
    data = by_pillow(noise(RGB), "JPEG")
    assert_array_equal(loaded(data[:-2] + bytes(40) + data[-2:]).pixels, pillow_pixels(data))


@pytest.mark.parametrize("format", ["PNG", "WEBP", "GIF", "TIFF"])
def test_frames(format):
    frames = noise((3, *RGB))
    data = animation(frames, format)
    assert loaded(data).layout == "NHWC"
    assert_array_equal(loaded(data).pixels, frames)
    assert_array_equal(loaded(data, frame=2).pixels, frames[2])
    with pytest.raises(WarpmillError, match=r"no --frame 3.*it has 3"):
        loaded(data, frame=3)


COLOURS = noise((256, 3))


@pytest.mark.parametrize(
    ("shared", "palettes"),
    [
        (COLOURS, [None, RAMP, None]),
        (RAMP, [None, COLOURS, None]),
        (COLOURS, [COLOURS[::-1], None, None]),
        (RAMP, [COLOURS, None, RAMP]),
    ],
)
def test_each_gif_frame_has_the_colours_of_its_palette(shared, palettes):
    indices = noise((3, *GREY))
    data = gif_of(indices, shared, palettes)
    tables = [shared if own is None else own for own in palettes]
    expected = [table[frame] for table, frame in zip(tables, indices, strict=True)]
    assert_array_equal(loaded(data).pixels, expected)
    with pytest.raises(WarpmillError, match="different palettes"):
        loaded(data, labels=True)


def test_a_gif_of_one_palette_is_labels_and_a_ramp_is_grey():
    indices = noise((2, *GREY))
    assert_array_equal(loaded(gif_of(indices, COLOURS, [None, None]), labels=True).pixels, indices)
    assert_array_equal(loaded(gif_of(indices, RAMP, [None, RAMP])).pixels, indices)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("layout", "shape"),
    [("HW", (5, 3)), ("NHW", (3, 5, 4)), ("HWC", (5, 3, 7)), ("NHWC", (2, 5, 1, 4))],
)
def test_tiff_holds_any_dtype_channels_and_pages(dtype, layout, shape):
    pixels = noise(shape, dtype)
    data = written(Picture(pixels, layout), "tiff", compression=1)
    assert_array_equal(tifffile.imread(io.BytesIO(data)), pixels, strict=True)
    back = loaded(data)
    assert (back.layout, back.alpha) == (layout, False)
    assert_array_equal(back.pixels, pixels, strict=True)


def test_tiff_planar_tiled_and_big_endian():
    planes = noise((3, 20, 37), np.uint16)
    data = by_tifffile(
        planes, photometric="rgb", planarconfig="separate", tile=(16, 16), byteorder=">"
    )
    assert_array_equal(loaded(data).pixels, np.moveaxis(planes, 0, -1), strict=True)


@pytest.mark.parametrize("levels", [1, 4, 256])
def test_tiff_lzw_with_many_clear_codes(levels):
    pixels = (noise((200, 300), np.uint16) % levels).astype(np.uint8)
    assert_array_equal(loaded(by_pillow(pixels, "TIFF", compression="tiff_lzw")).pixels, pixels)
    assert_array_equal(loaded(by_tifffile(pixels, compression="lzw")).pixels, pixels)


def test_tiff_samples_get_their_meaning():
    inverted = by_tifffile(np.uint8([[0, 55]]), photometric="miniswhite")
    assert loaded(inverted).pixels.tolist() == [[255, 200]]
    bilevel = by_tifffile(np.array([[True, False]]), photometric="miniswhite")
    assert loaded(bilevel).pixels.tolist() == [[0, 255]]
    premultiplied = by_tifffile(
        np.uint8([[[51, 10, 0, 51], [0, 0, 0, 0]]]), photometric="rgb", extrasamples=["assocalpha"]
    )
    assert loaded(premultiplied).pixels.tolist() == [[[255, 50, 0, 51], [0, 0, 0, 0]]]


def test_tiff_thumbnails_are_passed_over_and_unequal_pages_need_a_frame():
    def two_pages(subfiletype):
        file = io.BytesIO()
        with tifffile.TiffWriter(file) as tiff:
            tiff.write(noise(GREY))
            tiff.write(noise((2, 3)), subfiletype=subfiletype)
        return file.getvalue()

    assert_array_equal(loaded(two_pages(1)).pixels, noise(GREY))
    assert_array_equal(loaded(two_pages(0), frame=1).pixels, noise((2, 3)))
    with pytest.raises(WarpmillError, match="--frame"):
        loaded(two_pages(0))


@pytest.mark.parametrize("bits", [1, 4, 8])
@pytest.mark.parametrize(
    ("colours", "shape"), [(RAMP, GREY), (RAMP[::255], GREY), (noise((256, 3)), RGB)]
)
def test_bmp_palettes_of_every_depth(bits, colours, shape):
    colours = colours[: 1 << bits]
    indices = noise(GREY) & len(colours) - 1
    data = bmp_of(indices, colours, bits)
    expected = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert_array_equal(loaded(data).pixels, expected if shape == RGB else expected[..., 0])
    assert_array_equal(loaded(data, labels=True).pixels, indices)


@pytest.mark.parametrize("offset", [0, 54])
def test_bmp_whose_offset_leaves_out_the_palette(offset):
    indices = noise(GREY)
    data = bytearray(bmp_of(indices, COLOURS, 8))
    struct.pack_into("<I", data, 10, offset)
    assert_array_equal(loaded(bytes(data)).pixels, COLOURS[indices])


def test_tiff_labels_whose_pages_differ_in_palette_are_refused():
    indices, file = noise(GREY), io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        for colours in (RAMP, RAMP[::-1]):
            tiff.write(indices, colormap=colours.T.astype(np.uint16) * 257)
    with pytest.raises(WarpmillError, match="different palettes"):
        loaded(file.getvalue(), labels=True)
    assert_array_equal(loaded(file.getvalue(), labels=True, frame=1).pixels, indices)


@pytest.mark.parametrize("colours", [RAMP[::255], RAMP[:2], RAMP[7:9]])
def test_bmp_with_run_lengths_and_two_colours(colours):
    info = struct.pack("<IiiHHI12xI4x", 40, 5, 1, 1, 8, 1, 2)
    palette = np.pad(colours, ((0, 0), (0, 1))).tobytes()
    data = b"BM" + struct.pack("<I4xI", 68, 62) + info + palette + bytes([2, 1, 3, 0, 0, 1])
    assert loaded(data, labels=True).pixels.tolist() == [[1, 1, 0, 0, 0]]
    assert np.atleast_3d(loaded(data).pixels)[0, :, 0].tolist() == [*colours[[1, 1, 0, 0, 0], 0]]


def test_bmp_with_5_6_5_bits_from_the_top_down():
    info = struct.pack("<IiiHHI20x3I", 40, 1, -2, 1, 16, 3, 0xF800, 0x7E0, 0x1F)
    data = b"BM" + struct.pack("<I4xI", 74, 66) + info + struct.pack("<2I", 0xF800, 0x7FF)
    assert loaded(data).pixels.tolist() == [[[255, 0, 0]], [[0, 255, 255]]]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1\n# made by hand\n3 1\n01 0", [[255, 0, 255]]),
        (b"P2 2 1 1023 # white\n7 1023\n", [[7, 1023]]),
        (b"P3 1 1 255\r\n1 2 3\r\n", [[[1, 2, 3]]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
        (b"P5\r\n2 1\r\n255\r\nAB", [[65, 66]]),
        (b"Pf\n1 2\n1.0\n" + struct.pack(">2f", 1, 2), [[2], [1]]),
    ],
)
def test_pnm_and_pfm_spellings(data, expected):
    assert loaded(data).pixels.tolist() == expected


def test_pgm_keeps_its_white_level():
    data = b"P5\n2 1\n1023\n\x03\xff\x00\x07"
    assert written(loaded(data), "pgm") == data


@pytest.mark.parametrize("format", ["pbm", "png", "tiff"])
def test_a_mask_is_black_and_white(format):
    mask = noise(GREY, bool)
    assert_array_equal(pillow_pixels(written(mask, format), "L"), mask * 255)


def test_pbm_refuses_greys():
    with pytest.raises(WarpmillError, match="cast bool"):
        written(noise(GREY), "pbm")


@pytest.mark.parametrize("format", ["png", "jpeg", "tiff", "webp", "bmp", "ppm", "npy", "npz"])
def test_a_strided_picture_goes_down_a_pipe(format):
    received = []

    class Pipe(io.RawIOBase):
        def writable(self):
            return True

        def write(self, data):
            received.append(bytes(data))
            return len(received[-1])

    pixels = noise(RGB)[::-1, ::2]
    with io.BufferedWriter(Pipe()) as pipe:
        write(Picture(pixels), pipe, format)
    expected = loaded(written(pixels.copy(), format)).pixels
    assert_array_equal(loaded(b"".join(received)).pixels, expected)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("jpeg", RGB, "u2", "HWC"), r"`cast u8` \(with `--scale 1/257`"),
        (("png", RGB, "f4", "HWC"), "cast u8.*--scale 255"),
        (("pfm", RGB, "f8", "HWC"), "cast f32"),
        (("jpeg", RGBA, "u1", "HWC", True), "alpha"),
        (("png", (4, 4, 5), "u1", "HWC"), "TIFF"),
        (("png", (3, 4, 4), "u1", "CHW"), "layout HWC"),
        (("png", (2, *RGB), "u1", "NHWC"), r"\{n\}"),
        (("tiff", (2, 9, 9, 9), "u1", None), "--layout"),
        (("webp", (1, 16384), "u1", "HW"), "16383"),
        (("gif", RGB, "u1", "HWC"), "--format"),
        (("jpeg", RGB, "u1", "HWC", False, WriteOptions(quality=0)), "1 to 100"),
    ],
)
def test_losses_are_refused_with_the_fix(arguments, advice):
    with pytest.raises(WarpmillError, match=advice):
        check_writable(*arguments)


def test_labels_are_not_saved_lossily():
    with pytest.raises(WarpmillError, match="invent classes"):
        check_writable("jpeg", GREY, "u1", "HW", labels=True)


def test_names_tell_the_format_to_write_and_content_the_format_to_read(tmp_path):
    path = tmp_path / "really a png.JPG"
    path.write_bytes(by_pillow(noise(RGBA), "PNG"))
    assert format_of(path) == "jpeg"
    assert_array_equal(loaded(path).pixels, noise(RGBA))
    with pytest.raises(WarpmillError, match="--format"):
        format_of("picture.xyz")
