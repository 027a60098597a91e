"""Simulates 64 KiB of L1 and 1 MiB of L2 on the addresses that an AArch64 library touches in one call."""

import argparse
from typing import NamedTuple

from . import calls, emulator, libraries
from .calls import Call
from .emulator import CORES
from .errors import BenchError
from .libraries import Library
from .report import Report, number, ratio

SHAPES = ["1x2048x2048,NT", "1x2048x2048,NN", "8x2048x2048,NT", "8x2048x2048,NN", "32x1024x2048,NT"]
SHAPES += ["2048x4x2048,NN", "20000x16x64,NN", "16x16x50000,TN", "512x512x512,NN", "1024x1024x1024,NT"]
REGIONS = ("A", "B", "C", "Scratch")


class Counts(NamedTuple):
    """Bytes of one region of memory."""

    distinct: int
    accessed: int
    into_l1: int
    into_l2: int


def simulate(library: Library, core: emulator.Core, call: Call) -> list[Counts]:
    with emulator.watched_call(library, core, call, caches=True) as watched:
        if not watched:
            raise BenchError(f"{library.name} has no {call.routine}")
        return [Counts(*map(int, line.split())) for line in (watched[0] / "traffic").read_text().splitlines()]


def cells(regions: list[Counts], cycles_at_peak: float) -> list[str]:
    passes = [" / ".join(number(ratio(moved, r.distinct), 1) for moved in (r.into_l1, r.into_l2)) for r in regions]
    total = Counts(*map(sum, zip(*regions, strict=True)))
    rates = [number(ratio(moved, cycles_at_peak), 1) for moved in (total.into_l1, total.into_l2)]
    return [*passes, number(regions[-1].distinct / 1024, 0), number(100 * total.into_l1 / total.accessed, 0), *rates]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, SHAPES)
    parser.add_argument("--core", default="V3", choices=CORES)


def run(arguments: argparse.Namespace) -> None:
    core = CORES[arguments.core]
    shapes = calls.chosen(arguments)
    report = Report(arguments.out)
    results = []
    for library in libraries.chosen(arguments, arm=True):
        counts = emulator.run_all(lambda job: simulate(*job), [(library, core, call) for call in shapes])
        report.say(
            f"{library.name} on {core.name}, simulated. For each region, the times it is brought into L1 / into L2. "
            "Bytes a cycle are what the core would need at its peak."
        )
        rows = []
        for call, regions in zip(shapes, counts, strict=True):
            rows.append([str(call), *cells(regions, call.flops / core.peak)])
            named = {name: region._asdict() for name, region in zip(REGIONS, regions, strict=True)}
            results.append({"library": library.name, "call": vars(call), "bytes": named})
        report.table(["Call", *REGIONS, "Scratch KiB", "L1 fill % of access", "L1 B/cycle", "L2 B/cycle"], rows)
    report.save(core=core.name, simulated=results)
