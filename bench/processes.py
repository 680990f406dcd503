"""The command line, timed as whole processes against OpenCV scripts and libvips."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from commands import python_words, run, scratch_folder, warpmill_words
from harness import Case
from inputs import photo, pixel_map

_FOLDER_SCRIPT = """
import concurrent.futures, os
cv2.setNumThreads(1)
maps = cv2.convertMaps(np.load("map.npy"), None, cv2.CV_16SC2)
os.makedirs("{out}", exist_ok=True)
def work(name):
    image = cv2.imread("in/" + name, cv2.IMREAD_UNCHANGED)
    cv2.imwrite("{out}/" + name, {result})
list(concurrent.futures.ThreadPoolExecutor({threads}).map(work, os.listdir("in")))
"""


def _first_picture(path: str) -> np.ndarray:
    return cv2.imread(str(min(Path(path).iterdir()) if Path(path).is_dir() else path))


def _folder_bytes(folder: str) -> int:
    return sum(each.stat().st_size for each in Path(folder).iterdir())


def folders(threads: int) -> Iterator[Case | str]:
    for suffix, count in (("png", 60), ("jpg", 120)):
        with scratch_folder():
            Path("in").mkdir()
            for seed in range(6):
                data = cv2.imencode(f".{suffix}", photo("1080p", seed=seed))[1]
                for number in range(seed, count, 6):
                    data.tofile(f"in/{number:03}.{suffix}")
            np.save("map.npy", pixel_map("1080p", "smooth"))

            def script(out: str, result: str) -> list[str]:
                text = _FOLDER_SCRIPT.format(out=out, result=result, threads=threads)
                return python_words(threads, text)

            ours = warpmill_words(threads, "load in remap map.npy save ours/")
            remapped = script("theirs", "cv2.remap(image, *maps, cv2.INTER_LINEAR)")
            yield Case(
                f"{count} 1080p {suffix} photos through remap",
                lambda: run(ours, "ours"),
                {"opencv": lambda: run(remapped, "theirs")},
                tolerance=1 if suffix == "png" else 4,  # JPEG spreads a difference of 1
                stray=0 if suffix == "png" else 0.001,
                beside={"codecs alone": lambda: run(script("copies", "image"))},
                read=_first_picture,
            )
            if Path("ours").exists():
                yield f"our files are {_folder_bytes('ours') / _folder_bytes('theirs'):.2f}x the size"


def one_photo(threads: int) -> Iterator[Case]:
    with scratch_folder():
        points = pixel_map("1080p", "smooth")
        cv2.imwrite("in.jpg", photo("1080p"))
        np.save("map.npy", points)
        ours = warpmill_words(threads, "load in.jpg remap map.npy save ours.jpg")
        script = "cv2.remap(cv2.imread('in.jpg'), np.load('map.npy'), None, cv2.INTER_LINEAR)"
        theirs = python_words(threads, f"cv2.imwrite('theirs.jpg', {script})")

        def first_run() -> None:
            shutil.rmtree("cache", ignore_errors=True)
            run(ours, XDG_CACHE_HOME=str(Path("cache").resolve()))

        beside = {"first run": first_run}
        if shutil.which("vips"):
            points.tofile("map.raw")
            run(["vips", "rawload", "map.raw", "map.v", "1920", "1080", "2", "--format", "float"])
            words = ["vips", "mapim", "in.jpg", "vips.jpg[Q=95,subsample-mode=on]", "map.v"]
            beside["vips mapim"] = lambda: run(words, VIPS_CONCURRENCY=str(threads))
        yield Case(
            "one 1080p JPEG through remap",
            lambda: run(ours, "ours.jpg"),
            {"opencv": lambda: run(theirs, "theirs.jpg")},
            tolerance=4,
            stray=0.001,
            beside=beside,
            read=_first_picture,
        )


_SIZE = "(3840, 2160)"
_STEPS = {
    "remap map.npy": "cv2.remap(x, np.load('map.npy', 'r'), None, 1)",
    "grid-warp grid.npy": "cv2.remap(x, (np.load('grid.npy', 'r') + 1) * np.float32([1920, 1080]) - 0.5, None, 1)",
    "affine 1,0.1,0,0,1,0": f"cv2.warpAffine(x, np.array([[1, 0.1, 0], [0, 1, 0]]), {_SIZE})",
    "perspective 1,0,0,0,1,0,0,1e-5,1": f"cv2.warpPerspective(x, np.array([[1, 0, 0], [0, 1, 0], [0, 1e-5, 1]]), {_SIZE})",
    "rotate 30": f"cv2.warpAffine(x, cv2.getRotationMatrix2D((1919.5, 1079.5), 30, 1), {_SIZE})",
    "undistort camera.yml": "cv2.undistort(x, np.array([[3e3, 0, 1920], [0, 3e3, 1080], [0, 0, 1]]), np.array([-0.2, 0, 0, 0, 0]))",
    "resize 1000x563 --interp area": "cv2.resize(x, (1000, 563), interpolation=cv2.INTER_AREA)",
    "crop 3000x2000+5+5": "x[5:2005, 5:3005].copy()",
    "crop-box 1,0,0,1": "cv2.flip(x, 0)",
    "crop-resize boxes.npy 1921x1081": "cv2.warpAffine(np.float32(x), np.array([[3839 / 3840, 0, 0], [0, 2159 / 2160, 0]]), (1921, 1081), flags=17)",
    "flip x": "cv2.flip(x, 1)",
    "pad 16 --border reflect": "cv2.copyMakeBorder(x, 16, 16, 16, 16, cv2.BORDER_REFLECT)",
    "pool max 3 --stride 1 --pad 1": "cv2.dilate(x, None)",
    "space-to-batch 2": "x.reshape(1080, 2, 1920, 2, 3).transpose(1, 3, 0, 2, 4).reshape(4, 1080, 1920, 3)",
    "space-to-batch 2 batch-to-space 2": "x",
    "space-to-depth 2": "x.reshape(1080, 2, 1920, 2, 3).transpose(0, 2, 1, 3, 4).reshape(1080, 1920, 12)",
    "space-to-depth 2 depth-to-space 2": "x",
    "layout CHW": "np.array(cv2.split(x))",
    "cast f32 --scale": "x / np.float32(255)",
    "normalize --mean 128 --std 64": "(x - np.float32(128)) / 64",
}  # fmt: skip


def steps(threads: int) -> Iterator[Case]:
    """Each step from a 4K .npy to a .npy. Starting Python is most of the time on both sides."""
    with scratch_folder():
        np.save("in.npy", photo("4K"))
        np.save("map.npy", pixel_map("4K", "smooth"))
        np.save("grid.npy", (pixel_map("4K", "smooth") + 0.5) / np.float32([1920, 1080]) - 1)
        np.save("boxes.npy", np.float32([[0, 0, 0.5, 0.5]]))
        camera = cv2.FileStorage("camera.yml", cv2.FILE_STORAGE_WRITE)
        camera.write("camera_matrix", np.array([[3e3, 0, 1920], [0, 3e3, 1080], [0, 0, 1]]))
        camera.write("distortion_coefficients", np.array([[-0.2, 0, 0, 0, 0]]))
        camera.release()
        for step, result in _STEPS.items():
            ours = warpmill_words(threads, f"load in.npy {step} save ours.npy")
            theirs = python_words(
                threads, f"x = np.load('in.npy', 'r')\nnp.save('theirs.npy', {result})"
            )
            yield Case(
                step,
                lambda: run(ours, "ours.npy"),
                {"opencv": lambda: run(theirs, "theirs.npy")},
                tolerance=1 if "f32" not in step and "normalize" not in step else 1e-6,
                stray=0.001 * step.startswith("undistort"),  # OpenCV snaps there
                read=np.load,
            )
