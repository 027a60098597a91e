"""Checks the benchmarks against a library whose behaviour is known. docs/benchmarks.md has the command."""

import contextlib
import unittest
from pathlib import Path
from unittest import mock

from driver import build, calls, emulator, race, random_shapes, replay, simulation, timing, traffic
from driver.calls import Call
from driver.errors import BenchError
from fixtures import ONE_SAMPLE, plain_gemm

V3 = emulator.CORES["V3"]


class Shapes(unittest.TestCase):
    def test_a_file_line_and_an_argument_mean_the_same(self) -> None:
        self.assertEqual(calls.parse("tiny 2 3 4 N T beta=1"), Call(2, 3, 4, 0, 1, "tiny", beta=1))
        self.assertEqual(calls.parse("2x3x4,NT,beta=1"), Call(2, 3, 4, 0, 1, beta=1))

    def test_bad_shapes_are_refused(self) -> None:
        for text in ("2x3", "2x3x4,NX", "2x3x4,gamma=1", "2x3x4,beta=one", "2x3x4,pad=-1"):
            self.assertRaises(BenchError, calls.parse, text)

    def test_random_shapes_follow_the_seed_and_cover_every_class(self) -> None:
        self.assertEqual(random_shapes.shapes(4, seed=1), random_shapes.shapes(4, seed=1))
        self.assertNotEqual(random_shapes.shapes(4, seed=1), random_shapes.shapes(4, seed=2))
        listed = {call.group for call in calls.read(build.BENCH / "shapes.txt")}
        self.assertEqual({call.group for call in random_shapes.shapes(1, seed=1)}, listed)


class Race(unittest.TestCase):
    def test_a_wrong_peer_is_left_out_and_a_wrong_bfblas_ends_the_run(self) -> None:
        call = Call(5, 6, 7)
        wrong = plain_gemm().but(name="wrong", variables=(("PLAIN_GEMM_WRONG", "1"),))
        timings = timing.measure([plain_gemm(), wrong.but(ours=False)], [call], ONE_SAMPLE)
        self.assertEqual([seconds is None for seconds in timings.seconds[call]], [False, True])
        self.assertEqual(timings.faults, ["wrong gave a wrong result for 5x6x7 NN"])
        self.assertRaisesRegex(BenchError, "wrong result", timing.measure, [wrong], [call], ONE_SAMPLE)

    def test_a_peer_that_crashes_is_started_again(self) -> None:
        shapes = [Call(5, 6, 7, column_major=1), Call(5, 6, 7, count=3)]
        timings = timing.measure([plain_gemm().but(ours=False)], shapes, ONE_SAMPLE)
        self.assertEqual([row[0] is None for row in timings.seconds.values()], [True, False])
        self.assertEqual(timings.faults, ["plain ended with status -6 during 5x6x7 NN column_major=1"])

    def test_a_missing_routine_has_no_time(self) -> None:
        call = Call(5, 6, 7, routine="bgemm")
        self.assertEqual(timing.measure([plain_gemm()], [call], ONE_SAMPLE).seconds, {call: [None]})

    def test_a_waiting_worker_is_stopped(self) -> None:
        with contextlib.closing(timing.start(plain_gemm(), cpus=1)) as worker:
            with timing.turn(worker):
                worker.prepare(Call(1, 1, 1))
            self.assertIn("T (stopped)", Path(f"/proc/{worker.process.pid}/status").read_text())

    def test_the_ratio_is_to_the_best_rival_that_ran(self) -> None:
        call = Call(1, 1, 1)
        timings = timing.Timings([], [], {call: [1.0, 4.0, None, 3.0]}, [])
        self.assertEqual(race.speed_ratios(timings, 0, [1, 2, 3]), {call: 3.0})


class Simulation(unittest.TestCase):
    def test_cores_share_arithmetic_but_not_memory(self) -> None:
        machine = simulation.MACHINES["zen5"][0]
        one, two = (simulation.simulate("zen5", Call(2048, 2048, 2048), threads, 0) for threads in (1, 2))
        self.assertAlmostEqual(one.nanoseconds / two.nanoseconds, 2, delta=0.1)
        decode = simulation.simulate("zen5", Call(1, 8192, 8192, transb=1, cold=256), 2, 0)
        self.assertGreaterEqual(decode.nanoseconds, 2 * 8192 * 8192 / machine.all_bytes_per_ns)
        self.assertEqual(simulation.simulate("zen5", Call(80, 80, 80), 2, gap_ms=5).threads, 1)


class Emulation(unittest.TestCase):
    def test_each_cache_holds_what_fits(self) -> None:
        for k, passes_into_l1, passes_into_l2 in ((32, 1, 1), (512, 3, 1), (4096, 3, 3)):
            _, b, _, _ = traffic.simulate(plain_gemm(arm=True), V3, Call(3, 256, k, offset=0))
            size = 2 * 256 * k
            self.assertEqual(b, traffic.Counts(size, 3 * size, passes_into_l1 * size, passes_into_l2 * size))

    def test_every_atomic_instruction_has_a_price(self) -> None:
        names = [kind + order for kind in ("cas", "swp", "ldadd", "ldclr", "ldeor", "ldset") for order in ("", "alb")]
        code = "\n".join(replay.stand_in(f"{name} w0, w1, [x2]") for name in names)
        report = build.output_of(replay.llvm("mca"), "-mtriple=aarch64", "-iterations=1", *V3.mca_options, stdin=code)
        self.assertRegex(report, rf"Instructions: +{len(names)}\n")

    def test_windows_agree_with_the_whole_trace(self) -> None:
        with emulator.watched_call(plain_gemm(arm=True), V3, Call(16, 24, 32), caches=False) as watched:
            assert watched
            sampled = replay.Trace(watched[0])
            with mock.patch.object(replay, "WINDOWS", 1000):
                whole = replay.Trace(watched[0])
        self.assertLess(len(sampled.steps), len(whole.steps) / 2)
        self.assertAlmostEqual(sampled.block_cycles(V3).sum() / whole.block_cycles(V3).sum(), 1, delta=0.02)
