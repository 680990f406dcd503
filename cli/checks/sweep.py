"""The built-in cases of `parity`.

Each kernel has to be compiled, so options take turns where they could be multiplied. The inputs
are seeded noise, on which any slip in position or weight is large.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from ... import ops
from ...ops.borders import BORDERS
from ...ops.engine.dtypes import NUMPY
from ...ops.filters import FILTERS
from ..settings import Settings
from .opencv_sampling import snapped
from .reference import BLENDED_DTYPES
from .verdict import Verdict, judge

_HEIGHT, _WIDTH = 29, 37  # odd and unequal, so that no vector fits and swapped axes show
_OUTPUT = (31, 43)
_PLAIN_BORDERS = ("constant", "replicate", "reflect", "reflect101", "wrap")
_SELF_EVIDENT = ("interp", "border", "padding", "kind", "axis", "size", "kernel", "model")
_FILL = (7, 200, 90, 33, 120)


@dataclass(frozen=True)
class Case:
    step: str
    name: str
    src: ops.Tensor
    arguments: dict[str, Any]


def verdicts(settings: Settings) -> list[Verdict]:
    groups = (_remaps, _map_forms, _grids, _matrices, _lenses, _resizes, _moves, _pools, _values)
    cases = [case for group in (*groups, _beyond_opencv) for case in group()]
    console = Console(stderr=True)
    hidden = settings.quiet or not console.is_terminal
    return [
        judge(case.step, case.name, case.src, case.arguments, settings)
        for case in track(cases, "Comparing", console=console, transient=True, disable=hidden)
    ]


def _case(step: str, src: ops.Tensor, note: str = "", **arguments: Any) -> Case:
    words = [note] if note else []
    for name, value in arguments.items():
        if isinstance(value, str):
            words.append(value if name in _SELF_EVIDENT else f"{name}={value}")
        elif isinstance(value, bool):
            words.append(f"{'' if value else 'no-'}{name.replace('_', '-')}")
    form = f"{src.element} C{src.size('C')}"
    form += "" if src.layout in ("HW", "HWC") else f" {src.layout}"
    return Case(step, " ".join([form, *words]), src, arguments)


def _noise(dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    random, kind = np.random.default_rng(shape), NUMPY[dtype]
    if kind.kind == "f":
        return random.random(shape).astype(kind)
    return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, endpoint=True)


def _image(dtype: str = "u8", channels: int = 3, layout: str = "HWC", **sizes: int) -> ops.Tensor:
    sizes = {"N": 2, "H": _HEIGHT, "W": _WIDTH, "C": channels} | sizes
    return ops.tensor(_noise(dtype, tuple(sizes[axis] for axis in layout)), layout)


def _images() -> Iterator[ops.Tensor]:
    """Five in a row have every dtype and every channel count, paired anew each round."""
    for turn in cycle(range(25)):
        yield _image(BLENDED_DTYPES[turn % 5], (3, 1, 4, 2, 5)[(turn + turn // 5) % 5])


def _scattered(reach: int = 10) -> np.ndarray:
    """A map of points in and around the source."""
    return (_noise("f32", (*_OUTPUT, 2)) * np.add((_WIDTH, _HEIGHT), 2 * reach) - reach).astype("f")


def _sampling(src: ops.Tensor, interp: str, border: str) -> dict[str, Any]:
    options: dict[str, Any] = {"interp": interp, "border": border}
    if border == "constant":
        options["fill"] = _FILL[: src.size("C")] if src.dtype.kind != "f" else 0.25
    if border == "transparent":
        options["onto"] = _noise(src.element, (*_OUTPUT, src.size("C")))
    return options


def _remaps() -> Iterator[Case]:
    points = snapped(_scattered())
    points[:4] = np.rint(points[:4] * 2) / 2  # pixel centres and ties
    for (interp, border), src in zip(product(FILTERS, BORDERS), _images(), strict=False):
        yield _case("remap", src, map_xy=points, **_sampling(src, interp, border))
    for dtype in ("i8", "i32"):
        yield _case("remap", _image(dtype), map_xy=points, interp="nearest")
    yield _case("remap", _image(), map_xy=points, border="wrap,replicate")
    yield _case("remap", _image("f32", 6, "NCHW"), map_xy=points, interp="cubic")
    for border in ("reflect", "reflect101", "wrap"):
        yield _case(
            "remap", _image(), "far outside", map_xy=snapped(_scattered(900)), border=border
        )
    yield _case("remap", _image(H=1, W=2), "2x1", map_xy=points, border="reflect101")
    odd = points.copy()
    odd.flat[::7] = np.resize([np.nan, np.inf, -np.inf, 1e10, -1e10], odd.flat[::7].shape)
    yield _case("remap", _image(), "NaN and huge", map_xy=odd, fill=9)


def _map_forms() -> Iterator[Case]:
    points, src = _scattered(), _image("f32", 1, "HW")
    steps = snapped(points)
    yield _case("remap", _image(), "unsnapped", map_xy=points)
    yield _case("remap", src, "unsnapped", map_xy=points, interp="cubic")
    yield _case("remap", src, "unsnapped", map_xy=points, like="opencv4")
    yield _case("remap", src, "two planes", map_xy=steps[..., 0], map_y=steps[..., 1])
    yield _case("remap", src, "f64 map", map_xy=steps.astype(np.float64))
    yield _case("remap", src, "i16 map", map_xy=steps.astype(np.int16))
    yield _case("remap", src, map_xy=snapped(steps / 4), coords="offset")
    for coords in ("normalized", "st"):
        yield _case("remap", src, map_xy=_noise("f32", points.shape) * 2.4 - 1.2, coords=coords)


def _grids() -> Iterator[Case]:
    grid = _noise("f32", (2, *_OUTPUT, 2)) * 2.8 - 1.4
    on_steps = snapped(grid * 16) / 16  # for a span of 32 pixels
    options = product(("nearest", "linear", "cubic"), ("zeros", "border", "reflection"))
    for (interp, padding), aligned in zip(options, cycle((False, True)), strict=False):
        src = _image("f32", 3, "NCHW", H=32 + aligned, W=64 + aligned)
        given = {"interp": interp, "padding": padding, "align_corners": aligned}
        yield _case("grid-warp", src, grid=grid if interp == "nearest" else on_steps, **given)
    theta = np.array([[[0.9, 0.4, 0.1], [-0.3, 1.1, 0]], [[0, 1.3, 0], [0.7, 0, -0.2]]], "f")
    src = _image("f32", 3, "NCHW")
    yield _case("grid-warp", src, grid=grid, padding="reflection", align_corners=False)
    for aligned in (False, True):
        yield _case("grid-warp", src, "theta", grid=theta, size=_OUTPUT, align_corners=aligned)


def _matrices() -> Iterator[Case]:
    on_steps = np.array([[29, 11, -213], [-7, 37, 15]]) / 32
    shear = (0.93, 0.31, -2.2, -0.27, 1.08, 4.9)
    tilt = (1.1, 0.2, -3.3, -0.1, 0.9, 2.7, 0.004, -0.003, 1)
    borders, images = cycle(_PLAIN_BORDERS), _images()
    for interp in FILTERS:
        for step, options in (
            ("affine", {"matrix": on_steps, "inverse": True}),
            ("perspective", {"matrix": tilt, "size": _OUTPUT}),
        ):
            src = next(images)
            yield _case(step, src, **options, **_sampling(src, interp, next(borders)))
    src = _image("f32", 3)
    yield _case("affine", src, matrix=shear, size=_OUTPUT)
    yield _case("affine", src, matrix=shear, expand=True)
    yield _case(
        "affine", src, matrix=shear, size=_OUTPUT, **_sampling(src, "linear", "transparent")
    )
    yield _case("perspective", src, matrix=tilt, inverse=True)
    yield _case("perspective", src, matrix=tilt, expand=True)
    yield _case("rotate", src, "30", degrees=30)
    yield _case("rotate", src, "200", degrees=200, size=_OUTPUT, inverse=True)
    yield _case("rotate", _image(), "-17", degrees=-17, interp="cubic", expand=True)
    for degrees in (90, 180, 270):
        yield _case("rotate", _image(), str(degrees), degrees=degrees, expand=True)


def _lenses() -> Iterator[Case]:
    matrix = [[70, 0, 33.2], [0, 68, 22.9], [0, 0, 1]]
    coefficients = (-0.3, 0.1, 2e-3, -1e-3, 0.02, 0.03, -0.01, 5e-3)
    coefficients += (3e-3, 1e-3, -2e-3, 1e-3, 0.02, -0.01)  # thin prism and tilt
    src = _image("f32", 3, H=48, W=64)
    for count, keep in ((5, "same"), (5, "all"), (8, "valid"), (14, "same")):
        camera = ops.Camera(matrix, coefficients[:count])
        yield _case("undistort", src, f"{count} coefficients", camera=camera, keep=keep)
    turn = [[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]]
    view = [[60, 0, 20, 0], [0, 60, 24, 0], [0, 0, 1, 0]]
    camera = ops.Camera(matrix, coefficients[:5], rectification=turn, projection=view)
    yield _case("undistort", _image(H=48, W=64), "R and P", camera=camera, interp="cubic")
    camera = ops.Camera(matrix, (0.05, -0.02, 0.01, -0.003))
    yield _case("undistort", src, camera=camera, model="fisheye")


def _resizes() -> Iterator[Case]:
    options = product((*FILTERS, "area"), ("83x50", "16x12"))
    for (interp, size), src in zip(options, _images(), strict=False):
        plain = {"antialias": False} if size == "16x12" else {}
        yield _case("resize", src, "", size=size, interp=interp, **plain)
    yield _case("resize", _image(), size="60x11", antialias=False)


def _moves() -> Iterator[Case]:
    images = _images()
    for axis in ("x", "y", "xy"):
        yield _case("flip", next(images), axis=axis)
    yield _case("crop", _image(), "20x11+5+7", width=20, height=11, x=5, y=7)
    yield _case("crop", _image(), "20x12", width=20, height=12)
    yield _case("crop", _image("i32"), "50x20-4+15", width=50, height=20, x=-4, y=15, fill=-3)
    for border in (*_PLAIN_BORDERS, "wrap,reflect"):
        yield _case("pad", next(images), pads=(3, 70, 90, 1), border=border, fill=5)


def _pools() -> Iterator[Case]:
    windows: dict[str, dict[str, Any]] = {
        "2": {"kernel": 2},
        "3, stride 2, pad 1": {"kernel": 3, "stride": 2, "pad": 1},
        "stride 3": {"kernel": "2x4", "stride": 3, "pad": (1, 0, 0, 1), "ceil": True},
        "2, dilation 3": {"kernel": 2, "stride": 1, "dilation": 3, "pad": "same"},
        "": {"kernel": "global"},
    }
    images = _images()
    for kind, (note, window) in product(("max", "avg"), windows.items()):
        yield _case("pool", next(images), note, kind=kind, **window)
    src = _image("f32", 5, "NCHW")
    yield _case("pool", src, "4, pad 1", kind="avg", kernel=4, pad=1, ceil=True, count_pad=True)


def _values() -> Iterator[Case]:
    halves = ops.tensor(np.arange(-40, 600, dtype=np.float32).reshape(20, 32) / 2)
    yield _case("cast", halves, "ties", dtype="u8")
    yield _case("cast", _image("i16"), dtype="i8")
    yield _case("cast", _image("i32"), dtype="f32")
    yield _case("cast", _image(), dtype="f32", scale=True)
    yield _case("cast", _image("f32"), dtype="u16", scale=True)
    yield _case("cast", _image("u16"), "by 0.01", dtype="u8", scale=0.01)
    yield _case("normalize", _image(), mean=(124, 116, 104), std=(58, 57, 59))


def _beyond_opencv() -> Iterator[Case]:
    """Listed so that the table shows what it cannot vouch for."""
    points = _scattered()
    yield _case("remap", _image("i32"), map_xy=points, interp="linear")
    yield _case("remap", _image("f16"), map_xy=points, interp="nearest")
    yield _case("remap", _image(H=1, W=40000), "40000 wide", map_xy=points)
    yield _case("remap", _image(), map_xy=points, like="acl")
    yield _case("resize", _image(), size="16x12", antialias=True)
    yield _case("resize", _image(), size="60x11", interp="area")
    yield _case("pool", _image("f32", 1, "DHW", D=4), kind="max", kernel=2)
