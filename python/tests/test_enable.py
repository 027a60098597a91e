"""bfblas.torch.enable, on PyTorch's own operator samples and in training."""

import pytest

torch = pytest.importorskip("torch")

from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

import bfblas.torch
from bfblas.torch import _override

OPERATORS = ["mm", "addmm", "bmm", "baddbmm", "addbmm", "mv", "addmv", "matmul", "nn.functional.linear", "einsum"]


@pytest.fixture
def calls(monkeypatch):
    """Enables bfblas, and lists the products that reach it."""
    seen, real = [], _override.tensor_matmul
    monkeypatch.setattr(_override, "tensor_matmul", lambda *args: seen.append(args) or real(*args))
    bfblas.torch.enable()
    yield seen
    bfblas.torch.disable()


def widen(tree):
    return tree_map_only(torch.Tensor, lambda tensor: tensor.double(), tree)


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_samples(name, calls):
    pytest.importorskip("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    torch.manual_seed(0)
    for info in (info for info in op_db if info.name == name):
        for given in info.sample_inputs("cpu", torch.bfloat16):
            for sample in (given, given.noncontiguous()):
                args, kwargs = (sample.input, *sample.args), sample.kwargs
                exact, result = info(*widen(args), **kwargs), info(*args, **kwargs)
                # linear and einsum may round between two operators.
                slack = 1e-2 * exact.abs().max().item() if name in OPERATORS[-2:] and exact.numel() else 1e-3
                assert result.dtype is torch.bfloat16
                assert_close(result.double(), exact, rtol=2**-8, atol=slack)
                if name in OPERATORS[:7]:
                    assert_close(info(*args, **kwargs, out=torch.empty_like(result)), result)
                if info.inplace_variant and sample.input.shape == result.shape:
                    assert_close(info.inplace_variant(sample.input.clone(), *sample.args, **kwargs), result)
    assert calls


def test_gradients_match_stock(calls):
    def gradients():
        torch.manual_seed(0)
        layer, x = torch.nn.Linear(9, 5).bfloat16(), torch.randn(2, 7, 9).bfloat16().requires_grad_()
        return torch.autograd.grad((layer(x) @ layer(x).mT).sum(), (x, *layer.parameters()))

    ours = gradients()
    bfblas.torch.disable()
    assert len(calls) == 9
    assert_close(ours, gradients(), rtol=0.02, atol=0.02)
    assert len(calls) == 9


def test_enabling_twice_is_undone_once(calls):
    bfblas.torch.enable()
    assert bfblas.torch.is_enabled()
    bfblas.torch.disable()
    assert not bfblas.torch.is_enabled()
    assert (torch.ones(2, 2).bfloat16() @ torch.ones(2, 2).bfloat16()).eq(2).all()
    assert not calls


def test_the_rest_goes_to_pytorch(calls):
    a = torch.ones(2, 3).bfloat16()
    assert (a.float() @ a.float().T).eq(3).all()
    assert (a[:, :0] @ a.T[:0]).eq(0).all()
    assert torch.mm(a, a.T, out=a.new_empty(0)).eq(3).all()
    for bad in (lambda: a @ a, lambda: a @ a.T.float(), lambda: torch.addmm(a, a, a.T)):
        with pytest.raises(RuntimeError):
            bad()
    with pytest.raises(RuntimeError, match="dtype"):
        torch.addmm(torch.ones(2), a, a.T)
    assert not calls


def test_a_zero_beta_ignores_nan(calls):
    a = torch.ones(2, 2).bfloat16()
    assert torch.addmm(a * torch.nan, a, a, beta=0).eq(2).all()
    assert calls
