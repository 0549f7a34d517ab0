"""Shrinkage with thresholds that follow from each instance's own noise."""

from collections.abc import Sequence
from typing import Any, Final

from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for, check_default_axis
from ..._arguments.gains import check_stable
from ..._arguments.integers import axes_tuple
from ..._arguments.modes import Modes
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.description import cascade_of, warn_if_too_deep
from ..._ops.dispatch import run
from ..._runtime.routing import chosen_backend
from ..dualtree.as_option import dual_tree_of
from .arguments import per_instance, tabulated
from .bandwise import TRANSFORMS, denoised_bandwise
from .dual_tree import denoised_in_tree
from .gains import band_gains
from .jobs import JOB_METHODS, NoiseEstimate
from .noise import finest_level, sigma_of
from .rules import KINDS
from .shrink import fused, shrinkage_cascade, with_banks

METHODS: Final = ("BayesShrink", "VisuShrink", "Minimax", "SURE", "FDR")
NOISES: Final = ("global", "level")

# The coarsest levels have few coefficients, and those are mostly signal.
_SPARED_LEVELS: Final = 3
# The filters of the dual tree are long, so its deepest level is less coarse.
_SPARED_TREE_LEVELS: Final = 1


def estimate_sigma(
    data: Array,
    wavelet: Wavelets = "db2",
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
) -> Array:
    """The standard deviation of the white Gaussian noise in each instance, without ``axes``.

    It follows from the median magnitude of the finest details that are high-pass along all
    ``axes``. The details of flat regions and of gaps (NaN or infinity) do not count. For coarse
    data, such as low counts, it follows from the differences of neighbouring values instead. The
    result is 0 for flat data without noise, and NaN if the gaps leave no detail. It is real, and
    float32 for half types.
    """
    signal = arrays.to_tensor("data", data)
    chosen = axis_for(data, axes, "axes")
    cascade = cascade_of(wavelet, mode, axes_tuple(chosen), signal.shape, 1)
    check_default_axis(axes, signal.shape, chosen)
    if not all(cascade.taps):
        return arrays.like(data, [sigma_of(signal, wavelet, cascade)])[0]
    job = NoiseEstimate(cascade, chosen_backend(), finest_level(signal, wavelet, cascade.axes))
    return arrays.like(data, run(job, [signal]))[0]


def denoise(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    method: str = "BayesShrink",
    kind: str | None = None,
    sigma: Any = None,
    noise: str = "global",
    transform: str = "dwt",
) -> Array:
    """``shrink``, with thresholds for the Gaussian noise in each instance of the batch.

    For n values along ``axes``, ``method`` gives each band this threshold:

    * ``"BayesShrink"``: sigma^2 / sqrt(mean square - sigma^2);
    * ``"VisuShrink"``: sigma * sqrt(2 ln n), which smooths most;
    * ``"Minimax"``: sigma * (0.3936 + 0.1829 log2 n), or 0 for n up to 32;
    * ``"SURE"``: the one with the least estimated squared error, if it is soft;
    * ``"FDR"``: the one above which 5% of the coefficients are expected to be noise.

    ``kind`` defaults to ``"soft"``, but for FDR to ``"hard"``. ``sigma`` is a number or an array
    with a value per instance, and defaults to ``estimate_sigma`` with this wavelet and mode. For
    coloured noise, ``noise="level"`` takes each band's sigma from its own median instead. ``level``
    defaults to three less than ``dwtn_max_level``, and at least 1.

    ``transform="modwt"`` is *cycle spinning*: it averages over all shifts of the data, which takes
    longer and leaves less error, most of all with ``method="VisuShrink"`` and ``kind="hard"``.
    ``transform="dtcwt"`` shrinks the magnitudes of the dual tree, as in ``shrink``. It takes the
    noise as white, estimates it with db2, and by default spares one level.

    With a biorthogonal wavelet, sigma is scaled to the noise that each band receives. A wavelet
    that amplifies what thresholds change, as bior3.1 and rbio3.1 do, is refused. A gap (NaN) spoils
    only the values that its filters reach.
    """
    signal = arrays.to_tensor("data", data)
    method, noise = choice("method", method, METHODS), choice("noise", noise, NOISES)
    kind = ("hard" if method == "FDR" else "soft") if kind is None else choice("kind", kind, KINDS)
    transform = choice("transform", transform, TRANSFORMS)
    axes = axis_for(data, axes, "axes")
    if transform == "dtcwt":
        if noise != "global":
            raise ValueError(f'noise must be "global" for transform="dtcwt", got {noise!r}')
        tree = dual_tree_of(wavelet, mode, level, axes, signal, _SPARED_TREE_LEVELS)
        sigma = estimate_sigma(signal, axes=tree.axes) if sigma is None else sigma
        return arrays.like(data, [denoised_in_tree(signal, tree, kind, method, sigma)])[0]
    cascade = shrinkage_cascade(wavelet, mode, axes, signal.shape, level, _SPARED_LEVELS)
    check_stable(wavelet, len(cascade.axes))
    if method not in JOB_METHODS or noise == "level" or transform == "modwt":
        if noise == "level" and sigma is not None:
            raise ValueError(
                'sigma must be None with noise="level", which estimates it for each band'
            )
        estimates = "all" if noise == "level" else "finest" if sigma is None else "none"
        sigma = estimate_sigma(signal, wavelet, mode, cascade.axes) if sigma is None else sigma
        options = {"method": method, "sigma": sigma, "estimates": estimates}
        result = denoised_bandwise(signal, wavelet, cascade, transform, kind, **options)
    else:
        result = _denoised(signal, wavelet, cascade, method, kind, sigma)
    warn_if_too_deep(cascade, signal.shape, level)
    return arrays.like(data, [result])[0]


def _denoised(
    signal: Tensor, wavelet: Wavelets, cascade: Cascade, method: str, kind: str, sigma: Any
) -> Tensor:
    """``denoise`` of white noise in the decimated transform, by one of ``JOB_METHODS``."""
    axes, gains = cascade.axes, band_gains(signal, wavelet, cascade)
    if not all(cascade.taps):
        sigma = sigma_of(signal, wavelet, cascade) if sigma is None else sigma
        value = per_instance("sigma", sigma, signal, axes)
        return with_banks(signal, wavelet, cascade, method, kind, [value * gain for gain in gains])

    numbers, _ = tabulated(gains, axes)
    if sigma is None:
        finest = finest_level(signal, wavelet, axes)
        return fused(signal, wavelet, cascade, method, kind, numbers, [], finest)
    (factor,), tables = tabulated([per_instance("sigma", sigma, signal, axes)], axes)
    numbers = tuple([factor * number for number in numbers])
    return fused(signal, wavelet, cascade, method, kind, numbers, tables)
