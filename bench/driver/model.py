"""Models the cycles of whole calls on Arm cores, for any AArch64 library."""

import argparse
import bisect
import functools
import hashlib
import json
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import TypedDict

from . import build, calls, emulator, libraries, replay
from .calls import Call
from .emulator import CORES, Core
from .errors import BenchError
from .libraries import Library
from .report import Report, mean, number, ratio
from .worker import environment

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "bfblas-bench")
METHOD = 1  # Part of the cache key: raise it when a change to the model alters its figures.


class Block(TypedDict):
    function: str
    offset: int
    executions: int
    cycles: float
    code: list[str]


Profile = list[Block]
Job = tuple[Library, Call, Core, list[Core]]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def symbols(path: Path) -> list[tuple[int, int, str]]:
    options = ("--defined-only", "--demangle", "--numeric-sort", "--print-size")
    rows = (line.split(maxsplit=3) for line in build.output_of(replay.llvm("nm"), *options, path).splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows if len(row) == 4 and row[2] in "tTwW"]


def function_at(path: Path, offset: int) -> str:
    table = symbols(path)
    index = bisect.bisect(table, offset, key=lambda symbol: symbol[0])
    # Assembly routines often have no size, and then reach to the next symbol.
    if index > 0 and (offset < sum(table[index - 1][:2]) or (table[index - 1][1] == 0 and index < len(table))):
        return table[index - 1][2].replace("(anonymous namespace)::", "").replace("bfblas::", "")
    return "(caller, libc or no symbol)"


def cache_file(library: Library, call: Call, traced: Core, core: Core) -> Path:
    variables = sorted(item for item in environment(library).items() if item[0].startswith(("BFBLAS_", "OPENBLAS_")))
    key = (METHOD, digest(library.path), variables, library.options, call.request(), traced.qemu_cpu, core.mca_options)
    return CACHE / hashlib.sha256(repr(key).encode()).hexdigest()


def replayed(job: Job) -> list[Profile]:
    """A profile for each core; empty if the library cannot make the call or the trace is too long."""
    library, call, traced, cores = job
    with emulator.watched_call(library, traced, call, caches=False) as watched:
        if not watched or (watched[0] / "path").stat().st_size == 0:
            return [[] for _ in cores]
        trace = replay.Trace(watched[0])
        offsets = [address - watched[1] for address in trace.addresses]
    return [
        [
            Block(function=function_at(library.path, at), offset=at, executions=int(count), cycles=cycles, code=code)
            for at, count, cycles, code in zip(
                offsets, trace.executions, trace.block_cycles(core), trace.code, strict=True
            )
        ]
        for core in cores
    ]


def profiles_of(job: Job) -> list[Profile]:
    library, call, traced, cores = job
    files = {core: cache_file(library, call, traced, core) for core in cores}
    if missing := [core for core in cores if not files[core].exists()]:
        CACHE.mkdir(parents=True, exist_ok=True)
        for core, profile in zip(missing, replayed((library, call, traced, missing)), strict=True):
            with tempfile.NamedTemporaryFile("w", dir=CACHE, delete=False) as partial:
                json.dump(profile, partial)
            Path(partial.name).replace(files[core])
    return [json.loads(files[core].read_text()) for core in cores]


def plan(entrants: list[Library], shapes: list[Call], cores: list[Core], each_core: bool) -> list[Job]:
    """bfblas has one set of kernels for all cores with BFMMLA, so one trace serves them. A peer may not."""
    jobs: dict[tuple[Library, Call, Core], list[Core]] = {}
    for call in sorted(shapes, key=lambda shape: -shape.flops):
        for library in entrants:
            for core in cores:
                shared = library.ours and not each_core and core.name != "N1"
                jobs.setdefault((library, call, CORES["V3"] if shared else core), []).append(core)
    return [(*key, served) for key, served in jobs.items()]


def all_profiles(
    entrants: list[Library], shapes: list[Call], cores: list[Core], each_core: bool
) -> dict[tuple[Library, Call, Core], Profile]:
    jobs = plan(entrants, shapes, cores, each_core)
    return {
        (library, call, core): profile
        for (library, call, _, served), results in zip(jobs, emulator.run_all(profiles_of, jobs), strict=True)
        for core, profile in zip(served, results, strict=True)
    }


def total_cycles(profile: Profile) -> float | None:
    return sum(block["cycles"] for block in profile) or None


def report_core(report: Report, core: Core, entrants: list[Library], cycles: dict[Call, list[float | None]]) -> None:
    baseline = next((i for i, library in enumerate(entrants) if not library.ours), len(entrants) - 1)
    others = [i for i in range(len(entrants)) if i != baseline]
    headers = [f"{library.name} {unit}" for library in entrants for unit in ("cycles", "%")]
    headers += [f"{entrants[i].name} / {entrants[baseline].name}" for i in others]
    rows = []
    for call, row in cycles.items():
        cells = [text for c in row for text in (number(c, 0), number(ratio(100 * call.flops / core.peak, c), 1))]
        rows.append([str(call), *cells, *(number(ratio(row[baseline], row[i])) for i in others)])
    if others:
        means = [number(mean(ratio(row[baseline], row[i]) for row in cycles.values())) for i in others]
        rows.append(["Geometric mean", *[""] * (2 * len(entrants)), *means])
    report.say(f"Neoverse {core.name}, modelled. Percentages are of {core.peak} flops a cycle; ratios are of speed.")
    report.table(["Call", *headers], rows)


def report_profile(report: Report, title: str, profile: Profile, hot_blocks: int) -> None:
    cycles: dict[str, float] = {}
    instructions: Counter[str] = Counter()
    for block in profile:
        cycles[block["function"]] = cycles.get(block["function"], 0) + block["cycles"]
        instructions[block["function"]] += block["executions"] * len(block["code"])
    total = sum(cycles.values())
    report.say(f"{title}: {total:.0f} cycles, {instructions.total()} instructions.")
    rows = [
        [f"`{name[:110]}`", instructions[name], number(spent, 0), number(100 * spent / total, 1)]
        for name, spent in sorted(cycles.items(), key=lambda item: -item[1])
        if spent >= total / 1000
    ]
    report.table(["Function", "Instructions", "Cycles", "%"], rows)
    for block in sorted(profile, key=lambda block: -block["cycles"])[:hot_blocks]:
        report.say(
            f"{block['offset']:#x} in `{block['function'][:80]}`: {100 * block['cycles'] / total:.1f}%, "
            f"{block['executions']} runs of {len(block['code'])} instructions "
            f"in {block['cycles'] / block['executions']:.1f} cycles\n\n    " + "\n    ".join(block["code"])
        )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser)
    calls.add_arguments(parser, build.BENCH / "arm-shapes.txt")
    parser.add_argument("--cores", default="V3,V1,N2", help=f"any of {','.join(CORES)} (default: %(default)s)")
    parser.add_argument("--each-core", action="store_true", help="traces bfblas anew on every core, like a peer")
    parser.add_argument("--profile", action="store_true", help="instructions and cycles of each --lib by function")
    parser.add_argument("--hot", type=int, default=0, metavar="N", help="--profile, with the N costliest basic blocks")


def run(arguments: argparse.Namespace) -> None:
    if not set(arguments.cores.split(",")) <= set(CORES):
        raise BenchError(f"the cores are {','.join(CORES)}")
    cores = [CORES[name] for name in arguments.cores.split(",")]
    shapes = calls.chosen(arguments)
    entrants = libraries.chosen(arguments, arm=True)
    profiles = all_profiles(entrants, shapes, cores, arguments.each_core)
    report = Report(arguments.out)
    for (library, call, core), profile in profiles.items():
        if library.ours and profile and (arguments.profile or arguments.hot):
            report_profile(report, f"{library.name}, {call}, {core.name}", profile, arguments.hot)
    for core in cores:
        cycles = {call: [total_cycles(profiles[library, call, core]) for library in entrants] for call in shapes}
        report_core(report, core, entrants, cycles)
    report.save(
        modelled=[
            {"library": library.name, "core": core.name, "call": vars(call), "cycles": total_cycles(profile)}
            for (library, call, core), profile in profiles.items()
        ]
    )
