"""Layouts: which axis is which, and how the blocked ones are stored."""

from collections.abc import Sequence
from typing import Literal, get_args

from .engine.expr import Expr, select
from .engine.stage import Computed, Stage
from .errors import WarpmillError

Layout = Literal[
    "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW", "NWC", "NCW", "DHW", "NDHWC", "NCDHW",
    "NC4HW4", "C4NHW4", "NC16HW16",
]  # fmt: skip
LAYOUTS: tuple[str, ...] = get_args(Layout)
SPATIAL = "DHW"

# The stored axes before the lanes, where C counts blocks; and the lanes in a block.
_BLOCKED = {"NC4HW4": ("NCHW", 4), "C4NHW4": ("CNHW", 4), "NC16HW16": ("NCHW", 16)}


def axes_of(layout: str) -> str:
    """The axes that operations see: a blocked layout is NCHW to them."""
    return "NCHW" if layout in _BLOCKED else layout


def rank_of(layout: str) -> int:
    """Of the stored array."""
    return 5 if layout in _BLOCKED else len(layout)


def is_blocked(layout: str | None) -> bool:
    return layout in _BLOCKED


def usual_layout(shape: Sequence[int]) -> str | None:
    """The layout of an array that names none, where there can be no doubt."""
    if len(shape) == 2:
        return "HW"
    return "HWC" if len(shape) == 3 and shape[2] <= 4 else None


def with_axis(layout: str, axis: str) -> str:
    """The nearest layout that also has a batch (N) or channel (C) axis."""
    if axis in axes_of(layout):
        return layout
    if layout == "DHW":
        return "NDHWC"
    return "N" + layout if axis == "N" else layout + "C"


def unpack(stored: Stage, layout: str, channels: int | None) -> Stage:
    """Check an array against its layout, and give it the axes that operations see."""
    if layout not in LAYOUTS:
        raise WarpmillError(f"no layout is called {layout!r}: choose from {', '.join(LAYOUTS)}")
    rank = rank_of(layout)
    if len(stored.shape) != rank:
        raise WarpmillError(f"{layout} needs rank {rank}, and the shape is {show(stored.shape)}")
    if layout not in _BLOCKED:
        have = stored.shape[layout.index("C")] if "C" in layout else 1
        if channels not in (None, have):
            raise WarpmillError(f"--channels says {channels}, and this {layout} array has {have}")
        return stored

    order, lanes = _BLOCKED[layout]
    if stored.shape[-1] != lanes:
        raise WarpmillError(
            f"{layout} ends in {lanes} lanes, and the shape is {show(stored.shape)}"
        )
    sizes = dict(zip(order, stored.shape, strict=False))
    room = sizes["C"] * lanes
    sizes["C"] = room if channels is None else channels
    if not room - lanes < sizes["C"] <= room:
        raise WarpmillError(
            f"--channels says {channels}, and these blocks hold {room - lanes + 1} to {room}"
        )

    def element(n: Expr, c: Expr, y: Expr, x: Expr) -> Expr:
        at = {"N": n, "C": c // lanes, "H": y, "W": x}
        return stored.read(*[at[axis] for axis in order], c % lanes)

    return Computed([sizes[axis] for axis in "NCHW"], stored.dtype, element)


def pack(stage: Stage, layout: str | None) -> Stage:
    """The inverse of unpack. Spare lanes are zero."""
    if layout not in _BLOCKED:
        return stage
    order, lanes = _BLOCKED[layout]
    sizes = dict(zip("NCHW", stage.shape, strict=True))
    has_spare_lanes = sizes["C"] % lanes
    sizes["C"] = -(-sizes["C"] // lanes)

    def element(*position: Expr) -> Expr:
        at = dict(zip(order, position, strict=False))
        channel = at["C"] * lanes + position[-1]
        value = stage.read(at["N"], channel, at["H"], at["W"])
        return select(channel < stage.extents[1], value, 0) if has_spare_lanes else value

    return Computed([*[sizes[axis] for axis in order], lanes], stage.dtype, element)


def show(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "a scalar"
