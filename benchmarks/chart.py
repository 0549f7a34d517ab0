"""Draws the GPU tables of a page: ``python -m benchmarks.chart docs/performance.md``."""

import re
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


def _between_markers(page: str, name: str) -> list[str]:
    return page.partition(f"<!-- {name} -->\n")[2].partition("<!-- end -->")[0].splitlines()


def _rows(page: str, name: str) -> dict[str, list[str]]:
    rows = [line.strip("| ").split(" | ") for line in _between_markers(page, name)[2:]]
    return {row[0]: row[1:] for row in rows}


def draw(path: Path) -> Figure:
    page = path.read_text()
    limits, peers = _rows(page, "limit"), _rows(page, "peers")
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    places = np.arange(len(limits))
    for i, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        ours = [float(row[2 + i].rstrip("%")) for row in limits.values()]
        best = [
            100
            * float(row[1])
            / min(
                float(pair[i]) for pair in re.findall(r"(\d+) / (\d+)", " ".join(peers[name][1:]))
            )
            for name, row in limits.items()
        ]
        for shares, offset, colour, label in [
            (ours, -0.2, "#1f6fb2", "ptwt_fast"),
            (best, 0.2, "#9a9a9a", "fastest of ptwt, pytorch_wavelets and torchwavelets"),
        ]:
            bars = axes.barh(places + offset, shares, 0.4, color=colour, label=None if i else label)
            axes.bar_label(
                bars, [f"{s:.0f}" if s >= 1 else f"{s:.1f}" for s in shares], padding=2, fontsize=8
            )
        axes.set(title=("Analysis", "Synthesis")[i], xlim=(0, 108), xlabel="speed of a plain copy")
        axes.set(yticks=places, yticklabels=list(limits), ylim=(len(limits) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(_between_markers(page, "machine")[0].partition(";")[0])
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def write(page: Path) -> None:
    # Without dates and random names, an unchanged chart gives an unchanged file.
    with mpl.rc_context({"svg.hashsalt": "ptwt_fast", "svg.fonttype": "none"}):
        draw(page).savefig(page.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    write(Path(sys.argv[1]))
