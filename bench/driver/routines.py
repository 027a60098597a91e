"""Times every routine beside a BLAS peer, and against its yardstick."""

import argparse

from . import build, calls, libraries, timing
from .calls import Call
from .libraries import Library
from .report import Report, mean, number, ratio

# What a routine's speed is held against, on the same operands. gemmt should be about twice as fast as its yardstick.
YARDSTICKS = {"sbgemv": "read", "bgemv": "read", "bgemm": "sbgemm", "sbgemmt": "sbgemm"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser)
    calls.add_arguments(parser, build.BENCH / "routines.txt")
    timing.add_arguments(parser)
    parser.add_argument("--threads", type=timing.positive, default=1, help="of every library (default: 1)")


def microseconds(row: list[float | None]) -> list[str]:
    return [number(seconds and seconds * 1e6, 3) for seconds in row]


def report_peers(report: Report, timings: timing.Timings) -> None:
    first, *others = (library.name for library in timings.libraries)
    ratios = {call: [ratio(seconds, row[0]) for seconds in row[1:]] for call, row in timings.seconds.items()}
    rows = [[str(call), *microseconds(row), *map(number, ratios[call])] for call, row in timings.seconds.items()]
    if others:
        rows.append(
            ["Geometric mean", "", *[""] * len(others), *(number(mean(c)) for c in zip(*ratios.values(), strict=True))]
        )
    report.table(["Call", first, *others, *(f"{first} / {name}" for name in others)], rows)


def report_yardsticks(report: Report, ours: Library, shapes: list[Call], arguments: argparse.Namespace) -> list[object]:
    rows = []
    results: list[object] = []
    for yardstick in dict.fromkeys(YARDSTICKS.values()):
        held = [call for call in shapes if YARDSTICKS.get(call.routine) == yardstick and call.group == "large"]
        if held:
            pair = [ours, ours.but(name=yardstick, options=(f"routine={yardstick}",))]
            timings = timing.measure(pair, held, arguments)
            results.append(timings.as_json())
            for call, row in timings.seconds.items():
                rows.append([str(call), yardstick, *microseconds(row), number(ratio(row[1], row[0]))])
    report.table(["Call", "Yardstick", "Call's time", "Yardstick's time", "Call / yardstick"], rows, labels=2)
    return results


def run(arguments: argparse.Namespace) -> None:
    shapes = calls.chosen(arguments)
    entrants = [library.but(threads=arguments.threads) for library in libraries.chosen(arguments)]
    timings = timing.measure(entrants, shapes, arguments)
    report = Report(arguments.out)
    report.say(f"{timings.heading()} Threads: {arguments.threads}. Times are in microseconds; ratios are of speed.")
    report_peers(report, timings)
    yardsticks = report_yardsticks(report, entrants[0], shapes, arguments)
    # OpenBLAS 0.3.34 can crash on a batch of small products, so its users call sbgemm in a loop.
    batches = [call for call in shapes if call.group == "batch"]
    loops = [peer.but(name=f"{peer.name} loop", options=("routine=sbgemm",)) for peer in entrants if not peer.ours]
    if batches and loops:
        looped = timing.measure([entrants[0], *loops], batches, arguments)
        report_peers(report, looped)
        yardsticks.append(looped.as_json())
    report.save(**timings.as_json(), yardsticks=yardsticks)
