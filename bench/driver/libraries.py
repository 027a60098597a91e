"""Libraries under test, and the options that name them."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from . import build
from .errors import BenchError

SYNTAX = "[NAME=]PATH[,KEY=VALUE...]"


@dataclasses.dataclass(frozen=True)
class Library:
    name: str
    path: Path
    ours: bool
    variables: tuple[tuple[str, str], ...] = ()
    threads: int = 1
    options: tuple[str, ...] = ()  # Changes to every call that it makes, as key=value.

    def but(self, **changes: Any) -> "Library":  # noqa: ANN401
        return dataclasses.replace(self, **changes)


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
    variables = tuple((key, value) for key, value in settings.items() if not key.islower())
    options = tuple(f"{key}={value}" for key, value in settings.items() if key.islower())
    name = name or Path(path).name.removeprefix("lib").partition(".")[0]
    return Library(name, Path(path).absolute(), ours, variables, options=options)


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


def only(arguments: argparse.Namespace, arm: bool = False) -> Library:
    library, *others = chosen(arguments, arm)
    if others:
        raise BenchError("this command takes one --lib")
    return library
