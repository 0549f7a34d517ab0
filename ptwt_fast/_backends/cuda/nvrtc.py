"""NVIDIA's run-time compiler, through ctypes."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple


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


def _strings(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def _openers(cuda_major: int | None) -> Iterator[Callable[[], ctypes.CDLL]]:
    name = f"libnvrtc.so.{cuda_major}" if cuda_major else "libnvrtc.so"

    def through_pathfinder() -> ctypes.CDLL:
        # It also loads NVRTC's builtins library, which a bare dlopen of the wheel's copy misses.
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)

    yield lambda: ctypes.CDLL(name, mode=os.RTLD_NOLOAD)  # the copy that torch has loaded
    yield through_pathfinder
    yield lambda: ctypes.CDLL(name)


def find_nvrtc(cuda_major: int | None) -> Nvrtc:
    """The NVRTC of torch's major version of CUDA, or else any that is installed."""
    for open_library in _openers(cuda_major):
        try:
            return Nvrtc(open_library())
        except (ImportError, OSError, RuntimeError, AttributeError):
            continue
    package = "nvidia-cuda-nvrtc-cu12" if cuda_major == 12 else "nvidia-cuda-nvrtc"
    raise UnavailableError(
        "NVRTC, which compiles the kernels, was not found. "
        f"Install it with `pip install {package} cuda-pathfinder`."
    )
