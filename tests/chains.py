"""Seeded random chains of whatever operations are declared."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import random_arrays
from arrays import DTYPES
from guard_pages import guarded_bytes
from random_arguments import Arguments
from random_arrays import one_of

from warpmill import ops
from warpmill.ops.declare import OPERATIONS
from warpmill.ops.layouts import LAYOUTS, axes_of

_BLOCKED = {"NC4HW4": ("NCHW", 4), "C4NHW4": ("CNHW", 4), "NC16HW16": ("NCHW", 16)}
_TRIES = 12


class Step(NamedTuple):
    name: str
    arguments: dict[str, Any]
    output: int  # which to go on with, if there are two

    def __call__(self, src):
        result = OPERATIONS[self.name].function(src, **self.arguments)
        return result[self.output] if isinstance(result, tuple) else result

    def __str__(self):
        words = [f"{name}={_shown(value)}" for name, value in self.arguments.items()]
        return f"{self.name}({', '.join(words)})" + "[1]" * self.output


def _shown(value):
    if isinstance(value, np.ndarray):
        return f"<{value.shape} {value.dtype}, strides {value.strides}>"
    return repr(value)


class Chain:
    """A source array and some steps.

    The seed decides the structure: layout, dtype, operations and their options. Each `variant`
    has other sizes and numbers, and mostly the same kernels. `refill` gives other pixels and
    coordinates. `guard` puts that side of every buffer against a guard page.
    """

    def __init__(
        self, seed, variant=0, *, names=None, layout=None, dtype=None, guard=None, large=False
    ):
        self.seed, self.variant, self.guard, self.large = seed, variant, guard, large
        self._budget = 2**23 if large else 2**13  # elements
        structure = np.random.default_rng([seed, 0])
        self._buffers, self.steps = [], []
        self.tensors = [self._source(structure, layout, dtype)]
        count = one_of(structure, (1, 1, 2, 2, 3, 3, 4, 6))
        for place, name in enumerate(names or [None] * count, 1):
            candidates = [name] if name else structure.permutation(list(OPERATIONS)).tolist()
            any(self._add(each, place) for each in candidates)
        self.result = self.tensors[-1]
        self.refill(0)

    def __str__(self):
        source = self.tensors[0]
        lines = [
            f"{_shown(self.array)} {source.layout} alpha={source.alpha} labels={source.labels}"
        ]
        lines += [f"{s} -> {t}" for s, t in zip(self.steps, self.tensors[1:], strict=True)]
        return "\n  ".join([f"chain {self.seed}, variant {self.variant}", *lines])

    def refill(self, filling):
        rng = np.random.default_rng([self.seed, self.variant, filling, 1])
        with np.errstate(all="ignore"):
            for array, contents in self._buffers:
                array[...] = contents(rng)

    def run(self, backend, threads=None):
        """The fused chain, written over bytes that no kernel is likely to give."""
        memory = self._allocate(prod(self.result.shape) * self.result.dtype.itemsize)
        memory[:] = 0xA5
        out = memory.view(self.result.dtype).reshape(self.result.shape)
        return self.result.numpy(backend, out, threads=threads)

    def run_step_by_step(self, backend):
        array = self.array
        for step, like in zip(self.steps, self.tensors, strict=False):
            marks = {"channels": like.size("C"), "alpha": like.alpha, "labels": like.labels}
            array = step(ops.tensor(array, like.layout, **marks)).numpy(backend)
        return array

    def _allocate(self, count):
        return guarded_bytes(count, self.guard) if self.guard else np.empty(count, np.uint8)

    def _buffer(self, rng, into, shape, dtype, contents):
        view = one_of(rng, random_arrays.VIEWS) if rng.random() < 0.5 else "plain"
        array = random_arrays.empty_view(rng, shape, DTYPES[dtype], view, self._allocate)
        into.append((array, contents))
        return array

    def _source(self, structure, layout, dtype):
        layout = layout or one_of(structure, (*LAYOUTS, "HWC", "HWC", "HWC", "NHWC", "NCHW"))
        dtype = dtype or one_of(structure, (*DTYPES, "u8", "u8", "u8", "f32", "f32", "f32"))
        sizes = self._sizes(structure, axes_of(layout))
        channels = sizes.get("C", 1)
        order, lanes = _BLOCKED.get(layout, (layout, 1))
        sizes["C"] = -(-channels // lanes)
        shape = tuple(sizes[axis] for axis in order) + (lanes,) * (lanes > 1)
        alpha = channels in (2, 4) and structure.random() < 0.5
        labels = structure.random() < 0.05
        self.array = self._buffer(
            structure,
            self._buffers,
            shape,
            dtype,
            lambda rng: random_arrays.values(rng, shape, dtype),
        )
        return ops.tensor(self.array, layout, channels=channels, alpha=alpha, labels=labels)

    def _sizes(self, structure, axes):
        rng = np.random.default_rng([self.seed, self.variant, 0, 2])
        grain = one_of(structure, (1, 1, 2))  # so that blocks often divide the sides
        fixed = {
            "N": one_of(structure, (1, 1, 2, 3, 4, 4, 8)),
            "C": one_of(structure, (1, 2, 3, 3, 3, 4, 4, 4, 5, 8, 9, 16, 19, 36)),
        }
        sizes = {axis: fixed[axis] for axis in axes if axis in fixed}
        spatial = [axis for axis in axes if axis not in fixed]
        if self.large:
            side = (self._budget / 3 / prod(sizes.values())) ** (1 / len(spatial))
            return sizes | {axis: int(side * rng.uniform(0.4, 0.5)) * 2 for axis in spatial}
        while True:
            sizes |= {axis: -(-random_arrays.side(rng, axis) // grain) * grain for axis in spatial}
            if prod(sizes.values()) <= self._budget:
                return sizes

    def _add(self, name, place):
        """Try for arguments that the operation accepts: other sizes first, then other options."""
        sizes = np.random.default_rng([self.seed, self.variant, place, 2])
        least = self._budget // 16 if self.large else 1
        for attempt in range(2 * _TRIES):
            structure = np.random.default_rng([self.seed, place, attempt // 2, 3])
            output, buffers = int(structure.random() < 0.5), []

            def buffer(*details, rng=structure, into=buffers):
                return self._buffer(rng, into, *details)

            src, operation = self.tensors[-1], OPERATIONS[name]
            try:
                given = Arguments(operation, src, structure, sizes, buffer, self.large).given
                outputs = [each.name for each in operation.parameters if each.word.kind == "output"]
                step = Step(name, given, output if given.keys() & outputs else 0)
                result = step(src)
            except ops.WarpmillError:
                continue
            if least <= prod(result.form.stage.shape) <= self._budget:
                self.steps.append(step)
                self.tensors.append(result)
                self._buffers += buffers
                return True
        return False
