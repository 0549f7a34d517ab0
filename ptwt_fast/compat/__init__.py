"""Replacements for the PyTorch wavelet libraries, each with its original's names and defaults.

``from ptwt_fast.compat import ptwt`` and ``from ptwt_fast.compat import pytorch_wavelets``. For
code whose imports cannot be changed, there is ``install()``.
"""

from ._install import install, uninstall

__all__ = ["install", "uninstall"]
