"""Measures speed-up and efficiency from one thread to all."""

import argparse
import math

from . import calls, libraries, plots, simulation, timing
from .report import Report, cpu_name, number, ratio

SHAPES = ["256x256x256", "1x4096x4096,NT", "16x4096x4096,NT", "512x4096x4096,NT", "1024x1024x1024", "4096x4096x4096"]


def thread_counts(text: str) -> list[int]:
    return sorted({1, *map(timing.positive, text.split(","))})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, SHAPES)
    timing.add_arguments(parser, seconds=0.1)
    parser.add_argument("--threads", type=thread_counts, metavar="N,...", help="default: 1, 2, 4, ... and all CPUs")
    parser.add_argument("--simulate", choices=simulation.MACHINES, help="runs nothing, but simulates that machine")


def run(arguments: argparse.Namespace) -> None:
    if arguments.simulate:
        arguments.default_shapes = simulation.SHAPES
        simulation.run(arguments, calls.chosen(arguments))
        return
    shapes = calls.chosen(arguments)
    library = libraries.only(arguments)
    cpus = len(timing.CPUS)
    counts: list[int] = arguments.threads or sorted({cpus, *(2**power for power in range(cpus.bit_length()))})
    timings = timing.measure([library.but(threads=count) for count in counts], shapes, arguments)
    speed_ups = {call: [ratio(row[0], s) or math.nan for s in row] for call, row in timings.seconds.items()}

    report = Report(arguments.out)
    pace = f"{arguments.gap:g} ms apart" if arguments.gap else "back to back"
    report.say(f"{timings.heading()} Calls {pace}. By thread count: GFLOPS (speed-up, efficiency).")
    rows = []
    for call, row in timings.seconds.items():
        gains = [
            f" ({gain:.2f}x, {gain / count:.0%})" * (count > 1)
            for gain, count in zip(speed_ups[call], counts, strict=True)
        ]
        rows.append(
            [str(call), *(number(timing.gflops(call, s), 1) + gain for s, gain in zip(row, gains, strict=True))]
        )
    report.table(["Shape", *map(str, counts)], rows)
    worst = min(speed_ups, key=lambda call: speed_ups[call][-1])
    report.say(f"The least speed-up with {counts[-1]} threads is {speed_ups[worst][-1]:.2f}x, on {worst}.")

    with plots.panels(report.path(".svg"), f"{cpu_name()}, calls {pace}", count=2) as (speed_up, efficiency):
        speed_up.plot(counts, counts, "k:", label="ideal")
        for call, curve in speed_ups.items():
            speed_up.plot(counts, curve, ".-", label=str(call) if len(shapes) <= 10 else None)
            efficiency.plot(counts, [100 * gain / count for gain, count in zip(curve, counts, strict=True)], ".-")
        speed_up.set(xlabel="Threads", ylabel="Speed-up", xticks=counts)
        efficiency.set(xlabel="Threads", ylabel="Efficiency, %", xticks=counts, ylim=(0, None))
    report.save(**timings.as_json(), gap_ms=arguments.gap, speed_ups={str(c): v for c, v in speed_ups.items()})
