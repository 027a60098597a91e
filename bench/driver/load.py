"""Measures the time to load a library, and counts the threads that loading starts."""

import argparse
import contextlib
import statistics
from pathlib import Path

from tqdm import trange

from . import libraries, timing
from .report import Report, cpu_name, number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser)
    parser.add_argument("--rounds", type=timing.positive, default=21, help="processes (default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    cpus = len(timing.CPUS)
    results = {}
    for library in libraries.chosen(arguments):
        milliseconds, threads = [], []
        for _ in trange(arguments.rounds, leave=False, mininterval=1):
            with contextlib.closing(timing.start(library.but(threads=cpus), cpus)) as worker:
                milliseconds.append(1000 * worker.load_seconds)
                threads.append(len(list(Path(f"/proc/{worker.process.pid}/task").iterdir())) - 1)
        results[library.name] = {"median_ms": statistics.median(milliseconds), "threads_started": max(threads)}
    report = Report(arguments.out)
    report.say(f"Measured on {cpu_name()}: dlopen in a new process, with every library that it brings in.")
    rows = [[name, number(result["median_ms"]), result["threads_started"]] for name, result in results.items()]
    report.table(["Library", "Median, ms", "Threads started"], rows)
    report.save(cpu=cpu_name(), libraries=results)
