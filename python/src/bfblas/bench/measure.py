"""Times the variants of a model in turn, so that a change in the machine's speed reaches them all alike."""

import statistics
import time
from dataclasses import dataclass, field
from typing import Any

import torch
from tqdm import tqdm

from ..torch import optimize, weight_bytes
from .workloads import Subject, Workload

STOCK = {"stock fp32": torch.float32, "stock bf16": torch.bfloat16}
OPTIMIZED = {"optimize fp32": torch.float32, "optimize bf16": torch.bfloat16}
# A short workload is repeated for this long in each round.
LEAST_SECONDS = 0.2


@dataclass
class Measurement:
    error: float
    weight_bytes: int
    rounds: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)


# Measurements are kept by workload, and then by variant.
Results = dict[str, dict[str, Measurement]]


def measure(subject: Subject, workloads: list[Workload], rounds: int) -> Results:
    models = {}
    for name, dtype in tqdm((STOCK | OPTIMIZED).items(), "loading", leave=False):
        models[name] = optimize(subject.load(dtype)) if name in OPTIMIZED else subject.load(dtype)

    with torch.inference_mode():
        results = {workload.name: _check(workload, models) for workload in tqdm(workloads, "checking", leave=False)}
        turns = [(workload, name) for _ in range(rounds) for workload in workloads for name in models]
        for workload, name in tqdm(turns, "timing", leave=False):
            results[workload.name][name].rounds.append(_time(workload, models[name]))
    return results


def _check(workload: Workload, models: dict[str, Any]) -> dict[str, Measurement]:
    """Finds each variant's relative distance from fp32, which also warms it up."""
    outputs = {name: workload.prepare(model)().float() for name, model in models.items()}
    exact = outputs["stock fp32"]
    return {
        name: Measurement(float((outputs[name] - exact).norm() / exact.norm()), weight_bytes(model))
        for name, model in models.items()
    }


def _time(workload: Workload, model: Any) -> float:
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        call = workload.prepare(model)
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
