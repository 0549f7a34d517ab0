"""Checks and times the transforms, and prints the tables of docs/performance.md."""

import argparse
import contextlib
import functools
import importlib.metadata
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import torch

import ptwt_fast

from . import continuous, packets, reductions, stationary, sweep
from .cases import LARGE, SMALL, Case, neighbours
from .cpu import CPU_PEERS, cpu_name, cpu_table, cpu_threads_table
from .learnable import learnable_table
from .libraries import PEERS
from .measure import PASSES, measure, measure_peer

Rows = Iterator[Sequence[str]]
figures_of = functools.cache(measure)


def _pair(times: tuple[float, float] | Sequence[float] | str) -> str:
    return times if isinstance(times, str) else f"{times[0]:.0f} / {times[1]:.0f}"


def limit_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", "shape, wavelet, mode, levels", "limit µs", *PASSES, "working memory"
    for case in filter(chosen, LARGE):
        figures = figures_of(case)
        shares = [f"{share:.0%}" for share in figures.shares]
        yield case.name, str(case), f"{figures.limit:.0f}", *shares, f"{figures.working_memory:.2f}"


def peers_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", "ptwt_fast", *PEERS
    for case in filter(chosen, LARGE + SMALL):
        peers = [_pair(measure_peer(case, peer)) for peer in PEERS]
        yield case.name if case in LARGE else str(case), _pair(figures_of(case).times), *peers


def neighbours_table(chosen: Callable[[Case], bool]) -> Rows:
    yield "case", *PASSES
    for case in filter(chosen, LARGE):
        shares = {each.name: figures_of(each).shares for each in neighbours(case)}
        lowest = [min((row[i], name) for name, row in shares.items()) for i in range(len(PASSES))]
        yield case.name, *(f"{share:.0%} ({name})" for share, name in lowest)


GPU_TABLES = {
    "limit": limit_table,
    "peers": peers_table,
    "learnable": learnable_table,
    "neighbours": neighbours_table,
}
CPU_TABLES = {"cpu": cpu_table, "cpu-threads": cpu_threads_table}
for _family in sweep, stationary, packets, continuous, reductions:
    GPU_TABLES |= _family.GPU_TABLES
    CPU_TABLES |= _family.CPU_TABLES
TABLES = GPU_TABLES | CPU_TABLES


def machine(hardware: str, peers: Iterable[str]) -> list[str]:
    versions = [f"torch {torch.__version__}"]
    for peer in peers:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{peer} {importlib.metadata.version(peer)}")
    return [f"{hardware}; {', '.join(versions)}."]


def markdown(rows: Rows) -> Iterator[str]:
    for i, row in enumerate(rows):
        yield f"| {' | '.join(row)} |"
        if i == 0:
            yield "|" + "---|" * len(row)


def publish(name: str, lines: Iterable[str], page: Path | None) -> None:
    """Prints the lines as they come, and puts them between the page's markers for ``name``."""
    text = ""
    for line in lines:
        print(line, flush=True)
        text += line + "\n"
    print()
    if page:
        marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        content, count = marked.subn(lambda match: match[1] + text + match[2], page.read_text())
        if count != 1:
            raise SystemExit(f"{page} needs one place marked <!-- {name} --> ... <!-- end -->")
        page.write_text(content)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="default: all that can run")
    parser.add_argument("--cases", default="", metavar="REGEX", help="only cases with such a name")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="update the tables of this page")
    arguments = parser.parse_args()
    if arguments.write and arguments.cases:
        parser.error("--write would replace whole tables with the rows that --cases selects")
    possible = [name for name in TABLES if torch.cuda.is_available() or name not in GPU_TABLES]
    tables = arguments.tables or possible
    if not set(tables) <= set(possible):
        parser.error(f"without a CUDA GPU, the tables are {possible}")

    torch.manual_seed(0)
    warnings.filterwarnings("ignore", "Level value")  # the tiny rows are deeper than their maximum
    if set(tables) & set(GPU_TABLES):
        publish("machine", machine(torch.cuda.get_device_name(), PEERS), arguments.write)
    if set(tables) - set(GPU_TABLES):
        publish("cpu-machine", machine(cpu_name(), CPU_PEERS), arguments.write)
    with ptwt_fast.backend("native"):
        for name in tables:
            rows = TABLES[name](lambda case: bool(re.search(arguments.cases, case.name)))
            publish(name, markdown(rows), arguments.write)
    if arguments.write and {"limit", "peers"} & set(tables):
        importlib.import_module("benchmarks.chart").write(arguments.write)


if __name__ == "__main__":
    main()
