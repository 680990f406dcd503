import errno
import io
import os

import cv2
import numpy as np
import pytest
from formats.specimens import flo_of, loaded, noise, png_of, saved, written
from numpy.testing import assert_array_equal

from warpmill.cli.formats import create_mapped, raw, read_map, read_numbers
from warpmill.ops.errors import WarpmillError

XY = noise((5, 7, 2), np.float32) * 20
X, Y = XY[..., 0], XY[..., 1]


def npy(array):
    return saved(np.save, array)


@pytest.mark.parametrize("dtype", ["?", "u1", "<i2", ">i2", ">i8", "<f2", ">f4", "<f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("map_from", [0, 1 << 20])
def test_npy_in_any_order(tmp_path, monkeypatch, dtype, order, map_from):
    monkeypatch.setattr(raw, "MAP_FROM_BYTES", map_from)
    array = noise((2, 3, 4, 5), np.dtype(dtype).newbyteorder("="))
    np.save(tmp_path / "a.npy", array.astype(dtype, order=order))
    picture = loaded(tmp_path / "a.npy")
    assert picture.layout is None
    assert_array_equal(picture.pixels, array, strict=True)
    assert isinstance(picture.pixels.base, np.memmap) == (map_from == 0 and ">" not in dtype)
    assert_array_equal(np.load(io.BytesIO(written(picture, "npy"))), array, strict=True)


def test_frame_of_an_array_is_on_its_first_axis():
    assert_array_equal(loaded(npy(XY), frame=3).pixels, XY[3])


def test_npz_keys():
    data = saved(np.savez_compressed, first=X, second=XY)
    assert_array_equal(loaded(data, key="second").pixels, XY)
    assert_array_equal(np.load(io.BytesIO(written(XY, "npz", compression=3)))["arr_0"], XY)
    with pytest.raises(WarpmillError, match="first, second with --key"):
        loaded(data)


def test_raw_bytes_must_match_their_shape():
    assert written(X, "raw") == X.tobytes()
    assert_array_equal(loaded(X.tobytes(), shape=(5, 7), dtype=X.dtype).pixels, X)
    with pytest.raises(WarpmillError, match="takes 120 bytes, and it has 140"):
        loaded(X.tobytes(), shape=(5, 6), dtype=X.dtype)


def test_flo_is_opencvs(tmp_path):
    path = tmp_path / "a.flo"
    cv2.writeOpticalFlow(str(path), XY)
    assert_array_equal(loaded(path).pixels, XY)
    assert written(XY, "flo") == path.read_bytes()


@pytest.mark.parametrize(("format", "expected"), [("npy", npy(XY)), ("raw", XY.tobytes())])
def test_a_mapped_output_is_a_whole_file(tmp_path, format, expected):
    target = create_mapped(tmp_path / "out", format, XY.shape, XY.dtype)
    target[...] = XY
    target.flush()
    assert (tmp_path / "out").read_bytes() == expected


def test_a_full_disk_is_found_before_mapping(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with pytest.raises(OSError, match="No space"):
        create_mapped(tmp_path / "out", "npy", (9, 9), np.uint8)


@pytest.mark.parametrize(
    "files",
    [
        [npy(XY)],
        [npy(XY[None])],
        [npy(np.stack([X, Y]))],
        [npy(X), npy(Y)],
        [written(X, "tiff"), written(Y, "pfm")],
        [saved(np.savez, grid=XY)],
        [saved(np.savez, X, Y)],
        [saved(np.savez, map_y=Y, map_x=X, K=np.eye(3))],
    ],
    ids=range(8),
)
def test_forms_of_one_map(files):
    coordinates, are_offsets = read_map(*files)
    assert_array_equal(coordinates, XY, strict=True)
    assert not are_offsets


def test_an_ambiguous_shape_has_its_channels_last():
    assert_array_equal(read_map(npy(XY[:2]))[0], XY[:2])


def test_fixed_point_pair_is_opencvs():
    whole, fractions = cv2.convertMaps(XY, None, cv2.CV_16SC2)
    expected, _ = cv2.convertMaps(whole, fractions, cv2.CV_32FC2)
    assert_array_equal(read_map(npy(whole), npy(fractions))[0], expected, strict=True)
    assert_array_equal(read_map(saved(np.savez, table=fractions, xy=whole))[0], expected)


def test_unknown_flow_is_nan():
    flow, are_offsets = read_map(flo_of(np.float32([[[1, -2], [1e10, 0]]])))
    assert are_offsets
    assert_array_equal(flow, [[[1, -2], [np.nan, np.nan]]])


def test_kitti_flow():
    row = np.array([32768 + 96, 32768 - 64, 1, 0, 0, 0], ">u2").tobytes()
    data = png_of(2, 1, 16, 2, [row])
    flow, are_offsets = read_map(data, kitti=True)
    assert are_offsets
    assert_array_equal(flow, [[[1.5, -1], [np.nan, np.nan]]])
    with pytest.raises(WarpmillError, match="--kitti"):
        read_map(data)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([npy(X)], "--map-y"),
        ([npy(X), npy(Y.T)], r"\(5,7\) f32 with \(7,5\) f32"),
        ([saved(np.savez, rows=Y, cols=X)], "map_x and map_y"),
    ],
    ids=range(3),
)
def test_unclear_maps_are_refused(files, message):
    with pytest.raises(WarpmillError, match=message):
        read_map(*files)


MATRIX = np.array([[1, 0.5, -3], [0, 2, 40]])


@pytest.mark.parametrize(
    "data",
    [
        npy(MATRIX),
        saved(np.savetxt, MATRIX, header="a matrix"),
        b"\xef\xbb\xbfa,b,c\r\n1,0.5,-3\r\n\r\n0,2,40\r\n",
        b'"1";".5";"-3"\n"0";"2";"4e1"',
        b"[[1, 0.5, -3],\n [0, 2,\n 40]]",
        str(MATRIX).encode(),
        b"[1, 0.5, -3;\n 0, 2, 40]",
    ],
    ids=range(7),
)
def test_numbers_as_people_save_them(data):
    assert_array_equal(read_numbers(data), MATRIX, strict=True)


def test_a_row_or_a_column_has_one_axis():
    assert read_numbers(b"3 1 2").tolist() == read_numbers(b"3\n1\n2\n").tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,5;2,5\n", "line 1 mixes separators"),
        (b'"0,5","1,5"\n', 'line 1 has "0,5": write decimals with a point'),
        (b"1.0f 0.0f\n0 1\n", "line 1 has '1.0f'"),
        ("\N{MINUS SIGN}1\n2\n".encode(), "line 1 has '\N{MINUS SIGN}1'"),
        (b"1 2\n3\n", "line 2 has 1 numbers"),
        (b"1,,2\n", "line 1 has ''"),
        (b"[[1], [2, 3]]", "equal length"),
        (b"#DIV/0!,2\n3,4\n", "line 1 has '#DIV/0!'"),
        (b"xmin,ymin,xmax,ymax\n0,0,1,1\n", "order y0,x0,y1,x1"),
        (b"# nothing\n", "no numbers"),
    ],
)
def test_unclear_numbers_are_refused(data, message):
    with pytest.raises(WarpmillError, match=message):
        read_numbers(data)
