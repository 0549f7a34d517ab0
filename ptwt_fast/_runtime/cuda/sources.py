"""The source text of the kernels.

The extension module comes with a copy of the headers, as they were when it was built. A checkout
reads them from csrc/ instead, so that an edit to a kernel needs no rebuild.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path

from ... import _native

_BUILT = Path(_native.__file__).with_name("_include")
_CHECKOUT = Path(__file__).parents[3] / "csrc"
SOURCE_DIRECTORY = _CHECKOUT if (_CHECKOUT / "cuda/device/intrinsics.cuh").exists() else _BUILT


def _code_of(path: Path) -> list[str] | None:
    """The file's words, without its comments."""
    return re.sub("//.*", "", path.read_text("utf-8")).split() if path.exists() else None


@functools.cache
def read_header(name: str) -> str:
    path = SOURCE_DIRECTORY / name
    # The planners were compiled with the .h files. They fill the structs that the kernels read.
    if path.suffix == ".h" and _code_of(path) != _code_of(_BUILT / name):
        raise RuntimeError(
            f"{path} has changed since the extension module was built. "
            "Build that again, with `make demo` for example."
        )
    return path.read_text("utf-8")


def included_headers(source: str, read: Callable[[str], str] = read_header) -> dict[str, str]:
    """The text of every header that ``source`` includes, directly or not, by its name."""
    headers: dict[str, str] = {}
    unread = [source]
    while unread:
        for name in re.findall(r'^ *#include "(.+?)"', unread.pop(), re.MULTILINE):
            if name not in headers:
                headers[name] = read(name)
                unread.append(headers[name])
    return headers
