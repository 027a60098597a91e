"""Loads a model, and says what it is timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor

DECODED_TOKENS = 16
BATCH = 8
QUERY_TOKENS = 16

TEXT = (
    "The harbour was quiet before dawn, and the first boats left while the market was still being swept. By noon the "
    "wind had turned, so the crews came home early, sold what they had caught, and sat down to mend their nets. "
)


@dataclass(frozen=True)
class Workload:
    name: str
    # This does whatever is not to be timed, and returns the call that is.
    prepare: Callable[[Any], Callable[[], Tensor]]


class Subject:
    """A language model, or any other model of text or images."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = transformers.AutoConfig.from_pretrained(name)
        classes = self.config.architectures or []
        self.generates = any(each.endswith(("ForCausalLM", "LMHeadModel")) for each in classes)
        # A model without values is enough to say what it takes.
        with torch.device("meta"):
            self.input = self._auto().from_config(self.config).main_input_name
        if self.input not in ("input_ids", "pixel_values"):
            raise ValueError(f"the model takes {self.input}, and only tokens and images can be made up")

    def _auto(self) -> Any:
        return transformers.AutoModelForCausalLM if self.generates else transformers.AutoModel

    def load(self, dtype: torch.dtype) -> Any:
        return self._auto().from_pretrained(self.name, dtype=dtype).eval()

    def workloads(self, length: int) -> list[Workload]:
        if self.input == "pixel_values":
            return [self._whole(f"batch {BATCH}", self._images(BATCH)), self._whole("query 1", self._images(1))]
        needed = length + DECODED_TOKENS if self.generates else max(length, QUERY_TOKENS)
        if needed > (limit := getattr(self.config, "max_position_embeddings", needed)):
            raise ValueError(f"the workloads need {needed} positions, and the model has {limit}")
        if self.generates:
            prompt, rest = self._tokens(1, needed).split([length, DECODED_TOKENS], dim=1)
            return [
                Workload(f"prefill {length}", lambda model: lambda: model(prompt).logits),
                Workload(f"decode {DECODED_TOKENS}", lambda model: _decode(model, prompt, rest)),
            ]
        return [
            self._whole(f"batch {BATCH}x{length}", self._tokens(BATCH, length)),
            self._whole(f"query 1x{QUERY_TOKENS}", self._tokens(1, QUERY_TOKENS)),
        ]

    def _whole(self, name: str, data: Tensor) -> Workload:
        """One pass through the model, and through its decoder too if it has one."""

        def prepare(model: Any) -> Callable[[], Tensor]:
            inputs = {self.input: data.to(model.dtype) if data.is_floating_point() else data}
            if self.config.is_encoder_decoder and self.input == "input_ids":
                inputs["decoder_input_ids"] = data
            return lambda: model(**inputs)[0]

        return Workload(name, prepare)

    def _images(self, count: int) -> Tensor:
        size, channels = getattr(self.config, "image_size", 224), getattr(self.config, "num_channels", 3)
        sides = (size, size) if isinstance(size, int) else size
        return torch.randn(count, channels, *sides, generator=torch.Generator().manual_seed(0))

    def _tokens(self, rows: int, length: int) -> Tensor:
        """Text gives the error that users will see, but a model without a tokenizer can still be timed."""
        try:
            tokens = transformers.AutoTokenizer.from_pretrained(self.name)(TEXT).input_ids
        except (OSError, ValueError, TypeError):
            tokens = []
        tokens = tokens or list(range(self.config.get_text_config().vocab_size))
        return torch.tensor(tokens)[torch.arange(rows * length) % len(tokens)].view(rows, length)


def _decode(model: Any, prompt: Tensor, tokens: Tensor) -> Callable[[], Tensor]:
    """Every variant is fed the same tokens, so that their logits can be compared."""
    output = model(prompt, use_cache=True)
    # The name of the cache depends on the model and on the version of transformers.
    name = next(name for name in ("cache", "past_key_values", "cache_params") if name in output)
    cache = {name: output[name]}
    return lambda: torch.cat([model(token, **cache).logits for token in tokens.split(1, dim=1)])
