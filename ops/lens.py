"""Removing lens distortion. Each pixel's source is computed on the way, so no map is stored."""

import math
from typing import Annotated, Literal

import numpy as np

from .arguments import Border, Fill, Interp, Mask, Onto, Result, require_plane
from .camera import Camera, undistorted
from .coordinates import coordinate_type
from .declare import Word, operation
from .engine.expr import Expr, cast, fma, param, select, sqrt
from .engine.stage import Table
from .errors import WarpmillError
from .filters import polynomial
from .forms import Form
from .sampling import resample
from .tensors import At, Tensor
from .transforms import project, transformed


@operation("load samples/distorted.png undistort samples/camera.yml save out/straight.png")
def undistort(
    src: Tensor,
    camera: Annotated[Camera, Word("camera", "An OpenCV or ROS calibration file.", "CAMERA")],
    *,
    interp: Interp = "linear",
    border: Border = "constant",
    fill: Fill = 0,
    onto: Onto = None,
    mask: Mask = False,
    model: Annotated[
        Literal["pinhole", "fisheye"] | None,
        Word("choice", "The lens model, if the calibration does not name it."),
    ] = None,
    keep: Annotated[
        Literal["same", "all", "valid"],
        Word("choice", "Keep the same camera matrix, all source pixels, or only valid ones."),
    ] = "same",
) -> Result:
    """Straighten what a calibrated camera saw, like cv2.undistort and its fisheye twin."""
    require_plane(src)
    if not isinstance(camera, Camera):
        raise WarpmillError("the camera must be an ops.Camera(matrix, distortion)")
    real, ideal = undistorted(camera, (src.size("W"), src.size("H")), model, keep)
    dtype = coordinate_type(src)

    def table(matrix: np.ndarray) -> Tensor:
        return Tensor(Form(Table(matrix.shape, dtype, lambda: matrix)))

    to_ray = np.linalg.inv(np.array(ideal.matrix) @ np.array(real.rectification))
    to_pixel = np.array(real.matrix) @ _sensor_tilt(*real.distortion[12:])
    rays = table(to_ray[:2] if np.array_equal(real.rectification or (), np.eye(3)) else to_ray)
    pixels = table(to_pixel if any(real.distortion[12:]) else to_pixel[:2])
    distort = _fisheye if real.model == "fisheye" else _pinhole

    def locate(at: At) -> dict[str, Expr]:
        x, y, *depth = transformed(rays, cast(at["W"], dtype), cast(at["H"], dtype))
        if depth:
            scale = select(depth[0] > 0, 1 / depth[0], math.nan)  # nothing is seen behind the lens
            x, y = x * scale, y * scale
        x, y = project(pixels, *distort(x, y, real.distortion))
        return {"H": y, "W": x}

    return resample(src, {}, locate, interp, border, fill, onto, mask)


def _pinhole(x: Expr, y: Expr, distortion: tuple[float, ...]) -> tuple[Expr, Expr]:
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = (param(k, x.dtype) for k in distortion[:12])
    r2 = fma(x, x, y * y)
    radial = polynomial(r2, [1, k1, k2, k3])
    if any(distortion[5:8]):
        radial = radial / polynomial(r2, [1, k4, k5, k6])
    scale = fma(x, 2 * p2, y * (2 * p1)) + radial
    if any(distortion[8:12]):
        p2, p1 = fma(s2, r2, p2 + s1), fma(s4, r2, p1 + s3)
    return fma(x, scale, p2 * r2), fma(y, scale, p1 * r2)


def _fisheye(x: Expr, y: Expr, distortion: tuple[float, ...]) -> tuple[Expr, Expr]:
    radius = sqrt(fma(x, x, y * y))
    angle = _arctangent(radius)
    bent = angle * polynomial(angle * angle, [1, *[param(k, x.dtype) for k in distortion]])
    scale = select(radius > 0, bent / radius, 1)
    return x * scale, y * scale


def _arctangent(x: Expr) -> Expr:
    """For x >= 0. Measured from the nearest multiple of 45 degrees, Taylor's series is short."""
    low, high = x < math.tan(math.pi / 8), x > math.tan(3 * math.pi / 8)
    rest = select(low, x, select(high, -1, x - 1)) / select(low, 1, select(high, x, x + 1))
    series = [(-1) ** n / (2 * n + 1) for n in range(8 if x.dtype == "f32" else 20)]
    small = rest * polynomial(rest * rest, series)
    return select(low, small, select(high, small + math.pi / 2, small + math.pi / 4))


def _sensor_tilt(about_x: float = 0, about_y: float = 0) -> np.ndarray:
    """The homography of OpenCV's tilted sensor model."""
    cx, sx, cy, sy = math.cos(about_x), math.sin(about_x), math.cos(about_y), math.sin(about_y)
    turn = np.array([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]]) @ [[1, 0, 0], [0, cx, sx], [0, -sx, cx]]
    onto = np.array([[turn[2, 2], 0, -turn[0, 2]], [0, turn[2, 2], -turn[1, 2]], [0, 0, 1]])
    return onto @ turn
