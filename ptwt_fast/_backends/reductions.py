"""The fused kernels of features and of shrinkage. Only the CUDA back end has them."""

from typing import Final

# csrc/cuda/kernels/row_arguments.h has the same two lists.
STATISTICS: Final = (
    "energy",
    "relative_energy",
    "mean",
    "mean_abs",
    "std",
    "rms",
    "max_abs",
    "skew",
    "kurtosis",
    "entropy",
    "zero_crossings",
)
KINDS: Final = ("soft", "hard", "garrote")
