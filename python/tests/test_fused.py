"""The steps between a transformer's linear layers, against PyTorch's own."""

import copy
import pickle
import random

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from test_transformers import TOKENS, make
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from bfblas import _native
from bfblas.torch import optimize


@pytest.mark.parametrize("seed", range(60))
def test_attention(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    dtype = draw.choice([torch.float32, torch.bfloat16])
    batch, key_heads, group, depth = (
        draw.randint(1, 2),
        draw.randint(1, 3),
        draw.randint(1, 3),
        draw.choice([1, 8, 64, 81]),
    )
    queries, keys = draw.choice([1, 5, 70, 600]), draw.choice([1, 7, 130, 1100])
    q, k, v = (
        torch.randn(batch, rows, heads, depth).bfloat16().to(dtype).transpose(1, 2)
        for rows, heads in ((queries, key_heads * group), (keys, key_heads), (keys, key_heads))
    )
    kind = draw.choice(["none", "causal", "boolean", "additive"])
    mask = torch.rand(batch, 1, queries, keys) < 0.7 if kind == "boolean" else None
    if kind == "additive":
        mask = torch.randn(1, key_heads * group, 1, keys).to(dtype)
    exact = scaled_dot_product_attention(
        *(each.double() for each in (q, k, v)),
        mask.double() if kind == "additive" else mask,
        is_causal=kind == "causal",
        enable_gqa=True,
    )
    result = _native.attention(q, k, v, mask, None, kind == "causal")
    assert_close(result.transpose(1, 2).double(), exact, atol=2**-7 * v.abs().max().item(), rtol=0)


@pytest.fixture
def calls(monkeypatch):
    names = []
    for name in ("attention", "rms_norm"):
        function = getattr(_native, name)
        monkeypatch.setattr(_native, name, lambda *args, f=function, n=name: (f(*args), names.append(n))[0])
    return names


@pytest.mark.parametrize("kind", ["llama", "qwen2", "mistral"])
@torch.no_grad()
def test_only_the_optimized_model_takes_the_short_ways(kind, calls):
    stock = make(kind)
    stock.load_state_dict(make(kind, torch.bfloat16).state_dict())
    padding = torch.ones_like(TOKENS)
    padding[0, :4] = 0
    before = stock(TOKENS, attention_mask=padding).logits
    model = optimize(copy.deepcopy(stock))
    assert torch.equal(stock(TOKENS, attention_mask=padding).logits, before)
    assert not calls
    for each in (model, pickle.loads(pickle.dumps(model))):
        calls.clear()
        assert_close(each(TOKENS, attention_mask=padding).logits[:, 4:], before[:, 4:], atol=5e-3, rtol=0)
        assert sorted(calls) == ["attention"] * 2 + ["rms_norm"] * 5


def test_gradients_take_the_models_own_ways(calls):
    stock = make("llama").requires_grad_(False)
    stock.load_state_dict(make("llama", torch.bfloat16).state_dict())
    gradients = []
    for model in (stock, optimize(copy.deepcopy(stock))):
        inputs = stock.get_input_embeddings()(TOKENS).requires_grad_()
        model(inputs_embeds=inputs).logits.square().sum().backward()
        gradients.append(inputs.grad)
    assert not calls
    assert (gradients[1] - gradients[0]).norm() < 0.02 * gradients[0].norm()
