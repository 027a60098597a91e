"""bfblas.matmul, bfblas.Linear and the controls. Operands are small integers, so that every sum is exact."""

import copy
import importlib.metadata
import math
import pickle
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

import bfblas

TYPES = (bfloat16, np.float32)

# Under qemu, NumPy's own product raises floating-point flags although its results are right.
pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in matmul")


def ones(*shape, dtype=bfloat16):
    return np.ones(shape, dtype)


def scattered(rng, shape, dtype=bfloat16):
    """A random array that may be permuted, padded, stepped, reversed or unaligned."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 1, 1, 2, -1], len(shape))
    stored = [shape[axis] * abs(steps[axis]) + int(rng.random() < 0.2) for axis in order]
    skew = int(rng.random() < 0.05)
    base = np.zeros(math.prod(stored) * np.dtype(dtype).itemsize + skew, np.uint8)[skew:].view(dtype).reshape(stored)
    base[...] = rng.integers(-8, 9, stored)
    view = base.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    return view[(*(slice(length) for length in shape), ...)]


def length(rng):
    return int(rng.choice([0, 1, 2, 3, 17, 40], p=[0.03, 0.25, 0.2, 0.2, 0.2, 0.12]))


def assert_same(result, exact, dtype):
    assert (result.dtype, result.shape) == (dtype, exact.shape)
    assert_array_equal(result.astype(np.float32), exact.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("seed", range(10))
def test_matmul_follows_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(200):
        m, n, k = length(rng), length(rng), length(rng)
        batch = rng.integers(1, 4, rng.integers(4))
        a, b = (
            scattered(rng, (k,) if rng.random() < 0.15 else (*np.where(keep, batch, 1)[rng.integers(3) :], *shape))
            for shape, keep in (((m, k), rng.random(len(batch)) < 0.8), ((k, n), rng.random(len(batch)) < 0.5))
        )
        if rng.random() < 0.1:
            a = np.broadcast_to(a[..., :1, :] if a.ndim > 1 else a[:1], a.shape)
        exact, dtype = a.astype(np.float32) @ b.astype(np.float32), TYPES[rng.integers(2)]
        assert_same(bfblas.matmul(a, b, dtype=dtype), exact, dtype)
        out = scattered(rng, exact.shape, dtype)
        assert bfblas.matmul(a, b, out=out) is out
        assert_same(out, exact, dtype)


@pytest.mark.parametrize("shape", [(40, 70, 70), (2, 200, 200)])
def test_large_bf16_batches(shape):
    rng = np.random.default_rng(0)
    a, b = scattered(rng, shape), scattered(rng, shape)
    assert_same(bfblas.matmul(a, b, dtype=bfloat16), a.astype(np.float32) @ b.astype(np.float32), bfloat16)


def test_two_vectors_give_a_float32_scalar():
    result = bfblas.matmul(ones(3), ones(3))
    assert type(result) is np.float32
    assert result == 3


def test_out_may_be_an_operand():
    a = np.random.default_rng(0).integers(-3, 4, (300, 300)).astype(bfloat16)
    exact = a.astype(np.float32) @ a.astype(np.float32)
    assert_same(bfblas.Linear(a.T)(b := a.copy(), out=b), exact, bfloat16)
    assert_same(bfblas.matmul(a, a, out=a), exact, bfloat16)


def test_views_are_not_copied():
    a, out = ones(2, 300, 300), ones(2, 300, 300, dtype=np.float32)
    tracemalloc.start()
    bfblas.matmul(a[:, 10:, :200].swapaxes(1, 2), a[1, 10:, ::1], out=out[::-1, :, :200].swapaxes(1, 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000
    assert out[0, 0, 0] == 290


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: bfblas.matmul([1], ones(1)), TypeError, "a must be of class ndarray, not list"),
        (lambda: bfblas.matmul(ones(1), None), TypeError, "b must be"),
        (lambda: bfblas.matmul(ones(2, dtype=np.float32), ones(2)), TypeError, "float32"),
        (lambda: bfblas.matmul(ones(2), ones(2, dtype=np.uint16)), TypeError, "uint16"),
        (lambda: bfblas.matmul(ones(2), ones(2), dtype=np.float64), TypeError, "float64"),
        (lambda: bfblas.matmul(ones(), ones(2)), ValueError, "no axes"),
        (lambda: bfblas.matmul(ones(2, 3), ones(2, 3)), ValueError, "inner lengths"),
        (lambda: bfblas.matmul(ones(2, 3, 3), ones(4, 3, 3)), ValueError, "broadcast"),
        (lambda: bfblas.matmul(ones(2, 3), ones(3), out=ones(3)), ValueError, "out has shape"),
        (lambda: bfblas.matmul(ones(2, 3), ones(3), out=ones(2), dtype="f4"), TypeError, "type of out"),
        (lambda: bfblas.matmul(ones(2, 3), ones(3), out=np.broadcast_to(ones(), 2)), ValueError, "read-only"),
        (lambda: bfblas.Linear(ones(3)), ValueError, "two axes"),
        (lambda: bfblas.Linear(ones(2, 3, dtype=">f4")), TypeError, "weight has type"),
        (lambda: bfblas.Linear(ones(2, 3), ones(3)), ValueError, "bias has shape"),
        (lambda: bfblas.Linear(ones(2, 3), activation="tanh"), ValueError, "tanh"),
        (lambda: bfblas.Linear(ones(2, 3))(ones(2)), ValueError, "takes 3 values"),
        (lambda: bfblas.Linear(ones(2, 3))(ones(3, dtype=float)), TypeError, "float64"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("seed", range(5))
def test_linear_follows_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        n, k, batch = length(rng), length(rng), rng.integers(4, size=rng.integers(4))
        weight, bias, x, out = (
            scattered(rng, shape, TYPES[rng.integers(2)]) for shape in ((n, k), (n,), (*batch, k), (*batch, n))
        )
        layer = bfblas.Linear(weight, bias)
        exact = x.astype(np.float32) @ weight.astype(np.float32).T + bias.astype(np.float32)
        assert_same(layer(x), exact, x.dtype)
        assert layer(x, out=out) is out
        assert_same(out, exact, out.dtype)
        assert_same(layer.weight, weight, bfloat16)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("relu", lambda v: max(v, 0)),
        ("gelu", lambda v: v * (1 + math.erf(v / math.sqrt(2))) / 2),
        ("silu", lambda v: v / (1 + math.exp(-v))),
    ],
)
def test_activations_survive_copying(name, function):
    bias = np.linspace(-4, 4, 33, dtype=np.float32)
    layer, expected = bfblas.Linear(ones(33, 1), bias, name), [function(float(v) + 1) for v in bias]
    bias[:] = 0
    for twin in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_allclose(twin(ones(1), dtype=np.float32), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["matmul", "linear"])
def test_calls_release_the_gil(kind):
    a, out, calls, seen = ones(200, 200), ones(200, 200), [], threading.Event()
    layer = bfblas.Linear(a)

    def work():
        while not seen.is_set() and len(calls) < 5000:
            calls.append(bfblas.matmul(a, a, out) if kind == "matmul" else layer(a, out))

    # With so long an interval, this thread runs before the worker has ended only if a call lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        (worker := threading.Thread(target=work)).start()
        seen.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(calls) < 5000


def test_threadpoolctl_lists_and_limits_the_library():
    (info,) = threadpoolctl.ThreadpoolController().select(internal_api="bfblas").info()
    assert (info["version"], info["architecture"]) == (bfblas.__version__, bfblas.get_backend())
    assert Path(info["filepath"]).parent == Path(bfblas.__file__).resolve().parent
    before = bfblas.get_num_threads()
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert bfblas.get_num_threads() == 1
    assert bfblas.get_num_threads() == before


def test_the_package_has_the_version_of_the_library():
    assert importlib.metadata.version("bfblas") == bfblas.__version__
