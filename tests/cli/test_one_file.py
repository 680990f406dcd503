"""load, save, side files and second results, for a single input."""

import io
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

from warpmill import ops
from warpmill.cli import formats
from warpmill.cli.jobs import planning


def test_the_main_job_matches_python(warpmill, make, read, shift_map, backend):
    pixels, lens = make("a.png", (120, 160, 3)), shift_map(1.25, 120, 160)
    np.save("lens.npy", lens)
    chain = "load a.png remap lens.npy --border reflect crop 32x20+4+3 flip x pool avg 2 save b.png"
    assert warpmill(chain, backend=backend) == (0, "", "wrote b.png\n")
    t = ops.crop(ops.remap(ops.tensor(pixels), lens, border="reflect"), 32, 20, 4, 3)
    assert_array_equal(read("b.png"), ops.pool(ops.flip(t, "x"), "avg", 2).numpy(backend))


@pytest.mark.parametrize(("option", "name"), [("", "depth"), ("--strip", "arr_0")])
def test_an_npz_array_keeps_its_name(warpmill, option, name):
    np.savez("a.npz", depth=[[1, 2]])
    assert warpmill(f"load a.npz flip x save a.npz --in-place {option}").status == 0
    with np.load("a.npz") as archive:
        assert {key: array.tolist() for key, array in archive.items()} == {name: [[2, 1]]}


def test_an_error_gives_the_step_the_input_and_the_cause(make, refused):
    make("x.npy", (6, 32, 32, 3))
    assert refused("load x.npy --layout NHWC flip x batch-to-space 2 save y.npy") == (
        "error: step 3 (batch-to-space 2): input is 6x32x32x3 u8 (NHWC)\n"
        "  a 2x2 block needs a batch divisible by 4, and this one is 6\n"
    )


@pytest.mark.parametrize(
    ("chain", "said"),
    [
        ("load none.png save new/b.png", "none.png: cannot be read"),
        ("load a.png remap none.npy save new/b.png", "step 2 (remap none.npy)"),
        ("load a.png save new/b.png pool max 99 save c.png", "step 3"),
        ("load a.png save new/b.png cast f32 save c.png", "add `cast u8`"),
        ("load a.png pool max 2 --indices new/i.png save b.png", "cannot hold i64"),
        ("load a.png space-to-batch 2 save b.png", "{n}"),
        ("load a.png save b.what", "tells no format"),
        ("load a.png save b.png save a.png/c.png", "a.png is a file"),
        ("load a.png remap '{n}.npy' save b.png", "{n} is for outputs"),
        ("--max-pixels 47 load a.png save b.png", "--max-pixels"),
        ("--json load a.png save -", "--json"),
    ],
)
def test_a_refusal_anywhere_in_the_chain_writes_nothing(make, refused, chain, said):
    make("a.png")
    assert said in refused(chain)


def test_a_failure_in_a_later_write_leaves_no_earlier_file(make, refused):
    make("grey.png", (6, 8))
    assert "step 3" in refused("load grey.png save b.png save c.pbm")  # only the pixels tell


def test_shapes_are_checked_before_the_input_is_decoded(make, refused, monkeypatch):
    make("a.png")
    monkeypatch.delattr(formats, "read")
    assert "step 3" in refused("load a.png flip x crop 99x99 save b.png")


def test_the_chain_goes_on_from_what_was_saved(warpmill, make, read, monkeypatch):
    pixels, computed, compute = make("a.png"), [], ops.Tensor.numpy

    def record(tensor, *arguments, **options):
        computed.append(tensor.data[0])
        return compute(tensor, *arguments, **options)

    monkeypatch.setattr(ops.Tensor, "numpy", record)
    assert warpmill("load a.png flip x save b.png save b.npy flip y save c.png").status == 0
    assert_array_equal(read("b.npy"), read("b.png"))
    assert_array_equal(read("c.png"), pixels[::-1, ::-1])
    assert_array_equal(computed, [pixels, pixels[:, ::-1]])


def test_a_blocked_layout_keeps_its_channel_count_across_a_save(warpmill, make, read):
    pixels = make("a.png")
    warpmill("load a.png layout NC4HW4 save b.npy layout HWC save c.png")
    assert read("b.npy").shape == (1, 1, 6, 8, 4)
    assert_array_equal(read("c.png"), pixels)


def test_dry_run_shows_the_plan_and_writes_nothing(warpmill, make, here):
    make("a.png")
    chain = "--dry-run load a.png crop 4x2 flip x save new/b.png cast f32 save new/c.npy"
    (file,) = warpmill(f"--json {chain}").json["files"]
    assert [row["kernel"] for row in file["steps"]] == [None, 1, 1, None, 2, None]
    assert (file["kernels"], file["outputs"]) == (2, ["new/b.png", "new/c.npy"])
    rows = [line.split() for line in warpmill(chain).out.splitlines()]
    assert ["5", "cast", "f32", "2x4x3", "f32", "HWC", "2"] in rows
    assert warpmill("--dry-run load a.png flip x").status == 0
    assert os.listdir(here) == ["a.png"]


def test_quiet_verbose_and_json(warpmill, make):
    make("a.png")
    assert warpmill("--quiet load a.png flip x save b.png") == (0, "", "")
    assert "1 kernel" in warpmill("--verbose load a.png flip x save b.png").err
    report = warpmill("--json load a.png flip x save b.png").json
    assert report["files"] == [{"input": "a.png", "status": "done", "outputs": ["b.png"]}]
    failure = warpmill("--json load a.png crop 99x99 save b.png")
    assert (failure.status, failure.json["failed"]) == (2, 1)


def test_raw_bytes_npz_keys_and_frames(warpmill, make, read):
    values = make("a.npy", (2, 3, 5)).astype("<u2")
    values.tofile("a.bin")
    np.savez("a.npz", first=values[0], second=values[1])
    np.save("fortran.npy", np.asfortranarray(values))
    warpmill("load a.bin --shape 2,3,5 --dtype uint16 --layout CHW flip x save b.raw")
    warpmill("load a.npz --key second save c.npy")
    warpmill("load fortran.npy --frame 1 flip y save d.npy")
    assert Path("b.raw").read_bytes() == values[..., ::-1].tobytes()
    assert_array_equal(read("c.npy"), values[1])
    assert_array_equal(read("d.npy"), values[1, ::-1])


def test_metadata_follows_the_picture_unless_stripped(warpmill, make, read):
    exif, icc = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x010F], exif[0x0112] = "Maker", 6
    make("a.jpg", exif=exif, icc_profile=icc)
    warpmill("load a.jpg flip x save b.png flip y save c.jpg save bare.jpg --strip")
    warpmill("load a.jpg --orient raw save raw.png")
    with Image.open("c.jpg") as kept, Image.open("bare.jpg") as bare:
        assert (kept.info["icc_profile"], kept.getexif()[0x010F]) == (icc, "Maker")
        assert (bare.info.get("icc_profile"), dict(bare.getexif())) == (None, {})
    assert (read("b.png").shape, read("raw.png").shape) == ((8, 6, 3), (6, 8, 3))


def test_quality_compression_and_format(warpmill):
    Image.linear_gradient("L").rotate(30).save("a.png")
    warpmill("load a.png save low.jpg --quality 20 save high.jpg save odd.dat --format jpg")
    warpmill("load a.png save loose.png --compression 0 save tight.png --compression 9")
    size = os.path.getsize
    assert size("low.jpg") < size("high.jpg") == size("odd.dat")
    assert size("tight.png") < size("loose.png")


def test_an_images_alpha_is_premultiplied_even_after_a_save(warpmill, read):
    Image.fromarray(np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)).save("a.png")
    warpmill("load a.png flip x save b.png pool avg 2x1 save c.png")
    assert read("c.png").tolist() == [[[255, 0, 0, 128]]]


def test_labels_keep_their_classes_and_palette(warpmill):
    classes = Image.fromarray(np.array([[0, 2], [2, 0]], np.uint8), "P")
    classes.putpalette([1, 2, 3, 4, 5, 6, 7, 8, 9])
    classes.save("a.png")
    warpmill("load a.png --kind labels save b.png resize 7x7 save c.png")
    with Image.open("c.png") as result:
        assert set(np.asarray(result).flat) == {0, 2}
        assert result.getpalette()[:9] == classes.getpalette()


def test_a_mask_is_bool_in_an_array_and_255_in_an_image(warpmill, make, read, shift_map):
    make("a.png")
    np.save("m.npy", shift_map(3))
    warpmill("load a.png remap m.npy --mask '{stem}-in.png' remap m.npy --mask in.npy save b.png")
    inside = np.tile(np.arange(8) < 5, (6, 1))
    assert_array_equal(read("in.npy"), inside, strict=True)
    assert_array_equal(read("a-in.png"), inside * np.uint8(255), strict=True)


@pytest.mark.parametrize(
    "words",
    [
        "x.npy --map-y y.npy",
        "whole.npy --map-y fractions.npy",
        "planes.npy",
        "flow.flo",
        "kitti.png --kitti",
        "positions.flo --coords pixel",
    ],
)
def test_every_form_of_map(warpmill, make, read, shift_map, words):
    pixels, positions = make("a.png"), shift_map(2)
    flow = positions - shift_map(0)
    arrays = {
        "x.npy": positions[..., 0],
        "y.npy": positions[..., 1],
        "whole.npy": positions.astype(np.int16),
        "fractions.npy": np.zeros((6, 8), np.uint16),
        "planes.npy": positions.transpose(2, 0, 1),
        "flow.flo": flow,
        "positions.flo": positions,
        "kitti.png": np.dstack([flow * 64 + 2**15, np.ones((6, 8))]).astype(np.uint16),
    }
    for name, array in arrays.items():
        with open(name, "wb") as file:
            formats.write(formats.Picture(array), file, formats.format_of(name))
    assert warpmill(f"load a.png remap {words} --border wrap save b.png").status == 0
    assert_array_equal(read("b.png"), np.roll(pixels, -2, axis=1))


def test_a_matrix_and_a_canvas_from_files(warpmill, make, read):
    pixels, canvas = make("a.png"), make("canvas.png")
    Path("shift.txt").write_text("1 0 3\n0 1 0\n")
    warpmill("load a.png affine shift.txt --border transparent --onto canvas.png save b.png")
    assert_array_equal(read("b.png"), np.hstack([canvas[:, :3], pixels[:, :5]]))


def test_save_camera_writes_the_results_camera_once_for_a_batch(warpmill, make, refused):
    camera = ops.Camera([[40, 0, 20], [0, 40, 15], [0, 0, 1]], [-0.1, 0, 0, 0, 0])
    with open("camera.yml", "wb") as file:
        formats.write_camera(camera, file, ".yml")
    for name in "abc":
        make(f"in/{name}.png", (30, 40, 3))
    chain = "load in undistort camera.yml --keep all --save-camera {} save out/"
    assert "is a file that this run reads" in refused(chain.format("camera.yml"))
    assert "ending in .yml" in refused(chain.format("new.txt"))
    assert warpmill(chain.format("new.xml")).status == 0
    new = formats.read_camera("new.xml")
    assert not any(new.distortion)
    assert new.matrix[0][0] < 40

    make("in/d.png", (32, 40, 3))
    ran = warpmill("--threads 1 " + chain.format("new.xml"))
    assert (ran.status, "in/d.png" in ran.err, "put {stem} in the name" in ran.err) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("name", ["b.npy", "b.raw"])
def test_a_large_array_is_computed_into_its_file(warpmill, make, read, tree, monkeypatch, name):
    pixels = make("a.npy")
    monkeypatch.setattr(planning, "MAPPED_FROM_BYTES", 1)
    monkeypatch.delattr("warpmill.ops.tensors.allocate")
    assert warpmill(f"load a.npy flip x save {name} flip y save c.npy").status == 0
    assert tree().keys() == {"a.npy", name, "c.npy"}
    assert tree()[name].endswith(pixels[:, ::-1].tobytes())
    assert_array_equal(read("c.npy"), pixels[::-1, ::-1])


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(warpmill, make):
    make("a.png")
    Path("old.png").touch()
    Path("old.png").chmod(0o604)
    umask = os.umask(0o027)
    try:
        warpmill("load a.png save new.png save old.png")
    finally:
        os.umask(umask)
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("new.png", "old.png")] == [
        0o640,
        0o604,
    ]


def test_an_output_that_is_a_link_stays_one(warpmill, make, read):
    pixels = make("a.png")
    make("store/b.png")
    os.symlink("store/b.png", "link.png")
    warpmill("load a.png save link.png")
    assert os.path.islink("link.png")
    assert_array_equal(read("store/b.png"), pixels)


def test_pipes(spawn, make):
    pixels = make("a.png")
    ran = spawn("--backend numpy load - flip x save -", input=Path("a.png").read_bytes())
    assert ran.status == 0
    assert_array_equal(np.asarray(Image.open(io.BytesIO(ran.out))), pixels[:, ::-1])


def test_named_pipes_are_read_once_and_never_replaced(start, make):
    pixels = make("a.png")
    os.mkfifo("in.png")
    os.mkfifo("out.raw")
    process = start("--backend numpy load in.png save out.raw")
    Path("in.png").write_bytes(Path("a.png").read_bytes())
    assert Path("out.raw").read_bytes() == pixels.tobytes()
    assert process.wait() == 0
    assert stat.S_ISFIFO(os.stat("out.raw").st_mode)


def test_info(warpmill, make):
    make("in/[bold]a.png", (6, 8, 4))
    make("in/b.npy", (2, 3, 4, 5))
    rows = [line.split() for line in warpmill("info in").out.splitlines()]
    assert rows[1:] == [
        ["in/[bold]a.png", "png", "6x8x4", "u8", "HWC", "alpha"],
        ["in/b.npy", "npy", "2x3x4x5", "u8"],
    ]
    partly = warpmill("info in/b.npy none.png --frame 0 --json")
    assert (partly.status, partly.json[0]["shape"], "error" in partly.json[1]) == (
        1,
        [3, 4, 5],
        True,
    )
    assert warpmill("info none.png").status == 2


@pytest.mark.parametrize(
    ("chain", "advice"),
    [
        ("rotate 10 --mask m.jpg save b.png", "name a .png"),
        ("pool max 2 --indices i.png save b.png", "name an .npy"),
        ("--layout CHW flip x save b.npy", "`layout CHW`"),
        ("--stack --layout NCHW save b.npy", "`layout NCHW`"),
        ("remap a16.png --map-y a16.png --coords st save b.png", "cast f32 --scale"),
        ("flip x b.png", "`save b.png`"),
        ("save out", "with /"),
        ("save a16.png/b.png", "a16.png is a file"),
    ],
)
def test_a_likely_mistake_is_refused_with_its_fix(refused, make, chain, advice):
    make("a.png")
    Image.fromarray(np.full((6, 8), 30000, np.uint16)).save("a16.png")
    assert advice in refused(f"load a.png {chain}")


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_whole_number_pictures_serve_as_maps(warpmill, make, read, suffix):
    pixels = make("a.png", (6, 300, 3))
    y, x = np.mgrid[:6, :300].astype(np.uint16)
    Image.fromarray(299 - x).save(f"x.{suffix}")
    Image.fromarray(y).save(f"y.{suffix}")
    warpmill(f"load a.png remap x.{suffix} --map-y y.{suffix} save b.png")
    assert_array_equal(read("b.png"), pixels[:, ::-1])


def test_a_palette_read_as_colours_is_pointed_out(warpmill, make):
    Image.fromarray(make("rgb.png")).quantize(4).save("a.png")
    assert "--kind labels" in warpmill("load a.png resize 4 save b.png").err
    for words in ("rgb.png", "a.png --kind values", "a.png --kind labels"):
        assert warpmill(f"load {words} resize 4 save b.png").err == "wrote b.png\n"
    assert [each["palette"] for each in warpmill("info a.png rgb.png --json").json] == [True, False]


def test_the_list_of_steps_has_whole_sentences(warpmill):
    assert "..." not in warpmill("--help").out.partition("Steps:")[2]
