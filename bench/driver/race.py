"""Races builds of bfblas against other libraries, shape by shape."""

import argparse
import math

from . import build, calls, libraries, plots, random_shapes, timing
from .calls import Call
from .libraries import Library
from .report import Report, cpu_name, mean, number, ratio

Ratios = dict[Call, float | None]


def sizes(text: str) -> list[int]:
    ranges = [[timing.positive(end) for end in part.split("-")] for part in text.split(",")]
    return [size for ends in ranges for size in range(ends[0], ends[-1] + 1)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser)
    calls.add_arguments(parser, build.BENCH / "shapes.txt")
    timing.add_arguments(parser)
    parser.add_argument("--threads", type=timing.positive, default=1, help="of every library (default: 1)")
    parser.add_argument("--m", type=sizes, metavar="1-80", help="runs each shape with each of these m")
    parser.add_argument("--random", type=timing.positive, metavar="N", help="N random shapes of each class")
    parser.add_argument("--layouts", action="store_true", help="random order, beta, leading dimensions and alignment")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--packed", action="store_true", help="bfblas_linear, against peers that pack weights once")
    parser.add_argument("--gelu", action="store_true", help="bfblas_linear with bias and GELU, against itself without")


def chosen_calls(arguments: argparse.Namespace) -> list[Call]:
    linear = arguments.packed or arguments.gelu
    if linear and not (arguments.shape or arguments.shapes or arguments.groups):
        arguments.groups = "decode,layer"
    if arguments.random:
        shapes = calls.select(random_shapes.shapes(arguments.random, arguments.seed), arguments)
    else:
        shapes = calls.chosen(arguments)
    if arguments.m:
        shapes = [call.but(m=m) for call in shapes for m in arguments.m]
    if arguments.layouts:
        shapes = [random_shapes.with_random_layout(call, arguments.seed) for call in shapes]
    if linear:
        shapes = [call.as_linear() for call in shapes]
    return list(dict.fromkeys(shapes))


def chosen_libraries(arguments: argparse.Namespace) -> list[Library]:
    entrants = [library.but(threads=arguments.threads) for library in libraries.chosen(arguments)]
    if arguments.gelu:
        return [entrants[0].but(name="gelu", options=("gelu=1",)), entrants[0].but(name="plain")]
    return entrants


def speed_ratios(timings: timing.Timings, contender: int, rivals: list[int]) -> Ratios:
    """The contender's speed over the best rival's."""
    return {
        call: ratio(min(filter(None, (row[rival] for rival in rivals)), default=None), row[contender])
        for call, row in timings.seconds.items()
    }


def report_means(report: Report, lines: dict[str, Ratios]) -> dict[str, dict[str, float | None]]:
    groups = list(dict.fromkeys(call.group for ratios in lines.values() for call in ratios if call.group))
    summary = {}
    rows = []
    for name, ratios in lines.items():
        known = {call: value for call, value in ratios.items() if value}
        if known:
            worst = min(known, key=lambda call: known[call])
            means = {group: mean(value for call, value in known.items() if call.group == group) for group in groups}
            summary[name] = means | {"all": mean(known.values()), "worst": known[worst]}
            rows.append([name, *map(number, summary[name].values()), str(worst)])
    report.table(["Geometric mean", *groups, "all", "worst", "worst shape"], rows)
    return summary


def plot(report: Report, timings: timing.Timings, title: str, by_m: bool) -> None:
    shapes = list(timings.seconds)
    with plots.panels(report.path(".svg"), title, height=4.5 if by_m else 1.5 + 0.2 * len(shapes)) as (panel,):
        for index, library in enumerate(timings.libraries):
            speeds = {call: timing.gflops(call, row[index]) or math.nan for call, row in timings.seconds.items()}
            if by_m:
                for base in dict.fromkeys(call.but(m=1) for call in shapes):
                    curve = {call.m: speed for call, speed in speeds.items() if call.but(m=1) == base}
                    panel.plot(list(curve), list(curve.values()), ".-", label=f"{library.name} M{str(base)[1:]}")
            else:
                marker = "D" if library.ours else "."
                panel.plot(list(speeds.values()), range(len(shapes)), marker, label=library.name)
        if by_m:
            panel.set(xlabel="M", ylabel="GFLOPS")
        else:
            panel.set_yticks(range(len(shapes)), [f"{call.group} {call}" for call in shapes], fontsize="small")
            panel.set(xlabel="GFLOPS", xlim=(0, None), ylim=(len(shapes), -1))


def run(arguments: argparse.Namespace) -> None:
    shapes = chosen_calls(arguments)
    entrants = chosen_libraries(arguments)
    timings = timing.measure(entrants, shapes, arguments)

    # Without peers, the last build is the one to beat.
    rivals = [index for index, library in enumerate(entrants) if not library.ours] or [len(entrants) - 1]
    contenders = {entrants[index].name: index for index in range(rivals[0])}
    over_each = {
        f"{name} / {entrants[rival].name}": speed_ratios(timings, index, [rival])
        for name, index in contenders.items()
        for rival in rivals
    }
    over_best = {f"{name} / best": speed_ratios(timings, index, rivals) for name, index in contenders.items()}
    shown = over_best if len(rivals) > 1 else over_each

    threads = f"{arguments.threads} thread{'s' * (arguments.threads > 1)}"
    report = Report(arguments.out)
    report.say(f"{timings.heading()} GFLOPS with {threads}.")
    rows = []
    for call, row in timings.seconds.items():
        speeds = [number(timing.gflops(call, seconds), 1) for seconds in row]
        rows.append([call.group, str(call), *speeds, *(number(ratios[call]) for ratios in shown.values())])
    report.table(["Class", "Shape", *(library.name for library in entrants), *shown], rows, labels=2)
    summary = report_means(report, shown | over_each)
    plot(report, timings, f"{cpu_name()}, {threads}", by_m=bool(arguments.m) and not arguments.layouts)
    report.save(**timings.as_json(), summary=summary)
