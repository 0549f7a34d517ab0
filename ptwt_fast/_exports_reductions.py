from ._transforms.denoising import denoise, estimate_sigma
from ._transforms.features import feature_names, features
from ._transforms.shrinkage import shrink

__all__ = ["denoise", "estimate_sigma", "feature_names", "features", "shrink"]
