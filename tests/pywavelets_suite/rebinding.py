"""Puts our functions in the place of PyWavelets', and makes its own raise."""

import contextlib
import functools
import inspect
import sys

import pytest
import pywt

import ptwt_fast

# The rest of pywt.__all__ is simply re-exported.
OURS = [name for name in pywt.__all__ if getattr(ptwt_fast, name) is not getattr(pywt, name)]

_KERNEL_MODULES = "pywt._extensions._dwt", "pywt._extensions._swt"


def _forbidden(*arguments, **keywords):
    # This code runs with the globals of the function that it replaces. No `except Exception`, of
    # theirs or ours, can swallow pytest's outcome.
    __import__("pytest").fail("a function of PyWavelets itself was called")


def _noting(name, function, called):
    @functools.wraps(function)
    def noted(*arguments, **keywords):
        called.add(name)
        return function(*arguments, **keywords)

    return noted


@contextlib.contextmanager
def rebound():
    """Yields a set, which collects the names of ours that are called through ``pywt``."""
    called = set()
    with pytest.MonkeyPatch.context() as patch:
        for name in OURS:
            ours, theirs = getattr(ptwt_fast, name), getattr(pywt, name)
            if inspect.isclass(ours):
                patch.setattr(ours, "__init__", _noting(name, ours.__init__, called))
                theirs = theirs.__init__
            else:
                ours = _noting(name, ours, called)
            patch.setattr(pywt, name, ours)
            # One test spells out the private module.
            if inspect.isfunction(ours):
                patch.setattr(inspect.getmodule(theirs), name, ours)
            # Replacing the code also stops a caller who has the function under another name.
            if inspect.isfunction(theirs) and theirs.__closure__ is None:
                patch.setattr(theirs, "__code__", _forbidden.__code__)
        yield called


def compiled_transforms_held_by(package):
    """PyWavelets' compiled functions cannot be made to raise, but nobody may hold one."""
    return [
        f"{module_name}.{name}"
        for module_name, module in list(sys.modules.items())
        if module_name.partition(".")[0] == package
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) in _KERNEL_MODULES
        or (inspect.ismodule(value) and value.__name__.startswith("pywt._"))
    ]
