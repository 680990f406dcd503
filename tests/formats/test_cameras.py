import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from formats.specimens import OPENCV_XML, OPENCV_YAML, ROS_YAML
from numpy.testing import assert_allclose, assert_array_equal

from warpmill.cli.formats import read_camera, write_camera
from warpmill.ops.camera import Camera, undistorted
from warpmill.ops.errors import WarpmillError

SIZE = (64, 48)
K = np.array([[50, 0, 31.5], [0, 52, 24], [0, 0, 1]])
D = np.array([-0.2, 0.05, 1e-3, -2e-3, 0])
CAMERA = Camera(K, D, SIZE)


@pytest.mark.parametrize(
    "text",
    [
        OPENCV_YAML,
        OPENCV_YAML.replace("%YAML:1.0", "%YAML 1.2"),
        OPENCV_YAML.replace("---\n", "").replace("data: [", "data:["),
        "\ufeff" + OPENCV_YAML.replace("\n", "\r\n"),
        "# café\n" + OPENCV_YAML.replace("rows: 3", "rows: 3  # of K"),
        OPENCV_YAML.replace("camera_matrix", "CameraMatrix").replace(
            "ortion_coefficients", "Coeffs"
        ),
        OPENCV_YAML.replace("\n   ", "\r\t").replace(": ", ":\N{NO-BREAK SPACE}"),
        OPENCV_XML,
        "\ufeff" + OPENCV_XML.replace("\n", "\r\n"),
        f"width: 64\nheight: 48\nK: {K.ravel().tolist()}\nD: {D.tolist()}\nP: {[0] * 12}\n---\n",
        f'{{"mtx": {K.tolist()}, "dist": [{D.tolist()}], "resolution": [64, 48]}}',
    ],
    ids=range(11),
)
def test_spellings_of_one_camera(text):
    assert read_camera(text.encode()) == CAMERA


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_files_by_opencv(tmp_path, suffix):
    path = tmp_path / f"camera{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("fisheye_model", 1)
    storage.write("camera_matrix", K)
    storage.write("distortion_coefficients", D[:4])
    storage.release()
    assert read_camera(path) == Camera(K, D[:4], model="fisheye")


@pytest.mark.parametrize("suffix", [".yaml", ".xml"])
@pytest.mark.parametrize(
    "camera",
    [Camera(K / [[3], [7], [1]], [1e-20] * 8, model="pinhole"), read_camera(ROS_YAML.encode())],
)
def test_written_cameras_are_read_back(tmp_path, suffix, camera):
    path = tmp_path / f"camera{suffix}"
    with path.open("wb") as file:
        write_camera(camera, file, suffix)
    assert read_camera(path) == camera
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ)
    assert_array_equal(storage.getNode("camera_matrix").mat(), camera.matrix)
    assert_array_equal(storage.getNode("distortion_coefficients").mat()[0], camera.distortion)


@pytest.mark.parametrize(
    ("flag", "model"),
    [("0.0", "pinhole"), ("False", "pinhole"), ("1.", "fisheye"), ("null", None), ("", None)],
)
def test_only_a_true_flag_means_fisheye(flag, model):
    text = f"K: {K.tolist()}\nD: {D[:4].tolist()}\nfisheye_model: {flag}"
    assert read_camera(text.encode()).model == model


def test_a_camera_needs_a_known_suffix():
    with pytest.raises(WarpmillError, match=r"\.yml"):
        write_camera(CAMERA, io.BytesIO(), ".txt")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("camera_matrix", "other", "no camera matrix"),
        ("distortion_coefficients", "other", "no distortion"),
        ("0.05", "0,05", "5 by 1, and it has 6"),
        ("0.05", "nan", "NaN"),
        ("0.05", "five", "distortion_coefficients must hold numbers"),
        ("image_width: 64", "image_width: 64e300", "whole pixels"),
        ("5.0e+01", "0", "positive"),
        ("image_height: 48", "image_height: 48\nimage_height: 50", "twice"),
        ("image_height: 48", "image_height: 48\ndistortion_model: omni", "omni"),
        ("image_height: 48", "image_height: 48\ndistortion_model: equidistant", "has 4 distortion"),
        ("1. ]", "1.", "YAML"),
    ],
)
def test_bad_calibrations_name_the_cause(old, new, message):
    with pytest.raises(WarpmillError, match=message):
        read_camera(OPENCV_YAML.replace(old, new).encode())


def test_a_transposed_matrix_is_refused():
    with pytest.raises(WarpmillError, match="transposed"):
        Camera(K.T, D)


def test_same_keeps_the_matrix_and_pads_the_distortion():
    source, output = undistorted(CAMERA, SIZE, None, "same")
    assert source == Camera(K, [*D, *[0] * 9], SIZE, "pinhole", np.eye(3))
    assert output == Camera(K, [0] * 5, SIZE, "pinhole")


def test_same_honours_ros_rectification_and_projection():
    source, output = undistorted(read_camera(ROS_YAML.encode()), SIZE, None, "same")
    assert source.model == "fisheye"
    assert source.rectification == ((0.8, 0.6, 0), (-0.6, 0.8, 0), (0, 0, 1))
    assert output.matrix == ((40, 0, 30), (0, 40, 20), (0, 0, 1))


def test_another_size_is_refused_with_both():
    with pytest.raises(WarpmillError, match=r"48x64.*64x48"):
        undistorted(CAMERA, (48, 64), None, "same")


def test_four_coefficients_need_a_model():
    camera = replace(CAMERA, distortion=D[:4])
    assert undistorted(camera, SIZE, "fisheye", "same")[0].distortion == tuple(D[:4])
    with pytest.raises(WarpmillError, match="--model"):
        undistorted(camera, SIZE, None, "same")


@pytest.mark.parametrize(("keep", "alpha"), [("valid", 0), ("all", 1)])
def test_pinhole_views_are_opencvs(keep, alpha):
    expected, _ = cv2.getOptimalNewCameraMatrix(K, D, SIZE, alpha)
    assert_allclose(undistorted(CAMERA, SIZE, None, keep)[1].matrix, expected)


def fisheye(focal):
    return Camera([[focal, 0, 30], [0, focal, 25], [0, 0, 1]], [-0.04, 0.02, -0.03, 0.008], SIZE)


def margin(points):
    """How far inside the picture the outermost point lies."""
    return min(points.min(), (np.subtract(SIZE, 1) - points).min())


# The outline is sampled at 257 points a side, so a fit touches the edge to a hundredth of a pixel.
TOUCHING = pytest.approx(0, abs=0.01)


def test_fisheye_all_just_holds_every_source_pixel():
    camera = fisheye(40)
    _, output = undistorted(camera, SIZE, "fisheye", "all")
    pixels = np.indices(SIZE, float).reshape(2, 1, -1).T.copy()
    shown = cv2.fisheye.undistortPoints(
        pixels, np.array(camera.matrix), np.array(camera.distortion), P=np.array(output.matrix)
    )
    assert margin(shown) == TOUCHING


def valid_view(camera):
    """The output's matrix, and where OpenCV would read for each of its pixels."""
    matrix = np.array(undistorted(camera, SIZE, "fisheye", "valid")[1].matrix)
    planes = cv2.fisheye.initUndistortRectifyMap(
        np.array(camera.matrix), np.array(camera.distortion), np.eye(3), matrix, SIZE, cv2.CV_32FC1
    )
    return matrix, np.dstack(planes)


@pytest.mark.parametrize("focal", [20, 40])
def test_fisheye_valid_just_stays_inside_the_source(focal):
    _, positions = valid_view(fisheye(focal))
    assert margin(positions) == TOUCHING


def test_fisheye_valid_stops_at_80_degrees_on_a_circular_lens():
    matrix, positions = valid_view(fisheye(12))
    rays = np.linalg.inv(matrix) @ [[0, 63, 0, 63], [0, 0, 47, 47], [1, 1, 1, 1]]
    assert margin(positions) > 0
    assert 70 < np.degrees(np.arctan(np.hypot(*rays[:2]))).max() <= 80


def test_fisheye_all_is_refused_when_too_wide():
    with pytest.raises(WarpmillError, match="--keep valid"):
        undistorted(fisheye(20), SIZE, "fisheye", "all")
