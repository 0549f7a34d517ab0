"""Keeps pickles of our public functions loadable, wherever the functions are defined.

A pickle names a function by its module, as in a model that has ``self.f = ptwt_fast.dwt2``. So each
function calls the package its module. The pickles of version 0.1.0 name private modules instead,
and are led from those names to the same functions.
"""

import inspect
import sys
from types import ModuleType
from typing import Final

# In 0.1.0, these modules defined public functions. No module has these names any more.
_GONE: Final = (
    *("continuous_inverse", "fully_separable", "layout", "maximal_overlap", "multilevel"),
    *("multiresolution", "one_band", "padding", "shrinkage", "single_level", "sizes"),
    "thresholding",
)
# These did too, and their names are now those of families.
_FAMILIES: Final = {
    "continuous": ("cone_of_influence", "cwt"),
    "denoising": ("denoise", "estimate_sigma"),
    "features": ("feature_names", "features"),
    "packets": ("wpdec", "wprec"),
    "stationary": ("iswt", "iswt2", "iswtn", "swt", "swt2", "swt_max_level", "swtn"),
}


def settle_names(package: ModuleType) -> None:
    for name in package.__all__:
        function = getattr(package, name)
        if inspect.isfunction(function) and function.__module__.startswith("ptwt_fast._"):
            function.__module__ = package.__name__

    for module in ("_ops.routing", *[f"_transforms.{name}" for name in _GONE]):
        sys.modules[f"ptwt_fast.{module}"] = package
    for family, names in _FAMILIES.items():
        for name in names:
            setattr(sys.modules[f"ptwt_fast._transforms.{family}"], name, getattr(package, name))
