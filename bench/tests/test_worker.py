"""Checks what the call options make the worker do."""

import contextlib
import tempfile
import unittest
from pathlib import Path

import numpy as np
from driver import calls, timing
from driver.calls import Call
from driver.errors import BenchError
from driver.worker import Worker
from fixtures import ONE_SAMPLE, plain_gemm
from numpy.typing import NDArray


def weights_of(call: Call) -> NDArray[np.float32]:
    """The values of B, from the worker's memory."""
    with contextlib.closing(timing.start(plain_gemm(), cpus=1)) as worker:
        assert worker.prepare(call)
        worker.check(timing.CHECKED_ELEMENTS)
        address, size = map(int, worker.ask("operands").split()[2:4])
        with Path(f"/proc/{worker.process.pid}/mem").open("rb", buffering=0) as memory:
            memory.seek(address)
            raw = memory.read(size)
    if call.fp32:
        return np.frombuffer(raw, np.float32)
    return (np.frombuffer(raw, np.uint16).astype(np.uint32) << 16).view(np.float32)


def has_openmp(worker: Worker) -> bool:
    return "libgomp" in Path(f"/proc/{worker.process.pid}/maps").read_text()


class Operands(unittest.TestCase):
    def test_weights_are_bell_shaped_reals(self) -> None:
        weights = weights_of(Call(1, 300, 300))
        self.assertAlmostEqual(float(np.mean(np.abs(weights) < weights.std())), 0.68, delta=0.02)
        self.assertGreater(len(np.unique(weights)), 2000)

    def test_an_fp32_peer_gets_the_same_values(self) -> None:
        np.testing.assert_array_equal(weights_of(Call(2, 30, 40, fp32=1)), weights_of(Call(2, 30, 40)))

    def test_a_file_of_weights_is_repeated_or_cut_to_fit(self) -> None:
        with tempfile.NamedTemporaryFile() as file:
            np.array([0x3F80, 0xC000, 0x4040], np.uint16).tofile(file.name)
            for n in (2, 20):
                weights = weights_of(calls.parse(f"1x{n}x1,weights={file.name}"))
                np.testing.assert_array_equal(weights, np.resize([1, -2, 3], n))

    def test_a_missing_or_empty_file_is_refused(self) -> None:
        with tempfile.NamedTemporaryFile() as empty:
            for name in (empty.name, empty.name + ".missing"):
                self.assertRaisesRegex(BenchError, "no bf16 values", calls.parse, f"1x1x1,weights={name}")

    def test_scalars_and_an_empty_sum_reach_the_library_and_the_check(self) -> None:
        shapes = [calls.parse(text) for text in ("5x6x7,alpha=-2,beta=3", "5x6x0,beta=-1", "5x6x7,TT,fp32=1")]
        timings = timing.measure([plain_gemm()], shapes, ONE_SAMPLE)
        self.assertEqual([row[0] is not None for row in timings.seconds.values()], [True] * 3)


class Gaps(unittest.TestCase):
    def test_openmp_is_loaded_only_when_asked_for_and_fills_the_gap_with_a_team(self) -> None:
        with contextlib.closing(timing.start(plain_gemm().but(threads=3), cpus=1)) as worker:
            for openmp, threads in ((0, 1), (1, 3)):
                worker.prepare(Call(1, 1, 1, openmp=openmp))
                worker.ask("time 0 0.0001")
                self.assertEqual(has_openmp(worker), bool(openmp))
                self.assertEqual(len(list(Path(f"/proc/{worker.process.pid}/task").iterdir())), threads)

    def test_the_gap_is_not_charged_to_the_call(self) -> None:
        with contextlib.closing(timing.start(plain_gemm(), cpus=1)) as worker:
            worker.prepare(Call(1, 64, 64, cold=1))
            self.assertLess(float(worker.ask("time 0.5 0.1")), 0.05)
