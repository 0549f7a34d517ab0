"""The causal maximal-overlap transform of a signal that arrives in chunks."""

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.integers import integer, resolve_axes
from ..._arguments.labels import axis_or_name, is_labelled, labels_of
from ..._arguments.limits import MAX_STATIONARY_LEVELS
from ..._arguments.wavelets import Wavelet
from ..._cascade.stationary import decompose, warn_unless_orthogonal
from .modwt import reach


class StreamingMODWT:
    """``modwt(signal, wavelet, level, axis, causal=True)``, a chunk at a time.

    Call it with consecutive chunks of any length. Each call returns ``[cA_n, cD_n, ..., cD_1]`` for
    the chunk's samples. The state is the last (2^level - 1) * (F - 1) samples, for F taps.
    Gradients reach the earlier chunks that those came from, until ``detach`` is called.
    Chunks of pandas and xarray keep their labels, and ``axis`` may be the name of a dimension.
    """

    __module__ = "ptwt_fast"

    def __init__(self, wavelet: Wavelet, level: int, axis: int | str = DEFAULT_AXIS) -> None:
        if not 1 <= integer("level", level) <= MAX_STATIONARY_LEVELS:
            raise ValueError(f"level must be between 1 and {MAX_STATIONARY_LEVELS}, got {level}")
        # Pickles hold these five names.
        self._wavelet, self._level = wavelet, integer("level", level)
        self._axis = None if axis is DEFAULT_AXIS else axis_or_name("axis", axis)
        self._reach = reach(wavelet, self._level)
        self._history: list[Tensor] = []
        warn_unless_orthogonal(wavelet, 1)

    def __call__(self, chunk: Array) -> list[Array]:
        samples = arrays.to_tensor("chunk", chunk)
        given = DEFAULT_AXIS if self._axis is None else self._axis
        labels = None if isinstance(chunk, Tensor) or not is_labelled(chunk) else labels_of(chunk)
        chosen = axis_for(chunk, given) if labels is None else labels.axes("axis", given)
        (axis,) = resolve_axes((integer("axis", chosen),), samples.shape)
        if labels is not None:
            labels.check_times(axis, is_causal=True)
        # One zero stands for all that precedes the signal, and lets the first chunk be empty.
        history = self._history or [samples.new_zeros(_resized(samples, axis, 1))]
        _check_fits(history[0], samples, axis)

        signal = arrays.concatenate([*history, samples], axis)
        bands = decompose(signal, self._wavelet, self._level, (axis,), norm=True, causal=True)
        # The tail of the joined signal would keep the graph of all chunks so far alive.
        self._history = self._latest(
            [*history, samples] if signal.requires_grad else [signal], axis
        )
        result = arrays.like(chunk, [_tail(band, axis, samples.shape[axis]) for band in bands])
        return result if labels is None else [labels.on_like(band) for band in result]

    def reset(self) -> None:
        """Begins a new signal, which may have another batch shape, dtype or device."""
        self._history = []

    def detach(self) -> None:
        """Keeps later gradients from the chunks so far. Call it after a backward pass."""
        self._history = [piece.detach() for piece in self._history]

    def _latest(self, pieces: list[Tensor], axis: int) -> list[Tensor]:
        """The end of ``pieces`` that later chunks still read.

        The last piece may be the caller's own tensor, so it is copied.
        """
        kept = [_tail(pieces[-1], axis, min(pieces[-1].shape[axis], self._reach))]
        length = kept[0].shape[axis]
        if length == 0:
            kept = []
        for piece in reversed(pieces[:-1]):
            if length >= self._reach:
                break
            kept.insert(0, piece)
            length += piece.shape[axis]
        return kept


torch.serialization.add_safe_globals([StreamingMODWT])


def _tail(tensor: Tensor, axis: int, length: int) -> Tensor:
    return tensor.narrow(axis, tensor.shape[axis] - length, length).clone()


def _resized(tensor: Tensor, axis: int, length: int) -> tuple[int, ...]:
    return (*tensor.shape[:axis], length, *tensor.shape[axis + 1 :])


def _check_fits(earlier: Tensor, chunk: Tensor, axis: int) -> None:
    if (
        earlier.shape != _resized(chunk, axis, earlier.shape[axis] if axis < earlier.ndim else 0)
        or earlier.dtype != chunk.dtype
        or earlier.device != chunk.device
    ):
        raise ValueError(
            f"chunk must continue the signal: earlier chunks were {earlier.dtype} on "
            f"{earlier.device} with a shape like {tuple(earlier.shape)} but for axis {axis}, got "
            f"{chunk.dtype} on {chunk.device} of shape {tuple(chunk.shape)}. reset() begins anew."
        )
