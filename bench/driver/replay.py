"""Turns a trace into cycles with llvm-mca.

Each instruction is charged the cycles since the one before it retired. A long trace is replayed in windows. An edge (a
block, entered from a given block) then costs its mean in the windows, times its count in the whole trace.
"""

import json
import random
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import build
from .emulator import Core

WINDOWS = 14
WINDOW = 2000  # Instructions that count.
LEAD_IN = 600  # Instructions before them that only fill the pipeline.


def llvm(name: str) -> str:
    return build.tool(f"llvm-{name}-22", "llvm-22")


def disassemble(words: list[int]) -> dict[int, str]:
    code = "\n".join(" ".join(map(hex, word.to_bytes(4, "little"))) for word in words)
    text = build.output_of(llvm("mc"), "--disassemble", "-triple=aarch64", "-mattr=+all", stdin=code)
    lines = (" ".join(line.partition("//")[0].split()) for line in text.splitlines())
    instructions = [line for line in lines if line and not line.startswith(".")]
    return {word: stand_in(text) for word, text in zip(words, instructions, strict=True)}


def stand_in(instruction: str) -> str:
    """The instruction, or one like it that llvm-mca can price."""
    # It charges a call 100 cycles, and the callee is in the trace anyway.
    if instruction.split()[0] in ("bl", "blr"):
        return "nop"
    # Its Neoverse models lack the atomic instructions.
    return re.sub(r"^(cas|swp|(ld|st)(add|clr|eor|set))\w* .*\[", "ldar xzr, [", instruction)


class Trace:
    def __init__(self, folder: Path) -> None:
        used, self.path = np.unique(np.fromfile(folder / "path", np.uint32), return_inverse=True)
        lines = (folder / "blocks").read_text().splitlines()
        blocks = [[int(word) for word in lines[number].split()] for number in used]
        text = disassemble(sorted({word for block in blocks for word in block[1:]}))
        self.addresses = [block[0] for block in blocks]
        self.code = [[text[word] for word in block[1:]] for block in blocks]
        self.sizes = np.array([len(block) for block in self.code])
        self.executions = np.bincount(self.path)

        keys = np.roll(self.path, 1) * len(blocks) + self.path
        edges, self.edge_path, self.edge_counts = np.unique(keys, return_inverse=True, return_counts=True)
        self.edge_blocks = edges % len(blocks)
        self.ends = np.cumsum(self.sizes[self.path])
        self.steps, self.counted = self.sample()

    def sample(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Positions in the path to replay, and which of them count. Windows go where most is still unknown."""
        if self.ends[-1] <= WINDOWS * (WINDOW + LEAD_IN):
            return np.arange(len(self.path)), np.ones(len(self.path), bool)
        weights = self.edge_counts * self.sizes[self.edge_blocks]
        visits = np.zeros(len(weights))
        generator = random.Random(0)
        steps, counted = [], []
        for _ in range(WINDOWS):
            places = np.flatnonzero(self.edge_path == np.argmax(weights / (visits + 0.01)))
            middle = self.ends[places[generator.randrange(len(places))]]
            bounds = middle + np.array([-WINDOW // 2 - LEAD_IN, -WINDOW // 2, WINDOW // 2])
            start, first, end = np.searchsorted(self.ends, bounds, side="right")
            steps.append(np.arange(start, end))
            counted.append(steps[-1] >= first)
            visits[np.unique(self.edge_path[first:end])] += 1
        return np.concatenate(steps), np.concatenate(counted)

    def block_cycles(self, core: Core) -> NDArray[np.float64]:
        """The cycles that the whole call spends in each block."""
        blocks = self.path[self.steps]
        views = ["-json", "-all-views=0", "-timeline", "-timeline-max-cycles=0"]
        output = build.output_of(
            llvm("mca"),
            *("-mtriple=aarch64", "-mattr=+lse,+rcpc", "-iterations=1", *core.mca_options, *views),
            stdin="\n".join(line for block in blocks for line in self.code[block]) + "\n",
        )
        timeline = json.loads(output)["CodeRegions"][0]["TimelineView"]["TimelineInfo"]
        retired = np.maximum.accumulate([entry["CycleRetired"] for entry in timeline])
        cycles = np.diff(retired[np.cumsum(self.sizes[blocks]) - 1], prepend=0)[self.counted]

        edges = self.edge_path[self.steps][self.counted]
        seen = np.bincount(edges, minlength=len(self.edge_counts))
        means = np.bincount(edges, cycles, len(self.edge_counts)) / np.maximum(seen, 1)
        guesses = self.sizes[self.edge_blocks] * cycles.sum() / self.sizes[blocks[self.counted]].sum()
        totals = np.bincount(self.edge_blocks, np.where(seen > 0, means, guesses) * self.edge_counts)
        return totals.astype(np.float64)
