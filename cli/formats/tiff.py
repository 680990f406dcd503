"""TIFF, through tifffile, which gives the samples as stored. Their meaning is applied here."""

import io
import logging
import math
from typing import BinaryIO, cast

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILLORDER, PHOTOMETRIC, TiffPage

from ...ops.errors import WarpmillError
from . import exif, lzw
from .colour import fitting_profile, pack_palette, palette_table, rgb_from_inverted_cmyk
from .directories import EXIF_POINTER, GPS_POINTER, SHORT, Directory, Field, Reader, Writer
from .limits import check_pixels, chosen_frames
from .picture import Header, Metadata, Parsed, Picture, ReadOptions, WriteOptions
from .source import damaged, read_at, size_of

# It logs damage and carries on; the damage that matters is looked for below.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)

_DESCRIPTION, _RESOLUTION_UNIT, _NO_UNIT = 270, 296, 1
_RESOLUTION = (exif.X_RESOLUTION, exif.Y_RESOLUTION, _RESOLUTION_UNIT)
_CREDITS = (269, _DESCRIPTION, 271, 272, 305, 306, 315, 316, 33432)  # title to copyright
# The tags of a page that are EXIF, as against those that say how its samples are stored.
_EXIF_TAGS = frozenset((exif.ORIENTATION, EXIF_POINTER, GPS_POINTER, *_RESOLUTION, *_CREDITS))
_COLOUR_SAMPLES = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_CLASSIC_BYTES = 2**32 - 2**26  # leaves room for the directories and the metadata


def parse(file: BinaryIO, options: ReadOptions) -> Parsed:
    tiff = tifffile.TiffFile(file, name="picture.tif", _useframes=False, is_ome=False)
    every_page = _full_pages(tiff, file)
    pages = [every_page[index] for index in chosen_frames(len(every_page), options)]
    first = pages[0]
    if len({_appearance(page, options) for page in pages}) > 1:
        raise WarpmillError(
            f"its {len(pages)} pages differ in size, type or orientation: choose one with --frame"
        )
    for page in pages:
        _check_page(page, size_of(file), options)
    channels, dtype = _decoded_form(first, options)
    has_palette = options.labels and first.photometric == PHOTOMETRIC.PALETTE
    if has_palette and len({_colours(page).tobytes() for page in pages}) > 1:
        raise WarpmillError("its pages have different palettes: choose one with --frame")
    metadata = Metadata(
        icc=first.iccprofile if isinstance(first.iccprofile, bytes) else None,
        exif=_read_exif(file, first),
        palette=pack_palette(_colours(first)) if has_palette and dtype == np.uint8 else None,
    )
    header = Header.of_image(
        "tiff",
        first.imagelength,
        first.imagewidth,
        channels,
        dtype,
        frames=len(pages),
        alpha=_alpha_kind(first) != EXTRASAMPLE.UNSPECIFIED,
        metadata=metadata,
    )

    def decode() -> np.ndarray:
        for page in pages:
            if page.compression == COMPRESSION.LZW:
                _check_lzw(file, page)
        if len(pages) == 1:
            return _decode(first, options).reshape(header.shape)
        pixels = np.empty(header.shape, dtype)
        for target, page in zip(pixels, pages, strict=True):
            target[...] = _decode(page, options).reshape(target.shape)
        return pixels

    return Parsed(header, decode, len(every_page))


def _full_pages(tiff: tifffile.TiffFile, file: BinaryIO) -> list[TiffPage]:
    """The pages, less thumbnails, pyramid levels and masks."""
    reader = Reader(file)
    offset, seen = reader.first, set()
    while offset:  # tifffile would take a broken chain for a shorter one
        if offset in seen:
            raise damaged("tiff", "its pages form a loop")
        seen.add(offset)
        offset = reader.following(offset)
    pages = [cast(TiffPage, tiff.pages[index]) for index in range(len(seen))]
    if not pages:
        raise damaged("tiff", "it has no pages")
    if (tiff.imagej_metadata or {}).get("images", 1) > len(pages):
        raise WarpmillError("it is an ImageJ stack without a page for each frame: save it as .npy")
    return [page for page in pages if not (page.is_reduced or page.is_mask)] or pages


def _appearance(page: TiffPage, options: ReadOptions) -> tuple[object, ...]:
    orientation = page.tags.valueof(exif.ORIENTATION, 1)
    size = (page.imagelength, page.imagewidth)
    return size, _decoded_form(page, options), _alpha_kind(page), orientation


def _check_page(page: TiffPage, file_bytes: int, options: ReadOptions) -> None:
    check_pixels(math.prod(page.chunks) // page.samplesperpixel, options)
    offsets, counts = page.dataoffsets, page.databytecounts
    if min(len(offsets), len(counts)) < math.prod(page.chunked):
        raise damaged("tiff", "strips or tiles are missing")
    if any(offset + count > file_bytes for offset, count in zip(offsets, counts, strict=False)):
        raise damaged("tiff", "it ends early")


def _check_lzw(file: BinaryIO, page: TiffPage) -> None:
    for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False):
        stream = read_at(file, offset, count)
        if page.fillorder == FILLORDER.LSB2MSB:
            stream = bytes(imagecodecs.bitorder_decode(stream))
        if stream and not lzw.is_sound(stream):
            raise damaged("tiff", "its LZW codes are wrong, or older than TIFF 5")


def _decoded_form(page: TiffPage, options: ReadOptions) -> tuple[int, np.dtype]:
    """The channel count and dtype that `_decode` gives."""
    kind, samples, dtype = page.photometric, page.samplesperpixel, page.dtype
    if dtype is None or dtype.kind not in "biuf" or page.imagedepth != 1:
        raise WarpmillError("its type of sample is not supported: save it as .npy")
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    is_short_unsigned = dtype in (np.uint8, np.uint16)
    if (
        samples < _COLOUR_SAMPLES.get(kind, math.inf)  # pyright: ignore
        or (kind == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG)
        or (kind == PHOTOMETRIC.SEPARATED and not is_short_unsigned)
        or (kind == PHOTOMETRIC.PALETTE and not (is_short_unsigned and samples == 1))
    ):
        name = getattr(kind, "name", kind)
        raise WarpmillError(f"its colour model ({name}) is not supported: convert it to RGB")
    if kind == PHOTOMETRIC.PALETTE and not options.labels:
        return 3, dtype
    return samples - (kind == PHOTOMETRIC.SEPARATED), dtype


def _alpha_kind(page: TiffPage) -> int:
    """Among several extra samples, alpha is just one more channel."""
    has_one_extra = page.samplesperpixel == _COLOUR_SAMPLES[PHOTOMETRIC(page.photometric)] + 1
    if has_one_extra and page.extrasamples:
        return page.extrasamples[0]
    return EXTRASAMPLE.UNSPECIFIED


def _colours(page: TiffPage) -> np.ndarray:
    """Rows of R, G, B, as wide as the indices."""
    if page.colormap is None:
        raise damaged("tiff", "its palette is missing")
    colours = page.colormap.T
    if page.bitspersample > 8:
        return colours
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)  # some store 0..255


@np.errstate(all="ignore")  # samples may be NaN, and alpha zero
def _decode(page: TiffPage, options: ReadOptions) -> np.ndarray:
    planes, _, height, width, interleaved = page.shaped
    stored = page.asarray(squeeze=False, maxworkers=1).reshape(planes, height, width, interleaved)
    pixels = np.moveaxis(stored[..., 0], 0, -1) if planes > 1 else stored[0]
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return pixels if options.labels else _colours(page).take(pixels[..., 0], axis=0)
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8  # 5-6-5 comes scaled
    white = {"u": 2**bits - 1, "i": 2 ** (bits - 1) - 1, "f": 1}[pixels.dtype.kind]
    if bits < 8 and pixels.dtype == np.uint8:
        pixels, white = (np.arange(white + 1) * 255 // white).astype(np.uint8)[pixels], 255
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] = ~pixels[..., 0] if pixels.dtype.kind == "i" else white - pixels[..., 0]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        rgb = rgb_from_inverted_cmyk(~pixels[..., :4])
        pixels = np.concatenate([rgb, pixels[..., 4:]], axis=2)
    if _alpha_kind(page) == EXTRASAMPLE.ASSOCALPHA:
        _straighten(pixels, white)
    return pixels


def _straighten(pixels: np.ndarray, opaque: int) -> None:
    """Undo premultiplied alpha in place, a row at a time to keep the floats few."""
    for row in pixels:
        alpha = row[:, -1:]
        colour = np.where(alpha > 0, row[:, :-1] * np.float64(opaque) / alpha, 0)
        row[:, :-1] = colour if row.dtype.kind == "f" else np.minimum(np.rint(colour), opaque)


def _read_exif(file: BinaryIO, page: TiffPage) -> bytes | None:
    reader = Reader(file)
    tags = reader.directory(page.offset, _EXIF_TAGS)
    if page.is_shaped or page.is_imagej or page.is_ome:  # these describe the old file's axes
        tags.pop(_DESCRIPTION, None)
    if page.resolutionunit == _NO_UNIT:
        tags = {tag: field for tag, field in tags.items() if tag not in _RESOLUTION}
    return exif.pack(tags, reader.dialect.order)


def write(picture: Picture, file: BinaryIO, format: str, options: WriteOptions) -> None:
    pixels, metadata = picture.pixels, picture.metadata
    channels = pixels.shape[3]
    colour_samples = 3 if channels in (3, 4) else 1
    photometric = PHOTOMETRIC.RGB if colour_samples == 3 else PHOTOMETRIC.MINISBLACK
    colormap = None
    if metadata.palette:
        photometric = PHOTOMETRIC.PALETTE
        colormap = palette_table(metadata.palette, 256)[:256, :3].T.astype(np.uint16) * 257
    extra = EXTRASAMPLE.UNASSALPHA if picture.alpha else EXTRASAMPLE.UNSPECIFIED
    tags, _ = exif.unpack(metadata.exif or b"")
    tags = {tag: field for tag, field in tags.items() if tag in _EXIF_TAGS}
    turn = tags.pop(exif.ORIENTATION, None)  # every page needs it
    page_tags = []
    if isinstance(turn, Field) and 1 <= turn.number <= 8:
        page_tags.append((exif.ORIENTATION, SHORT, 1, turn.number, False))
    buffer = io.BytesIO()  # tifffile seeks, and the file may be a pipe
    tifffile.imwrite(
        buffer,
        pixels[..., 0] if channels == 1 else pixels,
        bigtiff=pixels.nbytes > _CLASSIC_BYTES,
        photometric=photometric,
        planarconfig="contig" if channels > 1 else None,
        extrasamples=[extra] * (channels - colour_samples) or None,
        colormap=colormap,
        iccprofile=fitting_profile(metadata.icc, grey=photometric == PHOTOMETRIC.MINISBLACK),
        compression="zlib" if options.compression else None,
        compressionargs={"level": options.compression} if options.compression else None,
        predictor=bool(options.compression) and colormap is None and pixels.dtype.char in "BbHh",
        extratags=page_tags,
        metadata=None,
        software=False,
        maxworkers=1,
    )
    if tags:
        _add_to_first_page(buffer, tags)
    file.write(buffer.getbuffer())


def _add_to_first_page(buffer: io.BytesIO, tags: Directory) -> None:
    """tifffile writes no EXIF directory, so a fuller copy of the first page's is appended."""
    reader = Reader(buffer)
    stored = reader.directory(reader.first)
    if exif.X_RESOLUTION in tags:
        stored.pop(_RESOLUTION_UNIT, None)  # tifffile's says that there is no unit
    writer = Writer(reader.dialect, size_of(buffer))
    first = writer.add(stored | tags, reader.following(reader.first))
    buffer.seek(0, io.SEEK_END)
    buffer.write(writer.data)
    buffer.seek(reader.dialect.offset.size)
    buffer.write(reader.dialect.offset.pack(first))
