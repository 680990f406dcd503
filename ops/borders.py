"""Borders: which pixel stands in for one outside the source."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .arguments import as_tuple
from .engine.dtypes import FLAG
from .engine.expr import Case, Expr, below, clamp, const, maximum, minimum, select, shortcut
from .errors import WarpmillError


def discarded_outside(index: Expr, size: Expr) -> Expr:
    """For a read whose value is dropped when outside: left as it is, neighbours load together."""
    return shortcut(const(True, FLAG), index, _replicate(index, size), Case.USUAL)


def _anywhere(index: Expr, size: Expr) -> Expr:
    """For a tap whose value is then replaced."""
    return select(below(index, size), index, 0)


def _replicate(index: Expr, size: Expr) -> Expr:
    return clamp(index, 0, size - 1)


def _reflect(index: Expr, size: Expr) -> Expr:
    index = index % (2 * size)  # 0 <= index < 2 * size
    return minimum(index, 2 * size - 1 - index)


def _period101(size: Expr) -> Expr:
    return maximum(2 * size - 2, 1)  # a single pixel would give 0


def _reflect101(index: Expr, size: Expr) -> Expr:
    index = index % _period101(size)  # 0 <= index < period
    return minimum(index, _period101(size) - index)


class BorderRule(NamedTuple):
    stand_in: Callable[[Expr, Expr], Expr]  # from any index to 0 <= index < size
    period: Callable[[Expr], Expr] | None
    drawing: str


BORDERS = {
    "constant": BorderRule(_anywhere, None, "v v v | a b c d | v v v   v is the fill"),
    "replicate": BorderRule(_replicate, None, "a a a | a b c d | d d d"),
    "reflect": BorderRule(_reflect, lambda size: 2 * size, "c b a | a b c d | d c b"),
    "reflect101": BorderRule(_reflect101, _period101, "d c b | a b c d | c b a"),
    "wrap": BorderRule(Expr.__mod__, lambda size: size, "b c d | a b c d | a b c"),
    "transparent": BorderRule(_reflect101, _period101, "o o o | a b c d | o o o   o is --onto"),
    "undefined": BorderRule(_replicate, None, "? ? ? | a b c d | ? ? ?   repeatable"),
}


def borders_by_axis(border: Any, axes: str) -> dict[str, str]:
    """One name for all axes, or one each in the order x, y, z."""
    names = border.split(",") if isinstance(border, str) else list(as_tuple(border))
    for name in names:
        if not isinstance(name, str) or name not in BORDERS:
            raise WarpmillError(f"border is one of {', '.join(BORDERS)}, not {name!r}")
    if len(names) not in (1, len(axes)):
        raise WarpmillError(f"border has {len(names)} names, for {len(axes)} spatial axes")
    return dict(zip(axes, names * len(axes) if len(names) == 1 else names[::-1], strict=True))
