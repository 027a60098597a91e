"""Ordinary PyTorch code that knows nothing of bfblas. Prints each case's error against fp32 and best time as JSON."""

import argparse
import json
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch.nn.functional import scaled_dot_product_attention

MODEL = "distilbert/distilbert-base-uncased"

# A name, the call in bf16, and its result in fp32.
Case = tuple[str, Callable[[], torch.Tensor], torch.Tensor]


def attention_case(heads: int, queries: int, keys: int, size: int) -> Case:
    inputs = [torch.randn(1, heads, rows, size).bfloat16() for rows in (queries, keys, keys)]
    expected = scaled_dot_product_attention(*(tensor.float() for tensor in inputs))
    name = f"{heads} heads of {size}, {queries} queries, {keys} keys"
    return name, partial(scaled_dot_product_attention, *inputs), expected


def attention() -> Iterator[Case]:
    yield attention_case(12, 1024, 1024, 64)
    yield attention_case(32, 1, 2048, 128)
    yield attention_case(12, 197, 197, 64)


def small() -> Iterator[Case]:
    """Attention and a linear layer, small enough for an emulator."""
    yield attention_case(2, 48, 80, 64)
    x, weights = torch.randn(40, 96).bfloat16(), torch.randn(72, 96).bfloat16()
    yield "linear", partial(torch.nn.functional.linear, x, weights), x.float() @ weights.float().T


def transformer() -> Iterator[Case]:
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    exact, model = (AutoModel.from_pretrained(MODEL, dtype=dtype) for dtype in (torch.float32, torch.bfloat16))
    text = "The ferry left the harbour at dawn, and by noon the islands had come into view. " * 40

    def encode(tokens: torch.Tensor) -> torch.Tensor:
        return model(tokens).last_hidden_state

    for length in (128, 512):
        tokens = tokenizer(text, truncation=True, max_length=length, return_tensors="pt").input_ids
        yield f"{MODEL}, {tokens.shape[1]} tokens", partial(encode, tokens), exact(tokens).last_hidden_state


def main() -> None:
    workloads = {workload.__name__: workload for workload in (attention, small, transformer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("--repeats", type=int, default=0, help="timed calls of each case")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    results = {}
    with torch.inference_mode():
        for name, call, expected in workloads[arguments.workload]():
            results[name] = {"error": float((call().float() - expected).norm() / expected.norm())}
            if arguments.repeats > 0:
                results[name]["seconds"] = min(timeit.repeat(call, number=1, repeat=arguments.repeats))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
