"""Designs the Q-shift filters, and writes ``ptwt_fast/_transforms/dualtree/designed.py``.

    python scripts/design_qshift.py        # needs SciPy

The method is Kingsbury's minimisation of energy in the frequency domain. A low-pass filter of m
taps, interleaved with its own reverse, is a symmetric filter of 2m taps at twice the rate. If that
one is a good low-pass filter, its two halves sample one smooth curve, a quarter of a sample to
either side of its centre. So we minimise its energy in a stop band, among all filters that are
orthonormal to their even shifts and have a zero at the Nyquist frequency. That problem has several
local minima. Of those near the lowest, we take the one whose transform depends least on shifts.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ptwt_fast._transforms.dualtree.filters import FIRST, qshift_high_pass

Vector = NDArray[np.float64]

# For each length, the lower edge of the stop band as a share of the Nyquist frequency.
EDGES = {10: 0.35, 14: 0.35, 16: 0.35, 18: 0.35, 32: 0.335}
STARTS = 24
TABLE = Path(__file__).parents[1] / "ptwt_fast/_transforms/dualtree/designed.py"


def stop_band(length: int, edge: float) -> Vector:
    """The matrix that takes the taps to the interleaved filter's response in the stop band."""
    frequencies = np.pi * np.linspace(edge, 1, 40 * length)
    # Tap i lies at 2i + 1 of the interleaved filter, whose centre is at length - 1/2.
    distances = 2 * np.arange(length) + 1.5 - length
    return np.cos(np.outer(frequencies, distances)) / np.sqrt(len(frequencies))


def violations(taps: Vector) -> Vector:
    """Zeros if the filter is orthonormal, and zero at the Nyquist frequency."""
    products = np.correlate(taps, taps, "full")[len(taps) - 1 :: 2]
    return np.array([products[0] - 1, *products[1:], taps[::2].sum() - taps[1::2].sum()])


def jacobian(taps: Vector) -> Vector:
    count = len(taps)
    shifts = [np.eye(count, k=lag) + np.eye(count, k=-lag) for lag in range(0, count, 2)]
    return np.array([*[shift @ taps for shift in shifts], (-1.0) ** np.arange(count)])


def aliasing(taps: Vector) -> float:
    """In decibels, how much of a band's reconstruction depends on shifts: the mean of 8 bands."""
    frequencies = np.linspace(0, 2 * np.pi, 1024, endpoint=False)

    def response(taps: Vector, spread: int = 1) -> Vector:
        offsets = (np.arange(len(taps)) - len(taps) // 2) * spread
        return np.exp(-1j * np.outer(frequencies, offsets)) @ taps

    analysis, synthesis = [response(np.array(each)) for each in FIRST["near_sym_b"]]
    ratios = []
    for last in (taps, np.array(qshift_high_pass(taps.tolist()))):
        for level in range(2, 6):
            # Term k is the gain from each frequency to the one k / 2^level of a turn away.
            terms = np.zeros((2**level, len(frequencies)), complex)
            for delay, order in ((0, -1), (1, 1)):
                path = response(last[::order], 2 ** (level - 1)) * np.exp(1j * delay * frequencies)
                for earlier in range(1, level - 1):
                    path *= response(taps[::order], 2**earlier)
                shifts = range(0, len(frequencies), len(frequencies) >> level)
                terms += [np.roll(path * analysis, k) * path.conj() * synthesis for k in shifts]
            energies = (abs(terms) ** 2).sum(1)
            ratios.append(10 * np.log10(energies[1:].sum() / energies[0]))
    return float(np.mean(ratios))


def design(length: int, edge: float) -> Vector:
    """The low-pass filter of tree a, whose delay is a quarter of a sample less than its centre."""
    response = stop_band(length, edge)

    # The energy spans many decades on the way to its minimum, so we minimise its logarithm.
    def cost(taps: Vector) -> tuple[float, Vector]:
        leak = response @ taps
        return np.log(leak @ leak), 2 * response.T @ leak / (leak @ leak)

    # We start from an ideal filter under windows of many widths, with some noise.
    times = np.arange(length) - (length - 1.5) / 2
    noise = np.random.default_rng(0)
    found = []
    for width in np.linspace(0.1, 0.6, STARTS) * length:
        start = np.sinc(times / 2) + noise.normal(0, 0.05, length)
        start *= np.exp(-0.5 * (times / width) ** 2)
        taps = minimize(
            cost,
            start / np.linalg.norm(start),
            jac=True,
            method="SLSQP",
            constraints={"type": "eq", "fun": violations, "jac": jacobian},
            options={"maxiter": 1000, "ftol": 1e-13},
        ).x
        # Newton's steps meet the constraints to the last digit.
        for _ in range(5):
            taps = taps - np.linalg.lstsq(jacobian(taps), violations(taps), rcond=None)[0]
        if abs(violations(taps)).max() < 1e-15:
            found.append(taps * np.sign(taps.sum()))
    least = min(cost(taps)[0] for taps in found)
    return min([taps for taps in found if cost(taps)[0] < least + np.log(1.3)], key=aliasing)


def main() -> None:
    lines = [
        '"""Q-shift low-pass filters of our design. scripts/design_qshift.py writes this file."""',
        "\nfrom typing import Final\n\n# fmt: off\nDESIGNED: Final = {",
    ]
    for length, edge in EDGES.items():
        taps = [f"{tap!r}," for tap in design(length, edge).tolist()]
        rows = [" " * 8 + " ".join(taps[i : i + 3]) for i in range(0, length, 3)]
        lines += [f'    "quarter{length}": (', *rows, "    ),"]
    TABLE.write_text("\n".join([*lines, "}", "# fmt: on", ""]))


if __name__ == "__main__":
    main()
