"""A call with its arguments bound, and the base of the rules that describe functions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from .._arguments.arrays import Array
from .._arguments.integers import Axes, axes_tuple, resolve_axes
from .._arguments.labels import Along, Labels, Place, labels_of
from .trees import mapped

Shape = tuple[int, ...]


class Call(NamedTuple):
    function: Callable[..., Any]
    rule: "Rule"
    arguments: Mapping[str, Any]  # all of them, in the order of the signature

    def __call__(self) -> Any:
        return self.function(**self.arguments)

    @property
    def data_name(self) -> str:
        return next(iter(self.arguments))

    @property
    def data(self) -> Any:
        return self.arguments[self.data_name]

    @property
    def axis_name(self) -> str:
        return "axes" if "axes" in self.arguments else "axis"

    def axes(self, shape: Shape) -> Axes:
        """The transformed axes of a signal of ``shape``."""
        return resolve_axes(axes_tuple(self.arguments[self.axis_name]), shape)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self._replace(arguments={**self.arguments, **changes})


class Halo(NamedTuple):
    """Result i along an axis reads the samples from ``i * hop - before`` to ``i * hop + after``."""

    before: int
    after: int
    hop: int = 1
    step: int = 1  # a multiple of the hop; a shift of the data by it merely shifts the results
    wraps: bool = False  # whether the results at one end may read the other end


class Division(NamedTuple):
    """How a call can be divided. Along the batch, every call can."""

    fixed: Mapping[str, Any] = {}  # arguments whose default would follow the size of a piece
    halos: Mapping[int, Halo] = {}  # of the transformed axes; empty if results need whole signals
    reason: str = "it needs whole signals"  # why there are no halos, or why they may be so long


class Rule:
    """What the layer must know of a function. By default its results are shaped as its data."""

    # Whether the first argument is a container of arrays, such as a list of bands.
    takes_bands = False
    # Whether a MultiIndex of the first argument tells series apart, or holds folded axes.
    takes_long_tables = False
    unfolds = False
    # The arguments that are signals like the first, and those that have a value for each signal.
    other_signals: tuple[str, ...] = ()
    per_signal: tuple[str, ...] = ()
    # Whether the function can run on pieces of its data, and whether results have the data's unit.
    is_divisible = False
    keeps_unit = True
    # So many leading axes of the data were added by this layer, and an error must not count them.
    added_axes = 0

    def for_call(self, call: Call) -> "Rule":
        """The rule that a call follows, if an argument changes what the data is."""
        return self

    def for_dask(self, call: Call) -> Call | None:
        """A divisible call of one Dask array that does the same, or None if it must be computed."""
        return call if self.is_divisible else None

    def takes_labels(self, call: Call) -> bool:
        return True

    def takes_variable(self, variable: Any) -> bool:
        """Whether a variable of a Dataset is data for the function, if it has the axes."""
        return True

    def keeps_rows(self, call: Call) -> bool:
        """Whether the results have the data's own index."""
        return False

    def converts_in_pieces(self, call: Call) -> bool:
        """Whether the results can be small beside the data, or the work large beside them."""
        return False

    def opened(self, call: Call, data: Any) -> Labels:
        """The labels of the first argument, or of one of its bands."""
        return labels_of(data)

    def bare(self, call: Call, labels: Labels) -> Call:
        """The call with numbers for axes, and with arrays in the order of ``labels``."""
        argument = call.axis_name
        call = call.changed({argument: labels.axes(argument, call.arguments[argument])})
        axes = call.axes(labels.owner.shape)
        for axis in axes:
            labels.check_times(axis, is_causal=bool(call.arguments.get("causal")))
        batch = [axis for axis in range(len(labels.dims)) if axis not in axes]

        def of_signal(name: str) -> Any:
            return mapped(lambda each: labels.values_of(name, each, axes), call.arguments[name])

        def of_each_signal(name: str, value: Any) -> Array:
            values = labels.values_of(name, value, batch)
            if values is value or any(values.shape[axis] != 1 for axis in axes):
                return values
            return values.squeeze(axes)

        changes = {name: of_signal(name) for name in (call.data_name, *self.other_signals)}
        for name in self.per_signal:
            if name in call.arguments:
                changes[name] = mapped(lambda v, n=name: of_each_signal(n, v), call.arguments[name])
        return call.changed(changes)

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        """What each axis of a result of ``shape`` runs over, if the data has ``ndim`` axes."""
        return [Along(axis) for axis in range(ndim)]

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        """``result`` of a bare call, with labels."""
        ndim, axes = len(labels.dims), call.axes(labels.owner.shape)

        def of_array(values: Array) -> Any:
            places = self.places(call, ndim, axes, values.shape)
            return labels.on(values, places, keeps_unit=self.keeps_unit)

        return mapped(of_array, result)

    def settled(self, call: Call) -> Call:
        """The call with those defaults filled in that an empty batch could not tell."""
        return call

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        """For data of ``shape``. ``empty`` is the result of the call for a batch of no signals."""
        return Division()

    def for_piece(self, call: Call, share: tuple[int, int]) -> Call:
        """The call for a piece that holds ``share[0]`` of each signal's ``share[1]`` samples."""
        return call

    def walks(self, call: Call) -> bool:
        """Whether ``walked`` takes the call, if its signals are far longer than a piece."""
        return False

    def walked(self, call: Call, result: Array) -> bool:
        """Writes the result of a batch of one signal, in several passes. False if it cannot."""
        return False

    def varying(self, result: Any) -> tuple[Any, Callable[[Any], Any]]:
        """The part of a result that depends on the data, and what makes a whole result of one."""
        return result, lambda part: part


def batch_places(ndim: int, axes: Axes) -> list[Place]:
    return [Along(axis) for axis in range(ndim) if axis not in axes]
