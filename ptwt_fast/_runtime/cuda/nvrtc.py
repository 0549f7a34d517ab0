"""NVIDIA's run-time compiler, through ctypes.

``cuda.bindings`` would do as well, but an environment has it for one major version of CUDA only,
and the tests compile with two.
"""

import ctypes
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import system


class UnavailableError(RuntimeError):
    """The kernels cannot run here. The message gives the cause and the remedy."""


class Binary(NamedTuple):
    image: bytes  # a cubin, or PTX
    symbol: str  # the kernel's mangled name


class Nvrtc:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._library.nvrtcGetErrorString.restype = ctypes.c_char_p

        major, minor = ctypes.c_int(), ctypes.c_int()
        self._call("nvrtcVersion", ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)

        # NVRTC opens its other half by name when it first compiles, and a wheel's directory is on
        # no search path. Opening it now also finds a broken installation while we can fall back.
        name = system.nvrtc_builtins(*self.version)
        beside = path.resolve().with_name(name)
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


def _strings(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)
