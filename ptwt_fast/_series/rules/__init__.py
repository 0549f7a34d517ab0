"""The rule of each public function that PyWavelets lacks, and of ``cwt``, by module and name."""

from typing import Final

from ..._arguments.labels import Along, Resampled
from ..call import Rule
from . import continuous, decimated, denoising, features, stationary, timefreq
from .kinds import Unstacking

RULES: Final[dict[str, dict[str, Rule]]] = {
    "ptwt_fast": {
        "cwt": continuous.Cwt(),
        "denoise": denoising.Denoise(),
        "dtcwt": decimated.Dtcwt(),
        "estimate_sigma": denoising.EstimateSigma(),
        "features": features.Features(),
        "icwt": Unstacking("scale", Along),
        "idtcwt": decimated.Idtcwt(),
        "imodwt": stationary.Imodwt(),
        "lowpass": stationary.Lowpass(),
        "modwt": stationary.Modwt(),
        "shrink": denoising.Shrink(),
        "wavedec3": decimated.Decimating(),
        "wavelet_correlation": stationary.Correlation(),
        "wavelet_variance": stationary.Variance(),
        "waverec3": decimated.DecimatedSynthesis(),
        "wpdec": decimated.Wpdec(),
        "wprec": Unstacking("band", Resampled),
    },
    "ptwt_fast.timefreq": {
        "coherence": timefreq.TransformOfPair(),
        "inverse": timefreq.Inverse(),
        "red_noise_level": timefreq.RedNoiseLevel(),
        "ridges": timefreq.OfRidges(),
        "synchrosqueeze": timefreq.Transform(),
        "transform": timefreq.Transform(),
    },
}
