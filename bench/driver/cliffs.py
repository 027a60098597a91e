"""Lists calls that are much slower than their neighbours, or than the plain sbgemm that does the same work."""

import argparse
import math
from collections.abc import Callable, Sequence

from . import build, calls, libraries, model, neighbours, timing
from .calls import Call
from .emulator import CORES
from .neighbours import Pair
from .report import Report, number

Costs = dict[Call, float]
RETIMINGS = 3
MOST_TIMED_WORK = 2**28
MOST_MODELLED_WORK = 2**21


def outliers(pairs: Sequence[Pair], costs: Costs, threshold: float) -> dict[Pair, float]:
    """The pairs beyond the threshold with their slowdowns, worst first."""
    known = (pair for pair in pairs if pair.call in costs and pair.neighbour in costs)
    slowdowns = ((pair, pair.slowdown(costs[pair.call], costs[pair.neighbour])) for pair in known)
    return dict(sorted((item for item in slowdowns if item[1] > threshold), key=lambda item: -item[1]))


def calls_of(pairs: Sequence[Pair]) -> list[Call]:
    return list(dict.fromkeys(call for pair in pairs for call in (pair.call, pair.neighbour)))


def settled_costs(
    pairs: Sequence[Pair], cost_of: Callable[[list[Call]], Costs], threshold: float, retimings: int
) -> Costs:
    """Noise only adds time, so the calls of suspect pairs are timed again and each keeps its best."""
    costs: Costs = {}
    suspects = pairs
    for _ in range(1 + retimings):
        if suspects:
            costs |= {call: min(cost, costs.get(call, math.inf)) for call, cost in cost_of(calls_of(suspects)).items()}
            suspects = list(outliers(pairs, costs, threshold))
    return costs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, build.BENCH / "cliffs.txt")
    timing.add_arguments(parser, seconds=0.005)
    parser.add_argument("--threads", type=timing.positive, default=1, help="default: 1")
    parser.add_argument("--random", type=int, metavar="N", help="calls of each class (default: 12, or 1 with --model)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threshold", type=float, default=1.5, help="the least slowdown listed (default: 1.5)")
    parser.add_argument("--model", nargs="?", const="V3", choices=CORES, help="cycles in the Arm model (default: V3)")


def chosen_calls(arguments: argparse.Namespace) -> list[Call]:
    if arguments.shape or arguments.shapes:
        return calls.chosen(arguments)
    per_class = arguments.random if arguments.random is not None else 1 if arguments.model else 12
    drawn = [neighbours.shrunk(call, MOST_TIMED_WORK) for call in neighbours.random_calls(per_class, arguments.seed)]
    shapes = calls.read(arguments.default_shapes) + drawn
    if arguments.model:
        shapes = [neighbours.shrunk(call, MOST_MODELLED_WORK) for call in shapes]
    return calls.select(shapes, arguments)


def run(arguments: argparse.Namespace) -> None:
    library = libraries.only(arguments, arm=bool(arguments.model))
    pairs = list(dict.fromkeys(pair for call in chosen_calls(arguments) for pair in neighbours.pairs(call)))
    heading = ""

    def microseconds(shapes: list[Call]) -> Costs:
        nonlocal heading
        timings = timing.measure([library.but(threads=arguments.threads)], shapes, arguments)
        heading = f"{timings.heading()} Threads: {arguments.threads}. Costs are in microseconds."
        return {call: seconds * 1e6 for call, (seconds,) in timings.seconds.items() if seconds}

    def cycles(shapes: list[Call]) -> Costs:
        nonlocal heading
        heading = f"Neoverse {arguments.model}, modelled. Costs are in cycles."
        profiles = model.all_profiles([library], shapes, [CORES[arguments.model]], each_core=False)
        return {call: total for (_, call, _), profile in profiles.items() if (total := model.total_cycles(profile))}

    cost_of, retimings, digits = (cycles, 0, 0) if arguments.model else (microseconds, RETIMINGS, 3)
    costs = settled_costs(pairs, cost_of, arguments.threshold, retimings)
    worst: dict[Call, tuple[Pair, float]] = {}
    for pair, slowdown in outliers(pairs, costs, arguments.threshold).items():
        worst.setdefault(pair.call, (pair, slowdown))

    report = Report(arguments.out)
    report.say(f"{heading} Of {len(costs)} calls, {len(worst)} are over {arguments.threshold:g}x slower than another.")
    if missing := [str(call) for call in calls_of(pairs) if call not in costs]:
        report.say(f"Left out, as unsupported or too long: {'; '.join(missing)}.")
    rows = [
        [
            str(call),
            str(pair.neighbour),
            pair.difference,
            number(costs[call], digits),
            number(costs[pair.neighbour], digits),
            number(slowdown),
        ]
        for call, (pair, slowdown) in worst.items()
    ]
    report.table(["Call", "Neighbour", "Differs in", "Cost", "Neighbour's cost", "Slowdown"], rows, labels=3)
    report.save(
        heading=heading,
        calls=[vars(call) | {"cost": cost} for call, cost in costs.items()],
        outliers=[
            {"call": str(call), "neighbour": str(pair.neighbour), "slowdown": slowdown}
            for call, (pair, slowdown) in worst.items()
        ],
    )
