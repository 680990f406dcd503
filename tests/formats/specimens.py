"""Small files made by other libraries, for the format tests to read."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image

from warpmill.cli import formats

RAMP = np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3)


def noise(shape, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    if np.dtype(dtype).kind == "b":
        return rng.random(shape) < 0.5
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def saved(save, *args, **options):
    file = io.BytesIO()
    save(file, *args, **options)
    return file.getvalue()


def by_pillow(image, format, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    return saved(image.save, format, **options)


def by_tifffile(pixels, **options):
    return saved(tifffile.imwrite, pixels, **options)


def animation(frames, format):
    first, *rest = map(Image.fromarray, frames)
    return by_pillow(first, format, save_all=True, append_images=rest, lossless=True)


def indexed(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours.tobytes())
    return image


def png_chunk(name, body):
    return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)


def png_of(width, height, depth, colour, rows, extra=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    data = png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + extra + data + png_chunk(b"IEND", b"")


def bmp_of(indices, colours, bits):
    height, width = indices.shape
    digits = np.unpackbits(indices[::-1, :, None], axis=2)[..., -bits:]
    rows = np.packbits(digits.reshape(height, -1), axis=1)
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    palette = np.pad(colours[:, ::-1], ((0, 0), (0, 1))).tobytes()
    info = struct.pack("<IiiHH16xI4x", 40, width, height, 1, bits, len(colours))
    offset = 54 + len(palette)
    return b"BM" + struct.pack("<I4xI", offset + len(rows), offset) + info + palette + rows


def gif_of(indices, shared, palettes):
    """A frame for each palette of 256 colours; None takes the shared one."""
    height, width = indices.shape[1:]
    data = b"GIF89a" + struct.pack("<HHB2x", width, height, 0x87) + shared.tobytes()
    for frame, own in zip(indices, palettes, strict=True):
        data += b"," + struct.pack("<4xHH", width, height)
        data += b"\0" if own is None else b"\x87" + own.tobytes()
        codes = [256, *frame.ravel().tolist(), 257]  # so few that each has 9 bits
        stream = sum(code << 9 * place for place, code in enumerate(codes))
        length = (9 * len(codes) + 7) // 8
        data += bytes([8, length]) + stream.to_bytes(length, "little") + b"\0"
    return data + b";"


def flo_of(flow):
    return struct.pack("<fii", 202021.25, *flow.shape[1::-1]) + flow.astype("<f4").tobytes()


def profile(space=b"RGB ", length=300):
    return length.to_bytes(4) + bytes(12) + space + noise(length - 20).tobytes()


def camera_exif(orientation=1, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif[271], exif[274] = "Maker", orientation
    exif[0x8769] = {36867: "2020:01:02 03:04:05", 40962: 4000, 40963: 3000, 33434: 0.125}
    exif[0x8825] = {1: "N", 2: (60.0, 10.0, 30.5)}
    return exif.tobytes()


def written(picture, format, **options):
    if isinstance(picture, np.ndarray):
        picture = formats.Picture(picture)
    file = io.BytesIO()
    formats.write(picture, file, format, formats.WriteOptions(**options))
    return file.getvalue()


def loaded(source, **options):
    """Read, and hold the probe to the same answer."""
    picture = formats.read(source, formats.ReadOptions(**options))
    header = formats.probe(source, formats.ReadOptions(**options))
    assert (header.shape, header.dtype) == (picture.pixels.shape, picture.pixels.dtype)
    assert picture.pixels.dtype.isnative
    assert picture.layout is None or picture.pixels.flags.c_contiguous
    return picture


def pillow_pixels(data, mode=None):
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


def every_kind():
    """One small file of each kind that takes its own path through a reader."""
    rgb, rgba, grey = noise((9, 14, 3)), noise((9, 14, 4)), noise((9, 14))
    frames = noise((3, 9, 14, 3))
    palette = indexed(grey % 7, noise((7, 3)))
    tags = {"exif": camera_exif(6), "icc_profile": profile()}
    return {
        "png": by_pillow(rgba, "PNG", **tags),
        "png-palette": by_pillow(palette, "PNG", transparency=2),
        "png-animated": animation(frames, "PNG"),
        "jpeg": by_pillow(rgb, "JPEG", **tags),
        "jpeg-progressive": by_pillow(grey, "JPEG", progressive=True),
        "jpeg-cmyk": by_pillow(Image.fromarray(rgb).convert("CMYK"), "JPEG"),
        "tiff": by_pillow(rgb, "TIFF", **tags),
        "tiff-lzw": by_pillow(palette, "TIFF", compression="tiff_lzw"),
        "tiff-lzw-long": by_tifffile(noise((70, 70)), compression="lzw"),
        "tiff-fax": by_pillow(grey > 99, "TIFF", compression="group4"),
        "tiff-jpeg": by_tifffile(rgb, compression="jpeg"),
        "tiff-pages": by_tifffile(frames, photometric="rgb", compression="packbits", bigtiff=True),
        "tiff-tiled": by_tifffile(
            noise((20, 20), np.float32), tile=(16, 16), compression="zlib", predictor=True
        ),
        "webp": by_pillow(rgba, "WEBP", **tags),
        "webp-lossless": by_pillow(rgb, "WEBP", lossless=True),
        "webp-animated": animation(frames, "WEBP"),
        "gif": animation(frames // 128 * 255, "GIF"),
        "gif-palettes": gif_of(frames[..., 0], noise((256, 3)), [RAMP, None, RAMP[::-1]]),
        "bmp": by_pillow(np.tile(rgb, (1, 2, 1)), "BMP"),
        "bmp-palette": bmp_of(grey % 7, noise((7, 3)), bits=4),
        "bmp-fields": written(rgba, "bmp"),
        "pbm": by_pillow(grey > 99, "PPM"),
        "ppm": by_pillow(rgb, "PPM"),
        "pgm-plain": b"P2 # comment\n3 2\n9\n1 2 3\n4 5 6",
        "pfm": by_pillow(noise((9, 14), np.float32), "PPM"),
        "flo": flo_of(noise((4, 5, 2), np.float32)),
        "npy": saved(np.save, noise((4, 5, 2), np.float32)),
        "npz": saved(np.savez_compressed, noise((4, 5, 2), np.int16)),
    }


OPENCV_YAML = """%YAML:1.0
---
image_width: 64
image_height: 48
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 5.0e+01, 0., 31.5, 0.,
       52., 24., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 5
   cols: 1
   dt: d
   data: [ -0.2, 0.05, 1e-3, -2.0e-3, 0. ]
"""
OPENCV_XML = """<?xml version="1.0"?>
<opencv_storage>
<image_Width>64</image_Width><image_Height>48</image_Height> <!-- a comment -->
<Camera_Matrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt>
  <data>50. 0. 31.5 0. 52. 24.
    0. 0. 1.</data></Camera_Matrix>
<Distortion_Coefficients type_id="opencv-matrix"><rows>5</rows><cols>1</cols><dt>d</dt>
  <data>-0.2 0.05 1e-3 -2e-3 0.</data></Distortion_Coefficients>
</opencv_storage>
"""
ROS_YAML = """image_width: 64
image_height: 48
camera_matrix: {rows: 3, cols: 3, data: [50, 0, 31.5, 0, 52, 24, 0, 0, 1]}
distortion_model: equidistant
distortion_coefficients: {rows: 1, cols: 4, data: [0.1, 0.01, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [0.8, 0.6, 0, -0.6, 0.8, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [40, 0, 30, -4, 0, 40, 20, 0, 0, 0, 1, 0]}
"""
