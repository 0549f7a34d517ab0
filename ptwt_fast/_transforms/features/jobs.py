"""The jobs behind ``features``: the table, and its gradient. recipe.py describes their inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.job import Chunk, Job, split_batch
from ..._ops.library import register
from ..._ops.operation import Application
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.torch_private import func_is_active, is_plain
from . import native
from .bands import stacks_of
from .recipe import Recipe, shortest_row
from .reference import table_of
from .schema import RECIPE, read_recipe, write_recipe


@register
@dataclass(eq=False)
class Features(Job):
    """Takes a signal to the statistics of the bands of its rows.

    A row whose length is impossible is *void*: its statistics are NaN, and its gradient is 0.
    """

    schema = f"features(Tensor signal, {RECIPE}, str backend) -> Tensor"

    recipe: Recipe
    choice: str

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        recipe, rows = self.recipe, self._rows(widened(data[0]))
        rounding = recipe.rounding(rows.dtype)
        if not recipe.has_lengths:
            stacks = stacks_of(rows, None, extras, recipe, self.choice)
            return [table_of(stacks, recipe.names, rounding)]

        lengths, *taps = extras
        shortest = shortest_row(recipe.mode, recipe.filter_length, recipe.levels)
        is_void = (lengths < shortest) | (lengths > rows.shape[-1])
        rows, lengths = rows.where(~is_void[..., None], 0), lengths.masked_fill(is_void, shortest)
        table = table_of(
            stacks_of(rows, lengths, taps, recipe, self.choice), recipe.names, rounding
        )
        return [table.masked_fill(is_void[..., None, None], torch.nan)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        return native.table(backend, self.recipe, data, extras)

    def gradients(
        self, gradients: Tensors, data: Tensors, extras: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        # The kernel gives the signal's first derivative alone, and torch.func cannot look into it.
        is_first = not (torch.is_grad_enabled() or (func_is_active and func_is_active()))
        if not is_first or list(wanted) != [0] or self.choice == "reference":
            return super().gradients(gradients, data, extras, wanted)
        return run(FeaturesGradient(self.recipe, self.choice), data, [*gradients, *extras])

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        recipe, rows = self.recipe, self._rows(data[0])
        per_row = rows.shape[-1]
        if recipe.transform == "modwt":
            per_row = (per_row + sum(recipe.margins(per_row))) * recipe.band_count()
        elif recipe.transform == "packet":
            per_row += recipe.band_count() * (recipe.filter_length - 1)

        chunks = []
        for *batch, _ in split_batch(rows, range(rows.ndim - 1), coefficients // per_row):
            source = list(batch)
            if recipe.windows is not None:
                length, hop = recipe.windows
                source[-1] = slice(batch[-1].start * hop, (batch[-1].stop - 1) * hop + length)
            of_extras = [
                tuple([cut if extra.shape[i] > 1 else slice(None) for i, cut in enumerate(batch)])
                for extra in extras
            ]
            chunks.append(Chunk([tuple(source), *of_extras], [tuple(batch)]))
        return chunks

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, *flat_recipe, choice = arguments
        recipe, extras = read_recipe(signal, *flat_recipe)
        return cls(recipe, choice), [signal], extras

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], *write_recipe(self.recipe, extras), self.choice

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        shape = self.recipe.table_shape(data[0].shape)
        return [data[0].new_empty(shape, dtype=accumulation_dtype(data[0].dtype))]

    def batched(self, size: int) -> Self:
        return self

    def _rows(self, signal: Tensor) -> Tensor:
        return signal if self.recipe.windows is None else signal.unfold(-1, *self.recipe.windows)


@register
@dataclass(eq=False)
class FeaturesGradient(Job):
    """Takes a signal to its gradient. That of the table comes before the other extras."""

    schema = f"features_gradient(Tensor signal, Tensor gradient, {RECIPE}, str backend) -> Tensor"

    recipe: Recipe
    choice: str

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        if torch.is_inference_mode_enabled():
            # In that mode the vjp of torch 2.9 gives zeros. Copies made outside it are ordinary.
            with torch.inference_mode(False), torch.no_grad():
                return self.compose([data[0].clone()], [each.clone() for each in extras])
        job = Features(self.recipe, self.choice)
        pull_back = torch.func.vjp(lambda signal: job.compose([signal], extras[1:]), data[0])[1]
        return [pull_back([extras[0]])[0].contiguous()]

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """Plain tensors take the backward pass that every job has, which goes in chunks."""
        if not is_plain(*data, *extras) or data[0].is_inference():
            return self.compose(data, extras)
        # An operator's kernel runs below autograd. Leaving inference mode brings autograd back.
        with torch.inference_mode(False), torch.no_grad():
            job, signal = Features(self.recipe, self.choice), data[0].detach().requires_grad_()
            (gradient,) = Job.gradients(job, extras[:1], [signal], extras[1:], [0])
        return [gradient.contiguous()]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        return native.gradient(backend, self.recipe, data, extras)

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, gradient, *flat_recipe, choice = arguments
        recipe, extras = read_recipe(signal, *flat_recipe)
        wanted = recipe.table_shape(signal.shape), accumulation_dtype(signal.dtype), signal.device
        if (found := (tuple(gradient.shape), gradient.dtype, gradient.device)) != wanted:
            raise ValueError(f"gradient must be like the table, {wanted}, got {found}")
        return cls(recipe, choice), [signal], [gradient, *extras]

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], extras[0], *write_recipe(self.recipe, extras[1:]), self.choice

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(data[0].shape)]

    def batched(self, size: int) -> Self:
        return self
