"""How memory and time grow with the job, and what compiling costs. Memory is read on Linux."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from commands import ENVIRONMENT, scratch_folder, warpmill_words
from inputs import noise, photo, pixel_map

from warpmill import ops


def _peak_megabytes(words: list[str], field: str) -> float:
    """VmHWM is all resident memory at its peak. RssAnon, the private part, has to be sampled."""
    peak = 0
    with subprocess.Popen(words, env=ENVIRONMENT) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = max(peak, int(line.split()[1]) if line.startswith(field) else 0)
            time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{words} failed")
    return peak / 1024


def memory(threads: int) -> Iterator[str]:
    with scratch_folder():
        np.save("map.npy", pixel_map("odd", "smooth"))
        data, peaks = cv2.imencode(".jpg", photo("odd"))[1], []
        for count in (200, 2000):
            Path(f"in{count}").mkdir()
            for number in range(count):
                data.tofile(f"in{count}/{number}.jpg")
            chain = f"load in{count} remap map.npy save out{count}/"
            peaks.append(_peak_megabytes(warpmill_words(threads, chain), "VmHWM"))
        yield "200 files: {:.0f} MB; 2000 files: {:.0f} MB; {:.2f}x".format(
            *peaks, peaks[1] / peaks[0]
        )

        big = np.lib.format.open_memmap("big.npy", "w+", np.float32, (32768, 32768))
        big[::64] = noise((32768,))
        del big
        chain = "load big.npy flip x pool avg 2 save small.npy"
        peak = _peak_megabytes(warpmill_words(threads, chain), "RssAnon")
        yield f"a 4 GB .npy through flip and pool: {peak:.0f} MB of private memory"


def scaling(threads: int) -> Iterator[str]:
    def seconds(t: ops.Tensor) -> float:
        out, times = t.numpy(threads=threads), []
        for _ in range(5):
            start = time.perf_counter()
            t.numpy(out=out, threads=threads)
            times.append(time.perf_counter() - start)
        return min(times)

    def chains(side: int) -> dict[str, ops.Tensor]:
        t = ops.tensor(cv2.resize(photo("1080p"), (side, side)))
        points = cv2.resize(pixel_map("1080p", "smooth"), (side, side))
        points *= np.float32([side / 1920, side / 1080])
        return {
            "remap": ops.remap(t, points),
            "rotate": ops.rotate(t, 30),
            "resize": ops.resize(t, side // 3),
            "pool": ops.pool(t, "max", 3, stride=2, pad=1),
            "flip": ops.flip(t, "x"),
        }

    small = {name: seconds(t) for name, t in chains(6000).items()}
    for name, t in chains(18974).items():
        yield f"{name}: 36 to 360 million pixels takes {seconds(t) / small[name]:.1f}x the time"


_FIRST_CALL = """
import time, numpy as np
from warpmill import ops
t, points = ops.tensor(np.zeros((1080, 1920, 3), "u1")), np.zeros((1080, 1920, 2), "f4")
ops.flip(ops.tensor(np.zeros((2, 2))), "x").numpy()  # loads LLVM
def repeated(t, count):
    for n in range(count // 5):
        t = ops.pad(ops.crop(ops.flip(ops.rotate(t, 3, fill=(n, 0, 0)), "x"), 1900, 1060), 10, border="reflect")
        t = ops.pool(t, "max", 2, stride=1, dilation=n + 1, pad="same")  # no two kernels alike
    return t
start = time.perf_counter()
t = {chain}
ready = t.numpy()
middle = time.perf_counter()
t.numpy()
print(2 * middle - start - time.perf_counter())
"""


def compiling(threads: int) -> Iterator[str]:
    """What a first call takes beyond a second one, with an empty disk cache."""
    for name, chain in {
        "remap": "ops.remap(t, points)",
        "remap cubic": "ops.remap(t, points, interp='cubic')",
        "remap crop flip pool": "ops.pool(ops.flip(ops.crop(ops.remap(t, points, border='reflect'), 1280, 720), 'x'), 'avg', 2)",
        "resize": "ops.resize(t, 224)",
        "pool max 3": "ops.pool(t, 'max', 3, stride=2, pad=1)",
        "flip": "ops.flip(t, 'x')",
        "50 steps": "repeated(t, 50)",
        "100 steps": "repeated(t, 100)",
    }.items():
        times = []
        for _ in range(3):
            with scratch_folder():
                words = [sys.executable, "-c", _FIRST_CALL.format(chain=chain)]
                environment = ENVIRONMENT | {"XDG_CACHE_HOME": os.getcwd()}
                times.append(float(subprocess.check_output(words, env=environment)))
        yield f"{name}: {statistics.median(times) * 1e3:.0f} ms"
