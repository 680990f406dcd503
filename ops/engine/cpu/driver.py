"""A kernel's whole module, with the entry point through which threads share out its tiles."""

import itertools
from math import prod

from ..stage import MAX_RANK
from .ir import Function, Value, literal, module
from .jobs import NO_ROW, Job
from .target import Target

ENTRY = "warpmill_entry"
# A call is a block of 64-bit words: the number of shares, the scratch memory and the bytes of it
# for each share, the buffers' addresses, and then for each share a counter of the tiles taken.
_SHARES, _SCRATCH, _SCRATCH_BYTES, _BUFFERS = 0, 1, 2, 3
_LINE = 8  # words between counters, so that each has a cache line to itself


def call_words(buffers: int, shares: int) -> int:
    return _BUFFERS + buffers + _LINE * (shares + 1)


def tiling_numbers(shape: list[int], tile: list[int]) -> list[int]:
    """What the entry point reads at the start of the constants."""
    counts = [-(-side // part) for side, part in zip(shape, tile, strict=True)]
    return [prod(counts), *counts, *tile]


def module_for(job: Job, target: Target) -> str:
    from .nest import functions_for  # not imported by a run that finds its kernels cached

    declarations: dict[str, None] = {}
    first = 1 + 2 * len(job.shape)
    functions = functions_for(job, "fill", first, target, declarations)
    if job.feeder:
        after = first + len(job.numbers())
        functions += functions_for(job.feeder, "feed", after, target, declarations)
    return module([*functions, _entry(job, declarations)], declarations)


def _entry(job: Job, declarations: dict[str, None]) -> str:
    """Fill tiles while any are left.

    A thread starts on its own share of neighbouring tiles, and then helps with the others.
    """
    f, rank = Function(declarations), len(job.shape)
    constants, call, own = Value("%constants", "ptr"), Value("%call", "ptr"), Value("%own", "i64")

    def number(place: int) -> Value:
        return f.load(f.offset(constants, "i64", place), "i64")

    def given(place: int, scalar: str = "i64") -> Value:
        return f.load(f.offset(call, "i64", place), scalar)

    total, shares, buffers = number(0), given(_SHARES), f.offset(call, "i64", _BUFFERS)
    scratch = f.offset(given(_SCRATCH, "ptr"), "i8", f.binary("mul", own, given(_SCRATCH_BYTES)))
    counters = f.offset(buffers, "i64", max(job.slots.values()) + 1 + _LINE)
    held = f.stack(4 * MAX_RANK)
    f.store(literal(NO_ROW, "i32", MAX_RANK), held)
    with f.loop(own, f.binary("add", own, shares)) as (turn, _):
        share = f.binary("urem", turn, shares)
        first, last = (
            f.binary("udiv", f.binary("mul", f.binary("add", share, end), total), shares)
            for end in (0, 1)
        )
        counter = f.offset(counters, "i64", f.binary("mul", share, _LINE))
        f.jump("take")
        f.label("take")
        tile = f.binary("add", first, f.op(f"atomicrmw add {counter}, i64 1 monotonic", "i64"))
        f.require(f.binary("icmp ult", tile, last), "taken")
        bounds = []
        for axis in reversed(range(rank)):
            count, part, side = (number(1 + group * rank + axis) for group in range(3))
            start = f.binary("mul", f.binary("urem", tile, count), part)
            stop = f.intrinsic("umin", f.binary("add", start, part), side)
            bounds.append([f.convert("trunc", each, "i32") for each in (start, stop)])
            tile = f.binary("udiv", tile, count)
        f.call("fill0", [constants, buffers, scratch, held, *itertools.chain(*reversed(bounds))])
        f.jump("take")
        f.label("taken")
    f.line("ret void")
    return f.text(f"void @{ENTRY}({constants}, {call}, {own}) #0")
