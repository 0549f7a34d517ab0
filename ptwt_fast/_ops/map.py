"""What a map must say about itself to become an operator. Each family of transforms adds three."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol

from torch import Tensor

from .._runtime.dtypes import Kernels
from .._runtime.plans import DirectedCascade

Tensors = Sequence[Tensor]
Call = tuple["Map", Tensors, Tensors]
Run = Callable[["Map", Tensors, Tensors], list[Tensor]]


class Map(Protocol):
    """A function of two lists of tensors, with everything else about the call fixed.

    It is linear in ``left``, the data, whose tensors have one dtype and the same batch axes.
    ``right`` is usually the tap tensors, and then often empty. Maps only describe: they return the
    calls that give their gradients, and ``dispatch.run`` makes those calls.
    """

    schema: ClassVar[str]

    @property
    def backend(self) -> str:
        """The caller's choice, which the derivatives inherit."""

    @property
    def axes(self) -> tuple[int, ...]:
        """The transformed axes of the data."""

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        """The call that the operator's arguments stand for. Anyone may have written them."""

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]: ...

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]: ...

    def as_cascade(self) -> DirectedCascade | None:
        """What ``call_kernels`` asks of ``down`` or ``up``, if that is all that it does."""

    def left_shapes(self) -> Sequence[Sequence[int]]: ...

    def result_shapes(self) -> Sequence[Sequence[int]]: ...

    def empty_results(self, left: Tensors) -> list[Tensor]:
        """Tensors with the shapes, dtype and strides of the results."""

    def batched(self, size: int) -> "Map":
        """The same map of tensors that all have one more batch axis, in front."""

    def with_batch_of(self, data: Tensor) -> "Map":
        """The same map of data that has the batch sizes of ``data``."""

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call: ...

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        """Only for a bilinear map."""

    def is_bilinear(self) -> bool:
        """Whether the map is linear in ``right`` too. A cascade is a polynomial of its taps."""

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        """The same results, composed of bilinear maps."""


def fill_absent(tensors: Sequence[Tensor | None], shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    """Replaces every None by one zero, expanded. At least one tensor must be present."""
    zero = next(tensor for tensor in tensors if tensor is not None).new_zeros(())
    return [
        zero.expand(shape) if tensor is None else tensor
        for tensor, shape in zip(tensors, shapes, strict=True)
    ]
