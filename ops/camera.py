"""A calibrated camera, and the distortion-free camera that `undistort` turns it into."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .errors import WarpmillError

Model = Literal["pinhole", "fisheye"]
Keep = Literal["same", "all", "valid"]
Matrix = tuple[tuple[float, ...], ...]

_COEFFICIENT_COUNTS = {"pinhole": (4, 5, 8, 12, 14), "fisheye": (4,)}
# A flat picture stretches without bound towards 90 degrees from the axis; here it is 33-fold.
_WIDEST_ANGLE = np.radians(80)
_USABLE_ZOOM = (0.1, 10)


@dataclass(frozen=True, init=False)
class Camera:
    """Intrinsics in OpenCV's conventions. Array-likes are stored as tuples, matrices by rows.

    A pinhole's distortion is k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tx, ty]]]] and a
    fisheye's is k1, k2, k3, k4. `size` is the calibration's (width, height). `rectification` and
    `projection` are the R (3x3) and P (3x4) of ROS.
    """

    matrix: Matrix
    distortion: tuple[float, ...]
    size: tuple[int, int] | None
    model: Model | None
    rectification: Matrix | None
    projection: Matrix | None

    def __init__(
        self,
        matrix: ArrayLike,
        distortion: ArrayLike,
        size: ArrayLike | None = None,
        model: Model | None = None,
        rectification: ArrayLike | None = None,
        projection: ArrayLike | None = None,
    ) -> None:
        fields = {
            "matrix": _intrinsics(matrix, "camera matrix", columns=3),
            "distortion": _distortion(distortion, model),
            "size": None if size is None else _size(size),
            "model": model,
            "rectification": None if rectification is None else _rotation(rectification),
            "projection": None if projection is None else _projection(projection),
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)


def _finite(values: ArrayLike, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise WarpmillError(f"the {name} must be an array of numbers") from error
    if not np.isfinite(numbers).all():
        raise WarpmillError(f"the {name} holds NaN or infinity: calibrate again")
    return numbers


def _three_rows(values: ArrayLike, name: str, columns: int) -> Matrix:
    numbers = _finite(values, name)
    if numbers.size != 3 * columns:
        raise WarpmillError(f"the {name} must be 3x{columns}, and it has {numbers.size} numbers")
    return tuple(map(tuple, numbers.reshape(3, columns).tolist()))


def _intrinsics(values: ArrayLike, name: str, columns: int) -> Matrix:
    rows = _three_rows(values, name, columns)
    if rows[0][0] <= 0 or rows[1][1] <= 0:
        raise WarpmillError(f"the focal lengths in the {name} must be positive: calibrate again")
    if not np.allclose((rows[1][0], *rows[2][:3]), (0, 0, 0, 1)):
        raise WarpmillError(f"the {name} must read fx s cx, 0 fy cy, 0 0 1: is it transposed?")
    return rows


def _projection(values: ArrayLike) -> Matrix:
    numbers = _finite(values, "projection matrix")
    if numbers.size == 9:  # OpenCV takes a P without the baseline's column
        numbers = np.pad(numbers.reshape(3, 3), ((0, 0), (0, 1)))
    return _intrinsics(numbers, "projection matrix", columns=4)


def _rotation(values: ArrayLike) -> Matrix:
    rows = _three_rows(values, "rectification matrix", columns=3)
    if np.linalg.matrix_rank(rows) < 3:
        raise WarpmillError("the rectification matrix is singular: it must be a rotation")
    return rows


def _distortion(values: ArrayLike, model: Model | None) -> tuple[float, ...]:
    if model is not None and model not in _COEFFICIENT_COUNTS:
        raise WarpmillError(f"the camera model is pinhole or fisheye, not {model!r}")
    numbers = _finite(values, "distortion").ravel()
    if numbers.size not in _COEFFICIENT_COUNTS[model or "pinhole"]:
        counts = "4" if model == "fisheye" else "4, 5, 8, 12 or 14"
        raise WarpmillError(
            f"a {model or 'pinhole'} camera has {counts} distortion coefficients, "
            f"and this has {numbers.size}"
        )
    return tuple(numbers.tolist())


def _size(values: ArrayLike) -> tuple[int, int]:
    numbers = _finite(values, "image size").ravel()
    if numbers.size != 2 or ((numbers < 1) | (numbers >= 2**31) | (numbers % 1 != 0)).any():
        raise WarpmillError("the image size must be a width and a height in whole pixels")
    return int(numbers[0]), int(numbers[1])


@lru_cache(maxsize=64)
def undistorted(
    camera: Camera, size: tuple[int, int], model: Model | None = None, keep: Keep = "same"
) -> tuple[Camera, Camera]:
    """The source and output cameras for a picture of `size`, which is (width, height).

    The source has its model settled, 14 (pinhole) or 4 (fisheye) coefficients, and always a
    rectification. Output pixel (x, y) looks along inv(output.matrix @ source.rectification) @
    (x, y, 1). `same` keeps the camera matrix, or takes R and P where the camera has them. `all`
    shows every source pixel and `valid` only source pixels, both without rectifying.
    """
    if camera.size not in (None, size):
        raise WarpmillError(
            "the picture is {}x{}, and the camera was calibrated at {}x{}: ".format(
                *size, *camera.size
            )
            + "use a calibration of this size, or `resize` first if the picture was only scaled"
        )
    if keep not in ("same", "all", "valid"):
        raise WarpmillError(f"--keep is same, all or valid, not {keep!r}")
    model = model or camera.model
    if model is None and len(camera.distortion) == 4:
        raise WarpmillError(
            "four distortion coefficients fit two models, and the camera names neither: "
            "add --model pinhole or --model fisheye"
        )
    source = replace(camera, size=size, model=model or "pinhole")
    distortion = source.distortion
    if source.model == "pinhole":
        distortion += (0.0,) * (14 - len(distortion))
    rectification = camera.rectification if keep == "same" else None
    source = replace(source, distortion=distortion, rectification=rectification or np.eye(3))
    if keep == "same":
        matrix = np.array(camera.projection or camera.matrix)[:, :3]
    else:
        matrix = _fitted_view(source, size, keep)
    return source, Camera(matrix, (0.0,) * 5, size, "pinhole")


def _fitted_view(camera: Camera, size: tuple[int, int], keep: Keep) -> np.ndarray:
    fit = _fisheye_view if camera.model == "fisheye" else _pinhole_view
    with np.errstate(all="ignore"):  # a view that is not finite is refused below
        matrix = fit(camera, size, keep)
        zoom = matrix.diagonal()[:2] / np.diagonal(camera.matrix)[:2]
    least, most = _USABLE_ZOOM
    if not (np.isfinite(matrix).all() and (least <= zoom).all() and (zoom <= most).all()):
        raise WarpmillError(
            f"--keep {keep} finds no usable view, as the calibration does not hold "
            "at the edges of the picture: use --keep same"
        )
    return matrix


def _pinhole_view(camera: Camera, size: tuple[int, int], keep: Keep) -> np.ndarray:
    import cv2

    matrix, _ = cv2.getOptimalNewCameraMatrix(
        np.array(camera.matrix), np.array(camera.distortion), size, float(keep == "all")
    )
    return np.asarray(matrix)


def _fisheye_view(camera: Camera, size: tuple[int, int], keep: Keep) -> np.ndarray:
    """Fitted to the whole outline. OpenCV's estimate uses four points and collapses when wide."""
    (fx, _, cx), (_, fy, cy), _ = camera.matrix
    focal, last = np.array([fx, fy]), np.array(size) - 1
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]) * last
    outline = np.linspace(corners[:-1], corners[1:], 257, axis=1)  # left, bottom, right, top
    distorted = (outline - (cx, cy)) / focal
    radius = np.linalg.norm(distorted, axis=-1, keepdims=True)
    angles, radii = _fisheye_profile(camera.distortion)
    if keep == "all" and radius.max() > radii[-1]:
        raise WarpmillError(
            f"this fisheye's corners lie more than {np.degrees(angles[-1]):.0f} degrees from its "
            "axis, too wide for one flat picture: use --keep valid or --keep same"
        )
    flat = distorted * np.tan(np.interp(radius, radii, angles)) / np.maximum(radius, 1e-12)
    if keep == "all":
        low, high = flat.min(axis=(0, 1)), flat.max(axis=(0, 1))
    else:
        left, bottom, right, top = flat
        low = np.array([left[:, 0].max(), top[:, 1].max()])
        high = np.array([right[:, 0].min(), bottom[:, 1].min()])
    # One zoom for both axes keeps the shape of things.
    zooms = last / (high - low) / focal
    fitted = focal * (zooms.min() if keep == "all" or zooms.min() <= 0 else zooms.max())
    centre = last / 2 - fitted * (low + high) / 2
    return np.array([(fitted[0], 0, centre[0]), (0, fitted[1], centre[1]), (0, 0, 1)])


def _fisheye_profile(distortion: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Angles from the axis and their distorted radii, for as far as the radius keeps growing."""
    angles = np.linspace(0, _WIDEST_ANGLE, 8192)
    radii = angles * np.polyval((*distortion[::-1], 1), angles**2)
    count = 1 + np.logical_and.accumulate(np.diff(radii) > 0).sum()
    return angles[:count], radii[:count]
