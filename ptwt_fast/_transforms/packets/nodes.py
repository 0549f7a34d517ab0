"""The nodes of a packet tree, with PyWavelets' behaviour.

A tree in which parents and children held each other would keep its tensors until Python next
collects cycles, by when a training loop has filled the GPU. So a node holds its parent, but of its
children only the ``__dict__``. The child is made anew around that if nobody else has kept it.
"""

import operator
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..decimated.sizes import dwtn_max_level
from . import batches

Attributes = dict[str, Any]
Path = str | tuple[str, ...]


class _Data:
    """The attribute ``data``. It has no ``__get__``, so a read goes straight to ``__dict__``."""

    def __set__(self, node: "BaseNode", data: Array) -> None:
        vars(node)["data"] = data
        # The subnodes stand for the earlier data, and a reconstruction would take them instead.
        if data is not None:
            node._subnodes = dict.fromkeys(node._subnodes)


class BaseNode:
    """A node of a packet tree: ``data``, and the subnodes that its bands become on demand.

    ``node[path]`` is a descendant, and may be assigned or deleted. A path joins the names of the
    nodes on the way, or is a tuple of them. Nodes also know their ``parent``, ``level``, ``path``,
    ``wavelet``, ``mode`` and ``axes``. The data may be a tensor, and then carries gradients.
    New data, other than None, discards the node's subnodes.
    """

    __module__ = "ptwt_fast"
    __slots__ = ("__dict__", "__weakref__", "_alive", "parent")

    PART_LEN: Any = None
    PARTS: Any = None
    data: Any = _Data()

    def __init__(self, parent: "BaseNode | None", data: Array, node_name: str) -> None:
        self.parent = parent
        self._alive: dict[str, weakref.ref[Self]] = {}
        self.wavelet: Any = parent and parent.wavelet
        self.mode: Any = parent and parent.mode
        self.axes: Any = parent and parent.axes
        self.level: int = parent.level + 1 if parent else 0
        self.path: str = parent.path + node_name if parent else ""
        vars(self)["data"] = data
        self._maxlevel: int | None = parent.maxlevel if parent else None
        self._data_shape = None if data is None else arrays.shape_of(data)
        self._subnodes: dict[str, Attributes | None] = dict.fromkeys(self._parts())

    @property
    def node_name(self) -> str:
        return self.path[-self.PART_LEN :]

    @property
    def path_tuple(self) -> tuple[str, ...]:
        """The names of the nodes from the root to this one."""
        return tuple(self._names(self.path))

    @property
    def maxlevel(self) -> int | None:
        """The deepest level. A tree without one takes it from the nearest node that has data."""
        if self._maxlevel is None:
            node: BaseNode | None = self
            while node is not None and self._maxlevel is None:
                self._maxlevel, node = node._own_maxlevel(), node.parent
        if self._maxlevel is None:
            self._maxlevel = self._maxlevel_from_below()
        return self._maxlevel

    @property
    def is_empty(self) -> bool:
        return self.data is None

    @property
    def has_any_subnode(self) -> bool:
        return any(self._subnodes.values())

    def decompose(self) -> tuple[Any, ...]:
        """Compute all subnodes from ``data``, in place of those there are, and return them."""
        self._check_may_descend()
        if self.is_empty:
            return tuple(self._child(part) or self._adopt(part, None) for part in self._subnodes)
        _decompose([self], replace=True)
        return tuple(self._children())

    def reconstruct(self, update: bool = False) -> Array:
        """The data that the deepest nodes below this one stand for. Absent nodes count as zeros.

        ``update`` makes it this node's ``data``. Each level takes one batched call.
        """
        levels: list[list[BaseNode]] = [[self]]
        while below := [child for node in levels[-1] for child in node._children()]:
            levels.append(below)
        values: dict[BaseNode | None, Array] = {}
        for level in reversed(levels):
            parents = [node for node in level if node.has_any_subnode]
            merged = batches.merge([node._siblings(values, self) for node in parents])
            values = {node: node.data for node in level}
            values.update(zip(parents, merged, strict=True))
        if update:
            vars(self)["data"] = values[self]
        return values[self]

    def get_subnode(self, part: str, decompose: bool = True) -> Any:
        """The subnode of that name. A missing one is computed with ``decompose``, or else None.

        Its siblings are computed with it, but those that have data keep it.
        """
        if not isinstance(part, str) or part not in self._subnodes:
            raise ValueError(f"a subnode's name must be one of {[*self._subnodes]}, got {part!r}")
        if decompose and self._subnodes[part] is None and not self.is_empty:
            self._check_may_descend()
            _decompose([self])
        return self._child(part)

    def get_leaf_nodes(self, decompose: bool = False) -> list[Any]:
        """The nodes without subnodes, or with ``decompose`` all nodes of ``maxlevel``."""

        def is_leaf(node: BaseNode) -> bool:
            if node.level == node.maxlevel and not node.is_empty:
                return True
            return not (decompose or node.has_any_subnode)

        return self._collect(is_leaf, None, decompose)

    def walk(
        self,
        func: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        decompose: bool = True,
    ) -> None:
        """Call ``func(node, *args, **kwargs)``, and go on to the subnodes if it returns true."""
        if func(self, *args, **(kwargs or {})):
            for child in self._visit(decompose):
                child.walk(func, args, kwargs, decompose)

    def walk_depth(
        self,
        func: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        decompose: bool = True,
    ) -> None:
        """Call ``func(node, *args, **kwargs)`` on every node, after its subnodes."""
        if decompose and not self.has_any_subnode:
            self.get_leaf_nodes(decompose=True)
        for child in self._visit(decompose):
            child.walk_depth(func, args, kwargs, decompose)
        func(self, *args, **(kwargs or {}))

    def __getitem__(self, path: Path) -> Any:
        node = self
        for name in self._checked_names(path, 0):
            child = node.get_subnode(name)
            if child is None:
                # PyWavelets' own tests expect this type.
                raise TypeError(
                    f"there is no node {node.path + name!r}, and no data in its parent to make it"
                )
            node = child
        return node

    def __setitem__(self, path: Path, data: Array) -> None:
        if isinstance(data, BaseNode):
            data = data.data
        if data is not None and arrays.is_numpy(data):
            data = arrays.to_numpy("data", data)
        elif data is not None:
            (data,) = arrays.like(data, [arrays.to_tensor("data", data)])
        node = self
        for name in self._checked_names(path, self.level):
            node = node.get_subnode(name, decompose=False) or node._adopt(name, None)
        node.data = data

    def __delitem__(self, path: Path) -> None:
        node = self[path]
        if node.parent is not None:
            node.parent._link(node.node_name, None)
        node.parent = None

    def __str__(self) -> str:
        return f"{self.path}: {self.data}"

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.parent is not None and self.parent._child(self.node_name) is self:
            return operator.getitem, (self.parent, self.node_name)
        return super().__reduce_ex__(max(protocol, 2))

    def __getstate__(self) -> tuple["BaseNode | None", Attributes]:
        return self.parent, _for_pickle(vars(self))

    def __setstate__(self, state: tuple["BaseNode | None", Attributes]) -> None:
        self.parent, self.__dict__ = state
        self._alive = {}

    def _parts(self) -> Iterable[str]:
        return self.PARTS  # type: ignore[no-any-return]

    def _parts_in_natural_order(self) -> Iterable[str]:
        return self._subnodes

    def _subnode_type(self) -> Any:
        raise NotImplementedError

    def _new_subnode(self, part: str, data: Array) -> Any:
        return self._subnode_type()(self, data, part)

    def _child(self, part: str) -> Any:
        attributes = self._subnodes[part]
        if attributes is None:
            return None
        child = self._alive[part]() if part in self._alive else None
        if child is None:
            child = object.__new__(self._subnode_type())
            child.__setstate__((self, attributes))
            self._alive[part] = weakref.ref(child)
        return child

    def _children(self) -> list[Any]:
        return [self._child(part) for part, present in self._subnodes.items() if present]

    def _link(self, part: str, child: Self | None) -> None:
        self._subnodes[part] = None if child is None else vars(child)
        if child is not None:
            self._alive[part] = weakref.ref(child)

    def _adopt(self, part: str, data: Array) -> Any:
        child = self._new_subnode(part, data)
        self._link(part, child)
        return child

    def _names(self, path: str) -> list[str]:
        return [path[i : i + self.PART_LEN] for i in range(0, len(path), self.PART_LEN)]

    def _checked_names(self, path: Any, levels_above: int) -> list[str]:
        if isinstance(path, tuple) and all(isinstance(name, str) for name in path):
            path = "".join(path)
        if not isinstance(path, str):
            raise TypeError(f"a path must be a string or a tuple of strings, got {path!r}")
        names = self._names(path)
        if self.maxlevel is not None and levels_above + len(names) > self.maxlevel:
            raise IndexError(f"path {path!r} leads below the tree's maxlevel, {self.maxlevel}")
        return names

    def _own_maxlevel(self) -> int | None:
        if self._maxlevel is not None or self.is_empty:
            return self._maxlevel
        # As in PyWavelets, even a batch axis may be the shortest.
        shape = arrays.shape_of(self.data)
        return self.level + dwtn_max_level([min(shape)] * len(self._transform().axes), self.wavelet)

    def _maxlevel_from_below(self) -> int | None:
        for child in self._children():
            level: int | None = child._own_maxlevel()
            if level is not None or (level := child._maxlevel_from_below()) is not None:
                return level
        return None

    def _may_descend(self) -> bool:
        maxlevel = self.maxlevel
        return maxlevel is not None and self.level < maxlevel

    def _check_may_descend(self) -> None:
        if not self._may_descend():
            raise ValueError(f"node {self.path!r} is at the tree's maxlevel, {self.maxlevel}")

    def _transform(self) -> batches.Transform:
        axes = (self.axes,) if isinstance(self.axes, int) else self.axes
        return batches.Transform(self.wavelet, self.mode, tuple(axes))

    def _siblings(
        self, values: Mapping["BaseNode | None", Array], top: "BaseNode"
    ) -> batches.Siblings:
        """What a reconstruction that ends at ``top`` needs to merge this node's subnodes."""
        bands = [values.get(self._child(part)) for part in self._parts_in_natural_order()]
        if all(band is None for band in bands):
            raise ValueError(f"node {self.path!r} cannot be reconstructed: no subnode has data")
        transform, shape = self._transform(), self._data_shape
        if shape is None and self is not top and batches.wraps_at_own_length(transform):
            shape = self._implied_shape()
        return batches.Siblings(bands, transform, shape)

    def _implied_shape(self) -> tuple[int, ...] | None:
        """The node's shape, if it is known or follows from that of a sibling or an ancestor."""
        if self._data_shape is not None or self.parent is None:
            return self._data_shape
        for sibling in self.parent._children():
            if not sibling.is_empty:
                return arrays.shape_of(sibling.data)
        above = self.parent._implied_shape()
        return None if above is None else batches.band_shape(above, self._transform())

    def _visit(self, decompose: bool) -> Iterable[Any]:
        for part in self._subnodes if self._may_descend() else ():
            if child := self.get_subnode(part, decompose):
                yield child

    def _collect(
        self, is_wanted: Callable[["BaseNode"], bool], level: int | None, decompose: bool
    ) -> list[Any]:
        """Walks down the tree, stops at each wanted node, and returns those nodes.

        All nodes of a level are decomposed in one batched call.
        """
        nodes: list[BaseNode] = [self]
        split: set[BaseNode] = set()
        while opened := {node for node in nodes if not is_wanted(node)}:
            inner = [node for node in nodes if node in opened and node._may_descend()]
            below = {node: [node._child(part) for part in node._subnodes] for node in inner}
            parents = [n for n in inner if decompose and not n.is_empty and None in below[n]]
            if parents:
                # A node that this walk has made was included in the size check of its ancestor.
                for node in [node for node in parents if node.parent not in split][:1]:
                    depth = (level or node.maxlevel or 0) - node.level
                    batches.check_size(node.data, node._transform(), depth)
                _decompose(parents)
            split = set(parents)
            for node in parents:
                below[node] = node._children()
            nodes = [
                child
                for node in nodes
                for child in (below.get(node, ()) if node in opened else (node,))
                if child is not None
            ]
        return nodes


def _decompose(parents: Sequence[BaseNode], *, replace: bool = False) -> None:
    """Computes the subnodes of all parents.

    Unless ``replace`` is set, existing subnodes keep their data and descendants, which the caller
    may have edited.
    """
    bands = batches.split([(node.data, node._transform()) for node in parents])
    for node, own in zip(parents, bands, strict=True):
        for part, data in zip(node._parts_in_natural_order(), own, strict=True):
            child = None if replace else node._child(part)
            if child is None:
                node._adopt(part, data)
            elif child.is_empty:
                vars(child).update(data=data, _data_shape=arrays.shape_of(data))


def _for_pickle(attributes: Attributes) -> Attributes:
    """The attributes with copies of their data.

    The nodes of a level share one storage, and pickle would write all of it for each node.
    """
    data = attributes["data"]
    if (
        isinstance(data, Tensor)
        and attributes["level"]
        and not (data.is_leaf and data.requires_grad)
    ):
        data = data.clone()
    subnodes = {part: each and _for_pickle(each) for part, each in attributes["_subnodes"].items()}
    return {**attributes, "data": data, "_subnodes": subnodes}
