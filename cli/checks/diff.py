"""The `diff` command."""

import math
from fractions import Fraction
from typing import Any

import click

from ...ops.errors import WarpmillError
from ...ops.layouts import LAYOUTS
from ..chain.ends import READ_OPTIONS
from ..chain.help import CONTEXT_SETTINGS
from ..chain.parser import given_values
from ..chain.steps import Load
from ..chain.values import FILE, Value, choice, number, whole_in
from ..messages import FAILURES, explain, print_json, printable, say, say_error
from ..settings import Settings, options_for, settings_with
from .comparison import Comparison, Rules, compare
from .diff_report import pair_document, pair_lines, summary, tally
from .heatmap import draw_heatmap
from .heatmap_files import check_heatmap_paths, heatmap_path, write_heatmap
from .json_numbers import json_ready
from .measure import Tolerance
from .pairs import Pair, find_pairs, read_pair


def _allowance(word: str) -> float:
    if not 0 <= number(word) < math.inf:
        raise WarpmillError(f"expected a finite number of at least 0, not {word}")
    return number(word)


def _max_bad(word: str) -> int | Fraction:
    """A count, or a share of the values. A float would take 29% of 100 for 28."""
    if not word.endswith("%"):
        return whole_in(0).parse(word)
    if (percent := _allowance(word[:-1])) > 100:
        raise WarpmillError(f"a share is at most 100%, not {word}")
    return Fraction(str(percent)) / 100


_ALLOWANCE = Value("NUMBER", _allowance)
_GLOBAL_OPTIONS = options_for("max_pixels", "json", "quiet", "verbose")


@click.command("diff", context_settings=CONTEXT_SETTINGS, params=[*READ_OPTIONS, *_GLOBAL_OPTIONS])
@click.argument("a", type=FILE, metavar="A")
@click.argument("b", type=FILE, metavar="B")
@click.option("--layout", type=choice(LAYOUTS), metavar="NAME", help="The axes of arrays.")
@click.option("--atol", type=_ALLOWANCE, help="Accept an error up to this.")
@click.option("--rtol", type=_ALLOWANCE, help="Also accept this share of B's magnitude.")
@click.option("--max-bad", type=Value("N|P%", _max_bad), help="How many values may be further off.")
@click.option("--heatmap", type=FILE, help="Draw where they differ; for folders, a folder.")
@click.pass_context
def command(ctx: click.Context, a: str, b: str, heatmap: str | None, **_: Any) -> int:
    """Compare A with the reference B: two files, or two folders by relative name.

    Without --atol, --rtol or --max-bad, the shapes, dtypes and values must be the same. NaN equals
    NaN. The status is 0 for a match, 1 for a difference and 2 for unusable input.

    A .raw or .bin file takes its shape and dtype from the other file, unless they are given.

    \b
      warpmill diff y.npy golden.npy --atol 1e-5 --heatmap errors.png
      warpmill diff dump.bin golden.npy --dtype f16 --rtol 1e-3
    """
    given = given_values(ctx)
    settings = settings_with(ctx.obj, given)
    allowances = {name: given[name] for name in ("atol", "rtol") if name in given}
    rules = Rules(
        Tolerance(**allowances),
        given.get("max_bad", 0),
        is_exact=not allowances and "max_bad" not in given,
    )
    read_names = ["layout", *(str(option.name) for option in READ_OPTIONS)]
    reading = Load(1, ("load",), (), **{name: given[name] for name in read_names if name in given})

    pairs, notes = find_pairs(a, b, reading)
    if heatmap:
        check_heatmap_paths(heatmap, (a, b), pairs)
    for note in () if settings.quiet else notes:
        say(note)
    comparisons = []
    for pair in pairs:
        found = _compared(pair, reading, rules, heatmap, settings)
        comparisons.append(found)
        if not (settings.json or settings.quiet) and (
            settings.verbose or not (pair.name and found.passed)
        ):
            print("\n  ".join(map(printable, pair_lines(pair, found))))

    passed = all(each.passed for each in comparisons)
    if settings.json:
        files = list(map(pair_document, pairs, comparisons, strict=True))
        folders = {"passed": passed, "counts": tally(comparisons), "files": files}
        print_json(json_ready(folders if pairs[0].name else files[0]))
    elif pairs[0].name and not settings.quiet:
        print(summary(comparisons))
    if all(each.result == "unreadable" for each in comparisons):
        say_error("no pair of files could be read")
        return 2
    return 0 if passed else 1


def _compared(
    pair: Pair, reading: Load, rules: Rules, heatmaps: str | None, settings: Settings
) -> Comparison:
    if pair.a is None or pair.b is None:
        return Comparison("missing", f"only {'A' if pair.a else 'B'} has it")
    try:
        a, b = read_pair(pair.a, pair.b, reading, settings.max_pixels)
    except FAILURES as error:
        if not pair.name:
            raise
        return Comparison("unreadable", ": ".join(explain(error)))
    found = compare(a, b, rules)
    if heatmaps and found.difference is None and not settings.quiet:
        say(f"no heat map for {pair.a.path}, as the shapes differ")
    elif heatmaps and found.difference and (found.difference.unequal or not pair.name):
        picture = draw_heatmap(a.values, b.values, b.axes, rules.tolerance)
        if not settings.dry_run:
            write_heatmap(picture, heatmap_path(heatmaps, pair))
    return found
