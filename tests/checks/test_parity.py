import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from warpmill import ops
from warpmill.cli.checks import opencv_sampling
from warpmill.ops.declare import OPERATIONS

WITHOUT_COUNTERPART = {
    *("batch-to-space", "space-to-batch", "depth-to-space", "space-to-depth"),
    *("crop-box", "crop-resize", "layout"),
}


@pytest.fixture
def parity(warpmill):
    random = np.random.default_rng(0)
    Image.fromarray(random.integers(0, 256, (40, 50, 3), np.uint8)).save("rgb.png")
    Image.fromarray(random.integers(0, 256, (40, 50, 4), np.uint8)).save("rgba.png")
    np.save("floats.npy", random.random((40, 50, 3), np.float32))
    np.save("map.npy", random.random((30, 35, 2), np.float32) * 70 - 10)
    return lambda words="": warpmill(f"--backend numpy --json parity {words}")


@pytest.fixture
def plant(monkeypatch):
    """Make a step change its arguments behind the check's back."""

    def planted(step, change):
        real = OPERATIONS[step].function
        assert OPERATIONS[step].parameters  # read from the real signature before it is replaced

        def faulty(src, **arguments):
            return real(src, **arguments | change(arguments))

        monkeypatch.setattr(OPERATIONS[step], "function", faulty)

    return planted


def cases(run, result):
    return [each for each in run.json["cases"] if each["result"] == result]


def test_the_sweep_agrees_and_covers_every_step(parity):
    run = parity()
    assert (run.status, cases(run, "differs")) == (0, [])
    agreed = cases(run, "agrees")
    assert {each["step"] for each in agreed} == set(OPERATIONS) - WITHOUT_COUNTERPART
    assert len(cases(run, "not compared")) == 7  # those that the sweep lists on purpose
    assert all(each["compared"] > 0 and each["how"].startswith("cv2.") for each in agreed)
    assert run.json["opencv"] == cv2.__version__


def test_a_chain_runs_on_the_chosen_back_end(parity, backend, monkeypatch):
    used, compute = set(), ops.Tensor.numpy
    monkeypatch.setattr(
        ops.Tensor,
        "numpy",
        lambda self, name, **rest: used.add(name) or compute(self, name, **rest),
    )
    run = parity(f"--backend {backend} load rgb.png remap map.npy flip x")
    assert (run.status, run.json["backend"], used) == (0, backend, {backend})


def shifted_map(distance):
    return lambda given: {"map_xy": given["map_xy"] + np.float32(distance)}


@pytest.mark.parametrize("words", ["", "load rgb.png flip x remap map.npy flip y"])
@pytest.mark.parametrize(
    "fault",
    [shifted_map(0.5), lambda given: {"border": "replicate"} if given.get("onto") is None else {}],
    ids=["half a pixel", "wrong border"],
)
def test_a_planted_fault_is_found_in_its_step_alone(parity, plant, words, fault):
    plant("remap", fault)
    run = parity(words)
    assert run.status == 1
    assert {each["step"] for each in cases(run, "differs")} == {"remap"}


def test_the_sweep_tells_the_two_reflections_apart(parity, plant):
    for step in ("remap", "pad", "perspective"):
        plant(step, lambda given: {"border": given["border"].replace("reflect101", "reflect")})
    found = cases(parity(), "differs")
    assert {each["step"] for each in found} == {"remap", "pad", "perspective"}
    assert all("reflect101" in each["case"] for each in found)


@pytest.mark.parametrize("interp", ["linear", "cubic", "lanczos4"])
@pytest.mark.parametrize("version", [(4, 14), opencv_sampling.VERSION])
def test_a_thousandth_of_a_pixel_shows_even_where_opencv_snaps(
    parity, plant, monkeypatch, interp, version
):
    monkeypatch.setattr(opencv_sampling, "VERSION", version)
    words = f"load floats.npy affine 0.93,0.31,-2.2,-0.27,1.08,4.9 --interp {interp}"
    assert parity(words).status == 0
    plant("affine", lambda given: {"matrix": np.add(given["matrix"], [0, 0, 1e-3, 0, 0, 0])})
    assert parity(words).status == 1


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("rotate -30", {"degrees": 30}),
        ("resize 70x60", {"interp": "cubic"}),
        ("resize 70x60", {"size": "60x70"}),
        ("crop 9x9+1+2", {"x": 2}),
        ("pool avg 3 --pad 1", {"count_pad": True}),
        ("pool max 3 --ceil", {"ceil": False}),
        ("cast f32 --scale", {"scale": 1 / 256}),
        ("normalize --mean 1,2,3", {"mean": (3, 2, 1)}),
    ],
)
def test_faults_in_other_steps(parity, plant, step, fault):
    assert parity(f"load rgb.png {step}").status == 0
    plant(step.split()[0], lambda given: fault)
    assert parity(f"load rgb.png {step}").status == 1


def test_a_chain_goes_on_past_what_cannot_be_compared_and_saves_nothing(parity):
    run = parity("load rgb.png resize 20x16 space-to-batch 2 flip x save out.npy")
    assert run.status == 0
    assert [each["result"] for each in run.json["cases"]] == [*["not compared"] * 2, "agrees"]
    assert "--no-antialias" in run.json["cases"][0]["how"]
    assert not os.path.exists("out.npy")


@pytest.mark.parametrize(
    "steps", ["", "resize 9x9", "space-to-batch 2", "affine 1,0,500,0,1,0 --border undefined"]
)
def test_comparing_nothing_is_not_success(parity, steps):
    run = parity(f"load rgb.png {steps}")
    assert (run.status, run.json["passed"]) == (2, False)
    assert "nothing in the chain was compared" in run.err


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("rgba.png rotate 10", "alpha as a plain channel"),
        ("rgb.png remap map.npy --interp lanczos4", "snapped to 1/32 px for both"),
        ("rgb.png remap map.npy --mask mask.png", "--mask not compared"),
        ("rgb.png rotate 90", "lands on 1/32 px"),
        ("rgb.png rgb.png --stack --kind labels resize 9x9", "cv2.resize"),
    ],
)
def test_the_report_says_how_it_compared(parity, words, note):
    (case,) = cases(parity(f"load {words}"), "agrees")
    assert note in case["how"]


def test_nan_in_the_source_is_left_out_and_counted(parity):
    values = np.load("floats.npy")
    values[5, 5] = np.nan
    np.save("holes.npy", values)
    run = parity("load holes.npy pool max 2 rotate 7")
    assert run.status == 0
    assert run.json["cases"][0]["left_out"] == {"windows with NaN or infinity": 3}


def test_the_table_keeps_names_as_text(parity, warpmill):
    os.rename("rgb.png", "[bold]x.png")
    out = warpmill("--backend numpy parity load [bold]x.png flip x resize 9x9").out
    assert "[bold]x.png, step 2: x" in out
    assert "1 agree, 0 differ, 1 not compared" in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("load nothing.png flip x", "nothing.png"),
        ("load rgb.png crop 99x99", "step 2"),
        ("load rgb.png flop x", "did you mean flip"),
        ("flip x", "load"),
        ("load rgb.png flip x --shard 0/2", "--shard"),
    ],
)
def test_unusable_chains(parity, words, message):
    run = parity(words)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_help_does_not_load_opencv():
    script = (
        "import sys; from warpmill.cli.main import main;"
        "sys.exit(main(['parity', '--help']) or main(['diff', '--help']) or 'cv2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_batch_has_the_inputs_of_a_run_and_names_the_one_that_fails(parity):
    np.savetxt("notes.txt", [1])
    run = parity("load . remap map.npy")
    assert (run.status, "floats.npy" in run.out, "./map.npy" in run.out) == (0, True, False)
    assert "passed over 1 file" in run.err
    assert "error: map.npy: step 2" in parity("load rgb.png map.npy crop 40x40").err
