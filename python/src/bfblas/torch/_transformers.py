"""Single calls for the steps of a Hugging Face model that PyTorch runs as many small operators.

Each falls back to the model's own code whenever anything is watching, or the tensors are not ordinary. Models that
optimize() has not seen run as they did.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling

from .. import _native
from ._layers import REFUSALS, Holder, are_unwatched
from ._ops import adopt_thread_count

_ATTENTION_PARAMETERS = {"module", "query", "key", "value", "attention_mask", "dropout", "scaling", "is_causal"}
_ATTENTION_PARAMETERS |= {"position_bias", "kwargs"}


class _RmsNorm(Holder):
    def forward(self, hidden_states: Tensor) -> Any:
        if not is_dynamo_compiling():
            weight: Any = self._parameters.get("weight")
            if are_unwatched(hidden_states, weight):
                adopt_thread_count()
                epsilon: Any = self.variance_epsilon
                try:
                    return _native.rms_norm(hidden_states, weight, epsilon)
                except REFUSALS:
                    pass
        return super().forward(hidden_states)


class _TanhGelu(Holder):
    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.gelu(input, approximate="tanh")


def _is_llamas_rms_norm(forward: Any) -> bool:
    """Many models have a copy of that code, under names of their own."""
    from transformers.models.llama.modeling_llama import LlamaRMSNorm

    codes = [getattr(each, "__code__", None) for each in (forward, LlamaRMSNorm.forward)]
    # The first constant is the docstring.
    own, llamas = (code and (code.co_code, code.co_names, code.co_consts[1:]) for code in codes)
    return bool(own and own == llamas)


def mixin_for(stock: type[nn.Module]) -> type[Holder] | None:
    if not str(getattr(stock.forward, "__module__", "")).startswith("transformers."):
        return None
    if stock.forward.__qualname__ == "NewGELUActivation.forward":
        return _TanhGelu
    if stock.__name__.endswith("RMSNorm") and _is_llamas_rms_norm(stock.forward):
        return _RmsNorm
    return None


@functools.cache
def wrap_attention() -> None:
    """Goes in front of the "sdpa" attention of transformers, so that a model's configuration need not change."""
    from transformers import AttentionInterface

    stock: Callable[..., Any] = AttentionInterface()["sdpa"]
    # A parameter that is unknown here might change the result.
    if not set(inspect.signature(stock).parameters) <= _ATTENTION_PARAMETERS:
        return

    def attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *args: Any, **kwargs: Any) -> Any:
        if not is_dynamo_compiling() and (result := _attend(module, query, key, value, args, kwargs)) is not None:
            return result, None
        return stock(module, query, key, value, *args, **kwargs)

    AttentionInterface.register("sdpa", attend)


def _attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, args: Any, kwargs: Any) -> Tensor | None:
    mask = args[0] if args else kwargs.get("attention_mask")
    if (
        len(args) > 1
        or kwargs.get("dropout")
        or kwargs.get("output_attentions")
        or kwargs.get("softcap") is not None
        or kwargs.get("position_bias") is not None
        or not any(isinstance(child, Holder) for child in module._modules.values())
        or not are_unwatched(query, key, value, mask)
    ):
        return None
    causal = kwargs.get("is_causal")
    if causal is None:
        causal = getattr(module, "is_causal", True)
    adopt_thread_count()
    try:
        return _native.attention(
            query, key, value, mask, kwargs.get("scaling"), bool(causal and mask is None and query.shape[2] > 1)
        )
    except REFUSALS:
        return None
