"""Checks and times the transforms on a GPU. Run `python -m benchmarks --help`."""
