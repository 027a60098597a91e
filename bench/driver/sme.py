"""Counts what bounds SME on a whole call, from its instruction trace under qemu."""

import argparse
import dataclasses
import re

import numpy as np

from . import calls, emulator, libraries, replay
from .calls import Call
from .errors import BenchError
from .libraries import Library
from .report import Report

# Apple's M4, with the V3 standing in for its core. qemu gives it SVE too, which bfblas does not use.
M4 = dataclasses.replace(emulator.CORES["V3"], name="M4", qemu_cpu="max,sme-default-vector-length=64,midr=0x610f0000")
# The unit peaks at 2,000 GFLOPS, and a BFMOPA is 1,024 flops. It is taken to load or store two vectors in that time.
BFMOPA_NS = 1024 / 2000
VECTOR_NS = BFMOPA_NS / 2
SWITCH_NS = 25
CORE_GHZ = 4.4


@dataclasses.dataclass(frozen=True)
class Counts:
    multiplies: int
    vectors: int
    switches: int
    other_cycles: float


def count(library: Library, call: Call) -> Counts:
    with emulator.watched_call(library, M4, call, caches=False) as watched:
        if not watched or (watched[0] / "path").stat().st_size == 0:
            raise BenchError(f"{call} is too long to trace")
        trace = replay.Trace(watched[0])

    def matching(pattern: str) -> int:
        each = [sum(bool(re.match(pattern, line)) for line in block) for block in trace.code]
        return int(np.dot(each, trace.executions))

    counts = matching("bfmopa"), matching(r"(ld|st)1[bw] \{ ?z"), matching("smst(art|op)")
    # No cycle model has the streaming instructions, so their blocks are replayed as no-ops and then left out.
    streams = np.array(
        [any(re.search(r"\b(z\d|za|p\d|sms|rdsvl|TPIDR2)", line) for line in block) for block in trace.code]
    )
    trace.code = [
        ["nop"] * len(block) if left_out else block for block, left_out in zip(trace.code, streams, strict=True)
    ]
    return Counts(*counts, float(trace.block_cycles(M4)[~streams].sum()))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    libraries.add_arguments(parser, peers=False)
    calls.add_arguments(parser, ["256x256x256", "1024x1024x1024", "1024x1024x1024,NT"])


def run(arguments: argparse.Namespace) -> None:
    library = libraries.chosen(arguments, arm=True)[0]
    counts = {call: count(library, call) for call in calls.chosen(arguments)}
    rows = []
    for call, counted in counts.items():
        multiplies = counted.multiplies * BFMOPA_NS
        if multiplies == 0:
            raise BenchError(f"{call} runs on the vector kernels")
        loads = counted.vectors * VECTOR_NS
        core = counted.other_cycles / CORE_GHZ + counted.switches * SWITCH_NS
        bound = call.flops / 2000 / (max(multiplies, loads) + core)
        rows.append(
            [str(call), counted.multiplies, f"{loads / multiplies:.2f}", f"{core / multiplies:.2f}", f"{bound:.0%}"]
        )
    report = Report(arguments.out)
    report.say("Counted. Times as a share of that of the multiplies, and the share of the peak that they allow.")
    report.table(["Call", "BFMOPAs", "Loads and stores", "Packing and the rest", "Bound"], rows)
    report.save(counts={str(call): vars(counted) for call, counted in counts.items()})
