"""Scaling on machines that are not at hand, in virtual time (simulate/main.cc)."""

import argparse
import dataclasses
from pathlib import Path

from . import build, emulator
from .calls import Call
from .errors import BenchError
from .report import Report

SHAPES = [
    "8192x8192x8192",
    "2048x2048x2048",
    "512x4096x4096,NT",
    "128x128x128,routine=sbgemm_batch_strided,count=512",
    "1x4096x4096,NT,cold=1024",
    "1x14336x4096,NT,cold=1024",
]


@dataclasses.dataclass(frozen=True)
class Machine:
    """docs/benchmarks.md describes the fields."""

    speed: float
    core_bytes_per_ns: float
    all_bytes_per_ns: float
    l2_bytes: int
    setup_ns: float = 300
    hand_over_ns: float = 40
    signal_ns: float = 300
    wake_ns: float = 40_000


MACHINES = {
    # Two sockets of 96 cores at 2.8 GHz and 95% of their peak, each with twelve channels of DDR5-5600 at 80%.
    "graviton": (Machine(speed=1.06, core_bytes_per_ns=25, all_bytes_per_ns=860, l2_bytes=2 << 20), 192),
    # As measured on two cores of Zen 5, to check the simulation against. It takes the host's own backend.
    "zen5": (
        Machine(speed=1, core_bytes_per_ns=41, all_bytes_per_ns=54, l2_bytes=1 << 20, setup_ns=150, signal_ns=100),
        2,
    ),
}


@dataclasses.dataclass(frozen=True)
class Outcome:
    nanoseconds: float
    threads: int
    packing: float


def simulate(name: str, call: Call, threads: int, gap_ms: float) -> Outcome:
    if not call.routine.startswith("sbgemm") or "gemmt" in call.routine or 0 in (call.m, call.n, call.k):
        raise BenchError(f"only sbgemm and its batches can be simulated, not {call}")
    arm = name == "graviton"
    command: list[str | Path] = [build.cmake(build.BENCH / "simulate", "bench_simulate", arm=arm) / "bench_simulate"]
    if arm:
        qemu = build.tool("qemu-aarch64", "qemu-user")
        command[:0] = [qemu, "-cpu", emulator.CORES["V2"].qemu_cpu, "-L", emulator.guest_root()]
    words = vars(call) | vars(MACHINES[name][0]) | {"threads": threads, "gap_ns": gap_ms * 1e6}
    time, used, packing = build.output_of(*command, *(f"{key}={value}" for key, value in words.items())).split()
    return Outcome(float(time), int(used), float(packing))


def run(arguments: argparse.Namespace, shapes: list[Call]) -> None:
    machine, cores = MACHINES[arguments.simulate]
    counts: list[int] = arguments.threads or [count for count in (1, 2, 16, 64, 192) if count <= cores]
    outcomes = {call: [simulate(arguments.simulate, call, count, arguments.gap) for count in counts] for call in shapes}
    rows = []
    for call, row in outcomes.items():
        gains = [row[0].nanoseconds / outcome.nanoseconds for outcome in row]
        cells = [f"{gain:.2f}x, {gain / count:.0%}" for gain, count in zip(gains[1:], counts[1:], strict=True)]
        bandwidth = 2 * call.n * call.k / row[-1].nanoseconds / machine.all_bytes_per_ns
        last = [row[-1].threads, f"{row[-1].packing:.1%}", f"{bandwidth:.0%}" if call.cold else ""]
        rows.append([str(call), f"{call.flops / row[0].nanoseconds:.1f}", *cells, *last])
    report = Report(arguments.out)
    report.say(
        f"Simulated: {machine}. GFLOPS on one core, then speed-up and efficiency. The rest is for the most cores."
    )
    report.table(["Shape", *map(str, counts), "Threads used", "Packing", "Of memory's speed"], rows)
    report.save(machine=vars(machine), simulated={str(call): list(map(vars, row)) for call, row in outcomes.items()})
