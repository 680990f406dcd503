"""Colour handling that several formats share: profiles, palettes and conversions."""

import numpy as np

MAX_PROFILE_BYTES = 255 * 65519  # all that JPEG can hold


def fitting_profile(icc: bytes | None, *, grey: bool) -> bytes | None:
    """The ICC profile, if it describes pixels of this colour type."""
    if icc and icc[16:20] == (b"GRAY" if grey else b"RGB ") and len(icc) <= MAX_PROFILE_BYTES:
        return icc
    return None


def rgb_from_inverted_cmyk(blank: np.ndarray) -> np.ndarray:
    """R = (1 - C)(1 - K), and so on, given 1 - C, 1 - M, 1 - Y and 1 - K at full integer scale."""
    full = np.iinfo(blank.dtype).max
    product = np.multiply(blank[..., :3], blank[..., 3:4], dtype=f"u{2 * blank.itemsize}")
    product += full // 2
    product //= full
    return product.astype(blank.dtype)


def grey_as_rgb(pixels: np.ndarray) -> np.ndarray:
    """HWC pixels as RGB or RGBA, for a format that has no grey."""
    channels = pixels.shape[2]
    return pixels if channels > 2 else pixels.take([0, 0, 0, 1][: channels + 2], axis=2)


def pack_palette(colours: np.ndarray, alphas: bytes = b"") -> bytes:
    """`Metadata.palette` from rows of R, G, B and the alphas of the first few."""
    table = np.full((len(colours), 4), 255, np.uint8)
    table[:, :3] = colours
    table[: len(alphas), 3] = np.frombuffer(alphas[: len(table)], np.uint8)
    return table.tobytes()


def palette_table(palette: bytes, length: int) -> np.ndarray:
    """At least `length` rows of R, G, B, A. An index with no colour, such as a fill, is black."""
    padded = palette + b"\0\0\0\xff" * (length - len(palette) // 4)
    return np.frombuffer(padded, np.uint8).reshape(-1, 4)
