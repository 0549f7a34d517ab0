"""Turns the name of a kernel into code for one GPU architecture."""

import functools
import hashlib
from pathlib import Path

from ... import _native
from .cache import read_entry, write_entry
from .nvrtc import Binary, Nvrtc, UnavailableError

INCLUDE_DIRECTORY = Path(_native.__file__).with_name("_include")

# The kernels take their parameters as __grid_constant__, which older GPUs lack.
_OLDEST_ARCHITECTURE = 70


@functools.cache
def kernel_sources() -> dict[str, str]:
    """The text of every header, by the name under which it is included."""
    paths = sorted(path for path in INCLUDE_DIRECTORY.rglob("*") if path.suffix in (".h", ".cuh"))
    return {path.relative_to(INCLUDE_DIRECTORY).as_posix(): path.read_text() for path in paths}


def choose_target(architecture: int, nvrtc: Nvrtc) -> str:
    """The GPU's own machine code if NVRTC knows it, else PTX for the driver to finish."""
    usable = [each for each in nvrtc.architectures if each >= _OLDEST_ARCHITECTURE]
    if architecture in usable:
        return f"sm_{architecture}"
    older = [each for each in usable if each < architecture]
    if older:
        return f"compute_{max(older)}"
    remedy = (
        "Install a build of torch for an older version of CUDA."
        if architecture >= _OLDEST_ARCHITECTURE
        else "They need a newer GPU."
    )
    raise UnavailableError(
        f"The GPU is an sm_{architecture}, but NVRTC {nvrtc.version[0]}.{nvrtc.version[1]} "
        f"compiles the kernels only for sm_{min(usable)} and newer. {remedy}"
    )


class Compiler:
    def __init__(self, nvrtc: Nvrtc, architecture: int) -> None:
        self.nvrtc = nvrtc
        self.target = choose_target(architecture, nvrtc)
        # NVRTC's defaults keep IEEE arithmetic: no fast-math, no flushing of denormals.
        self.options = (f"--gpu-architecture={self.target}", "--std=c++17", "-default-device")
        self._fingerprint = hashlib.sha256(
            repr((nvrtc.version, self.options, kernel_sources())).encode()
        ).hexdigest()

    def build(self, header: str, kernel: str) -> Binary:
        key = hashlib.sha256(f"{self._fingerprint} {header} {kernel}".encode()).hexdigest()
        binary = read_entry(key)
        if binary is None:
            source = f'#include "{header}"\n'
            binary, _ = self.nvrtc.compile(source, kernel, kernel_sources(), self.options)
            write_entry(key, binary)
        return binary
