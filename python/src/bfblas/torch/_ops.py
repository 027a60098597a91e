"""PyTorch operators on packed weights, which compilers and tracers can record.

An operator takes nothing but tensors, so a small tensor, the key, stands for the weights and owns them.
"""

import secrets
import weakref
from typing import Any

import torch
from torch import Tensor

from .._native import Weights

_keys: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def make_key(weights: Weights) -> Tensor:
    # The number is random so that a graph saved by another process cannot meet the wrong weights.
    number = secrets.randbits(63)
    _keys[number] = key = torch.tensor([number], device="cpu")
    key.__dict__["weights"] = weights
    return key


def _find(key: Tensor) -> Weights:
    owner = _keys.get(int(key.item()))
    if owner is None:
        raise RuntimeError("this graph uses packed weights that are gone; trace or export the model before optimize()")
    weights: Weights = owner.weights
    return weights


# A new thread adopts the count of torch.set_num_threads only when PyTorch is first asked for it.
adopt_thread_count = torch.get_num_threads


def apply(weights: Weights, x: Tensor, bias: Tensor | None) -> Tensor:
    adopt_thread_count()
    return weights.apply(x, bias)


def lookup(weights: Weights, indices: Tensor, dtype: torch.dtype) -> Tensor:
    rows = torch.empty(indices.numel(), weights.inputs, dtype=dtype, device="cpu")
    weights.unpack_rows(rows, indices.reshape(-1).long().contiguous().numpy())
    return rows.view(*indices.shape, weights.inputs)


def _linear(key: Tensor, x: Tensor, bias: Tensor | None, outputs: int) -> Tensor:
    return apply(_find(key), x, bias)


def _fake_linear(key: Tensor, x: Tensor, bias: Tensor | None, outputs: int) -> Tensor:
    return x.new_empty(*x.shape[:-1], outputs)


def _rows(key: Tensor, indices: Tensor, inputs: int, dtype: torch.dtype) -> Tensor:
    return lookup(_find(key), indices, dtype)


def _fake_rows(key: Tensor, indices: Tensor, inputs: int, dtype: torch.dtype) -> Tensor:
    return indices.new_empty(*indices.shape, inputs, dtype=dtype)


_library = torch.library.Library("bfblas", "DEF")
for _schema, _real, _fake in (
    ("linear(Tensor key, Tensor x, Tensor? bias, SymInt outputs) -> Tensor", _linear, _fake_linear),
    ("rows(Tensor key, Tensor indices, SymInt inputs, ScalarType dtype) -> Tensor", _rows, _fake_rows),
):
    _name = _library.define(_schema)
    _library.impl(_name, _real, "CPU")
    torch.library.register_fake(f"bfblas::{_name}", _fake, lib=_library)
