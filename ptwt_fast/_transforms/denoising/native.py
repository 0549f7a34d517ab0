"""The chains of ``shrink``, ``denoise`` and ``estimate_sigma``, and of their gradients.

On a GPU, real rows take one kernel that stores no band. All else goes through scratch.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

from ... import _native
from ..._cascade.cascade import Cascade
from ..._cascade.chains.chain import NOWHERE, Action, Chain, Operand, Place, Table, Verb
from ..._cascade.chains.program import Call, Ends, lanes_for, prepare_chain
from ..._runtime.cuda import CudaBackend
from ..._runtime.plans import Backend, Compute, Planners, Tensors
from .noise import FinestLevel, median_of_unit_noise
from .rules import KINDS

_ROW_SHRINK: Final = Planners(cuda=_native.plan_row_shrink)
_ROW_GRADIENT: Final = Planners(cuda=_native.plan_row_gradient)
_ROW_DENOISE: Final = Planners(cuda=_native.plan_row_denoise)
_ESTIMATE: Final = Planners(_native.plan_cpu_estimate, _native.plan_estimate)
_PULL_BACK: Final = Planners(_native.plan_cpu_pull_back, _native.plan_pull_back)


class Recipe(NamedTuple):
    """What follows the analysis. The modes and the taps are those of the synthesis.

    Each detail band has a *value*: its number, times its column of the table if there is one, times
    the instance's sigma if there is a ``finest`` level to estimate that from. The value is the
    band's threshold, or for BayesShrink its noise.
    """

    modes: tuple[int, ...]
    taps: tuple[tuple[float, ...], ...]
    kind: str
    numbers: tuple[float, ...]
    is_bayesian: bool
    finest: FinestLevel | None

    def looks_at_noise(self) -> bool:
        return self.is_bayesian or self.finest is not None

    def synthesis(self, analysis: Cascade) -> Cascade:
        return analysis._replace(modes=self.modes, taps=self.taps)

    def action(self, table: Table | None) -> Action:
        """The action that takes the numbers and this table for the thresholds."""
        return Action(Verb.SHRINK, KINDS.index(self.kind), (0.0, *self.numbers), table)


def shrinkage(
    backend: Backend, cascade: Cascade, recipe: Recipe, data: Tensors, tables: Tensors
) -> Compute | None:
    call = Call(_shrink, cascade, (recipe,), most_lanes=_most_lanes(backend, recipe, tables))
    if _has_row_kernels(backend, cascade, data):
        lanes = 1 if recipe.looks_at_noise() else math.inf
        rows = call._replace(build=_shrink_rows, most_lanes=lanes, takes_half_types=True)
        if compute := prepare_chain(backend, rows, data, tables):
            return compute
    return prepare_chain(backend, call, data, tables)


def gradients(
    backend: Backend,
    cascade: Cascade,
    recipe: Recipe,
    data: Tensors,
    tables: Tensors,
    of_table: bool,
) -> Compute | None:
    """The data is the signal, and the gradient of its shrinkage."""
    call = Call(
        _denoising_gradients if recipe.looks_at_noise() else _gradients,
        cascade,
        (recipe, of_table),
        columns=(tables[0].shape[-1],) if of_table else None,
        most_lanes=_most_lanes(backend, recipe, tables),
        room=1,
    )
    if _has_row_kernels(backend, cascade, data) and not recipe.looks_at_noise():
        rows = call._replace(build=_gradients_of_rows, takes_half_types=True)
        if compute := prepare_chain(backend, rows, data, tables):
            return compute
    return prepare_chain(backend, call, data, tables)


def sigma(backend: Backend, cascade: Cascade, finest: FinestLevel, data: Tensors) -> Compute | None:
    call = Call(_sigma, cascade, (finest,), has_signal=False, columns=())
    return prepare_chain(
        backend, call._replace(most_lanes=lanes_for(backend, estimates=True)), data, ()
    )


def _has_row_kernels(backend: Backend, cascade: Cascade, data: Tensors) -> bool:
    return isinstance(backend, CudaBackend) and len(cascade.axes) == 1 and not data[0].is_complex()


def _most_lanes(backend: Backend, recipe: Recipe, tables: Tensors) -> float:
    return lanes_for(backend, estimates=recipe.looks_at_noise(), is_uniform=not tables)


# Rows.


def _shrink_rows(chain: Chain, ends: Ends, cascade: Cascade, recipe: Recipe) -> None:
    action, operands = recipe.action(ends.table), [ends.signals[0], ends.result]
    arguments = _row_problem(chain, cascade, operands), recipe.taps[0], _on_all_bands(action)
    if recipe.looks_at_noise():
        noise = _noise_problem(chain, recipe.finest, is_bayesian=recipe.is_bayesian)
        plan = chain.plan(_ROW_DENOISE, *arguments, noise)
    else:
        plan = chain.plan(_ROW_SHRINK, *arguments)
    chain.link(plan, [*[each.place for each in operands], action.table_place()])


def _gradients_of_rows(
    chain: Chain, ends: Ends, cascade: Cascade, recipe: Recipe, of_table: bool
) -> None:
    action = recipe.action(ends.table)._replace(verb=Verb.SHRINK_GRADIENT, adds_up=of_table)
    operands = [ends.signals[0], ends.result, ends.signals[1]]
    arguments = _row_problem(chain, cascade, operands), recipe.taps[0], _on_all_bands(action)
    places = [*[each.place for each in operands], action.table_place()]
    chain.link_with_sums(chain.plan(_ROW_GRADIENT, *arguments), places, range(cascade.levels + 1))
    if of_table:
        chain.add_up(action, ends.sums)


def _row_problem(chain: Chain, cascade: Cascade, operands: Sequence[Operand]) -> _native.Problem:
    """No band is stored, so the further operands take the places of the first ones."""
    absent = [(0, 0, 0)] * (cascade.levels + 2 - len(operands))
    return chain.problem(
        cascade, operands[0].shape, [*[each.strides for each in operands], *absent]
    )


def _on_all_bands(action: Action) -> _native.ActionProblem:
    return action.on(range(len(action.numbers)))


# Bands in scratch.


def _shrink(chain: Chain, ends: Ends, cascade: Cascade, recipe: Recipe) -> None:
    signal, synthesis = ends.signals[0], recipe.synthesis(cascade)
    if recipe.looks_at_noise():
        estimate = _Estimate(chain, signal, cascade, recipe, ends.table)
        chain.up_with(estimate.action, estimate.bands, synthesis, ends.result)
    else:
        chain.up(
            chain.down_with(recipe.action(ends.table), signal, cascade), synthesis, ends.result
        )


def _gradients(chain: Chain, ends: Ends, cascade: Cascade, recipe: Recipe, of_table: bool) -> None:
    signal, gradient = ends.signals
    action = recipe.action(ends.table)._replace(verb=Verb.SHRINK_GRADIENT, adds_up=of_table)
    bands = chain.down(signal, cascade)
    chain.up(
        chain.down_with(action, gradient, recipe.synthesis(cascade), bands), cascade, ends.result
    )
    if of_table:
        chain.add_up(action, ends.sums)


def _denoising_gradients(
    chain: Chain, ends: Ends, cascade: Cascade, recipe: Recipe, of_table: bool
) -> None:
    """The thresholds depend on the bands here, so those are still needed after the action."""
    signal, gradient = ends.signals
    moves = recipe.kind != "hard"
    estimate = _Estimate(chain, signal, cascade, recipe, ends.table, is_differentiated=moves)
    of_bands = chain.down(gradient, recipe.synthesis(cascade))
    action = estimate.action._replace(verb=Verb.SHRINK_GRADIENT, adds_up=moves or of_table)
    chain.sweep(action, of_bands, estimate.bands)
    if moves:
        totals = chain.table(len(recipe.numbers) if recipe.is_bayesian else 1)
        chain.add_up(action, totals)
        estimate.pull_back(totals, of_bands, ends.sums if of_table else None)
    elif of_table:
        chain.add_up(action, ends.sums)
    chain.up(of_bands, cascade, ends.result)


def _sigma(chain: Chain, ends: Ends, cascade: Cascade, finest: FinestLevel) -> None:
    numbers = (1.0,) * (2 ** len(cascade.axes) - 1)
    recipe = Recipe((), (), KINDS[0], numbers, False, finest)
    _Estimate(chain, ends.signals[0], cascade, recipe, None, sigma=ends.sums)


class _Estimate:
    """Adds the analysis to a chain, and the kernel that finds the thresholds of its bands."""

    def __init__(
        self,
        chain: Chain,
        signal: Operand,
        cascade: Cascade,
        recipe: Recipe,
        table: Table | None,
        *,
        is_differentiated: bool = False,
        sigma: Table | None = None,
    ) -> None:
        self._chain, self._recipe, self._table = chain, recipe, table
        approximation: Place = NOWHERE
        if recipe.finest is None:
            self.bands = chain.down(signal, cascade)
        else:
            self.bands, approximation = chain.down_keeping_level_1(signal, cascade)

        count, given, operands = len(recipe.numbers), recipe.action(table), [signal, *self.bands]
        sigma, thresholds = sigma or chain.table(1), chain.table(count)
        self._slopes, self._pivots = chain.table(2 * count), chain.table(2)
        self._arguments = (
            chain.problem(cascade, signal.shape, [each.strides for each in operands]),
            _on_all_bands(given),
            _noise_problem(chain, recipe.finest, recipe.is_bayesian, is_differentiated),
        )
        inputs = [*[each.place for each in operands], given.table_place(), approximation]
        results = [each.place for each in (sigma, thresholds, self._slopes, self._pivots)]
        chain.link(chain.plan(_ESTIMATE, *self._arguments), inputs + results)

        # This is the action that shrinks the bands.
        self.action = given._replace(table=sigma)
        if recipe.is_bayesian:
            self.action = given._replace(numbers=(1.0,) * (count + 1), table=thresholds)

    def pull_back(self, totals: Table, of_bands: Sequence[Operand], of_table: Table | None) -> None:
        """Takes the gradient of the action's table to the bands, and to the caller's table."""
        chain, count = self._chain, len(self._recipe.numbers)
        tables = totals, self._slopes, of_table or chain.table(count), self._pivots
        places = [each.place for each in (*tables, self.bands[-1], of_bands[-1])]
        chain.link(chain.plan(_PULL_BACK, *self._arguments), places)
        if self._recipe.is_bayesian:
            # A threshold also depends on the mean square of its band.
            action = Action(Verb.ADD_COMPANION, 0, (1.0,) * (count + 1), totals)
            chain.sweep(action, of_bands, self.bands)


def _noise_problem(
    chain: Chain, finest: FinestLevel | None, is_bayesian: bool, is_differentiated: bool = False
) -> _native.NoiseProblem:
    gain, leaks = finest or (1.0, ())
    median = median_of_unit_noise(chain.dtype) * gain
    return _native.NoiseProblem(finest is not None, is_bayesian, is_differentiated, median, leaks)
