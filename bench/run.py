"""Time warpmill beside its peers: python bench/run.py [SUITE...]. Ratios above 1 are wins."""

import importlib
import json
from pathlib import Path

import click
import cv2
from harness import Case, Result, geometric_mean, measure

from warpmill.ops.engine.resources import core_count

MODULES = {
    "images": "remap remap_sizes warps chain resize_pillow resize_vips resize_plain small_calls",
    "tensors": "grid_warp pool",
    "movement": "movement",
    "processes": "folders one_photo steps",
    "growth": "memory scaling compiling",
    "gpu": "gpu gpu_remap",
}
SUITES = {suite: module for module, suites in MODULES.items() for suite in suites.split()}


@click.command(help=__doc__)
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--threads", default=core_count(), help="For every contender.")
@click.option("-k", "text", default="", help="Only cases with this in their name.")
@click.option("--rounds", default=5)
@click.option("--json", "record", type=click.Path(path_type=Path), help="Also write results here.")
def main(suites: list[str], threads: int, text: str, rounds: int, record: Path | None) -> None:
    cv2.setNumThreads(threads)
    ratios: dict[str, dict[str, float]] = {}
    for suite in suites or [name for name, module in SUITES.items() if module != "gpu"]:
        print(f"\n{suite}, {threads} thread{'s' * (threads > 1)}")
        results: list[Result] = []
        for case in getattr(importlib.import_module(SUITES[suite]), suite)(threads):
            if not isinstance(case, Case):
                print(f"         {case}", flush=True)  # a figure that has no peer
            elif text in case.name:
                results.append(measure(case, rounds))
                print(results[-1], flush=True)
        if results:
            ratios[suite] = {result.name: result.ratio for result in results}
            least = min(ratios[suite].values())
            print(f"{geometric_mean(results):6.2f}x  geometric mean; the least is {least:.2f}x")
    if record:
        record.write_text(json.dumps(ratios, indent=1))


if __name__ == "__main__":
    main()
