"""Draws the table of whole jobs: ``python -m benchmarks.chart docs/performance.md``."""

import math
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


def _pair(cell: str) -> list[float]:
    """The figures for forward and step. A peer that has none counts as infinitely slow."""
    return [float(each) for each in re.findall(r"[\d.]+", cell)] or [math.inf] * 2


def draw(path: Path) -> Figure:
    page = path.read_text()
    jobs = _rows(page, "jobs")
    figure = Figure(figsize=(8, 1.2 + 0.26 * len(jobs)), layout="constrained")
    places = np.arange(len(jobs))
    for i, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        ours = [_pair(row[2])[i] for row in jobs.values()]
        # The peer has the same limit, so its share follows from the two times.
        theirs = [
            share * _pair(row[1])[i] / _pair(row[-1])[i]
            for share, row in zip(ours, jobs.values(), strict=True)
        ]
        for shares, offset, colour, label in [
            (ours, -0.2, "#1f6fb2", "ptwt_fast"),
            (theirs, 0.2, "#9a9a9a", "the same job with ptwt"),
        ]:
            bars = axes.barh(places + offset, shares, 0.4, color=colour, label=None if i else label)
            labels = [f"{s:.0f}" if s >= 1 else f"{s:.1f}" if s > 0 else "" for s in shares]
            axes.bar_label(bars, labels, padding=2, fontsize=7)
        axes.set(title=("Forward", "Training step")[i], xlabel="speed of a plain copy")
        axes.set(yticks=places, yticklabels=list(jobs), xlim=(0, 108), ylim=(len(jobs) - 0.4, -0.6))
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
