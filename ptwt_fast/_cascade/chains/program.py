"""Runs a chain on a whole batch, one chunk of the outer axis at a time.

The chunks share one scratch. On the CPU it stays in the cache, and on a GPU it bounds the memory.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ... import _native
from ..._runtime.cuda import CudaBackend
from ..._runtime.dtypes import HALF_TYPES, accumulation_dtype
from ..._runtime.plans import Backend, Buffer, Compute, Planners, PreparedCall, Request, Tensors
from ..._runtime.strides import Layout, Sizes, axis_order, dense_layout, result_format
from ..cascade import Cascade
from .chain import Chain, NoKernelError, Operand, Place, Table
from .instances import Instances, copied, instances_of

_HUGE_PAGES: Final = Planners(cpu=_native.plan_huge_pages)

# The estimate goes through one instance at a time, which is slow among more lanes than this.
_FEW_LANES: Final = 4

_SCRATCH_BYTES_PER_THREAD: Final = 2**21
# On a GPU the scratch follows the signal's size, within these limits. The lower one hides the cost
# of the launches.
_SCRATCH_BYTES_OF_GPU: Final = 2**26, 2**30
# The planners of actions count the elements of a chunk in 32 bits.
_MOST_ELEMENTS: Final = 2**29


class Ends(NamedTuple):
    """One chunk of the tensors that a chain begins and ends with."""

    signals: Sequence[Operand]
    table: Table | None
    result: Operand  # if the call has one that is shaped as the signal
    sums: Table  # if it has one with values for each instance


class Call(NamedTuple):
    """``build(chain, ends, cascade, *description)`` adds the links of a chain."""

    build: Callable[..., None]
    cascade: Cascade
    description: tuple[Hashable, ...]
    has_signal: bool = True  # whether the first result is shaped as the signal
    # The last result has the shape of the batch, followed by this. None says that there is none.
    columns: Sizes | None = None
    most_lanes: float = 1  # data with more is copied
    takes_half_types: bool = False
    # The most scratch on a GPU, as a multiple of the signal. A backward pass holds more besides.
    room: int = 2


def lanes_for(backend: Backend, *, estimates: bool = False, is_uniform: bool = False) -> float:
    """The most lanes that suit a chain. It is uniform if its actions treat all instances alike."""
    if isinstance(backend, CudaBackend):
        return _FEW_LANES if estimates else math.inf
    return math.inf if is_uniform and not estimates else 1


def prepare_chain(
    backend: Backend, call: Call, signals: Tensors, tables: Tensors
) -> Compute | None:
    """A function of the signals and of at most one table, or None if there are no kernels.

    The signals have one shape and dtype. The table has the shape (*batch, columns), in which axes
    of the batch may have size 1, and the dtype in which the signals are accumulated.
    """
    first, memory_format = signals[0], result_format(signals[0])
    shape, dtype = tuple(first.shape), first.dtype
    instances = instances_of(shape, call.cascade.axes, memory_format, call.most_lanes)
    wide = torch.float32 if dtype in HALF_TYPES and not call.takes_half_types else dtype
    layout, wanted = instances.layout(), dense_layout(shape, axis_order(len(shape), memory_format))

    # Find out what has to be copied. It is rare that anything has.
    is_moved = wide != dtype or layout != wanted
    copies = [is_moved or instances.chain_strides(each.stride()) is None for each in signals]
    expands = any(instances.table_strides(Layout(t.shape, t.stride())) is None for t in tables)

    def staged(signals: Tensors, tables: Tensors) -> tuple[Tensors, Tensors]:
        pairs = zip(signals, copies, strict=True)
        if expands:
            tables = [tables[0].expand(*instances.batch_shape(), -1).contiguous()]
        return [copied(each, layout, wide) if copy else each for each, copy in pairs], tables

    description = call, instances, len(signals)
    run = backend.prepare(_prepare, description, *staged(signals, tables))
    if run is None or not (expands or any(copies)):
        return run

    def compute(signals: Tensors, tables: Tensors) -> list[Tensor]:
        results = run(*staged(signals, tables))
        if is_moved and call.has_signal:
            results[0] = copied(results[0], wanted, dtype)
        return results

    return compute


class _Program:
    """The plan of a prepared call. Each chain comes with the outer indices at which it begins."""

    def __init__(self, chunks: Sequence[tuple[Chain, range]]) -> None:
        self._chunks = [(chain.links, starts) for chain, starts in chunks]
        self._temporary = max(chain.scratch_bytes for chain, _ in chunks)
        size = self._temporary + max(chain.temporary_bytes for chain, _ in chunks)
        self.scratch_sizes = [size // chunks[0][0].real_bytes] if size else []

    def launch(self, addresses: Sequence[int]) -> None:
        slots = [*addresses, addresses[-1] + self._temporary]
        for links, starts in self._chunks:
            for start in starts:
                for plan, places in links:
                    plan.launch(
                        [slots[slot] + offset + start * step for slot, offset, step in places]
                    )


def _prepare(
    backend: Backend, request: Request, call: Call, instances: Instances, signal_count: int
) -> PreparedCall | None:
    dtype, real = request.dtype, accumulation_dtype(request.dtype)
    results = [Buffer(*instances.layout(), dtype)] * call.has_signal
    if call.columns is not None:
        results.append(Buffer(*dense_layout((*instances.batch_shape(), *call.columns)), real))
    outer, *rest = instances.chain_shape()
    if outer * math.prod(rest) == 0:
        return PreparedCall(results)

    def chain_of(size: int) -> Chain:
        ends = _ends_of(request, call, instances, signal_count, size)
        steps = [each.place.step * size for each in (*ends.signals, ends.result)]
        aligned = request.aligned and (size == outer or math.gcd(*steps) % 16 == 0)
        chain = Chain(backend, request.ordinal, dtype, (size, *rest), aligned)
        call.build(chain, ends, instances.chain_cascade(call.cascade), *call.description)
        return chain

    signal_bytes = outer * math.prod(rest) * dtype.itemsize

    # Plan as large a chunk as there may be. If its scratch is too large, cut the batch evenly.
    try:
        chain = chain_of(min(outer, max(_MOST_ELEMENTS // math.prod(rest), 1)))
        size = _chunk_size(chain, outer, call.room * signal_bytes)
        chain = chain if size == chain.outer else chain_of(size)
        last = outer // size * size
        chunks = [(chain, range(0, last, size))]
        if last < outer:
            # It begins where a chunk of the usual size would, so it is aligned only if those are.
            request = request._replace(aligned=chain.aligned)
            chunks.append((chain_of(outer - last), range(last, last + 1)))
    except NoKernelError:
        return None
    if call.has_signal and size < outer:
        chunks.insert(0, (_huge_pages(chain, signal_count, signal_bytes), range(1)))
    program = _Program(chunks)
    return PreparedCall(results, program, [Buffer((n,), (1,), real) for n in program.scratch_sizes])


def _huge_pages(like: Chain, slot: int, size: int) -> Chain:
    """On the CPU, this chain asks for huge pages for a result of so many bytes."""
    chain = Chain(like.backend, like.ordinal, like.dtype, (1, 1), like.aligned)
    if plan := like.backend.plan(_HUGE_PAGES, like.ordinal, size):
        chain.link(plan, [Place(slot)])
    return chain


def _chunk_size(trial: Chain, outer: int, room_on_gpu: int) -> int:
    if isinstance(trial.backend, CudaBackend):
        fewest, room = 1, min(max(room_on_gpu, _SCRATCH_BYTES_OF_GPU[0]), _SCRATCH_BYTES_OF_GPU[1])
    else:
        # Each thread needs an instance of its own to estimate.
        fewest = torch.get_num_threads()
        room = fewest * _SCRATCH_BYTES_PER_THREAD
    fitting = trial.outer * room // max(trial.scratch_bytes + trial.temporary_bytes, 1)
    most = min(max(fitting, fewest), trial.outer)
    return -(-outer // -(-outer // most))


def _ends_of(
    request: Request, call: Call, instances: Instances, signal_count: int, size: int
) -> Ends:
    """The slots of a prepared call are its signals, its results, and its table."""
    shape = (size, *instances.chain_shape()[1:])
    lanes, real_bytes = shape[-1], accumulation_dtype(request.dtype).itemsize

    def signal(slot: int, given: Sizes) -> Operand:
        strides = instances.chain_strides(given)
        assert strides is not None
        return Operand(Place(slot, 0, strides[0] * request.dtype.itemsize), shape, strides)

    def table(slot: int, strides: tuple[int, int] | None) -> Table:
        assert strides is not None
        return Table(Place(slot, 0, strides[0] * lanes * real_bytes), strides)

    sums_slot, columns = signal_count + call.has_signal, math.prod(call.columns or ())
    table_slot = sums_slot + (call.columns is not None)
    given = request.layouts[signal_count:]
    return Ends(
        [signal(slot, request.layouts[slot].strides) for slot in range(signal_count)],
        table(table_slot, instances.table_strides(given[0])) if given else None,
        signal(signal_count, instances.layout().strides),
        table(sums_slot, (columns, int(columns > 1))),
    )
