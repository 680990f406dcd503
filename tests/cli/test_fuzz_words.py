"""Random command lines end in a status and never in a traceback.

WARPMILL_FUZZ_CASES and WARPMILL_FUZZ_SEED make a longer or a different run.
"""

import os
import random
from collections import Counter

import numpy as np
import pytest

from warpmill import ops
from warpmill.cli import formats
from warpmill.cli.chain.commands import STEP_NAMES, command_for
from warpmill.cli.chain.templates import Names, fill

CASES = int(os.environ.get("WARPMILL_FUZZ_CASES", 1500))
SEED = int(os.environ.get("WARPMILL_FUZZ_SEED", 0))

NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "-90", "255", "1e-320", "1e39", "1e308", "1e999"]
NUMBERS += ["nan", "-inf", "65536", "536870912", str(2**63), "9" * 25, "9" * 5000]
FILES = ["a.png", "rgba.png", "x.npy", "row.npy", "one.npy", "flags.npy", "map.npy", "grid.npy"]
FILES += ["theta.npy", "boxes.npy", "camera.yml", "in", "in/*", "**", "none.png", "{stem}.png"]
PIECES = ["{stem}", "{name}", "{dir}", "{n}", "{n:03}", "{", "}", "{{", "}}", "[", "]", "*", "?"]
PIECES += ["a", "o/", ".png", ".npy", ".yml", " ", "\n", "\0", "\udcff", "\u0663", "x" * 300]
JUNK = ["", "--", "-x", "--=", "=", ",", "x", "1x", "1,,2", "1/0", "1/3", "+", *STEP_NAMES]
GLOBALS = ["--json", "--quiet", "--verbose", "--shard=1/2", "--max-pixels=9", "--threads=3"]


class Words(random.Random):
    def template(self):
        return "".join(self.choices(PIECES, k=self.randint(1, 4)))

    def number(self):
        return self.choice(NUMBERS[:4] if self.random() < 0.75 else NUMBERS)

    def numbers(self, *counts):
        return ",".join(self.number() for _ in range(self.choice(counts)))

    def value(self, parameter):
        value, name = parameter.type, parameter.name
        if self.random() < 0.03:
            return self.choice([*JUNK, self.template(), self.number()])
        if name in ("output", "mask", "indices", "save_camera"):
            return self.choice(["o/", "o.npy", "{stem}{n}.tif", "o.png", "c.yml", self.template()])
        if name == "matrix" and self.random() < 0.8:
            return self.numbers(6, 9)
        if value.is_file:
            likely = [each for each in FILES if each[:3] == name[:3] and "." in each] or FILES[:3]
            return self.choice(self.choice([likely, likely, FILES]))
        if value.names and self.random() < 0.8:
            return self.choice(value.names)
        if name == "width":
            return f"{self.number()}x{self.number()}+{self.number()}-{self.number()}"
        return self.numbers(4) if name == "box" else self.numbers(1, 1, 1, 1, 2, 3, 4)

    def step(self, name):
        command = command_for(name)
        groups = [[self.value(argument)] for argument in command.arguments]
        for flag, option in command.options.items():
            if self.random() < (0.05 if name == "load" else 0.12):
                group = [flag] if option.is_flag else [flag, self.value(option)]
                groups.insert(self.randint(0, len(groups)), group)
        return [name, *(word for group in groups for word in group)]

    def chain(self):
        names = ["load", *self.choices(STEP_NAMES[1:], k=self.choice([0, 1, 1, 1, 2, 3])), "save"]
        words = [word for name in names for word in self.step(name)]
        while self.random() < 0.2:
            place = self.randrange(len(words))
            words[place : place + self.randint(0, 1)] = [self.choice(JUNK + GLOBALS)]
        return words


@pytest.fixture
def inputs(make, shift_map):
    for name in ("a.png", "in/a.png", "in/b.png"):
        make(name)
    make("rgba.png", (4, 4, 4))
    arrays = {
        "x": np.ones((6, 8, 4), np.float32),
        "row": np.arange(6.0),
        "one": np.array(1.0),
        "flags": np.ones((4, 4), bool),
        "map": shift_map(1),
        "grid": np.zeros((1, 3, 3, 2), np.float32),
        "theta": np.eye(2, 3)[None],
        "boxes": np.array([[0, 0, 1, 1.0]]),
    }
    for name, array in arrays.items():
        np.save(name, array)
    with open("camera.yml", "wb") as file:
        camera = ops.Camera([[9, 0, 4], [0, 9, 3], [0, 0, 1]], [0.1, 0, 0, 0], model="fisheye")
        formats.write_camera(camera, file, ".yml")


@pytest.mark.filterwarnings("error")
def test_random_words(warpmill, inputs, tree):
    words, before, statuses, faults = Words(SEED), tree(), Counter(), {}
    for _ in range(CASES):
        chain = words.chain()
        try:
            ran = warpmill("--dry-run", *chain)
        except Exception as error:
            faults.setdefault(repr(error)[:60], [word[:30] for word in chain])
            continue
        statuses[ran.status] += 1
        assert (ran.status == 0) == ("error: " not in ran.err), chain
    assert not faults, "\n".join(f"{error}: {chain}" for error, chain in faults.items())
    assert statuses.keys() <= {0, 1, 2}
    assert statuses[0] > CASES // 20  # or the cases would test little beyond the parser
    assert tree() == before


def test_random_templates_stay_relative():
    words = Words(SEED)
    for _ in range(CASES):
        template = "/".join(words.template() for _ in range(2))
        assert not os.path.isabs(fill(template, Names(words.template().replace("/", "")))), template
