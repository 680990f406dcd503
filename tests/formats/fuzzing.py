"""Mutated files through every reader. For a long run: `python -m formats.fuzzing CASES SEED`."""

import random
import sys
import zlib
from contextlib import suppress

from formats.specimens import OPENCV_XML, OPENCV_YAML, ROS_YAML, every_kind, written

from warpmill.cli import formats
from warpmill.ops.camera import undistorted
from warpmill.ops.errors import WarpmillError

MAX_PIXELS = 100_000
TOKENS = [b"\0", b"\xff", b"\x7f\xff", b"\xff" * 4, b"\0" * 4, b"\1", b"\2", b"\x10"]
TOKENS += [b"-", b"0", b"e300", b"e-300", b"nan", b",", b"[", b"]", b"{", b":", b"\n", b"<", b"&"]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(1 + min(len(data), rng.choice([64, 256, len(data)])))
        token = rng.choice([rng.choice(TOKENS), rng.randbytes(1)])
        span = rng.choice([len(token)] * 12 + [0, 0, 7, len(data)])
        data[at : at + span] = token
    if data.startswith(b"\x89PNG"):
        mend_checksums(data)
    return bytes(data)


def mend_checksums(png):
    """Otherwise nearly every mutation would stop at the first checksum."""
    at = 8
    while (end := at + 8 + int.from_bytes(png[at : at + 4])) + 4 <= len(png):
        png[end : end + 4] = zlib.crc32(png[at + 4 : end]).to_bytes(4)
        at = end + 4


def use_picture(data, rng):
    options = formats.ReadOptions(
        frame=rng.choice([None, None, None, 1]),
        orient=rng.choice(["auto", "raw"]),
        labels=rng.random() < 0.3,
        max_pixels=MAX_PIXELS,
    )
    picture = formats.read(data, options)
    written(picture, rng.choice(["png", "jpeg", "tiff", "bmp", "pnm", "npy"]))


def use_camera(data, rng):
    camera = formats.read_camera(data)
    undistorted(camera, camera.size or (64, 48), None, rng.choice(["same", "all", "valid"]))


def use_map(data, rng):
    formats.read_map(data, kitti=rng.random() < 0.1, max_pixels=MAX_PIXELS)


def use_numbers(data, rng):
    formats.read_numbers(data)


def fuzz(cases, seed):
    """The number of cases that were accepted. Anything but a `WarpmillError` is raised."""
    files = every_kind()
    targets = [(use_picture, data) for data in files.values()]
    targets += [(use_map, files[kind]) for kind in ("flo", "npy", "npz")]
    targets += [(use_camera, text.encode()) for text in (OPENCV_YAML, OPENCV_XML, ROS_YAML)]
    targets += [(use_numbers, text) for text in (b"a,b\n1,2.5\n3,4e1\n", b"[[1, 2], [3, 4.5]]")]
    accepted = 0
    for case in range(cases):
        rng = random.Random(f"{seed}/{case}")
        use, data = targets[case % len(targets)]
        with suppress(WarpmillError):
            use(mutated(data, rng), rng)
            accepted += 1
    return accepted


if __name__ == "__main__":
    print(fuzz(int(sys.argv[1]), int(sys.argv[2])), "accepted")
