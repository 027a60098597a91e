"""Times libraries against each other: a pinned process each, one running at a time, in interleaved rounds."""

import argparse
import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence

from tqdm import tqdm

from . import build
from .calls import Call
from .errors import BenchError, CallError
from .libraries import Library
from .report import cpu_name
from .worker import Worker

CPUS = sorted(os.sched_getaffinity(0))
CHECKED_ELEMENTS = 64


@dataclasses.dataclass
class Timings:
    libraries: Sequence[Library]
    kernels: list[str]
    # An entry a library: None if it cannot make the call, or is a peer and failed.
    seconds: dict[Call, list[float | None]]
    faults: list[str]

    def heading(self) -> str:
        kernels = dict.fromkeys(name for name in self.kernels if name != "-")
        lines = [f"Measured on {cpu_name()}; kernels: {', '.join(kernels) or 'unnamed'}."]
        return " ".join(lines + [f"Left out: {fault}." for fault in self.faults])

    def as_json(self) -> dict[str, object]:
        return {
            "cpu": cpu_name(),
            "libraries": [
                vars(library) | {"kernels": name} for library, name in zip(self.libraries, self.kernels, strict=True)
            ],
            "calls": [vars(call) | {"seconds": row} for call, row in self.seconds.items()],
            "faults": self.faults,
        }


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_arguments(parser: argparse.ArgumentParser, seconds: float = 0.03) -> None:
    parser.add_argument("--rounds", type=positive, default=3, help="the best one counts (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=seconds, help="of each turn (default: %(default)s)")
    parser.add_argument("--gap", type=float, default=0, metavar="MS", help="time between calls")


def start(library: Library, cpus: int) -> Worker:
    if cpus > len(CPUS):
        raise BenchError(f"{cpus} threads need more than the {len(CPUS)} CPUs that this process may use")
    return Worker(library, ["taskset", "--cpu-list", ",".join(map(str, CPUS[-cpus:])), build.worker()])


@contextlib.contextmanager
def turn(worker: Worker) -> Iterator[None]:
    worker.resume()
    yield
    worker.pause()


def admit(worker: Worker, call: Call) -> bool:
    with turn(worker):
        supported = worker.prepare(call)
        if supported:
            worker.check(CHECKED_ELEMENTS)
    return supported


def best_times(workers: list[Worker], arguments: argparse.Namespace) -> dict[Worker, float]:
    gap = arguments.gap / 1000
    request = f"time {max(arguments.seconds, 30 * gap)} {gap}"
    best = dict.fromkeys(workers, float("inf"))
    for round_number in range(arguments.rounds):
        for worker in workers[:: -1 if round_number % 2 else 1]:
            with turn(worker):
                best[worker] = min(best[worker], float(worker.ask(request)))
    return best


def measure(libraries: Sequence[Library], calls: Sequence[Call], arguments: argparse.Namespace) -> Timings:
    callers = max(call.callers for call in calls)
    with contextlib.ExitStack() as stack:

        def paused_worker(library: Library) -> Worker:
            worker = start(library, max(library.threads, min(callers, len(CPUS))))
            stack.callback(worker.close)
            worker.pause()
            return worker

        workers = [paused_worker(library) for library in libraries]
        timings = Timings(libraries, [worker.kernels for worker in workers], {}, [])
        progress = stack.enter_context(tqdm(calls, leave=False, mininterval=1))
        for call in progress:
            progress.set_postfix_str(str(call), refresh=False)
            admitted = []
            for index, worker in enumerate(workers):
                try:
                    admitted += [worker] * admit(worker, call)
                except CallError as error:
                    if worker.library.ours:
                        raise
                    timings.faults.append(str(error))
                    worker.close()
                    workers[index] = paused_worker(worker.library)
            best = best_times(admitted, arguments)
            timings.seconds[call] = [best.get(worker) for worker in workers]
    return timings


def gflops(call: Call, seconds: float | None) -> float | None:
    return call.flops / seconds / 1e9 if seconds else None
