"""A CUDA build of torch loads NVRTC. Beside another build, the tests load that of a wheel."""

import ctypes
import importlib.metadata
from pathlib import Path

import torch

NVRTC_WHEELS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


def nvrtc_path(major):
    """Where NVIDIA's wheel for that major version of CUDA has the library, or None without it."""
    for wheel in importlib.metadata.distributions(name=NVRTC_WHEELS[major]):
        (file,) = [each for each in wheel.files if each.name == f"libnvrtc.so.{major}"]
        return Path(file.locate())
    return None


if not torch.version.cuda and (_path := nvrtc_path(13)):
    ctypes.CDLL(_path)
