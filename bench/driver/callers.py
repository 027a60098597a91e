"""Compares the throughput of concurrent callers on all threads with their throughput on BFBLAS_NUM_THREADS=1."""

import argparse

from . import calls, libraries, timing
from .report import Report, number, ratio

SHAPES = ["32x32x32", "128x128x128", "512x256x64,TN", "1x2048x2048,NT", "512x512x512", "1024x1024x1024"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, SHAPES)
    timing.add_arguments(parser, seconds=0.3)
    parser.add_argument("--callers", type=timing.positive, default=len(timing.CPUS), help="default: %(default)s")


def run(arguments: argparse.Namespace) -> None:
    shapes = [call.but(callers=arguments.callers) for call in calls.chosen(arguments)]
    library = libraries.only(arguments)
    timings = timing.measure([library.but(threads=len(timing.CPUS)), library], shapes, arguments)
    report = Report(arguments.out)
    report.say(f"{timings.heading()} GFLOPS of all callers together.")
    rows = [
        [str(call), *(number(timing.gflops(call, seconds), 1) for seconds in row), number(ratio(row[1], row[0]))]
        for call, row in timings.seconds.items()
    ]
    report.table(["Shape", f"BFBLAS_NUM_THREADS={len(timing.CPUS)}", "BFBLAS_NUM_THREADS=1", "Ratio"], rows)
    report.save(**timings.as_json())
