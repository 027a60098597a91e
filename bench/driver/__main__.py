"""Benchmarks of bfblas. docs/benchmarks.md has the methods."""

import argparse
import subprocess
import sys
from pathlib import Path

from . import callers, cliffs, load, model, race, routines, scaling, sme, sweep, traffic
from .build import OUTPUT
from .errors import BenchError

COMMANDS = (race, routines, cliffs, scaling, sweep, callers, load, model, traffic, sme)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.add_argument("--out", type=Path, default=OUTPUT / name, help="writes OUT.json, OUT.md and any OUT.svg")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
