"""The pictures that Pillow decodes: GIF, some BMP, and the animations of PNG and WebP."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import Image

from ...ops.errors import WarpmillError
from .colour import pack_palette
from .limits import check_pixels, chosen_frames
from .picture import Header, Metadata, Parsed, ReadOptions

Image.MAX_IMAGE_PIXELS = None  # --max-pixels stands in its place


def parse(file: BinaryIO, options: ReadOptions, format: str, metadata: Metadata) -> Parsed:
    file.seek(0)
    return parse_image(Image.open(file, formats=[format.upper()]), options, format, metadata)


def parse_image(
    image: Image.Image, options: ReadOptions, format: str, metadata: Metadata
) -> Parsed:
    width, height = image.size
    check_pixels(width * height, options)
    count: int = getattr(image, "n_frames", 1)
    frames = chosen_frames(count, options)
    lost_palette = options.labels and (format, image.mode) == ("bmp", "1")  # black and white
    if lost_palette:
        metadata = replace(metadata, palette=pack_palette(np.array([[0] * 3, [255] * 3])))
    if options.labels and image.mode == "P":
        mode = "P"
        metadata = replace(metadata, palette=_palette(image))
    else:
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if image.has_transparency_data else ""
    header = Header.of_image(
        format, height, width, len(mode), frames=len(frames), alpha="A" in mode, metadata=metadata
    )

    def decode() -> np.ndarray:
        pixels = np.empty((len(frames), height, width, len(mode)), np.uint8)
        for target, frame in zip(pixels, frames, strict=True):
            for step in range(image.tell(), frame + 1):  # each frame is drawn over the last
                image.seek(step)
                if image.size != (width, height):
                    raise ValueError(f"frame {step} lies outside the picture")
            if mode == "P" and image.mode != "P":
                raise WarpmillError("its frames have different palettes, so they are not labels")
            converted = image if image.mode == mode else image.convert(mode)
            target[...] = np.asarray(converted).reshape(target.shape)
        return (pixels & 1 if lost_palette else pixels).reshape(header.shape)

    return Parsed(header, decode, count)


def _palette(image: Image.Image) -> bytes:
    swatch = Image.new("P", (1, 1))  # asking the image itself would decode it
    swatch.putpalette(image.palette or b"")
    colours = np.array(swatch.getpalette(), np.uint8).reshape(-1, 3)
    clear = image.info.get("transparency", b"")
    return pack_palette(colours, b"\xff" * clear + b"\0" if isinstance(clear, int) else clear)
