"""What a module gains when it holds packed weights.

A PackedWeight gives right results in any module by itself. These classes save and convert it as a plain tensor, and
add a short cut past PyTorch's dispatcher for the calls that nothing is watching.
"""

import weakref
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch._C import (
    _are_functorch_transforms_active,
    _is_any_autocast_enabled,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._ops import apply, lookup
from ._weight import PackedWeight, is_index

_ORDINARY = (Tensor, nn.Parameter)
# What the extension raises for tensors that it cannot take, such as sparse ones. PyTorch then accepts them, or refuses
# them in its own words.
REFUSALS = (TypeError, ValueError, RuntimeError)


def are_unwatched(*tensors: Any) -> bool:
    """Whether these are ordinary tensors or None, and autograd, autocast, transforms and tracers have nothing to do."""
    wants_gradients = torch.is_grad_enabled()
    for each in tensors:
        if each is not None and (type(each) not in _ORDINARY or (wants_gradients and each.requires_grad)):
            return False
    return not (
        _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _is_any_autocast_enabled()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or forward_ad._current_level >= 0
    )


def _can_skip_dispatch(x: Any, weight: Any, by_input: bool, bias: Any) -> bool:
    return (
        type(weight) is PackedWeight
        and weight.by_input is by_input
        and x is not None
        and are_unwatched(x, bias)
        and (bias is None or bias.dtype is x.dtype)
        and not (torch.is_grad_enabled() and weight.requires_grad)
    )


def _is_dense_index(tensor: Tensor) -> bool:
    return tensor.is_cpu and not tensor.is_nested and is_index(tensor)


class Holder(nn.Module):
    """Goes in front of the class of any module that has a packed parameter, or a faster forward."""

    stock: type[nn.Module]

    def _packed(self) -> dict[str, PackedWeight]:
        return {name: value for name, value in self._parameters.items() if isinstance(value, PackedWeight)}

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, weight in self._packed().items():
            if keep_vars or prefix + name not in destination:
                continue
            # Tied weights must be one tensor in a state dict, or they would be saved twice.
            plain = weight.__dict__.get("last_saved", lambda: None)()
            if plain is None or not any(plain is entry for entry in destination.values()):
                plain = weight.plain()
                weight.__dict__["last_saved"] = weakref.ref(plain)
            destination[prefix + name] = plain

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        # Module would put the plain result of a conversion such as to() in the place of a packed weight.
        packed = self._packed()
        self._parameters.update(dict.fromkeys(packed))
        try:
            super()._apply(fn, recurse)
        finally:
            self._parameters.update(packed)
        for weight in packed.values():
            with torch.no_grad():
                converted = fn(weight)
            if converted is not weight:
                weight.data = converted
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Pickle cannot find a class that was made at run time by its name.
        return _blank, (self.stock,), self.__getstate__()


class _Product(Holder):
    by_input = False

    def forward(self, input: Tensor) -> Any:
        if not is_dynamo_compiling():
            parameters: Any = self._parameters
            weight = parameters.get("weight")
            # Module's own attribute lookup is slow, so it is kept for a bias that is no parameter.
            bias = parameters["bias"] if "bias" in parameters else self.bias  # noqa: SIM401
            if _can_skip_dispatch(input, weight, self.by_input, bias) and input.dtype is weight.packing.dtype:
                try:
                    return apply(weight.key.weights, input, bias)
                except REFUSALS:
                    pass
        return super().forward(input)


class _Conv1D(_Product):
    by_input = True


class _Embedding(Holder):
    def forward(self, input: Tensor) -> Any:
        if not is_dynamo_compiling():
            weight: Any = self._parameters.get("weight")
            if _can_skip_dispatch(input, weight, False, None) and _is_dense_index(input) and self.max_norm is None:
                return lookup(weight.key.weights, input, weight.packing.dtype)
        return super().forward(input)


def _mixin(stock: type[nn.Module]) -> type[Holder]:
    """Goes by the forward method, since a subclass with one of its own may compute anything."""
    forward = stock.forward
    if forward is nn.Linear.forward:
        return _Product
    if forward is nn.Embedding.forward:
        return _Embedding
    name = getattr(forward, "__module__", None), getattr(forward, "__qualname__", None)
    return _Conv1D if name == ("transformers.pytorch_utils", "Conv1D.forward") else Holder


def fused_mixin(stock: type[nn.Module]) -> type[Holder] | None:
    # That module builds on this one.
    from ._transformers import mixin_for

    return mixin_for(stock)


@cache
def _holder_class(stock: type) -> Any:
    # The name stays, because libraries recognise layers by it.
    return type(stock.__name__, (fused_mixin(stock) or _mixin(stock), stock), {"stock": stock, "__module__": __name__})


def _blank(stock: type) -> Any:
    return object.__new__(_holder_class(stock))


def weight_by_input(module: nn.Module) -> bool | None:
    """Whether a layer's weight has a row for each input. None if the module is no layer that gains from packing."""
    mixin = _mixin(module.stock if isinstance(module, Holder) else type(module))
    if mixin is Holder or (mixin is _Embedding and module.max_norm is not None):
        return None
    return mixin is _Conv1D


def make_holder(module: nn.Module) -> None:
    """Changes the module's class in place, which keeps its hooks, its attributes and every reference to it."""
    if not isinstance(module, Holder):
        stock: type = type(module)
        module.__class__ = _holder_class(stock)
