"""Runs one warm call under qemu, watched by trace/plugin.cc."""

import contextlib
import dataclasses
import functools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from . import build
from .calls import Call
from .errors import BenchError, CallError
from .libraries import Library
from .worker import Worker

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclasses.dataclass(frozen=True)
class Core:
    name: str
    qemu_cpu: str
    peak: int  # Flops a cycle: BFMMLA's, or FMLA's on a core without it.
    mca_options: tuple[str, ...]


# qemu's "max" has SME, which none of these cores has.
CORES = {
    core.name: core
    for core in (
        Core("V3", "max,sme=off,sve128=on,midr=0x410fd840", 128, ("-mcpu=neoverse-v3",)),
        Core("V2", "max,sme=off,sve128=on,midr=0x410fd4f0", 128, ("-mcpu=neoverse-v2", "-dispatch=8")),
        Core("V1", "max,sme=off,sve256=on,midr=0x411fd400", 128, ("-mcpu=neoverse-v1",)),
        Core("N2", "max,sme=off,sve128=on,midr=0x410fd490", 64, ("-mcpu=neoverse-n2",)),
        Core("N1", "neoverse-n1", 16, ("-mcpu=neoverse-n1",)),
    )
}


@functools.cache
def tools() -> tuple[str, Path, Path]:
    """qemu, the plugin and the AArch64 worker."""
    qemu = build.tool("qemu-aarch64", "qemu-user")
    if "-plugin" not in build.output_of(qemu, "-h"):
        raise BenchError(f"{qemu} was built without plugins")
    major = int(re.findall(r"\d+(?=\.)", build.output_of(qemu, "--version"))[0])
    folder = build.cmake(build.BENCH / "trace", "bench_trace", f"-DQEMU_PLUGIN_VERSION={1 if major < 9 else 2}")
    return qemu, folder / "libbench_trace.so", build.worker(arm=True)


@functools.cache
def guest_root() -> Path:
    """Files that the emulated program sees instead of the host's, so that its blocks do not follow the host's L2."""
    root = build.OUTPUT / "guest-root"
    if not build.ARM_HOST and not root.exists():
        root.mkdir(parents=True)
        (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    for cpu in os.sched_getaffinity(0) | {0}:
        l2 = root / f"sys/devices/system/cpu/cpu{cpu}/cache/index2"
        l2.mkdir(parents=True, exist_ok=True)
        (l2 / "size").write_text("1024K\n")
        (l2 / "shared_cpu_list").write_text(f"{cpu}\n")
    return root


def make_warm_call(worker: Worker, call: Call, folder: Path) -> bool:
    # Emulation is slow, and a smaller product does a long call's one-time set-up just as well.
    warm_up = call if call.flops < 2**23 else call.but(m=min(call.m, 96), n=min(call.n, 96), k=min(call.k, 128))
    if not worker.prepare(warm_up):
        return False
    try:
        worker.check(samples=0)
        if warm_up != call:
            worker.prepare(call)
        (folder / "regions").write_text(worker.ask("operands"))
        worker.check(samples=16)
    except CallError as error:
        if worker.library.ours:
            raise
        tqdm.write(f"Left out: {error}.", sys.stderr)
        return False
    return True


@contextlib.contextmanager
def watched_call(library: Library, core: Core, call: Call, caches: bool) -> Iterator[tuple[Path, int] | None]:
    """Gives the folder of the plugin's files and the library's address, or None if it cannot make the call."""
    qemu, plugin, program = tools()
    command = [qemu, "-cpu", core.qemu_cpu, "-plugin", f"{plugin}{',caches=on' * caches}"]
    command += ["-L", str(guest_root())]
    if not build.ARM_HOST:
        command += ["-E", f"LD_LIBRARY_PATH={build.ROOT}/build/aarch64-sysroot/usr/lib/aarch64-linux-gnu"]
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.closing(Worker(library, [*command, program], Path(name))) as worker,
    ):
        yield (Path(name), worker.address) if make_warm_call(worker, call, Path(name)) else None


def run_all(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    # Before the threads, which would race to make these.
    tools()
    guest_root()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(tqdm(pool.map(function, jobs), total=len(jobs), leave=False, mininterval=1))
