"""What the native back ends share: a call is planned once, and then only allocates and launches.

A family says how its calls are planned with a *preparation*. That is a function of the back end, a
``Request`` and the family's own hashable *description* of the call. It returns a ``PreparedCall``,
or None if the back end has no kernels for the call. The answer is kept.
"""

import abc
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from itertools import starmap
from typing import Any, Final, NamedTuple, Protocol, TypeAlias, cast

import torch
from torch import Tensor

from .. import _native
from .allocation import allocator_beside
from .constants import cached
from .strides import Layout, Sizes, result_format

PLANS_KEPT: Final = 1024

Tensors: TypeAlias = Sequence[Tensor]
# A function from the data and the extras to the results.
Compute: TypeAlias = Callable[[Tensors, Tensors], list[Tensor]]
# A function that makes a CPU tensor, followed by its arguments, as ``constants.cached`` takes them.
Constant: TypeAlias = tuple[Any, ...]


class Plan(Protocol):
    scratch_sizes: list[int]  # in real elements

    def launch(self, addresses: Sequence[int]) -> None: ...


class Planners(NamedTuple):
    """A family's planners in the extension. A back end passes its device as their last argument.

    A planner returns None for a problem that its kernels do not take.
    """

    cpu: Callable[..., _native.CpuPlan | None] | None = None
    cuda: Callable[..., _native.Plan | None] | None = None


class Request(NamedTuple):
    """Everything about the tensors of a call that a plan may depend on."""

    ordinal: int  # the index of the device
    dtype: torch.dtype  # of the data
    memory_format: torch.memory_format  # ``result_format`` of the first tensor of the data
    aligned: bool  # whether all data begins at multiples of 16 bytes, as results always do
    layouts: Sequence[Layout]  # of the data, and then of the caller's extras


class Buffer(NamedTuple):
    """A tensor that a call allocates."""

    shape: Sizes
    strides: Sizes
    dtype: torch.dtype


class PreparedCall(NamedTuple):
    """What to allocate and launch. A plan takes the addresses of data, results, extras, scratch."""

    results: Sequence[Buffer]
    plan: Plan | None = None  # None if there is nothing to launch, as for an empty batch
    scratch: Sequence[Buffer] = ()
    results_first: bool = False  # whether the plan takes the results before the data
    # The plan's extras, if some of them are constants. None stands for the caller's next extra.
    extras: Sequence[Constant | None] = ()

    def run(self, first: Tensor, given: list[int], extras: Tensors) -> list[Tensor]:
        """``given`` has the addresses of the data, and ``first`` is the first of its tensors."""
        buffers, plan, scratch, results_first, slots = self
        allocate = allocator_beside(first)
        results = list(starmap(allocate, buffers))
        if plan is not None:
            made = map(Tensor.data_ptr, results)
            addresses = [*made, *given] if results_first else [*given, *made]
            if slots:
                rest = iter(extras)
                extras = [cached(first.device, *slot) if slot else next(rest) for slot in slots]
            if extras or scratch:
                # The scratch is freed when we return. On a GPU that is safe, because torch's
                # allocator orders any later use of the memory after the launches.
                others = (*extras, *starmap(allocate, scratch))
                addresses += map(Tensor.data_ptr, others)
            if 0 in addresses:
                raise ValueError("a tensor has elements but no memory: its storage was freed")
            plan.launch(addresses)
        return results


Preparation: TypeAlias = Callable[..., PreparedCall | None]


def scratch_of(plan: Plan, dtype: torch.dtype) -> list[Buffer]:
    """The scratch that ``plan`` asks for, in the real type of ``dtype``."""
    return [Buffer((size,), (1,), dtype.to_real()) for size in plan.scratch_sizes]


class Backend(abc.ABC):
    """Plans and launches kernels on one type of device.

    It takes plain tensors: with real storage, without a negative or conjugate bit, and with any
    strides. Autograd is not involved.
    """

    def __init__(self) -> None:
        self._recall = functools.lru_cache(PLANS_KEPT)(self._call_preparation)

    @abc.abstractmethod
    def obstacle(self, device: torch.device) -> str | None:
        """Why the kernels cannot run on ``device`` and what to do about it, or None if they can."""

    @abc.abstractmethod
    def plan(self, planners: Planners, ordinal: int, *arguments: Any) -> Plan | None:
        """What this back end's planner makes of ``arguments``. None if it refuses or is missing."""

    def prepare(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        data: Tensors,
        extras: Tensors = (),
    ) -> Compute | None:
        """A function that runs the call on any tensors with the dtypes and layouts of these.

        Kernels may rely on the alignment of the data, but not on that of the extras. Alignment may
        change a plan, but must not decide whether there is one.
        """
        first = data[0]
        recall = functools.partial(
            self._recall,
            preparation,
            description,
            first.device.index or 0,
            first.dtype,
            result_format(first),
            tuple([(each.shape, each.stride()) for each in (*data, *extras)]),
        )
        aligned = math.gcd(*map(Tensor.data_ptr, data)) % 16 == 0
        by_alignment: dict[bool, Any] = {aligned: recall(aligned)}

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            addresses = list(map(Tensor.data_ptr, data))
            aligned = math.gcd(*addresses) % 16 == 0
            if aligned not in by_alignment:
                by_alignment[aligned] = recall(aligned)
            call: PreparedCall = by_alignment[aligned]
            return call.run(data[0], addresses, extras)

        return None if by_alignment[aligned] is None else compute

    def execute(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        data: Tensors,
        extras: Tensors = (),
    ) -> list[Tensor]:
        """Prepares and runs a call for which the back end is known to have kernels."""
        compute = self.prepare(preparation, description, data, extras)
        assert compute is not None
        return compute(data, extras)

    def _call_preparation(
        self,
        preparation: Preparation,
        description: tuple[Hashable, ...],
        ordinal: int,
        dtype: torch.dtype,
        memory_format: torch.memory_format,
        layouts: Sequence[tuple[Sizes, Sizes]],
        aligned: bool,
    ) -> PreparedCall | None:
        request = Request(ordinal, dtype, memory_format, aligned, list(starmap(Layout, layouts)))
        call = preparation(self, request, *description)
        if call is None:
            return None
        # torch's allocator refuses a torch.Size, and starmap takes twice as long with a NamedTuple.
        results, scratch = (
            cast(Any, [(tuple(shape), strides, dtype) for shape, strides, dtype in buffers])
            for buffers in (call.results, call.scratch)
        )
        return call._replace(results=results, scratch=scratch)
