"""Builds what the commands run, under build/bench."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import BenchError

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parent
OUTPUT = ROOT / "build/bench"
ARM_HOST = platform.machine() == "aarch64"


def tool(name: str, package: str) -> str:
    found = shutil.which(name)
    if not found:
        raise BenchError(f"{name} is missing; it is in the package {package}")
    return found


def output_of(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@functools.cache
def cmake(source: Path, target: str, *options: str, arm: bool = False) -> Path:
    """Brings a target up to date and returns its build folder."""
    cross = arm and not ARM_HOST
    folder = OUTPUT / (target + "-aarch64" * cross)
    if not (folder / "Makefile").exists():
        print(f"Building {folder}", file=sys.stderr)
        if cross:
            tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
            output_of(ROOT / "cmake/aarch64-sysroot")
            options += (f"--toolchain={ROOT}/cmake/aarch64.cmake",)
        output_of("cmake", "-GUnix Makefiles", f"-S{source}", f"-B{folder}", "-DCMAKE_BUILD_TYPE=Release", *options)
    output_of("cmake", "--build", folder, "--target", target, f"-j{len(os.sched_getaffinity(0))}")
    return folder


def worker(arm: bool = False) -> Path:
    return cmake(BENCH / "worker", "bench_worker", arm=arm) / "bench_worker"


def bfblas(arm: bool = False) -> Path:
    return next(cmake(ROOT, "bfblas", "-DBUILD_TESTING=OFF", arm=arm).rglob("libbfblas.so"))
