"""Telling a person, or a script, what became of each job."""

import sys
import time
from collections import Counter
from typing import Any

from ...ops.layouts import show
from ..messages import counted, print_json, printable, say, say_error
from ..settings import Settings
from ..tables import print_table
from .inputs import natural_order
from .recipe import Outcome, Row


class Report:
    def __init__(self, settings: Settings, is_batch: bool) -> None:
        self._settings, self._is_batch = settings, is_batch
        self._talks = not (settings.quiet or settings.json)
        self._counts: Counter[str] = Counter()
        self._outcomes: list[Outcome] = []
        self._last_plan: tuple[Row, ...] = ()
        self._start = time.monotonic()

    def note(self, text: str) -> None:
        if not self._settings.quiet:
            say(text)

    def add(self, outcome: Outcome) -> None:
        self._counts[outcome.status] += 1
        if self._settings.json:
            self._outcomes.append(outcome)
        if outcome.status == "failed":
            first, *others = outcome.error
            say_error(f"{outcome.input}: {first}" if self._is_batch else first, *others)
        elif self._talks:
            self._describe(outcome)

    def _describe(self, outcome: Outcome) -> None:
        if outcome.steps and outcome.steps != self._last_plan:
            self._last_plan = outcome.steps
            self._show_plan(outcome.steps)
        outputs = _abridged(outcome.outputs)
        if outcome.status == "planned":
            if outputs:
                print(printable(f"{outcome.input} would give {outputs}"))
        elif self._settings.verbose or not self._is_batch:
            is_done = outcome.status == "done"
            say(f"wrote {outputs}" if is_done else f"skipped {outcome.input}: its outputs exist")

    def _show_plan(self, steps: tuple[Row, ...]) -> None:
        rows = [
            (row.number, row.step, show(row.shape), row.dtype, row.layout, row.kernel)
            for row in steps
        ]
        file = sys.stdout if self._settings.dry_run else sys.stderr
        print_table(("#", "step", "shape", "dtype", "layout", "kernel"), rows, file)
        print(counted(_kernel_count(steps), "kernel"), file=file)

    def finish(self) -> int:
        """Returns the exit status."""
        seconds = time.monotonic() - self._start
        success = "planned" if self._settings.dry_run else "done"
        counts = {status: self._counts[status] for status in (success, "skipped", "failed")}
        if self._settings.json:
            outcomes = sorted(self._outcomes, key=lambda each: natural_order(each.input))
            print_json(
                {**counts, "seconds": round(seconds, 3), "files": list(map(_entry, outcomes))}
            )
        elif self._talks and self._is_batch:
            parts = [f"{n:,} {status}" for status, n in counts.items() if n or status == success]
            say(f"{', '.join(parts)} in {seconds:.1f} s")
        if not counts["failed"]:
            return 0
        return 1 if self._is_batch else 2


def _abridged(paths: tuple[str, ...]) -> str:
    if len(paths) <= 4:
        return ", ".join(paths)
    return f"{paths[0]} to {paths[-1]} ({counted(len(paths), 'file')})"


def _kernel_count(steps: tuple[Row, ...]) -> int:
    return max(row.kernel or 0 for row in steps)


def _entry(outcome: Outcome) -> dict[str, Any]:
    entry = {"input": outcome.input, "status": outcome.status, "outputs": outcome.outputs}
    if outcome.error:
        entry["error"] = "\n".join(outcome.error)
    if outcome.steps:
        entry["steps"] = [row._asdict() for row in outcome.steps]
        entry["kernels"] = _kernel_count(outcome.steps)
    return entry
