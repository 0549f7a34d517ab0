"""Puts our transforms under the names of other libraries, for code whose imports cannot change.

A library that can be imported is edited in place, so that modules which have imported it already
follow, and all that we do not replace stays. One that cannot be imported gets our modules under its
names in ``sys.modules``.
"""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, Final

from .._arguments.choices import choice
from .._arguments.warn import warn

_REPLACEMENTS: Final = {
    "pywt": "ptwt_fast",
    "ptwt": "ptwt_fast.compat.ptwt",
    "pytorch_wavelets": "ptwt_fast.compat.pytorch_wavelets",
}
# An original's dual tree stays, since ours lacks its tables and so would change a program's values.
_DUAL_TREE: Final = tuple(
    f"ptwt_fast.compat.pytorch_wavelets.{name}." for name in ("dtcwt", "scatternet")
)
_MOST_NAMES_IN_WARNING: Final = 8

# A function or class, and the one that takes its place.
Swap = tuple[Any, Any]

# What has been done for each library, so that it can be undone: its swaps, and the names in
# ``sys.modules`` that were given our modules.
_swaps: Final[dict[str, list[Swap]]] = {}
_aliases: Final[list[str]] = []


def install(*libraries: str) -> list[str]:
    """Makes ``pywt``, ``ptwt`` and ``pytorch_wavelets`` use our transforms in this process.

    ``libraries`` names some of the three, and defaults to all. They may have been imported already,
    and the last two need not be installed. What has no counterpart here stays as it is, such as
    versions and private helpers. So does an installed dual-tree transform, whose filters we lack.

    A name that was bound earlier, as by ``from pywt import wavedec``, keeps the original. Those
    that are globals of a module are returned, as ``"module.name"``, and named in a warning.
    """
    chosen = [choice("each library", name, tuple(_REPLACEMENTS)) for name in libraries]
    for library in chosen or _REPLACEMENTS:
        if library not in _swaps:
            _swaps[library] = _take_over(library)
    unreached = _rebind([swap for swaps in _swaps.values() for swap in swaps])
    if unreached:
        more = len(unreached) - _MOST_NAMES_IN_WARNING
        names = ", ".join(unreached[:_MOST_NAMES_IN_WARNING]) + f" and {more} more" * (more > 0)
        warn(
            f"install() cannot reach names that were bound before it: {names}. They keep the "
            "original library's code. Call install() before those modules are imported.",
            UserWarning,
        )
    return unreached


def uninstall() -> None:
    """Undoes every ``install``. A name that was bound in between keeps our function."""
    _rebind([(ours, theirs) for swaps in _swaps.values() for theirs, ours in swaps])
    for name in _aliases:
        sys.modules.pop(name, None)
    _swaps.clear()
    _aliases.clear()


def _take_over(library: str) -> list[Swap]:
    """The swaps for a library. If it cannot be imported, our modules take its names instead."""
    modules = _our_modules(library)
    # This is also the case of pytorch_wavelets beside a setuptools without pkg_resources.
    if _imported(library) is None:
        sys.modules.update(modules)
        _aliases.extend(modules)
        return []

    swaps = []
    for path, module in modules.items():
        original = _imported(path)
        for name, ours in vars(module).items():
            theirs = getattr(original, name, ours)
            if theirs is not ours and not name.startswith("_") and _is_replacement(ours):
                swaps.append((theirs, ours))
    return swaps


def _our_modules(library: str) -> dict[str, ModuleType]:
    """Our public modules for a library, by the paths that they have in the original."""
    root = _REPLACEMENTS[library]
    package = importlib.import_module(root)
    modules = {library: package}
    # PyWavelets has all its transforms at the top, and our subpackages are none of its.
    if library != "pywt":
        for found in pkgutil.walk_packages(package.__path__, f"{root}."):
            if "._" not in found.name:
                path = library + found.name.removeprefix(root)
                modules[path] = importlib.import_module(found.name)
    return modules


def _imported(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def _is_replacement(value: Any) -> bool:
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return False
    module = value.__module__
    return module.partition(".")[0] == "ptwt_fast" and not module.startswith(_DUAL_TREE)


def _rebind(swaps: Sequence[Swap]) -> list[str]:
    """Makes the swaps in the libraries' own modules, and returns the names left elsewhere."""
    by_identity = {id(old): new for old, new in swaps}
    unreached = []
    for path, names in _namespaces():
        package = path.partition(".")[0]
        for name, value in list(names.items()):
            if id(value) not in by_identity or package == "ptwt_fast":
                continue
            if package not in _REPLACEMENTS:
                unreached.append(f"{path}.{name}")
            # Pickles of PyWavelets' packet trees name their classes by a private module, and hold a
            # state that only those classes can read.
            elif not (path.startswith("pywt.") and inspect.isclass(value)):
                names[name] = by_identity[id(value)]
    return sorted(unreached)


def _namespaces() -> Iterator[tuple[str, dict[str, Any]]]:
    """The globals of each loaded module, once, with the module's own name."""
    modules = {id(module): module for module in list(sys.modules.values())}
    for module in modules.values():
        # Both ``isinstance`` and ``vars`` would make a lazy module load.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            yield str(names.get("__name__")), names
