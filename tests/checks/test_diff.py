import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def diff(warpmill):
    def run(a, b, options="--json"):
        np.save("a.npy", a)
        np.save("b.npy", b)
        return warpmill(f"diff a.npy b.npy {options}")

    return run


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_figures_of_a_case_worked_by_hand(diff):
    run = diff(np.uint8([[3, 0], [0, 4]]), np.uint8([[3, 0], [0, 0]]))
    found = run.json
    assert run.status == 1
    assert (found["bad"], found["size"], found["largest_error"]) == (1, 4, 4)
    assert (found["index"], found["values"]) == ([1, 1], [4, 0])
    assert found["psnr"] == pytest.approx(10 * np.log10(255**2 / 4))
    assert found["cosine"] == pytest.approx(3 / 5)


def test_the_text_names_the_same_figures(diff):
    out = diff(np.uint8([[3, 0], [0, 4]]), np.uint8([[3, 0], [0, 0]]), "").out
    for part in ("different", "1 of 4 values (25%)", "4 at [1, 1] (HW)", "42.11 dB", "0.6"):
        assert part in out


def test_a_picture_equals_its_array(warpmill):
    Image.fromarray(noise(5, 7, 3)).save("a.png")
    np.save("b.npy", noise(5, 7, 3))
    run = warpmill("--json diff a.png b.npy")
    assert (run.status, run.json["result"], run.json["psnr"]) == (0, "identical", "inf")


@pytest.mark.parametrize(
    ("a", "b", "error"),
    [
        (np.int64([2**62 + 1]), np.int64([2**62]), 1),
        (np.int64([-(2**63)]), np.int64([2**63 - 1]), 2.0**64),
        (np.uint64([2**63]), np.int64([2**63 - 1]), 1),
        (np.int64([2**53 + 1]), np.float64([2**53]), 1),
        (np.int64([-1]), np.float64([-1 + 2**-53]), 2**-53),
        (np.int8([-128]), np.int8([127]), 255),
        (np.float16([65504]), np.float16([-65504]), 131008),
        (np.array(True), np.array(False), 1),
    ],
)
def test_errors_neither_round_away_nor_wrap(diff, a, b, error):
    run = diff(a, b, "--json --atol 0")
    assert (run.status, run.json["largest_error"]) == (1, error)


def test_nan_and_infinity_equal_themselves(diff):
    values = np.float32([np.nan, np.inf, -np.inf, 1, 0])
    assert diff(values, values * [1, 1, 1, 1, -1], "--atol 0").status == 0


@pytest.mark.parametrize(
    ("a", "b"), [(np.nan, 1), (1, np.nan), (1, np.inf), (np.inf, -np.inf), (np.nan, np.inf)]
)
def test_no_tolerance_excuses_nan_or_infinity(diff, a, b):
    run = diff(np.float32([a, 2]), np.float32([b, 2]), "--json --atol 1e30 --rtol 1e30")
    assert (run.status, run.json["largest_error"], run.json["psnr"]) == (1, "inf", None)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 1),
        ("--atol 2", 0),
        ("--atol 1.9", 1),
        ("--rtol 0.25", 0),
        ("--rtol 0.24", 1),  # of B's 8; of A's 10 it would pass
        ("--atol 1 --rtol 0.125", 0),
        ("--max-bad 29", 0),
        ("--max-bad 28", 1),
        ("--max-bad 29%", 0),
        ("--max-bad 28.9%", 1),
        ("--atol -1", 2),
        ("--rtol nan", 2),
        ("--max-bad 1.5", 2),
        ("--max-bad 101%", 2),
    ],
)
def test_allowances(diff, options, status):
    b = np.full(100, 8.0)
    assert diff(b + 2 * (np.arange(100) < 29), b, options).status == status


def test_dtypes_must_match_only_when_exact(diff):
    a, b = noise(4, 4), noise(4, 4).astype(np.float32)
    run = diff(a, b, "")
    assert run.status == 1
    assert all(part in run.out for part in ("dtypes differ", "4x4 u8", "4x4 f32"))
    assert diff(a, b, "--atol 0").status == 0


def test_shapes_never_broadcast(diff):
    run = diff(np.zeros((1, 4)), np.zeros((3, 4)), "--atol 1 --max-bad 100%")
    assert run.status == 1
    assert all(part in run.out for part in ("shapes differ", "1x4", "3x4"))


def test_raw_dumps_and_archives(warpmill):
    golden = noise(2, 3, 4, 5).astype(np.float32)
    np.savez("golden.npz", x=golden + 1, y=golden)
    golden.tofile("same.bin")
    golden.astype(np.float16).tofile("half.dump")
    golden.tofile("other.raw")
    assert warpmill("diff same.bin golden.npz --key y").status == 0
    assert warpmill("diff same.bin golden.npz --key x").status == 1
    assert warpmill("diff half.dump golden.npz --key y --dtype f16 --atol 0").status == 0
    assert warpmill("diff same.bin other.raw --shape 2,3,4,5 --dtype f32").status == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npy nothing.npy", "nothing.npy: there is no such"),
        ("a.npy cut.npy", "truncated"),
        ("a.npy .", "only one is a folder"),
        ("a.npy short.bin", "check --shape and --dtype"),
        ("short.bin short.bin", "--shape and --dtype"),
        ("a.npy a.npy --dtype f32", "both files have headers"),
        ("empty empty", "no images or arrays"),
        ("- -", "standard input"),
        ("a.npy a.npy --heatmap heat.xyz", "tells no format"),
    ],
)
def test_unusable_input(warpmill, words, message):
    np.save("a.npy", noise(9, 9))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-3])
    Path("short.bin").write_bytes(b"123")
    os.mkdir("empty")
    run = warpmill(f"diff {words}")
    assert (run.status, run.out) == (2, "")
    assert message in run.err


@pytest.fixture
def folders(warpmill):
    for side in "ab":
        os.makedirs(f"{side}/sub")
        np.save(f"{side}/same.npy", noise(4, 4))
        np.save(f"{side}/sub/[red]x.npy", np.full((4, 4), ord(side)))
        np.save(f"{side}/only-{side}.npy", noise(4, 4))
        Path(f"{side}/broken.png").write_bytes(b"nothing")


def test_folders_pair_by_relative_name(warpmill, folders):
    run = warpmill("diff a b --json")
    assert run.status == 1
    assert {each["name"]: each["result"] for each in run.json["files"]} == {
        "broken.png": "unreadable",
        "only-a.npy": "missing",
        "only-b.npy": "missing",
        "same.npy": "identical",
        "sub/[red]x.npy": "different",
    }
    out = warpmill("diff a b").out
    assert "sub/[red]x.npy: different" in out
    assert "only-b.npy: missing, only B has it" in out
    assert "same.npy" not in out


def test_a_missing_file_alone_fails_a_folder(warpmill):
    for side in "ab":
        os.mkdir(side)
    np.save("a/x.npy", noise(4, 4))
    assert warpmill("diff a b").status == 1
    np.save("b/x.npy", noise(4, 4))
    assert warpmill("--quiet diff a b") == (0, "", "")


def test_folders_get_a_heat_map_for_each_unequal_pair(warpmill, folders):
    warpmill("diff a b --heatmap heat")
    assert list(map(str, Path("heat").rglob("*.*"))) == ["heat/sub/[red]x.npy.png"]
    assert warpmill("diff a b --heatmap b/heat").status == 2
    assert not os.path.exists("b/heat")


def test_the_heat_map_shows_each_kind_of_place(diff):
    b = np.zeros((2, 3, 20, 30), np.float32)
    a = b.copy()
    a[0, 1, 2, 3], a[1, 2, 4, 5], a[1, 0, 6, 7] = 0.1, 9, np.nan
    diff(a, b, "--atol 0.5 --heatmap new/heat.png")
    heat = np.asarray(Image.open("new/heat.png"))
    assert heat.shape == (20, 30, 3)
    assert np.argwhere(heat.any(axis=-1)).tolist() == [[2, 3], [4, 5], [6, 7]]
    assert heat[[2, 4, 6], [3, 5, 7]].tolist() == [[30, 50, 130], [255, 240, 60], [255] * 3]
    assert os.listdir("new") == ["heat.png"]


@pytest.mark.parametrize("name", ["b.png", "new/../a.png", "link.png", "hard.png"])
def test_the_heat_map_never_replaces_an_input(warpmill, name):
    for side in "ab":
        Image.fromarray(noise(4, 4) // ord(side)).save(f"{side}.png")
    os.symlink("a.png", "link.png")
    os.link("b.png", "hard.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert warpmill(f"diff a.png b.png --heatmap {name}").status == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_large_arrays_are_not_held_in_memory(warpmill):
    for name in "ab":
        mapped = np.lib.format.open_memmap(f"{name}.npy", "w+", np.float64, (24, 500, 500))
    mapped[23, 499, 7] = 5
    mapped.flush()
    warpmill("diff --help")  # imports are not the comparison's memory
    tracemalloc.start()
    try:
        run = warpmill("diff a.npy b.npy --json --heatmap heat.png")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (run.json["bad"], run.json["index"]) == (1, [23, 499, 7])
    assert peak < mapped.nbytes / 3


@pytest.mark.parametrize("layout", ["NC4HW4", "C4NHW4"])
def test_a_blocked_layout_is_reported_as_nchw(diff, layout):
    b = noise(3, 3, 5, 6, 4)
    a = b.copy()
    a[(1, 2, 3, 4, 1) if layout == "NC4HW4" else (2, 1, 3, 4, 1)] ^= 128
    assert diff(a, b, f"--layout {layout} --json").json["index"] == [1, 9, 3, 4]
    assert "[1, 9, 3, 4] (NCHW)" in diff(a, b, f"--layout {layout}").out


def test_two_files_take_a_folder_for_their_heat_map(diff):
    assert diff(noise(4, 5), noise(4, 5) // 2, "--heatmap maps/").status == 1
    assert os.listdir("maps") == ["a.npy.png"]


def test_global_options_may_follow_the_command(diff, warpmill):
    assert diff(noise(4, 5), noise(4, 5) // 2, "--quiet") == (1, "", "")
    Image.fromarray(noise(4, 5)).save("a.png")
    for command in ("diff a.png a.png", "info a.png"):
        assert "the limit is 19" in warpmill(f"{command} --max-pixels 19").err
        assert warpmill(f"--max-pixels 19 {command} --max-pixels 20").status == 0
