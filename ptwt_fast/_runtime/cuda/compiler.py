"""Turns the name of a kernel into code for one GPU architecture."""

import hashlib

from .cache import read_entry, write_entry
from .nvrtc import Binary, Nvrtc, UnavailableError
from .sources import included_headers

# The kernels take their parameters as __grid_constant__, which older GPUs lack.
_OLDEST_ARCHITECTURE = 70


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

    def options(self, is_architecture_specific: bool = False) -> tuple[str, ...]:
        target = self.target + "a" * is_architecture_specific
        # NVRTC's defaults keep IEEE arithmetic: no fast-math, no flushing of denormals.
        return (f"--gpu-architecture={target}", "--std=c++17", "-default-device")

    def build(self, header: str, kernel: str, is_architecture_specific: bool = False) -> Binary:
        source = f'#include "{header}"\n'
        headers, options = included_headers(source), self.options(is_architecture_specific)
        inputs = repr((self.nvrtc.version, source, kernel, headers, options))
        key = hashlib.sha256(inputs.encode()).hexdigest()
        binary = read_entry(key)
        if binary is None:
            binary, _ = self.nvrtc.compile(source, kernel, headers, options)
            write_entry(key, binary)
        return binary
