"""What `parity` says: a table, or JSON."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

import cv2

from ..tables import print_table
from .verdict import Result, Verdict


def tally(verdicts: Sequence[Verdict]) -> dict[str, int]:
    return {result: sum(each.result == result for each in verdicts) for result in get_args(Result)}


def document(verdicts: Sequence[Verdict], backend: str, passed: bool) -> dict[str, Any]:
    return {
        "opencv": cv2.__version__,
        "backend": backend,
        "passed": passed,
        "counts": tally(verdicts),
        "cases": [asdict(each) for each in verdicts],
    }


def print_report(verdicts: Sequence[Verdict], backend: str) -> None:
    """Mismatches come last, where a long table leaves them in sight."""
    order = ("agrees", "not compared", "differs")
    rows = map(_row, sorted(verdicts, key=lambda each: order.index(each.result)))
    print_table(("step", "case", "result", "error", "allowed", "how, or why not"), rows, sys.stdout)
    agree, differ, skipped = tally(verdicts).values()
    print(
        f"\n{backend} against OpenCV {cv2.__version__}:"
        f" {agree} agree, {differ} differ, {skipped} not compared"
    )


def _row(verdict: Verdict) -> list[str | None]:
    figures = [
        None if n is None else _figure(n) for n in (verdict.largest_error, verdict.tolerance)
    ]
    result = verdict.result.upper() if verdict.result == "differs" else verdict.result
    return [verdict.step, verdict.case, result, *figures, _how(verdict)]


def _figure(number: float) -> str:
    return f"{number:.0f}" if float(number).is_integer() and number < 1e6 else f"{number:.2g}"


def _how(verdict: Verdict) -> str:
    parts = [verdict.how]
    if verdict.bad:
        worst = list(verdict.index or ())
        parts.insert(0, f"{verdict.bad:,} of {verdict.compared:,} values, worst at {worst}")
    size = verdict.compared + sum(verdict.left_out.values())
    parts += [f"{100 * n / size:.2g}% left out: {reason}" for reason, n in verdict.left_out.items()]
    return "; ".join(parts)
