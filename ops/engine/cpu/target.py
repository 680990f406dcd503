"""The processor that kernels are compiled for."""

import os
from functools import cache
from typing import NamedTuple

from llvmlite import binding


class Target(NamedTuple):
    cpu: str
    features: str
    register_bytes: int
    least_masked_bytes: int  # the smallest element that has a masked store
    has_halves: bool  # conversions of f16


def host() -> Target:
    """WARPMILL_VECTOR_BYTES=32 or 16 leaves the wider x86 instructions unused."""
    return _host(int(os.environ.get("WARPMILL_VECTOR_BYTES", 64)))


@cache
def _host(widest: int) -> Target:
    features = dict(binding.get_host_cpu_features())
    unused = ("avx512", "avx10") if widest >= 32 else ("avx512", "avx10", "avx2", "avxvnni")
    if widest < 64:
        features |= {name: False for name in features if name.startswith(unused)}
    has_avx512 = features.get("avx512bw") and features.get("avx512vl")
    widths = (64, 1) if has_avx512 else (32, 4) if features.get("avx2") else (16, 16)
    return Target(
        binding.get_host_cpu_name(),
        ",".join(("+" if present else "-") + name for name, present in sorted(features.items())),
        *widths,
        features.get("f16c", True),
    )
