"""Loads and stores in OpenCL C, as wide as their alignment allows. Every load is clamped."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..dtypes import BYTES
from .arithmetic import TYPES, UNSIGNED
from .session import SLACK_BYTES

WIDEST = 16  # bytes in one load or store
Declare = Callable[[str, str], str]  # (type, value) to the name of a new variable


class Alignment(NamedTuple):
    """offset % modulus == remainder, in elements. The modulus is a power of two."""

    modulus: int
    remainder: int


def load_run(
    declare: Declare, buffer: str, size: str, offset: str, dtype: str, count: int, known: Alignment
) -> list[str]:
    """The elements of a run. `offset` and `size` are unsigned, in elements."""
    width, kind = BYTES[dtype], TYPES[dtype]
    modulus = min(known.modulus * width, WIDEST)
    lead = known.remainder * width % modulus
    if count == 1 or width == 8 or (modulus < 4 and count < 3):
        modulus, lead = 0, 0
    # The bound keeps the alignment, and lies in the slack, where no run has a valid element.
    start = f"min({offset} - {lead // width}, {size} - {SLACK_BYTES // width})"
    first = f"{buffer} + {start}"
    if not modulus:
        first = declare(f"__global const {kind} *", first)
        return [declare(kind, f"{first}[{member}]") for member in range(count)]
    if modulus >= 4:
        words = _aligned_words(declare, first, lead, lead + count * width, modulus)
    else:
        words = _shifted_words(declare, buffer, start, width, lead + count * width)
    places = [divmod(lead + member * width, 4) for member in range(count)]
    bits = [f"({UNSIGNED[width]})({words[word]} >> {8 * byte})" for word, byte in places]
    return [declare(kind, f"as_{kind}({each})") for each in bits]


def _aligned_words(declare: Declare, first: str, start: int, stop: int, modulus: int) -> list[str]:
    """The words from `first` on; those before byte `start` are not loaded."""
    first = declare("__global const uint *", f"(__global const uint *)({first})")
    words, needed = [""] * (start // 4), -(-stop // 4)
    while len(words) < needed:
        at = len(words)
        count = next(
            n for n in (4, 2, 1) if 4 * n <= modulus and at % n == 0 and n // 2 < needed - at
        )
        kind = _words_type(count)
        piece = declare(kind, f"*(__global const {kind} *)({first} + {at})")
        words += [piece] if count == 1 else [f"{piece}.s{n}" for n in range(count)]
    return words


def _shifted_words(
    declare: Declare, buffer: str, element: str, width: int, nbytes: int
) -> list[str]:
    """Words that start at any byte, each made from two aligned ones."""
    skew = declare("uint", f"{element} * {8 * width} & 31")
    start = f"(__global const uint *){buffer} + {element} / {4 // width}"
    start = declare("__global const uint *", start)
    whole = [declare("uint", f"{start}[{n}]") for n in range(-(-(nbytes + 3) // 4))] + ["0u"]
    return [
        declare("uint", f"upsample({whole[n + 1]}, {whole[n]}) >> {skew}")
        for n in range(-(-nbytes // 4))
    ]


def store_run(place: str, values: Sequence[str], dtype: str, known: Alignment) -> list[str]:
    """Statements that store values side by side."""
    width = BYTES[dtype]
    alignment = (known.remainder & -known.remainder or known.modulus) * width
    piece = next(n for n in (16, 8, 4, 2, 1) if n <= alignment and len(values) * width % n == 0)
    if piece <= width or piece < 4 or width == 8:
        return [f"{place}[{n}] = {value};" for n, value in enumerate(values)]
    share = 4 // width
    bits = [
        f"(uint)as_{UNSIGNED[width]}({v}) << {8 * width * (n % share)}"
        for n, v in enumerate(values)
    ]
    words = [" | ".join(bits[n : n + share]) for n in range(0, len(bits), share)]
    count = piece // 4
    kind = _words_type(count)
    return [
        f"((__global {kind} *){place})[{n // count}] = ({kind})({', '.join(words[n : n + count])});"
        for n in range(0, len(words), count)
    ]


def _words_type(count: int) -> str:
    return "uint" if count == 1 else f"uint{count}"
