"""Finds what the families' folders contribute to the tests that all of them share.

A folder of ``tests/`` takes part by having a file of the right name, so there is no list to extend.
"""

import importlib
from pathlib import Path

TESTS = Path(__file__).parents[1]


def modules_named(name):
    """Each ``tests/<family>/<name>.py``, imported, by family."""
    families = sorted(path.parent.name for path in TESTS.glob(f"*/{name}.py"))
    return {family: importlib.import_module(f"tests.{family}.{name}") for family in families}
