"""The error that each way of denoising leaves. This prints the table of docs/denoising.md."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray
from scipy.signal import lfilter

import ptwt_fast

from .__main__ import markdown

LENGTH, DRAWS, SIGNAL_STD = 1024, 40, 4
NAMES = "Blocks", "Bumps", "HeaviSine", "Doppler", "ECG"
SPUN = {"transform": "modwt"}
WAYS: list[dict[str, Any]] = [
    {},
    {"method": "SURE"},
    {"method": "FDR"},
    {"method": "Minimax"},
    {"method": "Minimax", "kind": "garrote"},
    {"method": "VisuShrink"},
    {"method": "VisuShrink", "kind": "hard"},
    {"noise": "level"},
    SPUN,
    SPUN | {"method": "SURE"},
    SPUN | {"method": "VisuShrink", "kind": "hard"},
    SPUN | {"method": "FDR"},
    SPUN | {"method": "FDR", "level": 6},
    SPUN | {"method": "FDR", "noise": "level"},
]


def _clean() -> NDArray[Any]:
    signals = [*[pywt.data.demo_signal(name, LENGTH) for name in NAMES[:-1]], pywt.data.ecg()]
    return np.stack([SIGNAL_STD * each / each.std() for each in signals])[:, None]


def _errors(noise: NDArray[Any], way: dict[str, Any]) -> NDArray[Any]:
    """The root mean square error for each signal."""
    clean = _clean()
    found = ptwt_fast.denoise(clean + noise, "sym4", **way)
    return np.sqrt(np.square(found - clean).mean((1, 2)))


def methods_table() -> Iterator[Sequence[str]]:
    white = np.random.default_rng(0).normal(size=(len(NAMES), DRAWS, LENGTH))
    # Neighbours have a correlation of 0.8, and the variance is 1 again.
    red = lfilter([0.6], [1, -0.8], white)
    yield "Options", *NAMES, "Mean", "Mean in red noise"
    for way in WAYS:
        errors = _errors(white, way)
        options = ", ".join(f"{name}={value!r}" for name, value in way.items()).replace("'", '"')
        cells = [f"{each:.2f}" for each in (*errors, errors.mean(), _errors(red, way).mean())]
        yield f"`{options}`" if way else "none", *cells


if __name__ == "__main__":
    print(*markdown(methods_table()), sep="\n")
