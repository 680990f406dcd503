"""Generated inputs, the same in every run."""

from functools import lru_cache

import cv2
import numpy as np

SIZES = {
    "thumb": (160, 120),
    "224": (224, 224),
    "odd": (1001, 777),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
    "8K": (7680, 4320),
}
FULL_SCALE = {"uint8": 255, "uint16": 65535, "float32": 1}


@lru_cache(maxsize=2)
def photo(size: str, channels: int = 3, dtype: str = "uint8", seed: int = 0) -> np.ndarray:
    """Detail at every scale and a little grain, so that it compresses about as a photo does."""
    width, height = SIZES[size]
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, channels), 0.5, np.float32)
    for cell, strength in ((256, 0.16), (64, 0.08), (16, 0.04), (4, 0.015), (1, 0.004)):
        shape = (height // cell + 2, width // cell + 2)
        noise = rng.standard_normal((*shape, 1), np.float32)
        noise = noise + rng.standard_normal((*shape, channels), np.float32) * 0.4
        layer = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
        picture += strength * layer.reshape(picture.shape)
    picture = (picture.clip(0, 1) * FULL_SCALE[dtype]).astype(dtype)
    return picture[..., 0].copy() if channels == 1 else picture


@lru_cache(maxsize=3)
def pixel_map(size: str, kind: str) -> np.ndarray:
    """On the 1/32 grid, so that OpenCV's fixed-point maps say the same."""
    width, height = SIZES[size]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    x, y = x - (width - 1) / 2, y - (height - 1) / 2
    if kind == "smooth":  # a lens, whose corners reach a little outside
        scale = 0.95 + 0.08 * (x * x + y * y) / (width**2 / 4 + height**2 / 4)
        x, y = x * scale, y * scale
    elif kind == "rotated":  # by 30 degrees
        x, y = 0.866 * x - 0.5 * y, 0.5 * x + 0.866 * y
    else:
        x, y = (np.random.default_rng(0).random((2, height, width)) - 0.5) * [[[width]], [[height]]]
    points = np.stack([x + (width - 1) / 2, y + (height - 1) / 2], axis=-1)
    return (np.rint(points * 32) / 32).astype(np.float32)


def noise(shape: tuple[int, ...], dtype: str = "float32") -> np.ndarray:
    values = np.random.default_rng(0).random(shape, np.float32)
    return (values * FULL_SCALE.get(dtype, 1)).astype(dtype)


def theta(batch: int, rank: int) -> np.ndarray:
    """Turns, shears and shifts of the size that training uses."""
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, (batch, rank, rank + 1))
    return (np.eye(rank, rank + 1) + jitter).astype(np.float32)
