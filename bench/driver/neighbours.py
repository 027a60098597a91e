"""Untuned calls of every routine, and the calls that each should not be much slower than."""

import dataclasses
import random
from collections.abc import Callable, Iterator

from . import random_shapes
from .calls import Call

GEMV = ("sbgemv", "bgemv")


def as_gemv(call: Call, routine: str) -> Call:
    # In column-major order the vectors are contiguous, whatever the matrix's leading dimension.
    return call.but(routine=routine, m=max(call.m, call.n), n=1, transb=0, column_major=1)


# Each turns a random product into a call of one class.
CLASSES: dict[str, Callable[[Call], Call]] = {
    "gemm": lambda call: call,
    "bgemm": lambda call: call.but(routine="bgemm"),
    "gemmt": lambda call: call.but(routine="sbgemmt", m=min(call.m, call.n), n=min(call.m, call.n)),
    "gemv": lambda call: as_gemv(call, "sbgemv"),
    "bgemv": lambda call: as_gemv(call, "bgemv"),
    "batch": lambda call: call.but(routine="sbgemm_batch", count=37),
    "strided": lambda call: call.but(routine="sbgemm_batch_strided", count=37),
    "linear": Call.as_linear,
    "pack": lambda call: call.as_linear().but(routine="pack", m=1),
    "k0": lambda call: call.but(k=0, beta=-1),
}


def random_calls(per_class: int, seed: int) -> list[Call]:
    calls = []
    generator = random.Random(seed)
    for group, convert in CLASSES.items():
        shapes = random_shapes.shapes(per_class + 4, generator.getrandbits(32))
        for shape in generator.sample(shapes, per_class):
            calls.append(convert(random_shapes.with_random_layout(shape, seed)).but(group=group))
    return calls


def work(call: Call) -> int:
    """Multiply-adds. Without any, there is still a pass over C."""
    return call.m * call.n * max(call.k, 1) * call.count


def free_sizes(call: Call) -> list[str]:
    """The sizes that the routine lets vary. gemmt's m and n vary together."""
    if call.routine.startswith("sbgemmt"):
        return ["mn", "k"]
    if call.routine == "pack":
        return ["n", "k"]
    return ["m", "k"] if call.routine in GEMV else ["m", "n", "k"]


def size_of(call: Call, name: str) -> int:
    return int(vars(call)[name[0]])


def resized(call: Call, sizes: dict[str, int]) -> Call:
    return call.but(**{letter: size for name, size in sizes.items() for letter in name})


def shrunk(call: Call, most_work: int) -> Call:
    """Halves the longest side until the call is small enough. Moving an element counts as 16 multiply-adds."""
    while work(call) + 16 * call.count * (call.m * call.k + call.k * call.n + call.m * call.n) > most_work:
        name = max(free_sizes(call), key=lambda name: size_of(call, name))
        if size_of(call, name) == 1:
            break
        call = resized(call, {name: size_of(call, name) // 2})
    return call


@dataclasses.dataclass(frozen=True)
class Pair:
    call: Call
    neighbour: Call
    difference: str

    def slowdown(self, cost: float, neighbour_cost: float) -> float:
        """More work may take longer in proportion. Less work need not be quicker, since memory may bound both."""
        return cost / neighbour_cost / max(1, work(self.call) / work(self.neighbour))


def variants(call: Call) -> Iterator[tuple[str, Call]]:
    names = free_sizes(call)
    for name in names:
        yield "size", resized(call, {name: size_of(call, name) + 1})
    yield "size", resized(call, {name: max(size_of(call, name) - 1, 1) for name in names})
    yield "size", resized(call, {name: -(-size_of(call, name) // 8) * 8 for name in names})
    tight = call.but(pad=0, pow2=0)
    yield "stride", tight if tight != call else call.but(pad=3)
    if call.routine not in ("linear", "pack"):
        yield "transpose", call.but(transa=1 - call.transa)
    if call.routine not in GEMV:
        yield "transpose", call.but(transb=1 - call.transb)
    if call.routine in (*GEMV, "pack") and call.k > 0:
        first, second = names
        yield "sides swapped", resized(tight, {first: size_of(call, second), second: size_of(call, first)})


def pairs(call: Call) -> Iterator[Pair]:
    for difference, variant in variants(call):
        if variant != call:
            yield Pair(call, variant, difference)
            yield Pair(variant, call, difference)
    # A special routine may well beat the general one, so this comparison goes one way only.
    if call.routine not in ("sbgemm", "pack"):
        yield Pair(call, call.but(routine="sbgemm", gelu=0), "routine")
