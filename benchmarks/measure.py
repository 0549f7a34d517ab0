"""Checks a case against PyWavelets, and then times it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pywt
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from .cases import Case
from .libraries import PEERS, NotOfferedError, Transform, bands_of, ours
from .timing import Timer, copy_microseconds, microseconds, working_bytes

PASSES = ("analysis", "synthesis", "analysis backward", "synthesis backward")
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
# The peers' convolutions may use TF32.
PEER_TOLERANCE = 3e-2
TRANSFORMS_PER_BACKWARD = 8


class WrongResultError(Exception):
    pass


class Figures(NamedTuple):
    limit: float  # microseconds
    times: list[float]  # microseconds, for each of PASSES
    working_memory: float  # of analysis or synthesis, as a share of the input

    @property
    def shares(self) -> list[float]:
        return [self.limit / each for each in self.times]


def require_close(actual: Any, expected: Any, tolerance: float) -> None:
    actual = torch.as_tensor(actual)
    expected = torch.as_tensor(expected, device=actual.device)
    if actual.shape != expected.shape:
        raise WrongResultError(f"shape {tuple(actual.shape)}, not {tuple(expected.shape)}")
    error = float((actual - expected).abs().max() / expected.abs().max())
    if not error <= tolerance:
        raise WrongResultError(f"relative error {error:.1e}")


def check_against_pywavelets(
    case: Case, transform: Transform, signal: Any, tolerance: float
) -> Any:
    """Compares the last batch item's bands with PyWavelets', and the round trip of all items."""
    coefficients = transform.analyse(signal)
    last = slice(-1 if signal.ndim > len(case.axes) else 0, None)
    item = torch.as_tensor(signal[last]).double().cpu().numpy()
    expected = bands_of(pywt.wavedecn(item, case.wavelet, case.mode, case.level, case.axes))
    scale = max(abs(band).max() for band in expected)
    for band, right in zip(transform.bands(coefficients), expected, strict=True):
        require_close(band[last], right, tolerance * scale / max(abs(right).max(), 1e-30))

    restored = transform.synthesise(coefficients)
    restored = restored.squeeze(1) if restored.ndim > signal.ndim else restored
    # Extrapolation makes coefficients, and so their rounding errors, larger than the signal.
    growth = max(1, scale / abs(item).max())
    require_close(restored[tuple(map(slice, signal.shape))], signal, 2 * tolerance * growth)
    return coefficients


def _check_transpose(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], gradients: Sequence[Tensor]
) -> None:
    """<Ax, Ax> = <x, A^T Ax>"""
    left = sum(each.detach().double().square().sum() for each in outputs)
    right = sum((x.detach().double() * g).sum() for x, g in zip(inputs, gradients, strict=True))
    require_close(right, left, TOLERANCES[inputs[0].dtype])


def checked_backward(
    forward: Callable[[Any], Sequence[Tensor]], data: Any, transforms: int = 1
) -> Callable[[], Sequence[Tensor]]:
    """A call of autograd that goes back through so many linear transforms of the data."""
    graphs = []
    for _ in range(transforms):
        leaves = tree_map(lambda tensor: tensor.detach().requires_grad_(), data)
        graphs.append((forward(leaves), tree_leaves(leaves)))
    outputs, inputs = ([each for graph in graphs for each in graph[i]] for i in range(2))
    cotangents = [each.detach() for each in outputs]

    def backward() -> Sequence[Tensor]:
        return torch.autograd.grad(outputs, inputs, cotangents, retain_graph=True)

    _check_transpose(*graphs[0], backward()[: len(graphs[0][1])])
    return backward


def backward_microseconds(
    forward: Callable[[Any], Sequence[Tensor]], data: Any, timer: Timer = microseconds
) -> float:
    """One call of autograd goes back through several transforms, as it does in a network."""
    return timer(checked_backward(forward, data, TRANSFORMS_PER_BACKWARD)) / TRANSFORMS_PER_BACKWARD


def measure(case: Case) -> Figures:
    transform, signal = ours(case), case.signal()
    coefficients = check_against_pywavelets(case, transform, signal, TOLERANCES[case.dtype])
    return measure_transform(transform, signal, coefficients)


def measure_transform(transform: Transform, signal: Tensor, coefficients: Any) -> Figures:
    bands = transform.bands(coefficients)
    limit = copy_microseconds(signal.nbytes + sum(band.nbytes for band in bands))

    calls = [lambda: transform.analyse(signal), lambda: transform.synthesise(coefficients)]
    times = [microseconds(call) for call in calls]
    working_memory = max(working_bytes(call) for call in calls) / signal.nbytes
    return Figures(limit, times + backward_times(transform, signal, coefficients), working_memory)


def backward_times(
    transform: Transform, signal: Tensor, coefficients: Any, timer: Timer = microseconds
) -> list[float]:
    return [
        backward_microseconds(lambda x: transform.bands(transform.analyse(x)), signal, timer),
        backward_microseconds(lambda c: [transform.synthesise(c)], coefficients, timer),
    ]


def measure_peer(case: Case, peer: str, timer: Timer = microseconds) -> tuple[float, float] | str:
    """The microseconds of analysis and synthesis, or why there are none."""
    signal = case.signal()
    try:
        transform = PEERS[peer](case)
        coefficients = check_against_pywavelets(case, transform, signal, PEER_TOLERANCE)
    except NotOfferedError:
        return "not offered"
    except ImportError:
        return "not installed"
    except WrongResultError:
        return "wrong result"
    except (RuntimeError, ValueError):
        return "raises"
    return (
        timer(lambda: transform.analyse(signal)),
        timer(lambda: transform.synthesise(coefficients)),
    )
