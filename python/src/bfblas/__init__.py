"""Fast bf16 matrix multiplication for NumPy. For PyTorch, see bfblas.torch."""

from importlib import import_module
from types import ModuleType

from . import _threadpool
from ._linear import Linear
from ._native import get_backend, get_num_threads, get_version, matmul, set_num_threads

__all__ = ["Linear", "get_backend", "get_num_threads", "matmul", "set_num_threads"]
__version__ = get_version()

_threadpool.register()


def __getattr__(name: str) -> ModuleType:
    # PyTorch is optional and slow to import, so it waits for the first use.
    if name == "torch":
        return import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
