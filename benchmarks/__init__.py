"""Checks and times the transforms. Run `python -m benchmarks --help`."""
