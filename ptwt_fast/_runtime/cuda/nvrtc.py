"""NVIDIA's run-time compiler, through ctypes."""

import ctypes
import functools
import importlib.metadata
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# NVIDIA's packages of NVRTC, by major version of CUDA.
_WHEELS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


class UnavailableError(RuntimeError):
    """The kernels cannot run here. The message gives the cause and the remedy."""


class Binary(NamedTuple):
    image: bytes  # a cubin, or PTX
    symbol: str  # the kernel's mangled name


class Nvrtc:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.nvrtcGetErrorString.restype = ctypes.c_char_p

        major, minor = ctypes.c_int(), ctypes.c_int()
        self._call("nvrtcVersion", ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)

        # NVRTC opens its other half by name when it first compiles, and a wheel's directory is on
        # no search path. Opening it now also finds a broken installation while we can fall back.
        name = f"libnvrtc-builtins.so.{major.value}.{minor.value}"
        beside = _path_of(library.nvrtcVersion).with_name(name)
        self._builtins = ctypes.CDLL(str(beside) if beside.exists() else name)

        count = ctypes.c_int()
        self._call("nvrtcGetNumSupportedArchs", ctypes.byref(count))
        architectures = (ctypes.c_int * count.value)()
        self._call("nvrtcGetSupportedArchs", architectures)
        self.architectures: tuple[int, ...] = tuple(architectures)

    def compile(
        self, source: str, kernel: str, headers: Mapping[str, str], options: Sequence[str]
    ) -> tuple[Binary, str]:
        """Instantiates ``kernel``, and returns it with the compiler's log."""
        program = ctypes.c_void_p()
        self._call(
            "nvrtcCreateProgram",
            ctypes.byref(program),
            source.encode(),
            b"kernel.cu",
            len(headers),
            _strings(headers.values()),
            _strings(headers),
        )
        try:
            self._call("nvrtcAddNameExpression", program, kernel.encode())
            status = self._library.nvrtcCompileProgram(program, len(options), _strings(options))
            log = self._read(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            if status != 0:
                raise RuntimeError(f"NVRTC {self.version} could not compile {kernel}:\n{log}")

            symbol = ctypes.c_char_p()
            self._call("nvrtcGetLoweredName", program, kernel.encode(), ctypes.byref(symbol))
            # There is no cubin for a virtual architecture.
            image = self._read(program, "CUBIN") or self._read(program, "PTX")
            return Binary(image, (symbol.value or b"").decode()), log
        finally:
            self._library.nvrtcDestroyProgram(ctypes.byref(program))

    def _read(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"nvrtcGet{what}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        if size.value:
            self._call(f"nvrtcGet{what}", program, buffer)
        return buffer.raw

    def _call(self, name: str, *arguments: Any) -> None:
        status = getattr(self._library, name)(*arguments)
        if status != 0:
            raise RuntimeError(
                f"{name} failed: {self._library.nvrtcGetErrorString(status).decode()}"
            )


def _path_of(function: Any) -> Path:
    """The shared library that defines a function."""
    info = (ctypes.c_char_p * 4)()  # a Dl_info, whose first member is the path
    ctypes.CDLL("libdl.so.2").dladdr(function, info)
    return Path(os.fsdecode(info[0] or b"")).resolve()


def _strings(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def _from_wheel(cuda_major: int) -> ctypes.CDLL:
    files = importlib.metadata.files(_WHEELS[cuda_major]) or ()
    for file in files:
        if file.name == f"libnvrtc.so.{cuda_major}":
            return ctypes.CDLL(str(file.locate()))
    raise OSError(f"{_WHEELS[cuda_major]} holds no library")


def _from_pathfinder() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)


def _openers(cuda_major: int | None) -> Iterator[Callable[[], ctypes.CDLL]]:
    for major in [cuda_major] if cuda_major else sorted(_WHEELS, reverse=True):
        name = f"libnvrtc.so.{major}"
        yield functools.partial(ctypes.CDLL, name, os.RTLD_NOLOAD)  # the copy that torch has loaded
        if major in _WHEELS:
            yield functools.partial(_from_wheel, major)
        yield functools.partial(ctypes.CDLL, name)
    # It knows conda and CUDA toolkits, but cannot be asked for a version.
    yield _from_pathfinder


def find_nvrtc(cuda_major: int | None) -> Nvrtc:
    """The NVRTC of that major version of CUDA, or else any that is installed."""
    for open_library in _openers(cuda_major):
        try:
            return Nvrtc(open_library())
        except (ImportError, OSError, RuntimeError, AttributeError):
            continue
    package = _WHEELS.get(cuda_major or 0, "nvidia-cuda-nvrtc")
    raise UnavailableError(
        "NVRTC, which compiles the kernels, was not found or is incomplete. "
        f"Install it with `pip install {package}`."
    )
