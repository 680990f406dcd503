"""Interpolation filters, as the weights of the taps around a position.

They use only arithmetic, so they work on expressions and on NumPy arrays alike.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .engine.expr import Expr, fma


def polynomial(x: Any, coefficients: Sequence[Any]) -> Any:
    """Horner's rule; the constant comes first."""
    result = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        result = fma(x, result, coefficient) if isinstance(x, Expr) else x * result + coefficient
    return result


def _linear(t: Any) -> list[Any]:
    return [1 - t, t]


def cubic(t: Any, a: float = -0.75) -> list[Any]:
    """Keys' kernel. OpenCV, PyTorch and ONNX have a = -0.75."""
    u = 1 - t
    outer = t * u * a
    near = [polynomial(d, [1, d * polynomial(d, [-a - 3, a + 2])]) for d in (t, u)]
    return [outer * u, *near, outer * t]


def _lanczos4(t: Any) -> list[Any]:
    """sinc(d) * sinc(d / 4), normalised.

    Every tap has the factor sin(pi t) up to sign, which normalising removes. In its place t(1 - t)
    has the same zeros, and cancels the poles of the two nearest taps.
    """
    u, eighth = 1 - t, math.pi / 4
    terms = 8 if str(t.dtype) in ("f64", "float64") else 5
    series = [(-1) ** n * eighth ** (2 * n) / math.factorial(2 * n + 1) for n in range(terms)]
    ratio_t, ratio_u = polynomial(t * t, series), polynomial(u * u, series)  # sin(x) / x
    sin_t, sin_u, both = t * ratio_t, u * ratio_u, t * u

    def far(steps: int, d: Any, sin_d: Any, sin_rest: Any) -> Any:
        """The tap at distance d + steps. Its sine is a mix of the sines of d and of 1 - d."""
        own, other = (math.sin(n * eighth) / math.sin(eighth) for n in (steps + 1, steps))
        sine = sin_d * ((-1) ** steps * own) + sin_rest * ((-1) ** steps * other)
        return both * sine / ((d + steps) * (d + steps))

    weights = [
        *[far(steps, t, sin_t, sin_u) for steps in (3, 2, 1)],
        u * ratio_t,
        t * ratio_u,
        *[far(steps, u, sin_u, sin_t) for steps in (1, 2, 3)],
    ]
    scale = 1 / sum(weights[1:], weights[0])
    return [weight * scale for weight in weights]


class Filter(NamedTuple):
    """Taps start `before` pixels below floor(x). Weights are a function of x - floor(x)."""

    taps: int
    weights: Callable[[Any], list[Any]]

    @property
    def before(self) -> int:
        return (self.taps - 1) // 2


FILTERS = {
    "nearest": Filter(1, lambda t: [1 + 0 * t]),
    "linear": Filter(2, _linear),
    "cubic": Filter(4, cubic),
    "lanczos4": Filter(8, _lanczos4),
}
