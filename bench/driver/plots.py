"""SVG plots."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@contextlib.contextmanager
def panels(path: Path, title: str, count: int = 1, height: float = 4.5) -> Iterator[list["Axes"]]:
    """Gives panels side by side, then saves them."""
    # Importing takes half a second, which the commands without a plot are spared.
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, height), layout="constrained")
    figure.suptitle(title)
    axes = [figure.add_subplot(1, count, index + 1) for index in range(count)]
    yield axes
    for panel in axes:
        panel.grid(alpha=0.3)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bfblas"}):
        figure.savefig(path, metadata={"Date": None})
