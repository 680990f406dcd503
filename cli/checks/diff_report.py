"""What `diff` says about a pair, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ...ops.layouts import show
from ..formats.picture import dtype_name
from ..messages import counted
from .comparison import Comparison
from .measure import Difference
from .pairs import Pair


def pair_document(pair: Pair, found: Comparison) -> dict[str, Any]:
    document: dict[str, Any] = {"name": pair.name} if pair.name else {}
    document |= {
        "a": pair.a and pair.a.path,
        "b": pair.b and pair.b.path,
        "passed": found.passed,
        "result": found.result,
        "problem": found.problem,
        "shapes": found.shapes,
        "dtypes": [dtype_name(each) for each in found.dtypes],
        "cause": found.cause and asdict(found.cause),
    }
    if difference := found.difference:
        document |= {
            "size": difference.size,
            "unequal": difference.unequal,
            "bad": difference.bad,
            "largest_error": difference.largest,
            "index": found.worst_position,
            "layout": found.layout,
            "values": found.worst_values,
            "psnr": difference.psnr(found.peak),
            "peak": found.peak,
            "cosine": difference.cosine,
        }
    return document


def pair_lines(pair: Pair, found: Comparison) -> Iterator[str]:
    """The first is a heading for the rest."""
    title = pair.name or " and ".join(each.path for each in (pair.a, pair.b) if each)
    yield f"{title}: {found.result}" + (f", {found.problem}" if found.problem else "")
    forms = [f"{show(s)} {dtype_name(d)}" for s, d in zip(found.shapes, found.dtypes, strict=True)]
    rows = {"A": forms[0], "B": forms[1]} if len(set(forms)) > 1 else {"both": "".join(forms[:1])}
    if found.difference and found.difference.unequal:
        rows |= _figures(found, found.difference)
    elif found.difference and not found.passed:
        rows["values"] = "equal: --atol 0 accepts them in any dtype"
    if found.cause:
        rows["likely cause"] = found.cause.text
    yield from (f"{label:<14} {text}" for label, text in rows.items() if text)


def _figures(found: Comparison, difference: Difference) -> dict[str, str]:
    def share(count: int) -> str:
        percent = 100 * count / difference.size
        return f"{count:,} of {counted(difference.size, 'value')} ({percent:.3g}%)"

    a, b = found.worst_values
    place = f"{list(found.worst_position or ())}" + (f" ({found.layout})" if found.layout else "")
    psnr, cosine = difference.psnr(found.peak), difference.cosine
    return {
        "unequal": share(difference.unequal),
        "past tolerance": share(difference.bad) if difference.bad != difference.unequal else "",
        "largest error": f"{difference.largest:.6g} at {place}, where A is {a!s} and B is {b!s}",
        "PSNR": "undefined" if psnr is None else f"{psnr:.2f} dB (peak {found.peak:.6g})",
        "cosine": "undefined" if cosine is None else f"{cosine:.9g}",
    }


def tally(comparisons: Sequence[Comparison]) -> dict[str, int]:
    return dict(Counter(each.result for each in comparisons))


def summary(comparisons: Sequence[Comparison]) -> str:
    counts = ", ".join(f"{count:,} {result}" for result, count in tally(comparisons).items())
    return f"{counted(len(comparisons), 'file')}: {counts}"
