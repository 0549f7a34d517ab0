"""Arrays in containers: lists, tuples, dicts and the results of timefreq, to any depth."""

import dataclasses
from collections.abc import Callable
from typing import Any

from .._transforms.timefreq.result import Result


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """A like tree of ``function`` of each leaf, and of those at the same place in ``others``."""
    trees = tree, *others
    if isinstance(tree, dict):
        return {key: mapped(function, *[each[key] for each in trees]) for key in tree}
    if isinstance(tree, (list, tuple)):
        entries = [mapped(function, *each) for each in zip(*trees, strict=True)]
        return type(tree)(*entries) if hasattr(tree, "_fields") else type(tree)(entries)
    if isinstance(tree, Result):
        names = [field.name for field in dataclasses.fields(tree) if field.repr]
        fields = [{name: getattr(each, name) for name in names} for each in trees]
        return dataclasses.replace(tree, **mapped(function, *fields))
    return function(*trees)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def rebuilt(tree: Any, new_leaves: list[Any]) -> Any:
    remaining = iter(new_leaves)
    return mapped(lambda _: next(remaining), tree)
