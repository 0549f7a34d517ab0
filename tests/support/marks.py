"""Marks for costly repetitions among the cases of ``pytest.mark.parametrize``."""

import pytest


def thorough(*values):
    """One case, which runs only with --thorough."""
    return pytest.param(*values, marks=pytest.mark.thorough)


def more_variants(*values):
    """One case, which runs on the CPU and on a GPU, but is emulated only with --thorough."""
    return pytest.param(*values, marks=pytest.mark.more_variants)
