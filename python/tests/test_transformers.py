"""Hugging Face models that are made here, and the command that compares them."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from torch.testing import assert_close

from bfblas.torch import optimize
from bfblas.torch._weight import PackedWeight

SIZES = {"vocab_size": 96, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
TOKENS = torch.arange(3, 27).view(2, 12)


def make(kind, dtype=torch.float32):
    torch.manual_seed(0)
    extra = {} if kind == "gpt2" else {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
    config = transformers.AutoConfig.for_model(kind, tie_word_embeddings=True, **SIZES, **extra)
    auto = transformers.AutoModel if kind in ("bert", "vit") else transformers.AutoModelForCausalLM
    return auto.from_config(config).to(dtype).eval()


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma", "bert"])
@torch.no_grad()
def test_error_is_that_of_bf16_at_most(kind, monkeypatch):
    exact = make(kind)(TOKENS)[0]
    models = make(kind, torch.bfloat16), optimize(make(kind)), optimize(make(kind, torch.bfloat16))
    assert all(isinstance(weight, PackedWeight) for weight in models[1].parameters() if weight.dim() == 2)
    monkeypatch.delattr(PackedWeight, "_unpack")
    stock, from_fp32, from_bf16 = ((model(TOKENS)[0] - exact).norm() for model in models)
    assert from_fp32 <= stock
    # This one rounds at the same places as stock bf16, so the two differ by chance.
    assert from_bf16 <= 1.1 * stock


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma"])
def test_generate_save_and_load(kind, tmp_path):
    stock = make(kind)
    stock.load_state_dict(make(kind, torch.bfloat16).state_dict())
    model = optimize(copy.deepcopy(stock))
    assert torch.equal(*(each.generate(TOKENS, max_new_tokens=4, do_sample=False) for each in (stock, model)))

    for name, each in (("stock", stock), ("packed", model)):
        each.save_pretrained(tmp_path / name)
    for file in ("model.safetensors", "config.json"):
        assert (tmp_path / "stock" / file).read_bytes() == (tmp_path / "packed" / file).read_bytes()
    loaded = optimize(transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "packed"))
    assert torch.equal(loaded(TOKENS).logits, model(TOKENS).logits)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


@torch.no_grad()
def test_resizing_the_vocabulary():
    model = optimize(make("llama"))
    before = model(TOKENS).logits
    model.resize_token_embeddings(104, mean_resizing=False)
    after = model(TOKENS).logits
    assert after.shape[-1] == 104
    assert_close(after[..., :96], before)


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@torch.no_grad()
def test_compile(kind):
    torch.compiler.reset()
    model = optimize(make(kind))
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    assert_close(compiled(TOKENS, use_cache=False).logits, model(TOKENS).logits, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("kind", "workload"), [("llama", "decode"), ("bert", "query"), ("vit", "batch")])
def test_the_comparison_runs(kind, workload, tmp_path):
    make(kind).save_pretrained(tmp_path)
    plot = tmp_path / "plot.svg"
    command = [sys.executable, "-m", "bfblas.bench", tmp_path, "--rounds=1", "--tokens=16", f"--plot={plot}"]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert workload in report
    assert workload in plot.read_text()
