"""What only a whole process shows: its imports, its limits, and being stopped."""

import os
import pickle
import pty
import shutil
import signal
import struct
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

LIST_MODULES = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
# The third picture stops half written, and says so.
STALL = """
import itertools
from warpmill.cli import formats
write, calls = formats.write, itertools.count(1)
def stalling(picture, file, *rest):
    if next(calls) == 3:
        file.write(b"half")
        file.flush()
        print("stalled", flush=True)
        sys.stdin.read()
        file.seek(0)
    write(picture, file, *rest)
formats.write = stalling
"""


def limit(name, value):
    return f"import resource; resource.setrlimit(resource.{name}, ({value}, {value}))"


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"llvmlite", "cv2", "rich", "PIL", "imagecodecs", "distributed", "pyopencl"}),
        ("--quiet load a.jpg flip x save b.jpg", {"cv2", "rich", "distributed", "pyopencl"}),
    ],
)
def test_libraries_are_imported_only_when_used(spawn, make, line, unwanted):
    make("a.jpg")
    ran = spawn(line, LIST_MODULES)
    assert (ran.status, "click" in ran.err.split()) == (0, True)
    assert not unwanted & set(ran.err.split())


@pytest.fixture
def hostile_files(make):
    make("a.png")
    png = bytearray(Path("a.png").read_bytes())
    png[16:24] = struct.pack(">II", 100_000, 100_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    Path("huge.png").write_bytes(png)
    Path("huge.flo").write_bytes(b"PIEH" + struct.pack("<ii", 30_000, 30_000) + bytes(64))
    with open("huge.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (100_000, 100_000)}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile("huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", Path("huge.npy").read_bytes() + bytes(1 << 20))
    Path("pickle.npy").write_bytes(pickle.dumps([1, 2]))
    levels = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(12)]
    Path("bomb.yml").write_text("\n".join(["a0: &a0 [1]", *levels, "K: *a12", "D: *a12"]))


@pytest.mark.parametrize(
    "chain",
    [
        "load huge.png save out.png",
        "load huge.flo save out.npy",
        "load huge.npy save out.npy",
        "load huge.npz save out.npy",
        "load pickle.npy save out.npy",
        "load a.png undistort bomb.yml save out.png",
        "load a.png resize 2000000x2000000 save out.npy",
        "load a.png resize 2000000x2000000 save out.png",
        "load a.png resize 60000x60000 save out.tif",
        "load a.png pool max 2 --stride 0 save out.png",
        "load a.png affine 1,2,0,2,4,0 save out.png",
    ],
)
def test_refused_within_4_gb(spawn, hostile_files, tree, chain):
    before = tree()
    ran = spawn(chain, limit("RLIMIT_AS", 4 << 30))
    assert (ran.status, tree()) == (2, before)
    assert ran.err.startswith("error: step")
    assert "not enough memory" not in ran.err  # which would mean that it tried


def test_a_result_larger_than_the_disk_is_refused(refused, make, monkeypatch):
    make("a.png")
    usage = shutil.disk_usage(".")._replace(free=10**8)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    assert "GB of disk" in refused("load a.png resize 9000x9000 save new/b.npy")


@pytest.mark.parametrize("mapped_from", [1, 2**30])
def test_a_full_disk_leaves_the_old_output_and_nothing_else(spawn, make, tree, mapped_from):
    make("in/large.npy", (200, 200))
    make("in/small.npy")
    make("out/large.npy")
    old = tree("out")
    # A limit on file size fails a write part way, as a full disk does.
    before = f"""{limit("RLIMIT_FSIZE", 10_000)}
sys.dont_write_bytecode = True
from warpmill.cli.jobs import planning
planning.MAPPED_FROM_BYTES = {mapped_from}"""
    ran = spawn("--backend numpy load in flip x save out/", before)
    assert (ran.status, "out/large.npy: cannot be written" in ran.err) == (1, True)
    assert tree("out").keys() == {"large.npy", "small.npy"}
    assert tree("out")["large.npy"] == old["large.npy"]


@pytest.fixture
def stalled(start, make):
    for i in range(12):
        make(f"in/{i}.png")
    process = start("--backend numpy --threads 1 load in flip x save out/", STALL)
    assert process.stdout.readline() == b"stalled\n"
    return process


def test_a_kill_in_mid_write_leaves_no_result_and_the_run_resumes(stalled, warpmill, tree):
    stalled.kill()
    stalled.wait()
    (leftover,) = tree("out").keys() - {"0.png", "1.png"}
    assert (leftover[0], leftover[-4:], tree("out")[leftover]) == (".", ".tmp", b"half")
    report = warpmill("--json load in flip x save out/ --skip-existing").json
    assert (report["skipped"], report["done"]) == (2, 10)
    warpmill("load in flip x save whole/")
    assert tree("out") == tree("whole")


def test_two_runs_at_once_leave_each_others_files_alone(stalled, warpmill, tree):
    assert warpmill("load in flip x save out/").status == 0
    stalled.communicate(timeout=120)
    warpmill("load in flip x save whole/")
    assert (stalled.returncode, tree("out")) == (0, tree("whole"))


def test_ctrl_c_leaves_only_whole_files(start, make, tree):
    for i in range(3):
        make(f"in/{i}.png")
    # A test run in the background inherits an ignored SIGINT.
    before = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{STALL}"
    process = start("--backend numpy load in --stack save 'out/{n}.png'", before)
    assert process.stdout.readline() == b"stalled\n"
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=120)
    assert (process.returncode, said, tree("out")) == (130, b"interrupted\n", {})


@pytest.mark.parametrize(("line", "messages"), [("load a.png save -", 1), ("info a.png", 0)])
def test_a_closed_pipe_is_reported_only_if_data_is_lost(spawn, make, line, messages):
    make("a.png")
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    ran = spawn(line, stdout=writer, env=buffered)
    os.close(writer)
    assert (ran.status, ran.err.count("Broken pipe"), "Exception" in ran.err) == (
        2,
        messages,
        False,
    )


def test_a_home_that_cannot_be_written(spawn, make, read, tmp_path):
    pixels = make("a.png")
    home = tmp_path / "home"
    home.touch()  # below a file, not even root can create a folder
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    assert spawn("--quiet load a.png flip x save b.png", env=environment) == (0, b"", "")
    assert_array_equal(read("b.png"), pixels[:, ::-1])


def test_a_terminal_gets_a_bar_with_errors_above_it(start, make):
    make("in/a.png")
    Path("in/[bold]b.png").touch()
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "PATH": os.environ["PATH"]}
    process = start("--backend numpy load in save out/", stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux reports the other end closed
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert process.wait() == 1
    assert all(text in shown for text in (b"2/2", b"files/s", b"left", b"error: in/[bold]b.png"))
