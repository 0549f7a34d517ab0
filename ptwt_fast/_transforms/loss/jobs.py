"""The loss of an error signal as one job, which keeps no band for its backward pass."""

import math
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..._arguments.choices import choice
from ..._cascade.cascade import Cascade, band_shapes
from ..._cascade.chains.chain import Action, Chain, Table, Verb
from ..._cascade.chains.job import TENSORS, InstanceJob
from ..._cascade.chains.program import Call, Ends, lanes_for, prepare_chain
from ..._cascade.maps import DwtDown
from ..._cascade.schema import CASCADE, read_cascade, read_stationary, write_cascade
from ..._cascade.stationary_maps import SwtDown
from ..._ops.dispatch import run
from ..._ops.library import register
from ..._ops.operation import Application
from ..._runtime.dtypes import widened
from ..._runtime.plans import Backend, Compute, Tensors
from .penalties import PENALTIES, weighted_loss


@register
@dataclass(eq=False)
class BandLoss(InstanceJob):
    """``weighted_loss`` of the bands of a decimated or a stationary cascade."""

    schema = (
        f"band_loss({TENSORS}, {CASCADE}, bool is_stationary, float[] weights, str penalty, "
        "float option, str backend) -> Tensor[]"
    )
    gives_signal = False

    weights: tuple[float, ...]  # for the flat list of bands
    penalty: str
    option: float

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        down = DwtDown if self.cascade.start_level is None else SwtDown
        bands = run(down(self.cascade, data[0].shape, self.choice), [widened(data[0])])
        return [weighted_loss(bands, self.cascade.axes, self.weights, self.penalty, self.option)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        if not self.suits_chains():
            return None
        call = self._call(backend, _loss)._replace(has_signal=False, columns=())
        return prepare_chain(backend, call, data, ())

    def native_gradients(
        self, backend: Backend, signal: Tensor, gradient: Tensor, tables: Tensors, of_table: bool
    ) -> Compute | None:
        # The gradient of each instance's loss is the table of the action.
        call = self._call(backend, _gradient)._replace(room=1)
        compute = prepare_chain(backend, call, [signal], [gradient.unsqueeze(-1)])
        return compute and (lambda data, extras: compute(data, [extras[0].unsqueeze(-1)]))

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, tables, gradients, of_table, *flat_cascade = arguments[:9]
        is_stationary, weights, penalty, option, backend = arguments[9:]
        cascade = read_cascade(signal, signal.shape, (), *flat_cascade)
        if len(weights) != 1 + cascade.levels * (2 ** len(cascade.axes) - 1):
            raise ValueError(f"weights must have an entry for each band, got {weights}")
        cascade = read_stationary(cascade, 0) if is_stationary else cascade
        job = cls(cascade, backend, tuple(weights), choice("penalty", penalty, PENALTIES), option)
        return job.application(signal, tables, gradients, of_table, 0)

    def own_arguments(self) -> tuple[Any, ...]:
        more = list(self.weights), self.penalty, self.option, self.choice
        return *write_cascade(self.cascade), self.cascade.start_level is not None, *more

    def _call(self, backend: Backend, build: Any) -> Call:
        description = self.weights, self.penalty, self.option
        return Call(build, self.cascade, description, most_lanes=lanes_for(backend))


def _loss(chain: Chain, ends: Ends, cascade: Cascade, *description: Any) -> None:
    action = _action(Verb.LOSS, ends, cascade, None, *description)._replace(adds_up=True)
    chain.down_with(action, ends.signals[0], cascade)
    chain.add_up(action, ends.sums)


def _gradient(chain: Chain, ends: Ends, cascade: Cascade, *description: Any) -> None:
    action = _action(Verb.LOSS_GRADIENT, ends, cascade, ends.table, *description)
    chain.up(chain.down_with(action, ends.signals[0], cascade), cascade, ends.result)


def _action(
    verb: Verb,
    ends: Ends,
    cascade: Cascade,
    table: Table | None,
    weights: tuple[float, ...],
    penalty: str,
    option: float,
) -> Action:
    counts = [math.prod(shape[1:-1]) for shape in band_shapes(ends.signals[0].shape, cascade)]
    numbers = [weight / count for weight, count in zip(weights, counts, strict=True)]
    return Action(verb, PENALTIES.index(penalty), numbers, table, option)
