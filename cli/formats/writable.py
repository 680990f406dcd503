"""Whether a format can hold a tensor without loss, decided before any pixel is computed."""

import numpy as np
from numpy.typing import DTypeLike

from ...ops.errors import WarpmillError
from ...ops.layouts import usual_layout
from .catalog import FORMATS, WRITABLE_FORMATS, Holds
from .picture import WriteOptions, dtype_name, shape_name

_IMAGE_LAYOUTS = ("HW", "HWC", "NHW", "NHWC")


def check_writable(
    format: str,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    layout: str | None = None,
    alpha: bool = False,
    options: WriteOptions | None = None,
    *,
    labels: bool = False,
) -> None:
    """Refuse to narrow a dtype, drop a channel or a frame, or blur labels. `layout` may be any."""
    options = options or WriteOptions()
    if format not in WRITABLE_FORMATS:
        raise WarpmillError(
            f"{format} files cannot be written: "
            f"use a suffix or a --format out of {', '.join(WRITABLE_FORMATS)}"
        )
    if options.quality is not None and not 1 <= options.quality <= 100:
        raise WarpmillError(f"--quality is 1 to 100, not {options.quality}")
    if options.compression is not None and not 0 <= options.compression <= 9:
        raise WarpmillError(f"--compression is 0 to 9, not {options.compression}")
    holds = FORMATS[format].holds
    if holds is None:
        return
    name = format.upper()
    if labels and (format == "jpeg" or (format == "webp" and options.quality is not None)):
        raise WarpmillError(f"lossy {name} would invent classes in labels: save them as PNG")
    frames, height, width, channels = image_sizes(shape, layout)
    if frames > 1 and not holds.frames:
        raise WarpmillError(
            f"{name} holds one picture, and there are {frames}: "
            "put {n} in the output's name, or save as TIFF or .npy"
        )
    _check_channels(name, holds, channels, alpha)
    _check_dtype(name, holds, np.dtype(dtype))
    if not 0 < min(height, width) <= max(height, width) <= holds.longest_side:
        raise WarpmillError(
            f"{name} holds sides of 1 to {holds.longest_side} pixels, and the picture is "
            f"{width}x{height}: add `resize` or `crop`, or save as TIFF or .npy"
        )


def image_sizes(shape: tuple[int, ...], layout: str | None) -> tuple[int, int, int, int]:
    """Frames, height, width and channels."""
    layout = layout or usual_layout(shape)
    if layout is None:
        raise WarpmillError(
            f"an array of shape {shape_name(shape)} is not plainly an image: "
            "name its axes with `load --layout`, or save as .npy"
        )
    if layout not in _IMAGE_LAYOUTS:
        is_planar = "H" in layout and "D" not in layout
        step = f"add `layout {'NHWC' if 'N' in layout else 'HWC'}`, or " if is_planar else ""
        raise WarpmillError(f"an image file cannot hold the layout {layout}: {step}save as .npy")
    sizes = dict(zip(layout, shape, strict=True))
    return sizes.get("N", 1), sizes["H"], sizes["W"], sizes.get("C", 1)


def _check_channels(name: str, holds: Holds, channels: int, alpha: bool) -> None:
    if channels in (holds.channels or range(1, 2**16)):
        return
    if alpha:
        raise WarpmillError(f"{name} cannot hold the alpha channel: save as PNG, WebP or TIFF")
    others = "TIFF or .npy" if holds.channels else ".npy"
    raise WarpmillError(f"{name} cannot hold a channel count of {channels}: save as {others}")


def _check_dtype(name: str, holds: Holds, dtype: np.dtype) -> None:
    if holds.dtypes is None or dtype_name(dtype) in holds.dtypes:
        return
    if "u8" not in holds.dtypes:
        step = f"`cast {holds.dtypes[0]}`"
    elif dtype.kind == "f":
        step = "`cast u8` (with `--scale 255` for values in 0..1)"
    elif dtype == np.uint16:
        step = "`cast u8` (with `--scale 1/257` for values in 0..65535)"
    else:
        step = f"`cast {'u16' if 'u16' in holds.dtypes else 'u8'}` (with a `--scale` if needed)"
    raise WarpmillError(
        f"{name} cannot hold {dtype_name(dtype)} values: add {step}, or save as TIFF or .npy"
    )
