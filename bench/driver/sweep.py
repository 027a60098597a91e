"""Searches for the best BFBLAS_BLOCKS, one block size at a time."""

import argparse

from . import calls, libraries, plots, timing
from .calls import Call
from .libraries import Library
from .report import Report, cpu_name, mean, number, ratio

SHAPES = ["1024x1024x1024,NN", "512x2048x2048,NT"]
CANDIDATES = {
    "kc": (64, 128, 256, 384, 512, 768, 1024),
    "nc": (64, 128, 256, 512, 1024, 2048),
    "mc": (24, 48, 96, 192, 384, 768, 1536),
}
START = {"mc": 192, "nc": 512, "kc": 256}
WORTHWHILE = 1.02  # A smaller gain is within the noise.

Blocks = dict[str, int]


def setting(blocks: Blocks) -> str:
    return "{mc},{nc},{kc}".format(**blocks)


def gains(library: Library, trials: list[Blocks], shapes: list[Call], arguments: argparse.Namespace) -> list[float]:
    """The speed of each trial over that of the default blocks, which run in the same rounds."""
    variants = [library.but(variables=(*library.variables, ("BFBLAS_BLOCKS", setting(blocks)))) for blocks in trials]
    rows = timing.measure([*variants, library], shapes, arguments).seconds.values()
    return [mean(ratio(row[-1], row[index]) for row in rows) or 0 for index in range(len(trials))]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, SHAPES)
    timing.add_arguments(parser, seconds=0.06)
    parser.add_argument("--threads", type=timing.positive, default=1, help="default: 1")
    parser.add_argument("--passes", type=timing.positive, default=2, help="over the three sizes (default: 2)")


def run(arguments: argparse.Namespace) -> None:
    shapes = calls.chosen(arguments)
    library = libraries.only(arguments).but(threads=arguments.threads)
    best = START
    tried: dict[str, float] = {}
    curves: dict[str, list[float]] = {}
    for name, sizes in list(CANDIDATES.items()) * arguments.passes:
        trials = [best | {name: size} for size in sizes]
        curves[name] = gains(library, trials, shapes, arguments)
        tried.update(zip(map(setting, trials), curves[name], strict=True))
        best = trials[curves[name].index(max(curves[name]))]
    # The winner of many noisy trials is flattered, so it runs again.
    (gain,) = gains(library, [best], shapes, arguments)

    report = Report(arguments.out)
    report.say(f"Measured on {cpu_name()}. Threads: {arguments.threads}. Shapes: {', '.join(map(str, shapes))}.")
    ranking = sorted(tried.items(), key=lambda item: -item[1])
    report.table(["mc,nc,kc", "Speed over the default"], [[blocks, number(value)] for blocks, value in ranking])
    advice = "" if gain >= WORTHWHILE else " Keep the default."
    report.say(f"Timed again, the best runs at {gain:.2f}x the speed of the default blocks.{advice}")
    report.say(f"BFBLAS_BLOCKS={setting(best)}")
    with plots.panels(report.path(".svg"), f"{cpu_name()}: speed over the default blocks", count=3) as axes:
        for panel, (name, curve) in zip(axes, curves.items(), strict=True):
            panel.plot([str(size) for size in CANDIDATES[name]], curve, "o-")
            panel.axhline(1, color="black", linestyle=":")
            panel.set(xlabel=name, ylim=(0.98 * min(1, *tried.values()), 1.02 * max(1, *tried.values())))
    report.save(cpu=cpu_name(), threads=arguments.threads, tried=tried, best=setting(best), gain=gain)
