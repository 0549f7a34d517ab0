"""Compilers, exporters and tracers."""

import contextlib
import io
import re

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import ptwt_fast

from ..support.conformance import (
    SUBJECTS,
    Model,
    basic_subjects_first,
    every_subject,
    expected,
    loss_of,
    subjects_in_turn,
    with_gradients,
)
from ..support.oracle import assert_close

pytestmark = [pytest.mark.usefixtures("fresh_compiler"), pytest.mark.dispatch]


class ModelOfTuple(Model):
    """torch 2.9 writes broken guards for the dynamic sizes of starred arguments."""

    def forward(self, inputs):
        return self.function(*inputs)


def assert_same_with_gradients(traced, subject, inputs):
    wanted = expected(with_gradients(subject.function), inputs)
    assert_close(with_gradients(traced)(*inputs), wanted)


def our_operators(graph):
    names = [str(node.target).split(".") for node in graph.nodes]
    return {name[1] for name in names if name[0] == "ptwt_fast"}


def test_every_operator_has_a_basic_subject():
    names = torch._C._dispatch_get_all_op_names()
    registered = {re.split(r"::|\.", name)[1] for name in names if name.startswith("ptwt_fast::")}
    assert registered == {subject.operators[0] for subject in SUBJECTS if subject.basic}


def test_schemas_stay_as_saved_programs_know_them():
    cascade = "int[] axes, int[] modes, int[] filter_lengths, float[] taps, int levels, str backend"
    schemas = {
        "dwt_down": f"(Tensor signal, Tensor[] tap_tensors, {cascade}) -> Tensor[]",
        "dwt_up": f"(Tensor[] bands, SymInt[] lengths, Tensor[] tap_tensors, {cascade}) -> Tensor",
        "dwt_correlate": "(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode,"
        " str backend) -> Tensor",
    }
    stationary = cascade.replace("str backend", "int start_level, str backend")
    schemas |= {
        "swt_down": f"(Tensor signal, Tensor[] tap_tensors, {stationary}) -> Tensor[]",
        "swt_up": f"(Tensor[] bands, Tensor[] tap_tensors, {stationary}) -> Tensor",
        "swt_correlate": "(Tensor signal, Tensor[] bands, SymInt[] taps_shape, int axis, int mode,"
        " int start_level, str backend) -> Tensor",
    }
    for name, schema in schemas.items():
        found = getattr(torch.ops.ptwt_fast, name).default._schema
        assert str(found) == f"ptwt_fast::{name}{schema}"


@pytest.mark.slow
@basic_subjects_first
def test_opcheck(device, subject):
    if not subject.operators:
        pytest.skip("it is made of torch's operators")
    operator, calls = getattr(torch.ops.ptwt_fast, subject.operators[0]).default, []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function is operator:
                calls.append(args)
            return function(*args, **(kwargs or {}))

    with Recorder():
        subject.function(*subject.inputs(device))
    arguments = tree_map_only(
        torch.Tensor, lambda t: t.clone().requires_grad_(t.dtype != torch.int64), calls[0]
    )
    assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.slow
@basic_subjects_first
def test_inductor_with_backward(device, subject):
    compiled = torch.compile(subject.function, fullgraph=True)
    assert_same_with_gradients(compiled, subject, subject.leaves(device))


@pytest.mark.slow
@basic_subjects_first
def test_new_sizes_do_not_recompile(device, subject):
    compiled = torch.compile(subject.function, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_same_with_gradients(compiled, subject, subject.leaves(device, batch=13, length=21))
    with torch.compiler.set_stance("fail_on_recompile"):
        for batch, length in [(4, 22), (7, 23), (6, 24), (5, 131)]:
            inputs = subject.leaves(device, batch=batch, length=length)
            assert_same_with_gradients(compiled, subject, inputs)


@pytest.mark.slow
@subjects_in_turn("transform", ["grad", "jvp", "vmap"])
def test_func_inside_compile(device, subject, transform):
    def transformed(*inputs):
        if transform == "grad":
            return torch.func.grad(loss_of(subject.function), tuple(range(len(inputs))))(*inputs)
        if transform == "jvp":
            return torch.func.jvp(subject.function, inputs, tuple([t.cos() for t in inputs]))
        return torch.func.vmap(subject.function)(*[torch.stack([t, t.cos()]) for t in inputs])

    inputs = subject.inputs(device)
    compiled = torch.compile(transformed, fullgraph=True, backend="aot_eager")
    assert_close(compiled(*inputs), expected(transformed, inputs))


# Every subject meets the exporter that is not strict in the next test.
@pytest.mark.parametrize(
    ("subject", "strict"),
    [
        pytest.param(
            subject,
            strict,
            id=f"{subject.name}-{strict}",
            marks=() if strict or subject.basic else pytest.mark.thorough,
        )
        for subject in SUBJECTS
        for strict in (False, True)
    ],
)
def test_export_save_and_load(device, subject, strict):
    inputs = subject.inputs(device, batch=13)
    batch = torch.export.Dim("batch")
    shapes = (tuple({0: batch} if tensor.ndim > 2 else None for tensor in inputs),)
    program = torch.export.export(
        ModelOfTuple(subject.function), (tuple(inputs),), dynamic_shapes=shapes, strict=strict
    )
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    loaded = torch.export.load(file)
    assert our_operators(loaded.graph) == set(subject.operators)
    module = loaded.module()
    assert_same_with_gradients(lambda *each: module(each), subject, subject.leaves(device, batch=5))


@every_subject
def test_an_exported_program_takes_inference_tensors(device, subject):
    module = torch.export.export(Model(subject.function), tuple(subject.inputs(device))).module()
    with torch.inference_mode():
        inputs = subject.inputs(device)
    inputs[0] = inputs[0].clone()
    assert_close(module(*inputs), expected(subject.function, inputs))


@basic_subjects_first
def test_export_under_the_reference_needs_no_operator(device, subject):
    inputs = subject.inputs(device)
    with ptwt_fast.backend("reference"):
        program = torch.export.export(Model(subject.function), tuple(inputs))
    assert our_operators(program.graph) == set()
    assert_close(program.module()(*inputs), expected(subject.function, inputs))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@every_subject
def test_jit_trace_save_and_load(device, subject):
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(Model(subject.function), tuple(subject.inputs(device))), file)
    file.seek(0)
    loaded = torch.jit.load(file)
    assert_same_with_gradients(loaded, subject, subject.leaves(device, batch=5))
    # A trace may be tied to its lengths, but must then refuse others.
    for length in 12, 23:
        inputs = subject.inputs(device, length=length)
        with contextlib.suppress(RuntimeError), torch.jit.optimized_execution(False):
            assert_close(loaded(*inputs), expected(subject.function, inputs))


@pytest.mark.parametrize("tracing_mode", ["real", "symbolic"])
@basic_subjects_first
def test_make_fx(device, subject, tracing_mode):
    traced = make_fx(subject.function, tracing_mode=tracing_mode)(*subject.inputs(device))
    assert our_operators(traced.graph) == set(subject.operators)
    inputs = subject.inputs(device)
    assert_close(traced(*inputs), expected(subject.function, inputs))


@pytest.mark.slow
@basic_subjects_first
def test_onnx(device, subject):
    import onnxruntime

    inputs = subject.inputs(device, dtype=torch.float32)
    program = torch.onnx.export(Model(subject.function).eval(), tuple(inputs), verbose=False)
    session = onnxruntime.InferenceSession(
        program.model_proto.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    inputs = subject.inputs("cpu", dtype=torch.float32)
    feed = {s.name: t.numpy() for s, t in zip(session.get_inputs(), inputs, strict=True)}
    assert_close(session.run(None, feed), expected(subject.function, inputs))
