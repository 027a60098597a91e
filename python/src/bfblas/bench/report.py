"""Shows the results as a table and as a plot."""

from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from .measure import STOCK, Results


def table(results: Results) -> str:
    rows = [
        [
            workload,
            name,
            each.seconds * 1e3,
            *(variants[stock].seconds / each.seconds for stock in STOCK),
            each.error,
            each.weight_bytes / 1e6,
        ]
        for workload, variants in results.items()
        for name, each in variants.items()
    ]
    headers = ["Workload", "Variant", "ms", *(f"Over {stock}" for stock in STOCK), "Error", "Weights, MB"]
    return tabulate(rows, headers, tablefmt="pipe", floatfmt=("", "", ".2f", ".2f", ".2f", ".2e", ".1f"))


def plot(results: Results, title: str, path: Path) -> None:
    figure = Figure(figsize=(5 * len(results), 3), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (workload, variants) in zip(panels, results.items(), strict=True):
        colours = ["tab:gray" if name in STOCK else "tab:blue" for name in variants]
        bars = axes.barh(list(variants), [each.seconds * 1e3 for each in variants.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=workload, xlabel="ms, less is better")
        axes.margins(x=0.15)
    panels[0].invert_yaxis()
    figure.savefig(path)
