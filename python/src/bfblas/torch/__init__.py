"""Runs PyTorch's products on bfblas: optimize() for inference on packed weights, and enable() for everything else."""

from .. import _native
from ._optimize import optimize, weight_bytes
from ._override import disable, enable, is_enabled

__all__ = ["disable", "enable", "is_enabled", "optimize", "weight_bytes"]

# PyTorch's idle threads spin, so a second pool would fight them for the cores.
_native.use_openmp()
