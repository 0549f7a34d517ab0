"""Checks and times the transforms, and prints the tables of docs/performance*.md."""

import argparse
import contextlib
import importlib.metadata
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch

import ptwt_fast

from .cpu import CPU_PEERS, cpu_name
from .libraries import PEERS
from .tables import CPU_TABLES, GPU_TABLES

TABLES = GPU_TABLES | CPU_TABLES


def machine(hardware: str, peers: Iterable[str]) -> list[str]:
    versions = [f"torch {torch.__version__}"]
    for peer in peers:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions.append(f"{peer} {importlib.metadata.version(peer)}")
    return [f"{hardware}; {', '.join(versions)}."]


def markdown(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for i, row in enumerate(rows):
        yield f"| {' | '.join(row)} |"
        if i == 0:
            yield "|" + "---|" * len(row)


def publish(name: str, lines: Iterable[str], page: Path | None) -> None:
    """Prints the lines as they come, and puts them between the markers for ``name``.

    The markers are on ``page``, or on a page beside it whose name begins as its own does.
    """
    text = ""
    for line in lines:
        print(line, flush=True)
        text += line + "\n"
    print()
    if page:
        marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        pages = {each: each.read_text() for each in page.parent.glob(f"{page.stem}*.md")}
        places = [each for each, content in pages.items() for _ in marked.finditer(content)]
        if len(places) != 1:
            raise SystemExit(f"{page} needs one place marked <!-- {name} --> ... <!-- end -->")
        (place,) = places
        place.write_text(marked.sub(lambda match: match[1] + text + match[2], pages[place]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="default: all that can run")
    parser.add_argument("--cases", default="", metavar="REGEX", help="only cases with such a name")
    parser.add_argument(
        "--write", type=Path, metavar="PAGE", help="update this page and its details"
    )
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
    if arguments.write and "jobs" in tables:
        importlib.import_module("benchmarks.chart").write(arguments.write)


if __name__ == "__main__":
    main()
