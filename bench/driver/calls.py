"""Descriptions of calls, and the options that choose them."""

import argparse
import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .errors import BenchError


@dataclasses.dataclass(frozen=True)
class Call:
    """The worker's Call (worker/operands.h), with the class that it is reported under."""

    m: int
    n: int
    k: int
    transa: int = 0
    transb: int = 0
    group: str = ""
    routine: str = "sbgemm"
    column_major: int = 0
    alpha: int = 1
    beta: int = 0
    pad: int = 0
    pow2: int = 0
    offset: int = 16
    inc: int = 1
    count: int = 1
    gelu: int = 0
    cold: int = 0
    callers: int = 1
    fp32: int = 0
    openmp: int = 0
    weights: str = ""

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k * self.count

    def but(self, **changes: Any) -> "Call":  # noqa: ANN401
        return dataclasses.replace(self, **changes)

    def as_linear(self) -> "Call":
        return self.but(routine="linear", transa=0, column_major=0, alpha=1, beta=0)

    def with_options(self, words: Iterable[str]) -> "Call":
        call = self
        for word in words:
            key, _, value = word.partition("=")
            digits = value.removeprefix("-") if key in ("alpha", "beta") else value
            if key not in vars(self) or not (digits.isdigit() or isinstance(vars(self)[key], str)):
                raise BenchError(f"bad option {word!r}; the keys are {', '.join(vars(self))}")
            if key == "weights":
                value = weights_file(value)
            call = call.but(**{key: type(vars(self)[key])(value)})
        return call

    def request(self) -> str:
        return " ".join(f"{key}={value}" for key, value in vars(self).items() if key != "group" and value != "")

    def __str__(self) -> str:
        plain = vars(Call(self.m, self.n, self.k, self.transa, self.transb, self.group, self.routine))
        options = [f"{key}={value}" for key, value in vars(self).items() if value != plain[key]]
        routine = [self.routine] if self.routine != "sbgemm" else []
        return " ".join([*routine, f"{self.m}x{self.n}x{self.k}", "NT"[self.transa] + "NT"[self.transb], *options])


def weights_file(name: str) -> str:
    """The absolute path, since an emulated worker runs in another folder."""
    path = Path(name).absolute()
    if not path.is_file() or path.stat().st_size < 2:
        raise BenchError(f"no bf16 values in {name!r}")
    if len(str(path).split()) > 1:
        raise BenchError(f"the path of the weights, {str(path)!r}, must have no spaces")
    return str(path)


def parse(text: str) -> Call:
    """Reads `[class] m n k [transa transb] [key=value...]`; commas, or x between sizes, may stand for spaces."""
    found = re.fullmatch(
        r"(?:([a-z]\S*) +)?(\d+)[ x]+(\d+)[ x]+(\d+)(?: +([NT]) *([NT]))?((?: +\w+=\S+)*)",
        text.replace(",", " ").strip(),
    )
    if not found:
        raise BenchError(f"bad shape {text!r}; an example is 64x128x256,NT,beta=1")
    group, m, n, k, transa, transb, options = found.groups("")
    return Call(int(m), int(n), int(k), int(transa == "T"), int(transb == "T"), group).with_options(options.split())


def read(path: Path) -> list[Call]:
    lines = (line.partition("#")[0] for line in path.read_text().splitlines())
    return [parse(line) for line in lines if line.strip()]


def add_arguments(parser: argparse.ArgumentParser, default: Path | list[str]) -> None:
    parser.add_argument("shape", nargs="*", help="such as 64x128x256,NT or 64x128x256,NN,beta=1")
    parser.add_argument("--shapes", type=Path, metavar="FILE", help="a file with a shape a line")
    parser.add_argument("--class", dest="groups", metavar="CLASS,...", help="only the shapes of these classes")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE,...", help="changes every call")
    parser.set_defaults(default_shapes=default)


def select(calls: list[Call], arguments: argparse.Namespace) -> list[Call]:
    options = [word for text in arguments.set for word in text.split(",")]
    kept = [call for call in calls if not arguments.groups or call.group in arguments.groups.split(",")]
    if not kept:
        raise BenchError("no shape is left to run")
    return list(dict.fromkeys(call.with_options(options) for call in kept))


def chosen(arguments: argparse.Namespace) -> list[Call]:
    source = arguments.shape or arguments.shapes or arguments.default_shapes
    return select(read(source) if isinstance(source, Path) else [parse(text) for text in source], arguments)
