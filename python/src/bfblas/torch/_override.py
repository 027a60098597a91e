"""Replaces the CPU kernels of PyTorch's matrix products. Anything but a valid bf16 product goes to the old kernel."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._native import tensor_matmul
from ._ops import adopt_thread_count

# Each product has a twin that adds it to a tensor. The numbers are the axes of its two operands.
_PRODUCTS = (("mm", "addmm", (2, 2)), ("bmm", "baddbmm", (3, 3)), ("mv", "addmv", (2, 1)))

Compute = Callable[..., Tensor | None]

_lock = threading.Lock()
_library: Any = None


def enable() -> None:
    """Sends PyTorch's bf16 matrix products on the CPU to bfblas, in the whole process, until disable()."""
    global _library
    with _lock, warnings.catch_warnings():
        if _library is not None:
            return
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        _library = torch.library.Library("aten", "IMPL")
        for plain, adding, axes in _PRODUCTS:
            _replace(plain, _product(axes), in_place=False)
            _replace(adding, _sum(axes), in_place=True)
        _replace("addbmm", _sum_over_batch, in_place=True)


def disable() -> None:
    """Gives PyTorch its own kernels back."""
    global _library
    with _lock:
        if _library is not None:
            _library._destroy()
            _library = None


def is_enabled() -> bool:
    return _library is not None


def _replace(name: str, compute: Compute, in_place: bool) -> None:
    def into(out: Tensor, args: Any, kwargs: Any) -> Tensor | None:
        # PyTorch knows how to resize a result, or to refuse it.
        result = compute(*args, **kwargs) if out.dtype is torch.bfloat16 and out.numel() > 0 else None
        return out.copy_(result) if result is not None and result.shape == out.shape else None

    _register(name, compute)
    _register(f"{name}.out", lambda *args, out, **kwargs: into(out, args, kwargs))
    if in_place:
        _register(f"{name}_", lambda *args, **kwargs: into(args[0], args, kwargs))


def _register(name: str, compute: Compute) -> None:
    stock = torch.library.get_kernel(f"aten::{name}", "CPU")

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        adopt_thread_count()
        result = compute(*args, **kwargs) if args[0].dtype is torch.bfloat16 else None
        return stock.call_boxed(keys, *args, **kwargs) if result is None else result

    _library.impl(name, kernel, "CPU", with_keyset=True)


def _result_shape(a: Tensor, b: Tensor, axes: tuple[int, int]) -> tuple[int, ...] | None:
    """None unless these are bf16 operands that fit each other and are not empty."""
    left, right = a.shape, b.shape
    if a.dtype is not torch.bfloat16 or b.dtype is not torch.bfloat16 or (len(left), len(right)) != axes:
        return None
    batch = len(left) - 2
    if left[:batch] != right[:batch] or left[-1] != right[batch] or 0 in left or 0 in right:
        return None
    return (*left[:-1], *right[batch + 1 :])


def _product(axes: tuple[int, int]) -> Compute:
    def compute(a: Tensor, b: Tensor) -> Tensor | None:
        return tensor_matmul(a, b, None, torch.bfloat16) if _result_shape(a, b, axes) else None

    return compute


def _sum(axes: tuple[int, int]) -> Compute:
    def compute(base: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor | None:
        shape = _result_shape(a, b, axes)
        if shape is None or not _broadcasts(base.shape, shape) or alpha == 0:
            return None
        if isinstance(alpha, complex) or isinstance(beta, complex):
            return None
        if alpha == 1 and beta == 1:
            return tensor_matmul(a, b, base.new_empty(shape).copy_(base), torch.bfloat16)
        # The library's bf16 product would round alpha and beta, so these are applied in fp32.
        result = tensor_matmul(a, b, None, torch.float32).mul_(alpha)
        return (result if beta == 0 else result.add_(base, alpha=beta)).bfloat16()

    return compute


def _sum_over_batch(base: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Tensor | None:
    """A sum of products is one product with a longer inner axis."""
    if _result_shape(a, b, (3, 3)) is None:
        return None
    return _sum((2, 2))(base, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **scales)


def _broadcasts(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    return len(shape) <= len(target) and all(n in (1, m) for n, m in zip(shape[::-1], target[::-1], strict=False))
