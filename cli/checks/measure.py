"""How far two arrays are apart. They are read a piece at a time, so they may exceed memory."""

import math
from dataclasses import dataclass, field

import numpy as np

from .pieces import pieces


@dataclass(frozen=True)
class Tolerance:
    """A value passes if |a - b| <= atol + rtol * |b|."""

    atol: float = 0
    rtol: float = 0

    def exceeded(self, errors: np.ndarray, reference: np.ndarray) -> np.ndarray:
        limit = self.atol
        if self.rtol:
            with np.errstate(over="ignore"):
                limit = limit + self.rtol * np.abs(reference, dtype=np.float64)
        return (errors > limit) | np.isinf(errors)


@dataclass
class Range:
    """Of the finite values seen so far."""

    low: float = math.inf
    high: float = -math.inf

    def include(self, values: np.ndarray) -> None:
        if values.size:
            self.low = min(self.low, float(values.min()))
            self.high = max(self.high, float(values.max()))

    @property
    def span(self) -> float:
        return max(self.high - self.low, 0)

    @property
    def magnitude(self) -> float:
        return max(self.high, -self.low, 0)


@dataclass
class Difference:
    """Of A from the reference B. Sums and ranges cover the places where both are finite."""

    size: int = 0
    unequal: int = 0
    bad: int = 0  # beyond the tolerance
    largest: float = 0
    index: tuple[int, ...] | None = None  # of the first largest error
    range_a: Range = field(default_factory=Range)
    range_b: Range = field(default_factory=Range)
    range_of_errors: Range = field(default_factory=Range)  # of a - b
    finite: int = 0
    products: np.ndarray = field(default_factory=lambda: np.zeros(4))  # a.a, b.b, a.b, error.error

    def psnr(self, peak: float) -> float | None:
        """In decibels; None where that has no meaning."""
        if not self.unequal:
            return math.inf
        if math.isinf(self.largest) or not 0 < self.products[3] < math.inf:
            return None
        return 20 * math.log10(peak) + 10 * (math.log10(self.finite) - math.log10(self.products[3]))

    @property
    def cosine(self) -> float | None:
        if not self.unequal:
            return 1.0
        lengths = math.sqrt(self.products[0]) * math.sqrt(self.products[1])
        if math.isinf(self.largest) or not 0 < lengths < math.inf:
            return None
        return float(np.clip(self.products[2] / lengths, -1, 1))


def _signed_errors(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a - b as f64, which is 0 only for equal values, even among 64-bit integers."""
    (high_a, low_a), (high_b, low_b) = _exact_parts(a), _exact_parts(b)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.subtract(high_a, high_b, dtype=np.float64)
    if isinstance(low_a, np.ndarray) or isinstance(low_b, np.ndarray):
        errors += low_a - low_b
    return errors


def _exact_parts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    """Two terms that f64 holds without rounding."""
    if values.dtype.kind == "f" or values.itemsize < 8:
        return values, 0
    low = np.fmod(values, 1 << 11)
    return values - low, low.astype(np.float64)


def errors_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a - b|. NaN equals NaN, and is infinitely far from anything else."""
    errors = np.abs(_signed_errors(a, b))
    undefined = np.isnan(errors)
    if undefined.any():
        errors[undefined] = np.where(np.isnan(a) == np.isnan(b), 0, np.inf)[undefined]
    return errors


def measure(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> Difference:
    """Compare two arrays of one shape, with at least one axis."""
    total = Difference(a.size)
    for piece in pieces(a.shape):
        part_a, part_b = a[piece], b[piece]
        errors = errors_between(part_a, part_b)
        if (largest := float(errors.max())) > 0:
            total.unequal += int(np.count_nonzero(errors))
            total.bad += int(np.count_nonzero(tolerance.exceeded(errors, part_b)))
        if largest > total.largest:
            within = np.unravel_index(errors.argmax(), errors.shape)
            total.index = tuple(axis.start + int(i) for axis, i in zip(piece, within, strict=True))
            total.largest = largest
        _add_sums(total, part_a.ravel(), part_b.ravel())
    return total


def _add_sums(total: Difference, a: np.ndarray, b: np.ndarray) -> None:
    finite = np.isfinite(a) & np.isfinite(b)
    if not finite.all():
        a, b = a[finite], b[finite]
    errors = _signed_errors(a, b)
    a, b = a.astype(np.float64), b.astype(np.float64)
    total.finite += a.size
    total.range_a.include(a)
    total.range_b.include(b)
    total.range_of_errors.include(errors)
    with np.errstate(all="ignore"):  # einsum, as BLAS would wake its threads for every piece
        total.products += [
            np.einsum("i,i", *pair) for pair in ((a, a), (b, b), (a, b), (errors,) * 2)
        ]
