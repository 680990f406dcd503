"""The warps in OpenCV: each finds its points, and leaves the sampling to `Sampler`."""

from typing import Any

import cv2
import numpy as np

from ...ops.arguments import per_axis
from ...ops.camera import Camera, undistorted
from .opencv_sampling import Sampler, on_steps, snapped
from .reference import Expected, NotComparable


def _positions(height: int, width: int) -> np.ndarray:
    """(H,W,2) in x,y order."""
    return np.dstack(np.meshgrid(np.arange(width, dtype=float), np.arange(height, dtype=float)))


def _output_size(images: np.ndarray, size: Any) -> tuple[int, ...]:
    return images.shape[1:3] if size is None else tuple(per_axis(size, "HW", "size").values())


def remap(
    images: np.ndarray,
    map_xy: np.ndarray,
    map_y: np.ndarray | None,
    coords: str,
    like: str | None,
    **sampling: Any,
) -> Expected:
    if like == "acl":
        raise NotComparable("OpenCV does not round as --like acl does")
    sampler = Sampler(images, **sampling)
    given = map_xy if map_y is None else np.dstack([map_xy, map_y])
    points = _in_pixels(given.astype(float), coords, sampler.size)[None]
    snaps_too = like == "opencv4" and sampler.interp != "nearest"
    if coords in ("normalized", "st"):
        if snaps_too:
            raise NotComparable("OpenCV has no such coordinates, and snapping magnifies rounding")
        return sampler.at_computed(points)

    in_f64 = np.result_type(given, images, np.float32) == np.float64  # OpenCV has no such maps
    with np.errstate(over="ignore"):
        shared, change = points.astype(np.float32), ""
    if sampler.snaps and not snaps_too and not on_steps(shared):
        shared, change = snapped(shared), "snapped to 1/32 px"
    elif in_f64 and not np.array_equal(shared, points, equal_nan=True):
        change = "rounded to f32"
    expected = sampler.at_exact(snapped(shared) if snaps_too else shared)
    if change:
        expected.method += f", map {change} for both"
        expected.changes = {"map_xy": shared[0], "map_y": None, "coords": "pixel"}
    return expected


def _in_pixels(given: np.ndarray, coords: str, size: np.ndarray) -> np.ndarray:
    if coords == "offset":
        return given + _positions(*given.shape[:2])
    if coords == "normalized":
        return ((given + 1) * size - 1) / 2
    if coords == "st":
        return (given * (1, -1) + (0, 1)) * size - 0.5
    return given


def grid_warp(
    images: np.ndarray, grid: np.ndarray, interp: str, padding: str, align_corners: bool, size: Any
) -> Expected:
    reflection = "reflect101" if align_corners else "reflect"
    border = {"zeros": "constant", "border": "replicate", "reflection": reflection}[padding]
    sampler = Sampler(images, interp, border)
    grid = grid.astype(float)
    if size is not None:
        height, width = _output_size(images, size)
        sides = np.array([width, height])
        base = (2 * _positions(height, width) + 1 - sides) / np.maximum(sides - align_corners, 1)
        grid = np.array([cv2.transform(base, theta) for theta in grid.reshape(-1, 2, 3)])
    grid = grid.reshape(-1, *grid.shape[-3:])
    if align_corners:
        points = (grid + 1) * (sampler.size - 1) / 2
    else:
        points = _in_pixels(grid, "normalized", sampler.size)
    if size is None and interp != "nearest" and on_steps(points):
        return sampler.at_exact(points, "cv2.remap, grid lands on 1/32 px")
    return sampler.at_computed(points)


def affine(images: np.ndarray, matrix: Any, **options: Any) -> Expected:
    return perspective(images, [*np.ravel(matrix)[:6], 0, 0, 1], "cv2.warpAffine", **options)


def rotate(
    images: np.ndarray, degrees: float, inverse: bool, size: Any, **options: Any
) -> Expected:
    old, new = ((np.array(_output_size(images, each))[::-1] - 1) / 2 for each in (None, size))
    matrix = np.array(cv2.getRotationMatrix2D(old.tolist(), -degrees if inverse else degrees, 1))
    matrix[:, 2] += new - old
    if degrees % 90 == 0:
        matrix = snapped(matrix)  # cos 90 is not quite 0
    return affine(images, matrix, inverse=False, size=size, **options)


def perspective(
    images: np.ndarray,
    matrix: Any,
    method: str = "cv2.warpPerspective",
    *,
    size: Any,
    inverse: bool,
    expand: bool,
    **sampling: Any,
) -> Expected:
    sampler = Sampler(images, **sampling)
    matrix = np.array(matrix, float).reshape(3, 3)
    height, width = _output_size(images, size)
    if expand:
        matrix, (width, height) = _expanded(np.linalg.inv(matrix) if inverse else matrix, sampler)
        inverse = False
    back = matrix if inverse else np.linalg.inv(matrix)
    is_affine = method == "cv2.warpAffine"

    def warp(image: np.ndarray, flag: int, **options: Any) -> np.ndarray:
        function, rows = (cv2.warpAffine, 2) if is_affine else (cv2.warpPerspective, 3)
        flags = flag | (cv2.WARP_INVERSE_MAP if inverse else 0)
        return function(image, matrix[:rows], (width, height), flags=flags, **options)

    positions = _positions(height, width)
    sums, terms = (cv2.transform(positions, each)[None] for each in (back, np.abs(back)))
    with np.errstate(all="ignore"):
        points = sums[..., :2] / sums[..., 2:]
        # A divisor adds its own rounding, and near the horizon magnifies all of it.
        divisor_terms = 0 if is_affine else np.abs(points) * terms[..., 2:]
        terms = (terms[..., :2] + divisor_terms) / np.abs(sums[..., 2:])
    if sampler.interp != "nearest" and on_steps(back) and back[2].tolist() == [0, 0, 1]:
        return sampler.at_exact(points, f"{method}, matrix lands on 1/32 px", warp)
    return sampler.at_computed(points, method, warp, terms)


def _expanded(forward: np.ndarray, sampler: Sampler) -> tuple[np.ndarray, list[int]]:
    """The matrix that centres the source's outline, and the size that holds it."""
    corners = cv2.perspectiveTransform(_positions(2, 2) * sampler.size - 0.5, forward)
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    size = np.ceil((high - low).round(6)).clip(1)
    x, y = (size - 1) / 2 - (low + high) / 2
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ forward, size.astype(int).tolist()


def undistort(
    images: np.ndarray, camera: Camera, model: Any, keep: Any, **sampling: Any
) -> Expected:
    size = images.shape[2], images.shape[1]
    real, ideal = undistorted(camera, size, model, keep)
    if real.matrix[0][1]:
        raise NotComparable("OpenCV ignores the skew of a camera matrix")
    module = cv2.fisheye if real.model == "fisheye" else cv2
    matrices = map(np.array, (real.matrix, real.distortion, real.rectification, ideal.matrix))
    planes = module.initUndistortRectifyMap(*matrices, size, cv2.CV_32FC1)  # pyright: ignore
    expected = Sampler(images, **sampling).at_computed(np.dstack(planes)[None].astype(float))
    expected.method = f"{module.__name__}.initUndistortRectifyMap, {expected.method}"
    return expected
