"""Time-frequency analysis: the continuous transform in hertz, and what is built on it.

Inside this package, frequencies are in cycles per sample and times are in samples. A *row* is one
frequency of a result, with its filter.

- ``wavelets`` has the public wavelets, ``forms`` their formulas, and ``filters`` their taps.
- ``operations`` has the maps and jobs, which run on the continuous family's kernels.
- ``analysis`` checks the arguments that all functions share, and ``result`` is what they return.
- Each other file is named for its public function.
"""
