"""A *chain* is the kernels of one job, in turn: maps, actions on their bands, and sums.

csrc/actions/action.h explains actions. A map takes its action into its own kernels, for as many of
its finest levels as a kernel family allows. The other levels get a sweep. The bands between two
links of a chain are no tensors, but parts of its scratch.

Shapes and cascades are in the form of ``instances.py``, and cover one chunk of the outer axis.
"""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, Final, NamedTuple

import torch

from ... import _native
from ..._runtime.cuda import CudaBackend
from ..._runtime.dtypes import SCALAR_TYPES, accumulation_dtype
from ..._runtime.plans import Backend, Plan, Planners
from ..._runtime.strides import Sizes, dense_layout
from ..cascade import Cascade, band_shapes
from ..native import native_problem

_MAPS: Final = Planners(_native.CpuPlan, _native.Plan)
_ACTING_STEPS: Final = Planners(cuda=_native.plan_acting_step)
_SWEEPS: Final = Planners(_native.plan_cpu_sweep, _native.plan_sweep)
_TOTALS: Final = Planners(_native.plan_cpu_totals, _native.plan_totals)

# Each part of the scratch begins a line of the GPU's cache.
_ALIGNMENT: Final = 128
# A sweep on the GPU is cut into about so many pieces, which is a few for each warp that it holds.
_PIECES: Final = 2**14
_SHORTEST_PIECE: Final = 256
_LONGEST_PIECE: Final = 4096


class Verb(IntEnum):
    """What an action does. csrc/actions/action.h has the same list, and says what each means."""

    KEEP = 0
    KEEP_ALL = 1
    SHRINK = 2
    SHRINK_GRADIENT = 3
    ADD_COMPANION = 4
    LOSS = 5
    LOSS_GRADIENT = 6
    SCALE = 7


class Place(NamedTuple):
    """An address. Both distances count bytes."""

    slot: int
    offset: int = 0
    step: int = 0  # from one outer index to the next, in a tensor that all chunks share

    def after(self, distance: int) -> "Place":
        return self._replace(offset=self.offset + distance)


# The last slots of a chain are its scratch, and the part of it that each link may use for itself.
SCRATCH_SLOT: Final = -2
TEMPORARY_SLOT: Final = -1
# This stands for a tensor that a kernel does not touch.
NOWHERE: Final = Place(0)


class Operand(NamedTuple):
    """A signal or a band."""

    place: Place
    shape: Sizes
    strides: Sizes


class Table(NamedTuple):
    """Real values for each instance, in one column or in one for each band."""

    place: Place
    strides: tuple[int, int]  # along the instances and the columns


class Action(NamedTuple):
    """The parameter of a band is its number, times its column of the table if there is one."""

    verb: Verb
    kind: int
    numbers: Sequence[float]  # for the whole flat list of bands
    table: Table | None = None
    option: float = 0.0
    adds_up: bool = False

    def column(self, band: int | None) -> int:
        """-1 for a band that the action leaves alone. None is an approximation between levels."""
        first = 0 if self.verb in (Verb.LOSS, Verb.LOSS_GRADIENT) else 1
        return -1 if band is None else band - first

    def on(self, bands: Sequence[int | None]) -> _native.ActionProblem:
        """The action on these bands of the flat list, in the terms of the extension."""
        numbers = [self.numbers[band or 0] for band in bands]
        columns = [self.column(band) for band in bands]
        strides = self.table.strides if self.table else None
        return _native.ActionProblem(
            self.verb, self.kind, self.adds_up, self.option, numbers, columns, strides
        )

    def table_place(self) -> Place:
        return self.table.place if self.table else NOWHERE


class NoKernelError(Exception):
    """A planner has refused a link, so there is no chain."""


class _ActingStep(NamedTuple):
    plan: Plan
    levels: int
    bands: list[int | None]  # the places of its bands in the flat list, as ``Action.on`` takes them
    shapes: list[Sizes]


class Chain:
    """Collects the links. ``aligned`` says that all addresses of signals are multiples of 16."""

    def __init__(
        self, backend: Backend, ordinal: int, dtype: torch.dtype, shape: Sizes, aligned: bool
    ) -> None:
        self.backend, self.ordinal, self.dtype, self.aligned = backend, ordinal, dtype, aligned
        self.outer, self.lanes, self.instances = shape[0], shape[-1], shape[0] * shape[-1]
        self.real_bytes = accumulation_dtype(dtype).itemsize
        self.links: list[tuple[Plan, list[Place]]] = []
        self.scratch_bytes = self.temporary_bytes = 0
        # For each band that was summed: its partial sums, and how many of them an instance has.
        self._partials: dict[int, tuple[Place, int]] = {}

    # Memory and links.

    def scratch(self, size: int) -> Place:
        """Room for so many real elements, which lasts until the chain's end."""
        place = Place(SCRATCH_SLOT, self.scratch_bytes)
        self.scratch_bytes += self._bytes_of(size)
        return place

    def table(self, columns: int) -> Table:
        return Table(self.scratch(self.instances * columns), (columns, int(columns > 1)))

    def band(self, shape: Sizes) -> Operand:
        parts = 2 if self.dtype.is_complex else 1
        return Operand(self.scratch(parts * math.prod(shape)), *dense_layout(shape))

    def problem(
        self, cascade: Cascade, shape: Sizes, strides: Sequence[Sizes], *, is_down: bool = True
    ) -> _native.Problem:
        """``strides`` are those of the signal, and then those of each band."""
        direction = _native.Direction.down if is_down else _native.Direction.up
        order = tuple(range(len(shape)))
        return native_problem(
            direction, self.dtype, shape, strides, order, cascade, (), self.aligned
        )

    def plan(self, planners: Planners, *arguments: Any) -> Plan:
        plan = self.backend.plan(planners, self.ordinal, *arguments)
        if plan is None:
            raise NoKernelError
        return plan

    def link(self, plan: Plan, places: Sequence[Place]) -> None:
        """Adds a plan that needs its scratch only while it runs."""
        places, used = list(places), 0
        for size in plan.scratch_sizes:
            places.append(Place(TEMPORARY_SLOT, used))
            used += self._bytes_of(size)
        self.temporary_bytes = max(self.temporary_bytes, used)
        self.links.append((plan, places))

    def link_with_sums(
        self, plan: Plan, places: Sequence[Place], bands: Sequence[int | None]
    ) -> None:
        """Adds a plan whose scratch, if it has any, gets equally many partial sums of ``bands``."""
        count = sum(plan.scratch_sizes) // len(bands) // self.instances
        self._link_with_counts(plan, places, bands, [count] * len(bands))

    # The maps.

    def down(self, signal: Operand, cascade: Cascade) -> list[Operand]:
        """The flat list of bands. A cascade without levels has only the signal."""
        if cascade.levels == 0:
            return [signal]
        bands = [self.band(shape) for shape in band_shapes(signal.shape, cascade)]
        self._map(cascade, signal, bands, is_down=True)
        return bands

    def up(self, bands: Sequence[Operand], cascade: Cascade, signal: Operand) -> None:
        self._map(cascade, signal, bands, is_down=False)

    def down_keeping_level_1(
        self, signal: Operand, cascade: Cascade
    ) -> tuple[list[Operand], Place]:
        """``down``, and the approximation of level 1."""
        action = Action(Verb.KEEP_ALL, 0, [0.0] * len(band_shapes(signal.shape, cascade)))
        step = next(self._acting_steps(action, signal, cascade, is_down=True), None)
        if step is None:
            done, fine = 1, self.down(signal, cascade._replace(levels=1))
            kept = fine[0].place
        else:
            done, fine = step.levels, [self.band(shape) for shape in step.shapes]
            kept = self.scratch(step.plan.scratch_sizes[0])
            self.links.append((step.plan, [*_places([signal, *fine]), NOWHERE, kept]))
        return self.down(fine[0], cascade._replace(levels=cascade.levels - done)) + fine[1:], kept

    def down_with(
        self, action: Action, signal: Operand, cascade: Cascade, companions: Sequence[Operand] = ()
    ) -> list[Operand]:
        """``down``, and then the action. The bands may take the place of their companions."""
        details: list[Operand] = []
        for step in list(self._acting_steps(action, signal, cascade, is_down=True)):
            bands = []
            for index, shape in zip(step.bands, step.shapes, strict=True):
                if index is not None and action.verb == Verb.LOSS:
                    bands.append(Operand(NOWHERE, *dense_layout(shape)))
                else:
                    is_new = index is None or not companions
                    bands.append(self.band(shape) if is_new else companions[index or 0])
            places = [*_places([signal, *bands]), action.table_place()]
            self.link_with_sums(step.plan, places, step.bands)
            signal, details = bands[0], bands[1:] + details
            cascade = cascade._replace(levels=cascade.levels - step.levels)
        coarse = self.down(signal, cascade)
        if cascade.levels > 0:
            self.sweep(action, coarse, companions)
        return coarse + details

    def up_with(
        self, action: Action, bands: Sequence[Operand], cascade: Cascade, signal: Operand
    ) -> None:
        """The action, and then ``up``. This may overwrite the bands."""
        links = []
        for step in list(self._acting_steps(action, signal, cascade, is_down=False)):
            approximation = self.band(step.shapes[0]) if step.bands[0] is None else bands[0]
            own = [signal, approximation, *[bands[index or 0] for index in step.bands[1:]]]
            links.append((step.plan, [*_places(own), action.table_place()]))
            signal, bands = approximation, bands[: step.bands[1]]
            cascade = cascade._replace(levels=cascade.levels - step.levels)
        if cascade.levels > 0:
            self.sweep(action, bands)
            self.up(bands, cascade, signal)
        self.links += reversed(links)

    # Actions and sums.

    def sweep(
        self, action: Action, bands: Sequence[Operand], companions: Sequence[Operand] = ()
    ) -> None:
        """Applies the action in place, to the first bands of its flat list."""
        taken = [index for index in range(len(bands)) if action.column(index) >= 0]
        # If all instances are treated alike, the lanes may count as further coefficients.
        lanes = self.lanes if action.table or action.adds_up else 1
        sizes = [math.prod(bands[index].shape[1:]) // lanes for index in taken]
        piece = _LONGEST_PIECE
        if isinstance(self.backend, CudaBackend):
            even = sum(sizes) * self.outer * lanes // _PIECES // _SHORTEST_PIECE * _SHORTEST_PIECE
            piece = min(max(even, _SHORTEST_PIECE), _LONGEST_PIECE)

        scalar, parts = SCALAR_TYPES[self.dtype.to_real()], 2 if self.dtype.is_complex else 1
        problem = _native.SweepProblem(scalar, parts, self.outer, lanes, sizes, piece)
        operands = [each[index] for each in (bands, companions or bands) for index in taken]
        self._link_with_counts(
            self.plan(_SWEEPS, problem, action.on(taken)),
            [*_places(operands), action.table_place()],
            taken,
            [-(-size // piece) for size in sizes],
        )

    def add_up(self, action: Action, result: Table) -> None:
        """Writes the sums of the action's terms, each times its band's number.

        A table of one column gets the total of all bands.
        """
        bands = [index for index in sorted(self._partials) if action.column(index) >= 0]
        places, counts = zip(*[self._partials[index] for index in bands], strict=True)
        problem = _native.TotalsProblem(
            SCALAR_TYPES[accumulation_dtype(self.dtype)],
            self.instances,
            counts,
            [action.numbers[index] for index in bands],
            result.strides[1] == 0,
        )
        self.link(self.plan(_TOTALS, problem), [*places, result.place])

    def _bytes_of(self, size: int) -> int:
        return -(-size * self.real_bytes // _ALIGNMENT) * _ALIGNMENT

    def _link_with_counts(
        self, plan: Plan, places: Sequence[Place], bands: Sequence[int | None], counts: list[int]
    ) -> None:
        places = list(places)
        for size in plan.scratch_sizes:
            places.append(place := self.scratch(size))
            for band, count in zip(bands, counts, strict=True):
                if band is not None:
                    self._partials[band] = place, count
                place = place.after(self.instances * count * self.real_bytes)
        self.links.append((plan, places))

    def _map(
        self, cascade: Cascade, signal: Operand, bands: Sequence[Operand], *, is_down: bool
    ) -> None:
        strides = [each.strides for each in (signal, *bands)]
        problem = self.problem(cascade, signal.shape, strides, is_down=is_down)
        self.link(self.plan(_MAPS, problem), _places([signal, *bands]))

    def _acting_steps(
        self, action: Action, signal: Operand, cascade: Cascade, *, is_down: bool
    ) -> Iterator[_ActingStep]:
        """The launches that take the action themselves, from the finest level on."""
        shape, strides, left = signal.shape, signal.strides, cascade.levels
        per_level, is_backwards = 2 ** len(cascade.axes) - 1, False
        while left > 0 and not self.dtype.is_complex:
            for levels in range(min(left, 2), 0, -1):
                own = cascade._replace(levels=levels)
                details = range(1 + (left - levels) * per_level, 1 + left * per_level)
                bands, shapes = [0 if levels == left else None, *details], band_shapes(shape, own)
                all_strides = [strides, *[dense_layout(each).strides for each in shapes]]
                problem = self.problem(own, shape, all_strides, is_down=is_down)
                arguments = problem, action.on(bands), is_backwards
                if plan := self.backend.plan(_ACTING_STEPS, self.ordinal, *arguments):
                    break
            else:
                return
            yield _ActingStep(plan, levels, bands, shapes)
            shape, strides, left = shapes[0], all_strides[1], left - levels
            is_backwards = not is_backwards


def _places(operands: Sequence[Operand]) -> list[Place]:
    return [each.place for each in operands]
