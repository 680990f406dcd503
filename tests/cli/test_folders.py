"""Many inputs: finding them, naming their outputs, and never losing one."""

import os
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from warpmill import ops
from warpmill.cli import formats
from warpmill.cli.jobs import progress, runner
from warpmill.cli.jobs.budget import MemoryBudget


@pytest.fixture
def photos(make):
    return {name: make(f"in/{name}") for name in ("a.png", "b.png", "sub/a.png")}


@pytest.mark.parametrize(
    ("chain", "outputs"),
    [
        ("load in flip x save out", {"a.png", "b.png"}),
        ("load in/ --recursive flip x save out/", {"a.png", "b.png", "sub/a.png"}),
        ("load in flip x save out/ --format tiff", {"a.tif", "b.tif"}),
        ("load in --recursive save 'out/{dir}/{stem}.bmp'", {"a.bmp", "b.bmp", "sub/a.bmp"}),
        ("load in save 'out/{stem}/'", {"a/a.png", "b/b.png"}),
        ("load 'in/**/a.*' save out/", {"a.png", "sub/a.png"}),
        ("load 'in/s*' save out/", {"sub/a.png"}),
        ("load in/sub/a.png in/b.png save out/", {"a.png", "b.png"}),
        ("load in/b.png save out/", {"b.png"}),
    ],
)
def test_where_outputs_go(warpmill, photos, tree, chain, outputs):
    assert warpmill(chain).status == 0
    assert tree("out").keys() == outputs


def test_each_output_comes_from_its_own_input(warpmill, make, read, backend):
    inputs = {f"{i}.png": make(f"in/{i}.png", (5 + i % 3, 9, 3)) for i in range(12)}
    assert warpmill("--threads 4 load in flip x save out/", backend=backend).status == 0
    for name, pixels in inputs.items():
        assert_array_equal(read(f"out/{name}"), pixels[:, ::-1])


def test_strays_are_passed_over(warpmill, photos, tree):
    for name in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt"):
        Path("in", name).write_text("not a picture")
    os.symlink("..", "in/sub/up")
    for words in ("in --recursive", "'in/*'"):
        ran = warpmill(f"load {words} save out/")
        assert (ran.status, "passed over 2 files" in ran.err) == (0, True)
        assert len(tree("out")) == 3
    assert "1 subfolder" in warpmill("load in save out/").err


@pytest.mark.parametrize("words", ["empty", "'in/*.jpg'"])
def test_finding_nothing_is_an_error(refused, photos, words):
    os.mkdir("empty")
    assert "gives no images" in refused(f"load {words} save out/")


ODD_NAMES = ["a b.png", "a[1].png", "[bold].png", "{stem}.png", "{.png", "*.png", "-x.png", "é.png"]
HARMFUL_NAMES = ["\x1b[2J\n.png", os.fsdecode(b"\xff\xfe.png")]


@pytest.mark.parametrize("name", ODD_NAMES + HARMFUL_NAMES, ids=ascii)
def test_a_name_is_only_a_name(warpmill, make, read, tree, name):
    pixels = make(f"in[1]/{name}")
    make("in[1]/a1.png")
    shown = [
        warpmill("--verbose load", f"in[1]/{name}", "flip", "x", "save", "one/"),
        warpmill("--verbose load 'in[1]/*.pn?' save all/"),
        warpmill("--dry-run load 'in[1]' save all/"),
        warpmill("info 'in[1]'"),
        warpmill("load", f"none/{name}", "save", "b.png"),
    ]
    assert tree("one").keys() == {name}
    assert tree("all").keys() == {name, "a1.png"}
    assert_array_equal(read(f"one/{name}"), pixels[:, ::-1])
    for ran in shown:
        text = ran.out + ran.err
        assert text.replace("\n", "").isprintable()
        assert (name in text) == (name in ODD_NAMES)
    report = warpmill("--json load 'in[1]' save all/").json
    assert f"in[1]/{name}" in [each["input"] for each in report["files"]]


def test_a_side_file_may_be_named_like_a_template(warpmill, make, read, shift_map):
    pixels = make("a.png")
    np.save("{stem}.npy", shift_map(0))
    warpmill("load a.png remap '{stem}.npy' save '{{name}}.png'")
    assert_array_equal(read("{name}.png"), pixels)


def test_side_files_pair_by_name_and_are_not_inputs(warpmill, photos, read, shift_map, tree):
    shifts = {"a": 1, "b": 2, "sub/a": 3}
    for stem, dx in shifts.items():
        np.save(f"in/{stem}.npy", shift_map(dx))
    chain = "load in --recursive remap 'in/{dir}/{stem}.npy' --border wrap save out/"
    assert warpmill(chain).status == 0
    assert tree("out").keys() == photos.keys()
    for stem, dx in shifts.items():
        assert_array_equal(read(f"out/{stem}.png"), np.roll(photos[f"{stem}.png"], -dx, axis=1))
    os.remove("in/a.npy")
    assert warpmill(chain).status == 1


def test_a_shared_map_is_read_once(warpmill, photos, shift_map, monkeypatch):
    np.save("m.npy", shift_map(1))
    reads, read_map = [], formats.read_map
    monkeypatch.setattr(formats, "read_map", lambda *given: reads.append(given) or read_map(*given))
    assert warpmill("load in --recursive remap m.npy save out/").status == 0
    assert len(reads) == 1


def test_stack_joins_in_natural_order_and_n_splits_again(warpmill, make, read, tree):
    frames = [make(f"in/f{i}.png") for i in (1, 2, 10)]
    assert warpmill("load in --stack save all.npy flip x save 'out/{n:02}.png'").status == 0
    assert_array_equal(read("all.npy"), frames)
    assert tree("out").keys() == {"00.png", "01.png", "02.png"}
    assert_array_equal(read("out/02.png"), frames[2][:, ::-1])


@pytest.mark.parametrize(
    ("shape", "layout", "joined"),
    [
        ((5, 6, 7), "CHW", (2, 5, 6, 7)),
        ((5, 6, 7), "NCHW", (2, 5, 6, 7)),
        ((2, 5, 6, 7), "NCHW", (4, 5, 6, 7)),
        ((6, 7), "DHW", (2, 6, 7)),
        ((5, 6, 7), "DHW", (2, 5, 6, 7, 1)),
        ((1, 2, 6, 7, 4), "C4NHW4", (1, 4, 6, 7, 4)),
    ],
)
def test_stack_of_arrays(warpmill, make, read, shape, layout, joined):
    arrays = [make(f"in/{i}.npy", shape) for i in range(2)]
    warpmill(f"load in --stack --layout {layout} flip x flip x save all.npy")
    assert_array_equal(read("all.npy"), np.reshape(arrays, joined))


def test_stack_refuses_mixed_sizes_and_unknown_axes(refused, make, photos):
    make("in/c.png", (7, 8, 3))
    make("x.npy", (5, 6, 7))
    assert "in/c.png is 7x8x3" in refused("load in --stack save all.npy")
    assert "--layout" in refused("load x.npy x.npy --stack save all.npy")


def test_a_truncated_jpeg_is_reported_and_the_rest_go_on(warpmill, make, tree):
    for name in "abc":
        make(f"in/{name}.jpg", (64, 64, 3))
    os.truncate("in/a.jpg", os.path.getsize("in/a.jpg") // 2)
    ran = warpmill("--json load in flip x save out/")
    assert (ran.status, tree("out").keys()) == (1, {"b.jpg", "c.jpg"})
    assert "error: in/a.jpg" in ran.err
    assert [each["status"] for each in ran.json["files"]] == ["failed", "done", "done"]
    assert warpmill("load in flip x save out/ --skip-existing").status == 1


@pytest.mark.parametrize("step", ["pool avg 0", "remap none.npy", "cast f32"])
def test_a_fault_of_the_command_is_reported_once(refused, photos, step):
    assert refused(f"load in {step} save out/").count("error:") == 1


@pytest.mark.parametrize(
    ("chain", "said"),
    [
        ("load in save one.png", "would both be written to one.png"),
        ("load in save -", "would both be written"),
        ("load in save 'out/*.png'", "use {stem}"),
        ("load in --recursive save 'out/{stem}.png'", "tell them apart with {dir}"),
        ("load in in/a.png save out/", "in/a.png is given twice"),
        ("load in/a.png save b.png save b.png/c/d.png", "both an output and a folder"),
        ("--dry-run load in save m.npy/out/", "m.npy is a file"),
        ("load in --recursive save 'out/{name}'", "would both be written"),
        ("load in --recursive --shard 1/3 save 'out/{name}'", "would both be written"),
        ("load in save out/ flip x save ./out/", "also writes"),
        ("load in/a.png rotate 5 --mask b.png save b.png", "also writes"),
        ("load in/a.png space-to-batch 2 save '{n}.tif' save 3.tif", "also writes"),
        ("load in flip x save in/", "add --in-place"),
        ("load in flip x save alias/", "add --in-place"),
        ("load in/a.png flip x save soft.png", "add --in-place"),
        ("load in/a.png flip x save hard.png", "add --in-place"),
        ("load in/a.png flip x save new/../in/a.png", "add --in-place"),
        ("load in/a.png rotate 5 --mask in/a.png save b.png --in-place", "is the input"),
        ("load in/a.png in/sub/a.png save 'in/{name}' --in-place", "would both be written"),
        ("load in/sub/a.png in/a.png save 'in/{name}' --in-place", "this run reads"),
        ("load in/a.png remap m.npy save m.npy --in-place", "this run reads"),
        ("load in save in/ --in-place --skip-existing", "give one"),
        ("load in save 'in/sub{n}/../{name}' --format png", "add --in-place"),
    ],
)
def test_clashes_are_refused_before_anything_is_written(refused, photos, shift_map, chain, said):
    np.save("m.npy", shift_map(0))
    os.symlink("in", "alias")
    os.symlink("in/a.png", "soft.png")
    os.link("in/a.png", "hard.png")
    assert said in refused(chain)


def test_in_place(warpmill, photos, read):
    assert warpmill("load in flip x save in/ --in-place").status == 0
    assert_array_equal(read("in/b.png"), photos["b.png"][:, ::-1])


@pytest.mark.parametrize("part", ["two.npz --key x", "two.tif --frame 0", "two.npy --frame 1"])
def test_in_place_never_replaces_a_file_by_a_part_of_it(refused, make, part):
    frames = make("two.npy", (2, 6, 8))
    np.savez("two.npz", x=frames[0], y=frames[1])
    first, second = map(Image.fromarray, frames)
    first.save("two.tif", save_all=True, append_images=[second])
    assert "would lose the rest" in refused(f"load {part} flip x save ./ --in-place")


def test_a_stack_is_not_warped_by_its_first_inputs_map(warpmill, refused, photos, shift_map):
    for name in ("a", "b", "all"):
        np.save(f"{name}.npy", shift_map(1))
    assert "a file for each input" in refused("load in --stack remap '{stem}.npy' save out.npy")
    assert warpmill("load in --stack remap '{dir}/all.npy' save out.npy").status == 0


def test_a_bare_name_is_a_folder_for_masks_too(warpmill, photos, tree):
    assert warpmill("load in rotate 5 --mask masks save out").status == 0
    assert set(tree("masks")) == {"a.npy", "b.npy"}


def test_a_kept_name_with_no_known_suffix_keeps_its_format(warpmill, make, read):
    pixels = make("scan.001", format="PNG")
    assert warpmill("load scan.001 flip x save out/").status == 0
    assert_array_equal(read("out/scan.001"), pixels[:, ::-1])


def test_skip_existing_keeps_no_camera_of_another_view(warpmill, refused, photos):
    camera = ops.Camera([[8, 0, 4], [0, 8, 3], [0, 0, 1]], [-0.1, 0, 0, 0, 0])
    with open("camera.yml", "wb") as file:
        formats.write_camera(camera, file, ".yml")
    chain = "load in undistort camera.yml --keep {} --save-camera new.yml save {}/ --skip-existing"
    assert warpmill(chain.format("all", "first")).status == 0
    assert warpmill(chain.format("all", "second")).status == 0
    assert "holds another camera" in refused(chain.format("same", "third"))


def test_skip_existing_writes_only_what_is_missing(warpmill, photos, read, tree):
    chain = "--json load in rotate 0 --mask 'm/{name}' save 'out/{stem}{n}.png' --skip-existing"
    warpmill(chain)
    Path("out/a0.png").write_text("kept")
    Path("out/b0.png").write_text("kept")
    os.remove("m/b.png")
    files = warpmill(chain).json["files"]
    assert [(each["status"], each["outputs"]) for each in files] == [
        ("skipped", []),
        ("done", ["m/b.png"]),
    ]
    assert set(tree("out").values()) == {b"kept"}
    assert read("m/b.png").all()


@pytest.mark.parametrize(
    "chain",
    [
        "load in --recursive flip x save in/out/ --skip-existing",
        "load 'in/**/*.png' flip x save in/out/ --skip-existing",
        "load in --recursive flip x save 'in/{dir}/{stem}-flipped.png' --skip-existing",
    ],
)
def test_a_second_run_does_not_feed_on_the_first(warpmill, photos, tree, chain):
    assert warpmill(chain).status == 0
    first = tree()
    assert (warpmill(chain).status, tree(), len(first)) == (0, first, 6)


@pytest.mark.parametrize("inputs", ["in --recursive", "'in/**/*.png'", "in in/sub"])
@pytest.mark.parametrize("output", ["in/sub/", "'in/sub/{stem}.png'"])
def test_originals_that_share_names_with_results_are_not_replaced(refused, photos, inputs, output):
    assert "in/sub/a.png" in refused(f"load {inputs} flip x save {output}")


def test_a_stack_keeps_only_the_metadata_that_its_inputs_share(warpmill, make):
    for name, artist in (("a", "Ann"), ("b", "Bob"), ("c", "Ann")):
        exif = Image.Exif()
        exif[315] = artist
        make(f"{name}.png", exif=exif)
    warpmill("load a.png b.png --stack save 'mixed{n}.png'")
    warpmill("load a.png c.png --stack save 'same{n}.png'")
    assert b"Ann" not in Path("mixed1.png").read_bytes()
    assert b"Ann" in Path("same1.png").read_bytes()


def test_shards_share_out_the_files(warpmill, make, tree):
    for i in range(7):
        make(f"in/{i}.png")
    statuses = [warpmill(f"--shard {i}/3 load in save out{i}/").status for i in range(2)]
    statuses.append(warpmill("load in --shard 2/3 save out2/").status)
    parts = [sorted(tree(f"out{i}")) for i in range(3)]
    assert (statuses, list(map(len, parts))) == ([0, 0, 0], [3, 2, 2])
    assert sorted(name for part in parts for name in part) == sorted(tree("in"))
    assert warpmill("--shard 8/9 load in save none/").status == 0


@pytest.mark.parametrize(("memory", "together", "share"), [(10**9, 3, 2), (2000, 1, 6)])
def test_cores_go_to_files_as_far_as_memory_allows(
    warpmill, photos, monkeypatch, memory, together, share
):
    meeting, seen, compute = threading.Barrier(together, timeout=60), [], ops.Tensor.numpy

    def record(tensor, *arguments, threads, **options):
        meeting.wait()
        seen.append((threading.get_ident(), threads))
        return compute(tensor, *arguments, **options)

    monkeypatch.setattr(ops.Tensor, "numpy", record)
    monkeypatch.setattr(runner, "memory_limit", lambda: memory)
    assert warpmill("--threads 6 load in --recursive flip x save out/").status == 0
    assert (len(set(seen)), {threads for _, threads in seen}) == (together, {share})


def test_a_job_waits_until_its_memory_is_free():
    budget, order = MemoryBudget(10), []

    def huge():
        with budget.reserved(99):
            order.append("huge")

    with budget.reserved(4), budget.reserved(4):
        thread = threading.Thread(target=huge)
        thread.start()
        thread.join(0.05)
        order.append("small")
    thread.join()
    assert order == ["small", "huge"]


def test_pictures_are_not_kept_once_written(warpmill, make):
    size = make("in/0.npy", (500, 500)).nbytes
    for i in range(1, 100):
        os.link("in/0.npy", f"in/{i}.npy")
    tracemalloc.start()
    try:
        assert warpmill("--threads 2 load in save out/").status == 0
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 25 * size


def test_progress_is_plain_lines_off_a_terminal(warpmill, photos, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    ran = warpmill("load in --recursive save out/")
    assert "2 of 3 files" in ran.err
    assert ran.err.splitlines()[-1].startswith("3 done in")
    assert "\x1b" not in ran.err
    assert warpmill("--quiet load in save out/") == (0, "", "")
