"""bfblas.torch.optimize on PyTorch's own modules."""

import copy
import io
import pickle
import weakref

import pytest

torch = pytest.importorskip("torch")

from torch import nn
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from bfblas.torch import optimize
from bfblas.torch._weight import PackedWeight


class Tiny(nn.Module):
    """Its parameters are small integers, so that rounding to bf16 changes nothing before the last layer's result."""

    def __init__(self, seed=0):
        super().__init__()
        self.embed, self.mix, self.head = nn.Embedding(11, 8), nn.Linear(8, 8), nn.Linear(8, 11, bias=False)
        self.head.weight = self.embed.weight
        torch.manual_seed(seed)
        for parameter in self.parameters():
            parameter.data.random_(-3, 4)

    def forward(self, tokens):
        return self.head(self.mix(self.embed(tokens)).relu())


TOKENS = torch.tensor([[1, 5, 10], [0, 5, 2]])


@pytest.fixture(params=[torch.float32, torch.bfloat16], ids=["fp32", "bf16"])
def pair(request):
    return Tiny().to(request.param), optimize(Tiny().to(request.param))


def assert_same(stock, model):
    for mode in (torch.no_grad, torch.inference_mode, torch.enable_grad):
        with mode():
            assert_close(model(TOKENS), stock(TOKENS), rtol=0, atol=0)


def assert_packed(model):
    assert isinstance(model.mix.weight, PackedWeight)
    assert isinstance(model.head.weight, PackedWeight)
    assert model.head.weight is model.embed.weight


def test_results_and_ties(pair):
    assert_same(*pair)
    assert_packed(pair[1])
    assert_same(pair[0], optimize(pair[1]))
    assert list(dict(pair[0].named_parameters())) == list(dict(pair[1].named_parameters()))


def test_optimizing_in_inference_mode():
    model = Tiny()
    with torch.inference_mode():
        optimize(model)
    assert_same(Tiny(), model)


def test_plain_weights_are_released():
    model = Tiny()
    plain = weakref.ref(model.mix.weight), weakref.ref(model.embed.weight)
    optimize(model)
    assert [reference() for reference in plain] == [None, None]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_products_do_not_unpack(pair, mode, monkeypatch):
    monkeypatch.delattr(PackedWeight, "_unpack")
    encoder = optimize(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval())
    with mode():
        assert_close(pair[1](TOKENS), pair[0](TOKENS))
        assert encoder(torch.ones(2, 3, 8)).isfinite().all()


@pytest.mark.parametrize(
    "read",
    [
        lambda w: w + 1,
        lambda w: w.T[2:5, ::2] * 1,
        lambda w: w.data.double(),
        lambda w: w[torch.tensor([3, 1])],
        lambda w: torch.cat(w.chunk(2)[::-1]),
        lambda w: w.t().reshape(-1).clone(),
        lambda w: w.detach().view(torch.int16) + 0,
        lambda w: w.tolist(),
        lambda w: float(f"{w[1, 2]:.1f}"),
        lambda w: w.detach().float().numpy().copy(),
        lambda w: w @ w.T,
        lambda w: torch.ones(2, 3, 8, dtype=w.dtype) @ w.T,
    ],
)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_reading_weights(pair, read, mode):
    with mode():
        assert_close(read(pair[1].head.weight), read(pair[0].head.weight))


@pytest.mark.parametrize(
    "write",
    [
        lambda m: m.mix.weight.neg_(),
        lambda m: m.head.weight.data[5].zero_(),
        lambda m: m.embed.weight.T[1:3].fill_(2),
        lambda m: m.mix.weight.__setitem__((0, slice(2, 4)), 3),
        lambda m: torch.neg(m.mix.weight, out=m.mix.weight),
        lambda m: torch._foreach_neg_(list(m.parameters())),
        lambda m: nn.init.eye_(m.mix.weight),
        lambda m: m.mix.bias.data.neg_(),
        lambda m: setattr(m.embed.weight, "data", torch.cat([-m.embed.weight, m.embed.weight])),
        lambda m: setattr(m.mix, "weight", nn.Parameter(-m.mix.weight)),
        lambda m: setattr(m.mix, "weight", nn.Parameter(m.mix.weight.T.detach())),
        lambda m: m.load_state_dict(Tiny(1).state_dict()),
        lambda m: m.load_state_dict(Tiny(1).state_dict(), assign=True),
        lambda m: m.bfloat16().float().cpu(),
        lambda m: m.double(),
        lambda m: m.share_memory(),
    ],
)
def test_writes_reach_the_results(pair, write):
    assert_same(*pair)
    with torch.no_grad():
        for model in pair:
            write(model)
    assert_same(*pair)


def test_conversion_keeps_weights_packed(pair):
    assert_packed(pair[1].bfloat16().float().to("cpu"))


def test_state_dict_is_plain_and_tied(pair):
    state = pair[1].state_dict()
    assert_close(state, pair[0].state_dict(), rtol=0, atol=0)
    assert {type(tensor) for tensor in state.values()} == {torch.Tensor}
    assert state["head.weight"] is state["embed.weight"]
    pair[1].head.weight.data.zero_()
    assert not pair[1].state_dict()["head.weight"].any()


def saved_and_loaded(model):
    torch.save(model, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), saved_and_loaded])
def test_copies_are_independent(pair, duplicate):
    twin = duplicate(pair[1])
    pair[1].mix.weight.data.zero_()
    assert_packed(twin)
    assert_same(pair[0], twin)


def test_hooks_from_before_and_after():
    stock, model = Tiny(), Tiny()
    for each in (stock, model):
        each.mix.register_forward_hook(lambda module, args, output: -output)
    optimize(model)
    for each in (stock, model):
        each.head.register_forward_pre_hook(lambda module, args: args[0] * 2)
    assert_same(stock, model)


def test_training_is_refused(pair):
    model = pair[1]
    for each in (
        model,
        copy.deepcopy(model).float().bfloat16(),
        optimize(Tiny().requires_grad_(False)).requires_grad_(),
    ):
        with pytest.raises(RuntimeError, match="cannot be trained"):
            each(TOKENS).sum().backward()


def test_derivatives_through_frozen_weights():
    def derivatives(layer):
        layer.weight.requires_grad_(False)
        x = torch.ones(3, 8, requires_grad=True)
        reverse = torch.autograd.grad(layer(x).square().sum(), (x, layer.bias))
        with torch.no_grad(), forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(layer(forward_ad.make_dual(x.detach(), x.detach()))).tangent
        with torch.no_grad():
            return reverse, tangent, torch.vmap(layer)(x)

    assert_close(derivatives(optimize(Tiny().mix)), derivatives(Tiny().mix))


@torch.no_grad()
def test_autocast_and_dispatch_modes_see_the_layers(pair):
    with torch.autocast("cpu"):
        assert_same(*pair)
    counts = []
    for model in pair:
        with FlopCounterMode(display=False) as counter:
            model(TOKENS)
        counts.append(counter.get_total_flops())
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compile(backend, monkeypatch):
    torch.compiler.reset()
    stock, model = Tiny(), optimize(Tiny())
    compiled = torch.compile(model, backend=backend, fullgraph=True)
    with pytest.raises(RuntimeError, match="cannot be trained"):
        compiled(TOKENS).sum().backward()
    with torch.no_grad():
        for seed in (0, 1):
            for each in (stock, model):
                each.load_state_dict(Tiny(seed).state_dict())
            assert_close(compiled(TOKENS), stock(TOKENS))
        monkeypatch.delattr(PackedWeight, "_unpack")
        assert_close(compiled(TOKENS[:, :2]), stock(TOKENS[:, :2]))
        assert_close(torch.compile(optimize(Tiny(2)), backend=backend)(TOKENS), Tiny(2)(TOKENS))


@torch.no_grad()
def test_bad_input_changes_nothing(pair):
    model, dtype = pair[1], pair[1].mix.weight.dtype
    with pytest.raises(RuntimeError, match="shapes"):
        model.mix(torch.ones(2, 7, dtype=dtype))
    with pytest.raises(RuntimeError, match="dtype"):
        model.mix(torch.ones(2, 8, dtype=torch.float64))
    for token in (-1, 11):
        with pytest.raises(IndexError):
            model(torch.tensor([token]))
    with pytest.raises(RuntimeError, match="cannot change the shape"):
        model.head.weight.t_()
    with pytest.raises(RuntimeError, match="size"):
        model.head.weight.copy_(torch.ones(3, 3))
    assert_same(*pair)


def test_raw_access_is_refused(pair):
    weight = pair[1].mix.weight
    alias = torch.zeros(8, 8, dtype=weight.dtype)
    with pytest.raises(RuntimeError, match="incompatible tensor type"):
        alias.data = weight.data
    assert not alias.any()
    for access in (weight.data_ptr, lambda: torch.from_dlpack(weight.detach())):
        with pytest.raises(RuntimeError, match="no plain memory"):
            access()


def test_a_bad_model_is_left_alone():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2).half())
    with pytest.raises(TypeError, match="float16"):
        optimize(model)
    assert (type(model[0]), type(model[0].weight)) == (nn.Linear, nn.Parameter)
    with pytest.raises(TypeError, match="Module"):
        optimize(model.state_dict())
