"""Calibration files: OpenCV's YAML, XML and JSON, and ROS camera_info."""

import re
from typing import BinaryIO

import numpy as np

from ...ops.camera import Camera, Model
from ...ops.errors import WarpmillError
from .documents import Node, parse_document
from .source import Source, opened, read_text

CAMERA_SUFFIXES = (".yml", ".yaml", ".xml")
_MAX_BYTES = 8 << 20

# Spellings, in lower case and without separators.
_MATRIX = ("cameramatrix", "intrinsicmatrix", "intrinsics", "intrinsic", "cameramat", "mtx", "k")
_DISTORTION = (
    *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distcoefs"),
    *("distortion", "dist", "d"),
)
_MODEL = ("distortionmodel", "distmodel", "model")
_SIZE = ("imagesize", "resolution", "size", "dim")
_MODELS: dict[str, Model] = {
    **dict.fromkeys(("pinhole", "plumbbob", "rationalpolynomial", "radtan"), "pinhole"),
    **dict.fromkeys(("fisheye", "equidistant", "kannalabrandt"), "fisheye"),
}
_FISHEYE_FLAGS: dict[str, Model] = {
    **dict.fromkeys(("0", "0.", "0.0", "false", "no", "off"), "pinhole"),
    **dict.fromkeys(("1", "1.", "1.0", "true", "yes", "on"), "fisheye"),
}


def read_camera(path: Source) -> Camera:
    with opened(path) as file:
        document = parse_document(read_text(file, _MAX_BYTES, "a calibration file"))
        matrix = _numbers(document, *_MATRIX)
        if matrix is None:
            raise WarpmillError("it has no camera matrix: expected a key camera_matrix or K")
        distortion = _numbers(document, *_DISTORTION)
        if distortion is None:
            raise WarpmillError("it has no distortion: expected a key distortion_coefficients or D")
        projection = _numbers(document, "projectionmatrix", "p")
        # With no projection beside it, a key R is the pose of a board or of another camera.
        rotation_keys = ("rectificationmatrix", "r") if projection else ("rectificationmatrix",)
        rectification = _numbers(document, *rotation_keys)
        return Camera(
            matrix,
            distortion,
            _size(document),
            _model(document),
            # ROS fills with zeros what it does not know.
            rectification if any(rectification or ()) else None,
            projection if any(projection or ()) else None,
        )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _find(mapping: Node, *spellings: str) -> tuple[str, Node] | None:
    """The key and value under the first spelling that is there."""
    if not isinstance(mapping, tuple):
        return None
    for spelling in spellings:
        found = [(key, value) for key, value in mapping if _plain(key) == spelling]
        if any(value != found[0][1] for _, value in found):
            raise WarpmillError(f"it gives {found[0][0]} twice, with different values")
        if found:
            return found[0]
    return None


def _numbers(mapping: Node, *spellings: str) -> list[float] | None:
    found = _find(mapping, *spellings)
    if found is None:
        return None
    key, value = found
    try:
        numbers = [float(word) for word in _words(value)]
    except ValueError as error:
        raise WarpmillError(f"{key} must hold numbers ({str(error)[:80]})") from error
    rows, columns = _numbers(value, "rows"), _numbers(value, "cols")
    # A decimal comma or a lost number would otherwise pass for another distortion model.
    if rows and columns and len(numbers) != rows[0] * columns[0]:
        raise WarpmillError(
            f"{key} is {rows[0]:g} by {columns[0]:g}, and it has {len(numbers)} numbers"
        )
    return numbers


def _words(node: Node) -> list[str]:
    if isinstance(node, str):
        return node.split()
    if isinstance(node, list):
        return [word for item in node for word in _words(item)]
    data = _find(node, "data")
    if data is None:
        raise ValueError("it has no data")
    return _words(data[1])


def _size(document: Node) -> list[float] | None:
    width = _numbers(document, "imagewidth", "width")
    height = _numbers(document, "imageheight", "height")
    size = (width or []) + (height or []) or _numbers(document, *_SIZE)
    return size if any(size or ()) else None


def _model(document: Node) -> Model | None:
    if found := _find(document, *_MODEL):
        key, name = found
        if _plain(str(name)) in _MODELS:
            return _MODELS[_plain(str(name))]
        if name and _plain(key) != "model":  # a bare `model` may name the product
            raise WarpmillError(
                f"the distortion model {str(name)[:40]!r} is not supported: "
                "use plumb_bob, rational_polynomial or equidistant"
            )
    if flag := _find(document, "fisheyemodel", "fisheye"):
        return _FISHEYE_FLAGS.get(str(flag[1]).lower())
    return None


def write_camera(camera: Camera, file: BinaryIO, suffix: str) -> None:
    """OpenCV's YAML or XML, with the key names of ROS. `suffix` is one of `CAMERA_SUFFIXES`."""
    if suffix.lower() not in CAMERA_SUFFIXES:
        raise WarpmillError(f"a camera is saved as {', '.join(CAMERA_SUFFIXES)}, not {suffix!r}")
    scalars: dict[str, object] = {}
    if camera.size:
        scalars["image_width"], scalars["image_height"] = camera.size
    if camera.model == "fisheye":
        scalars["distortion_model"] = "equidistant"
    elif camera.model == "pinhole":
        is_short = len(camera.distortion) <= 5
        scalars["distortion_model"] = "plumb_bob" if is_short else "rational_polynomial"
    given = {
        "camera_matrix": camera.matrix,
        "distortion_coefficients": [camera.distortion],
        "rectification_matrix": camera.rectification,
        "projection_matrix": camera.projection,
    }
    matrices = {key: np.array(rows) for key, rows in given.items() if rows is not None}
    lines = (_xml_lines if suffix.lower() == ".xml" else _yaml_lines)(scalars, matrices)
    file.write("\n".join([*lines, ""]).encode())


def _yaml_lines(scalars: dict[str, object], matrices: dict[str, np.ndarray]) -> list[str]:
    lines = ["%YAML:1.0", "---", *(f"{key}: {value}" for key, value in scalars.items())]
    for key, matrix in matrices.items():
        rows, columns = matrix.shape
        lines += [f"{key}: !!opencv-matrix", f"   rows: {rows}", f"   cols: {columns}", "   dt: d"]
        lines.append(f"   data: [ {', '.join(map(str, matrix.flat))} ]")
    return lines


def _xml_lines(scalars: dict[str, object], matrices: dict[str, np.ndarray]) -> list[str]:
    lines = ['<?xml version="1.0"?>', "<opencv_storage>"]
    lines += [f"<{key}>{value}</{key}>" for key, value in scalars.items()]
    for key, matrix in matrices.items():
        rows, columns = matrix.shape
        lines += [
            f'<{key} type_id="opencv-matrix">',
            f"  <rows>{rows}</rows>",
            f"  <cols>{columns}</cols>",
            "  <dt>d</dt>",
            f"  <data>{' '.join(map(str, matrix.flat))}</data></{key}>",
        ]
    return [*lines, "</opencv_storage>"]
