"""Timing warpmill beside its peers, after checking that their outputs agree."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Call = Callable[[], Any]


@dataclass
class Case:
    """`peers` do the same work, and the fastest counts. `beside` are only shown."""

    name: str
    ours: Call
    peers: Mapping[str, Call]
    tolerance: float = 0
    beside: Mapping[str, Call] = field(default_factory=dict)
    stray: float = 0  # the share of elements that may differ more, as at nearest's ties
    read: Callable[[Any], np.ndarray] = np.asarray  # turns what a call returns into an array
    finish: Call = lambda: None  # waits for work that the calls only queued


@dataclass
class Result:
    name: str
    seconds: dict[str, float]
    peer: str

    @property
    def ratio(self) -> float:
        return self.seconds[self.peer] / self.seconds["warpmill"]

    def __str__(self) -> str:
        times = "  ".join(f"{name} {seconds * 1e3:.3f}" for name, seconds in self.seconds.items())
        return f"{self.ratio:6.2f}x  {self.name:<44} ms: {times}"


def check(case: Case) -> None:
    ours = case.read(case.ours()).copy()  # a peer may write to the same array
    for name, peer in case.peers.items():
        theirs = case.read(peer())
        if ours.squeeze().shape != theirs.squeeze().shape:
            raise SystemExit(f"{case.name}: {name} gives {theirs.shape}, not {ours.shape}")
        error = np.abs(ours.squeeze().astype(np.float32) - theirs.squeeze())
        if not np.mean(~(error <= case.tolerance)) <= case.stray:
            raise SystemExit(f"{case.name}: {name} differs by up to {error.max()}")


def _batch(call: Call, repeats: int, finish: Call) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    finish()
    return (time.perf_counter() - start) / repeats


def measure(case: Case, rounds: int) -> Result:
    """Contenders take turns, so that a disturbance hits all. Each keeps its best round."""
    check(case)
    calls = {"warpmill": case.ours, **case.peers, **case.beside}
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.02)  # until the last contender's threads stop spinning
            warm_up = _batch(call, 1, case.finish)
            repeats = min(int(0.03 / warm_up), 500)
            best[name] = min(best[name], _batch(call, repeats, case.finish) if repeats else warm_up)
    return Result(case.name, best, min(case.peers, key=best.__getitem__))


def geometric_mean(results: Iterable[Result]) -> float:
    return statistics.geometric_mean(result.ratio for result in results)
