"""Checks that the search for cliffs finds planted ones, and not noise."""

import json
import tempfile
import unittest
from pathlib import Path

from driver import build, calls, cliffs, neighbours, timing
from driver.calls import Call
from fixtures import ONE_SAMPLE, bfblas, plain_gemm


def slowdowns(call: Call, factors: dict[Call, float]) -> dict[Call, float]:
    """The outliers when cost follows work, but for the given factors."""
    pairs = list(neighbours.pairs(call))
    costs = {each: neighbours.work(each) * factors.get(each, 1) for each in cliffs.calls_of(pairs)}
    return {pair.call: slowdown for pair, slowdown in reversed(cliffs.outliers(pairs, costs, 1.5).items())}


class Comparisons(unittest.TestCase):
    def test_cost_in_proportion_to_work_is_no_cliff(self) -> None:
        for call in calls.read(build.BENCH / "cliffs.txt"):
            self.assertEqual(slowdowns(call, {}), {})

    def test_a_slow_call_or_a_slow_neighbour_is_one(self) -> None:
        call = Call(7, 7, 7)
        for slow in (call, call.but(pad=3), call.but(transb=1), call.but(k=8)):
            self.assertEqual(slowdowns(call, {slow: 3}), {slow: 3})

    def test_a_routine_that_is_slow_everywhere_is_held_to_sbgemm(self) -> None:
        call = Call(20, 30, 40, routine="bgemm")
        everywhere = {each: 2.0 for each in cliffs.calls_of(list(neighbours.pairs(call))) if each.routine == "bgemm"}
        self.assertEqual(slowdowns(call, everywhere), {call: 2})

    def test_timing_again_clears_noise_and_repeats_only_suspects(self) -> None:
        call = Call(20, 30, 40)
        pairs = list(neighbours.pairs(call))
        asked: list[list[Call]] = []

        def noisy_once(shapes: list[Call]) -> cliffs.Costs:
            asked.append(shapes)
            return {each: 9 if each == call.but(pad=3) and len(asked) == 1 else 1 for each in shapes}

        self.assertEqual(cliffs.outliers(pairs, cliffs.settled_costs(pairs, noisy_once, 1.5, retimings=3), 1.5), {})
        self.assertEqual(asked[1:], [[call.but(pad=3), call]])


class Search(unittest.TestCase):
    def test_calls_follow_the_seed(self) -> None:
        self.assertEqual(neighbours.random_calls(2, seed=1), neighbours.random_calls(2, seed=1))
        self.assertNotEqual(neighbours.random_calls(2, seed=1), neighbours.random_calls(2, seed=2))

    def test_bfblas_accepts_every_class_and_its_neighbours(self) -> None:
        subjects = calls.read(build.BENCH / "cliffs.txt") + neighbours.random_calls(3, seed=1)
        pairs = [pair for call in subjects for pair in neighbours.pairs(neighbours.shrunk(call, 2**18))]
        timings = timing.measure([bfblas()], cliffs.calls_of(pairs), ONE_SAMPLE)
        self.assertEqual({call.group for call in timings.seconds}, set(neighbours.CLASSES))
        self.assertEqual([call for call, row in timings.seconds.items() if not row[0]], [])

    def command(self, *words: str) -> list[dict[str, str]]:
        with tempfile.TemporaryDirectory() as folder:
            build.output_of(build.BENCH / "run", "cliffs", f"--out={folder}/cliffs", *words)
            return list(json.loads(Path(folder, "cliffs.json").read_text())["outliers"])

    def test_the_command_puts_a_planted_cliff_first(self) -> None:
        found = self.command(f"--lib={plain_gemm().path},PLAIN_GEMM_CLIFF=1", "8x8x12")
        self.assertEqual((found[0]["call"], found[0]["neighbour"]), ("8x8x13 NN", "8x8x12 NN"))

    def test_the_model_finds_it_too(self) -> None:
        found = self.command(
            f"--lib={plain_gemm(arm=True).path},PLAIN_GEMM_CLIFF=1", "2x2x12", "--model", "--threshold=5"
        )
        self.assertEqual([outlier["call"] for outlier in found], ["2x2x13 NN"])
