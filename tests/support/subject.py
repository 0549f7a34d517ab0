"""What the conformance suite tests. A family's ``subjects.py`` lists its ``SUBJECTS``."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch


class Subject(NamedTuple):
    """An argument with more than two axes is data: it has the batch first, and may be complex."""

    name: str
    operators: Sequence[str]  # of ours that it calls; opcheck takes the first
    function: Callable  # tensors -> list of tensors
    shapes: Callable  # (batch, length) -> the shapes of its arguments
    exempt: Mapping[str, str] = {}  # the start of a test's name -> why it does not apply
    basic: bool = False  # it stands for its operator where a test is too costly for all subjects
    more_variants: bool = False  # its kernels are only variants of those of other subjects
    thorough: bool = False  # it is costly and built on other subjects, so it needs --thorough
    from_noise: Callable = lambda noise: noise  # for a function ill-conditioned on noise
    family: str = ""  # the folder that lists it; filled in when it is found

    def inputs(self, device, batch=3, length=11, dtype=torch.float64):
        noise = [torch.randn(shape, dtype=dtype) for shape in self.shapes(batch, length)]
        return [self.from_noise(each).to(device) for each in noise]

    def leaves(self, device, **sizes):
        return [tensor.requires_grad_() for tensor in self.inputs(device, **sizes)]
