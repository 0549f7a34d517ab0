"""Warnings about arguments, attributed to the line that passed them."""

import inspect
import warnings

import torch


def warn(message: str, category: type[Warning]) -> None:
    # Under torch.compile, a warning would break the graph.
    if torch.compiler.is_dynamo_compiling():
        return
    frame, stacklevel = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("ptwt_fast."):
        frame, stacklevel = frame.f_back, stacklevel + 1
    warnings.warn(message, category, stacklevel=stacklevel)
