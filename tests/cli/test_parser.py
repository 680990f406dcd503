"""From words to steps."""

import math
import shlex

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from warpmill.cli.chain.parser import parse_chain
from warpmill.ops.declare import OPERATIONS


def parsed(line):
    return parse_chain(shlex.split(line))


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("rotate -90", {"degrees": -90}),
        ("rotate --expand -.5e1", {"degrees": -5.0, "expand": True}),
        ("rotate --fill -inf 3", {"degrees": 3, "fill": -math.inf}),
        ("rotate 3 --fill=-1,2.5", {"degrees": 3, "fill": (-1, 2.5)}),
        ("affine -1,0,7,0,1,0", {"matrix": (-1, 0, 7, 0, 1, 0)}),
        ("affine 1,a.txt", {"matrix": "1,a.txt"}),
        ("crop 4x3-1-2", {"width": 4, "height": 3, "x": -1, "y": -2}),
        ("crop 4x3+-1+0", {"width": 4, "height": 3, "x": -1, "y": 0}),
        ("crop 4x3", {"width": 4, "height": 3, "x": None, "y": None}),
        ("crop 5", {"width": 5, "height": 5, "x": None, "y": None}),
        ("resize 640x480 --no-antialias", {"size": (480, 640), "antialias": False}),
        ("resize 2,3,4", {"size": (2, 3, 4)}),
        (
            "pool --pad same max --ceil global",
            {"kind": "max", "kernel": "global", "pad": "same", "ceil": True},
        ),
        ("pad 1 --border wrap,reflect", {"pads": 1, "border": "wrap,reflect"}),
        ("cast float32 --scale", {"dtype": "f32", "scale": True}),
        ("cast --scale f32", {"dtype": "f32", "scale": True}),
        ("cast --scale 1/4 f32", {"dtype": "f32", "scale": 0.25}),
        ("cast f32 --scale -2", {"dtype": "f32", "scale": -2}),
        ("cast f32 --scale 1", {"dtype": "f32", "scale": 1}),
    ],
)
def test_a_step_gets_its_values_and_no_word_of_the_next(words, values):
    step, following = parsed(f"load a.png {words} flip x").steps
    assert step.values == values
    assert all(type(step.values[name]) is type(value) for name, value in values.items())
    assert following.words == ("flip", "x")


def test_a_whole_fill_is_exact_and_nan_is_a_number(warpmill):
    np.save("whole.npy", np.zeros((1, 1), np.int64))
    np.save("real.npy", np.zeros((1, 1), np.float32))
    warpmill(f"load whole.npy pad 1 --fill {2**63 - 3} save a.npy")
    warpmill("load real.npy pad 1 --fill nan save b.npy")
    assert np.load("a.npy")[0, 0] == 2**63 - 3
    assert np.isnan(np.load("b.npy")[0, 0])


def test_files_may_be_named_like_steps_or_options(here):
    for name in ("crop", "flip"):
        (here / name).touch()
    chain = parsed("load crop -- --odd.png remap flip flip x save pool")
    assert chain.load.inputs == ("crop", "--odd.png")
    assert [step.words for step in chain.steps] == [
        ("remap", "flip"),
        ("flip", "x"),
        ("save", "pool"),
    ]


def test_global_options_may_stand_among_the_steps():
    chain = parsed("load a.png --shard 1/4 --cluster there flip --threads=2 x save b.png --dry-run")
    assert chain.settings == {"shard": (1, 4), "cluster": "there", "threads": 2, "dry_run": True}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("laod a.png", "did you mean load?"),
        ("load a.png flpi x save b.png", "did you mean flip?"),
        ("load a.png flip x grid_warp g.npy save b.png", "did you mean grid-warp?"),
        ("load a.png rotate 3 --bordr wrap save b.png", "did you mean --border?"),
        ("load a.png rotate 3 --border wrp save b.png", "did you mean wrap?"),
        ("load a.png resize 3 --interp cubik save b.png", "did you mean cubic?"),
        ("load a.png pool max globl save b.png", "did you mean global?"),
        ("load a.png --layout hwc save b.png", "did you mean HWC?"),
        ("load a.png flip x --quality 3 save b.png", "an option of save"),
        ("load a.png flip x y save b.png", "`flip x` has all its arguments"),
        ("load a.png grayscale save out/", "no step is called 'grayscale', and there is no such"),
        ("load a.png blur 3 save a.png --in-place", "no step is called 'blur'"),
        ("load a.png -o b.png", "no step is called '-o'"),
        ("load a.png flip x b.png", "say `save b.png`"),
        ("load a.png remap x.npy a.png save b.png", "`remap x.npy` has all its arguments"),
        ("load a.png rotate 3 --mask save b.png", "--mask needs a value"),
        ("load a.png flip x --stack save b.png", "--help` (--stack is an option of load)"),
        ("load a.png remap save b.png", "MAP is missing"),
        ("load a.png save b.png --quality", "--quality needs a value"),
        ("load a.png save b.png --strip=1", "does not take a value"),
        ("load a.png cast u8 --scale 1/0 save b.png", "divides by zero"),
        ("load a.png crop 4x4+1 save b.png", "WxH+X+Y"),
        ("load a.png flip x", "must end with `save OUTPUT`"),
        ("load a.png save b.png load a.png save c.png", "one `load"),
        ("flip x save b.png", "at its start"),
        ("--shard 4/4 load a.png save b.png", "from 0 to N-1"),
        ("--threads 0 load a.png save b.png", "--threads"),
        ("--device 0 load a.png save b.png", "--device is for OpenCL"),
        ("load a.png" + " flip x" * 1000 + " save b.png", "may have 1000 steps"),
    ],
    ids=lambda text: text[:50],
)
def test_wrong_words_are_refused_with_a_way_out(make, refused, line, said):
    make("a.png")
    assert said in refused(line)


def test_a_long_chain_runs(warpmill, make, read):
    pixels = make("a.png")
    assert warpmill("load a.png" + " flip x" * 201 + " save b.png").status == 0
    assert_array_equal(read("b.png"), pixels[:, ::-1])


@pytest.mark.parametrize("name", OPERATIONS)
def test_help_has_the_docstring_the_example_and_every_option(warpmill, name):
    operation = OPERATIONS[name]
    ran = warpmill(f"{name} --help")
    assert ran == warpmill(f"load a.png {name} -h")
    assert ran.status == 0
    assert " ".join(operation.help.split()[:5]) in " ".join(ran.out.split())
    assert f"warpmill {operation.example}" in ran.out
    assert name in [step.name for step in parsed(operation.example).steps]
    for parameter in operation.parameters:
        if not parameter.positional and parameter.word.kind != "part":
            assert f"-{parameter.name.replace('_', '-')} " in ran.out
        if parameter.word.kind == "border":
            assert "d c b | a b c d | c b a" in ran.out


def test_a_new_operation_is_a_step_with_no_other_code(spawn, make, read):
    pixels = make("a.png")
    declaration = '''
from typing import Annotated
from warpmill.ops.declare import Word, operation

@operation("load a.png repeat-column 0 save b.png")
def repeat_column(src, column: Annotated[int, Word("int", "Which one.", "X")]):
    """Show one column everywhere."""
    return src.reindex(lambda at: {"W": column})
'''
    assert spawn("--backend numpy load a.png repeat-column 2 save b.png", declaration).status == 0
    assert_array_equal(read("b.png"), pixels[:, [2] * 8])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("load a.png flip x cr", ["crop", "crop-box", "crop-resize"]),
        ("--quiet load a.png rotate -90 --bo", ["--border"]),
        ("load a.png rotate -90 --border refl", ["reflect", "reflect101"]),
        ("load a.png rotate --interp = cu", ["cubic"]),
        ("load a.png flip x pool ", ["max", "avg"]),
        ("load a.png pool max 2 --pad sa", ["same", "same-lower"]),
        ("load a.png remap le", ["file"]),
        ("load a.png b.", ["file"]),
        ("load a.png flip x nonsense ", []),
        ("--backend nu", ["numpy"]),
        ("loa", ["load"]),
    ],
)
def test_completion_in_the_middle_of_a_chain(warpmill, monkeypatch, typed, offered):
    monkeypatch.setenv("_WARPMILL_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"warpmill {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split(" "))))
    items = [line.split(",") for line in warpmill("").out.split()]
    assert [word if kind == "plain" else kind for kind, word in items] == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_completion_scripts_are_printed(warpmill, monkeypatch, shell):
    monkeypatch.setenv("_WARPMILL_COMPLETE", f"{shell}_source")
    assert f"_WARPMILL_COMPLETE={shell}_complete" in warpmill("").out
