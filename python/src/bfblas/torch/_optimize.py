"""Moves a model onto packed weights."""

import ctypes
from collections import defaultdict
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ._layers import fused_mixin, make_holder, weight_by_input
from ._transformers import wrap_attention
from ._weight import PackedWeight, can_pack, pack_parameter

Model = TypeVar("Model", bound=nn.Module)


def optimize(model: Model) -> Model:
    """Packs the weights of a model's linear layers and embeddings for inference, in place, and returns the model.

    The weights must be float32, which is rounded to bfloat16, or bfloat16. Activations keep their type.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"optimize() takes a torch.nn.Module, not a {type(model).__name__}")
    layers = _find_layers(model)
    # Tied weights are one matrix in several places, whether or not they are one Parameter.
    places = defaultdict(list)
    for module in model.modules():
        for name, identity in _matrices(module):
            places[identity].append((module, name))

    # One weight is packed and released at a time, so the model is never in memory twice.
    for layer, by_input in layers:
        if not isinstance(layer.weight, PackedWeight):
            holders = places[_identity(layer.weight)]
            packed = pack_parameter(layer.weight, by_input, layer.weight.requires_grad)
            # Libraries leave marks on parameters, such as that one must not be initialised again.
            vars(packed).update(vars(layer.weight) | vars(packed))
            for module, name in holders:
                make_holder(module)
                module._parameters[name] = packed
    for module in model.modules():
        if fused_mixin(type(module)):
            make_holder(module)
        if type(module).__module__.startswith("transformers.models."):
            wrap_attention()
    _release_memory(model)
    return model


def weight_bytes(model: nn.Module) -> int:
    """The memory that a model's parameters take, whether packed or plain. Tied ones count once."""
    return sum(p.key.weights.nbytes if isinstance(p, PackedWeight) else p.nbytes for p in model.parameters())


def _identity(tensor: Any) -> tuple[Any, ...]:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def _matrices(module: nn.Module) -> list[tuple[str, tuple[Any, ...]]]:
    parameters = module.named_parameters(recurse=False, remove_duplicate=False)
    return [(name, _identity(parameter)) for name, parameter in parameters if can_pack(parameter)]


def _find_layers(model: nn.Module) -> list[tuple[Any, bool]]:
    """Checks every layer before any is changed."""
    layers = []
    for name, module in model.named_modules():
        if isinstance(module, torch.jit.ScriptModule):
            raise TypeError(f"{name or 'the model'} is TorchScript, whose layers optimize() cannot reach")
        by_input = weight_by_input(module)
        weight = module._parameters.get("weight")
        # A weight that is computed at each call, or is of another library's tensor class, is left as it is.
        if by_input is None or weight is None or type(weight) is not nn.Parameter or weight.numel() == 0:
            continue
        if not can_pack(weight):
            raise TypeError(
                f"cannot pack the weight of {name or 'the model'}, a {weight.dim()}-D {weight.dtype} tensor on "
                f"{weight.device}: optimize() takes dense float32 or bfloat16 matrices on the CPU"
            )
        layers.append((module, by_input))
    return layers


def _release_memory(model: nn.Module) -> None:
    # One small tensor that points into a mapped checkpoint would keep the whole file resident.
    copies: dict[tuple[Any, ...], Tensor] = {}
    mapped = [(_identity(t), t) for t in (*model.parameters(), *model.buffers()) if _is_borrowed(t)]
    for identity, tensor in mapped:
        if identity not in copies:
            copies[identity] = tensor.data.clone()
        tensor.data = copies[identity]
    # glibc keeps freed blocks of a layer's size for itself.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _is_borrowed(tensor: Tensor) -> bool:
    if type(tensor) not in (Tensor, nn.Parameter) or not tensor.is_cpu or tensor.layout is not torch.strided:
        return False
    return not tensor.untyped_storage().resizable() and not tensor.is_shared()
