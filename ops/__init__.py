"""Lazy operations on images and tensors. A chain of them runs as one fused pass.

>>> t = ops.tensor(array, layout="HWC")
>>> ops.pool(ops.flip(t, "x"), "avg", 2).numpy()
"""

from .blocks import batch_to_space, depth_to_space, space_to_batch, space_to_depth
from .boxes import crop_box, crop_resize
from .camera import Camera
from .conversion import cast, layout, normalize
from .errors import WarpmillError
from .grids import grid_warp
from .lens import undistort
from .movement import crop, flip, pad
from .pooling import pool
from .remapping import remap
from .resizing import resize
from .tensors import Tensor, kernel_numbers, tensor
from .transforms import affine, perspective, rotate

__all__ = [
    "Camera",
    "Tensor",
    "WarpmillError",
    "affine",
    "batch_to_space",
    "cast",
    "crop",
    "crop_box",
    "crop_resize",
    "depth_to_space",
    "flip",
    "grid_warp",
    "kernel_numbers",
    "layout",
    "normalize",
    "pad",
    "perspective",
    "pool",
    "remap",
    "resize",
    "rotate",
    "space_to_batch",
    "space_to_depth",
    "tensor",
    "undistort",
]
