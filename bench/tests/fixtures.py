"""The libraries that the tests run."""

import argparse
import os
from pathlib import Path

from driver import build
from driver.libraries import Library

ONE_SAMPLE = argparse.Namespace(rounds=1, seconds=0, gap=0)


def plain_gemm(arm: bool = False) -> Library:
    return Library("plain", build.cmake(build.BENCH / "tests", "plain_gemm", arm=arm) / "libplain_gemm.so", ours=True)


def bfblas() -> Library:
    return Library("bfblas", Path(os.environ.get("BENCH_TEST_LIBRARY") or build.bfblas()), ours=True)
