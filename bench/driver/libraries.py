"""Libraries under test, and the options that name them."""

import argparse
import dataclasses
from pathlib import Path

from . import build
from .errors import BenchError

SYNTAX = "[NAME=]PATH[,VARIABLE=VALUE...]"


@dataclasses.dataclass(frozen=True)
class Library:
    name: str
    path: Path
    ours: bool
    variables: tuple[tuple[str, str], ...] = ()
    threads: int = 1
    routine: str = ""  # Called instead of the one that a call names.

    def with_variable(self, name: str, value: str) -> "Library":
        return dataclasses.replace(self, name=value, variables=(*self.variables, (name, value)))

    def on_threads(self, threads: int) -> "Library":
        return dataclasses.replace(self, threads=threads)


def parse(text: str, ours: bool) -> Library:
    first, *rest = text.split(",")
    name, _, path = first.rpartition("=")
    if not Path(path).is_file():
        raise BenchError(f"no library at {path!r}")
    settings: dict[str, str] = {}
    key = ""
    for word in rest:
        if "=" in word:
            key, _, value = word.partition("=")
            settings[key] = value
        elif key:
            settings[key] += "," + word  # BFBLAS_BLOCKS has commas of its own.
        else:
            raise BenchError(f"bad library {text!r}; the form is {SYNTAX}")
    routine = settings.pop("routine", "")
    name = name or Path(path).name.removeprefix("lib").partition(".")[0]
    return Library(name, Path(path).absolute(), ours, tuple(settings.items()), routine=routine)


def add_arguments(parser: argparse.ArgumentParser, peers: bool = True) -> None:
    parser.add_argument("--lib", action="append", metavar=SYNTAX, help="a build of bfblas; default: builds this tree")
    if peers:
        parser.add_argument("--peer", action="append", metavar=SYNTAX, help="a library to compare with")
    parser.set_defaults(peer=[])


def chosen(arguments: argparse.Namespace, arm: bool = False) -> list[Library]:
    """The builds of bfblas, then the peers."""
    peers = [parse(text, ours=False) for text in arguments.peer]
    ours = [parse(text, ours=True) for text in arguments.lib or []] or [Library("bfblas", build.bfblas(arm), True)]
    if len({library.name for library in ours + peers}) < len(ours + peers):
        raise BenchError("two libraries have one name; use NAME=PATH")
    return ours + peers
