"""Markdown on stdout, and the files beside it."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from tabulate import tabulate


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def mean(ratios: Iterable[float | None]) -> float | None:
    known = [value for value in ratios if value]
    return geometric_mean(known) if known else None


def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" in fields and "cpu family" in fields:
        return f"{fields['model name']} (family {fields['cpu family']})"
    return f"Arm implementer {fields.get('CPU implementer')}, part {fields.get('CPU part')}"


class Report:
    def __init__(self, stem: Path) -> None:
        self.stem = stem
        self.paragraphs: list[str] = []

    def path(self, suffix: str) -> Path:
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        return self.stem.with_name(self.stem.name + suffix)

    def say(self, text: str) -> None:
        self.paragraphs.append(text)
        print(text, end="\n\n")

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[object]], labels: int = 1) -> None:
        """The first `labels` columns are text, and the rest are numbers."""
        align = ["left"] * labels + ["right"] * (len(headers) - labels)
        if rows:
            self.say(tabulate(rows, headers, tablefmt="pipe", disable_numparse=True, colalign=align))

    def save(self, **results: object) -> None:
        self.path(".md").write_text("\n\n".join(self.paragraphs) + "\n")
        self.path(".json").write_text(json.dumps(results, indent=1, default=str) + "\n")
        print(f"Wrote {self.stem}.*", file=sys.stderr)
