"""Draw the chart of what `run.py --json` wrote: python bench/chart.py RESULTS SVG."""

import json
import statistics
import sys
from pathlib import Path

from matplotlib import pyplot

LABELS = {
    "chain": "remap, crop, flip, pool (OpenCV)",
    "remap": "remap (OpenCV)",
    "warps": "affine, perspective, undistort (OpenCV)",
    "grid_warp": "grid-warp (PyTorch)",
    "pool": "pool (PyTorch, ONNX Runtime)",
    "resize_pillow": "antialiased resize (Pillow)",
    "resize_vips": "antialiased resize (libvips)",
    "resize_plain": "plain resize (OpenCV)",
}


def main(results: str, picture: str) -> None:
    ratios = json.loads(Path(results).read_text())
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpmill"})
    figure, axes = pyplot.subplots(figsize=(8, 3.4), layout="constrained")
    for row, suite in enumerate(LABELS):
        cases = list(ratios[suite].values())
        axes.barh(row, statistics.geometric_mean(cases), 0.6, color="#8fb8de")
        axes.plot(cases, [row] * len(cases), "o", color="#1b3a57", markersize=2.5)
    axes.axvline(1, color="#b03030", linewidth=1)
    axes.set_yticks(range(len(LABELS)), list(LABELS.values()))
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 4, 8], ["0.5x", "1x", "2x", "4x", "8x"])
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.set_xlabel("Speed against the fastest peer: geometric mean, and each case")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
