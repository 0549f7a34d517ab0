"""How the parameter of a module that several layers share is saved and loaded.

A ``state_dict`` lists such a parameter under the name of each layer, and safetensors refuses
entries that share memory. So only the first entry is the parameter itself, and the others are
copies. A copy does not follow later changes, so a load reads only the first entry that it finds.
One is enough, which is all that ``safetensors.torch.save_model`` keeps of shared entries.
"""

from dataclasses import dataclass, field
from typing import Any, Final
from weakref import WeakKeyDictionary

import torch

from .._runtime.torch_private import hold_their_values


@dataclass
class _Load:
    """What a module has met in one call of ``load_state_dict``."""

    missing: list[str]  # torch gives this one list to all modules, so it identifies the call
    absent: list[str] = field(default_factory=list)  # the module's own keys in that list
    is_done: bool = False


_last_loads: Final[WeakKeyDictionary[torch.nn.Module, _Load]] = WeakKeyDictionary()


def copy_if_listed(state: dict[str, Any], prefix: str, name: str) -> None:
    """Replaces the entry that has just been saved by a copy, if an earlier one has its memory."""
    entries = [each for key, each in state.items() if key.endswith(name)]
    addresses = [each.data_ptr() for each in entries if hold_their_values([each])]
    own = state.get(prefix + name)
    if own is not None and hold_their_values([own]) and addresses.count(own.data_ptr()) > 1:
        state[prefix + name] = own.clone()


def is_loaded(module: torch.nn.Module, key: str, is_present: bool, missing: list[str]) -> bool:
    """Whether the present load has read the module's parameter before it came to ``key``.

    If not and ``key`` is present, the caller reads it, and its earlier keys are no longer missing.
    """
    load = _last_loads.get(module)
    if load is None or load.missing is not missing:
        load = _last_loads[module] = _Load(missing)
    if load.is_done:
        return True
    if is_present:
        load.is_done = True
        missing[:] = [each for each in missing if each not in load.absent]
    else:
        load.absent.append(key)
    return False
