"""Checks against a PyTorch function or module."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import primcheck as pc
from primcheck._core import Buffer
from primcheck._torch_trace import trace_torch


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


def block(x, residual, weight, bias):
    h = x + residual
    return F.silu(F.layer_norm(h, h.shape[-1:], weight, bias)), h


def fused_block(variance):
    def fused(x, residual, weight, bias):
        h = x + residual
        mean = h.mean(-1, keepdim=True)
        return F.silu((h - mean) * torch.rsqrt(variance(h, mean) + 1e-5) * weight + bias), h

    return fused


def two_pass_variance(h, mean):
    return (h - mean).square().mean(-1, keepdim=True)


def one_pass_variance(h, mean):
    return h.square().mean(-1, keepdim=True) - mean.square()


BLOCK = {
    "reference": block,
    "example_inputs": (normal(32, 256), normal(32, 256).flip(0), normal(256), normal(256).flip(0)),
}


def test_a_sound_fused_block_passes():
    report = pc.assert_correct(fused_block(two_pass_variance), **BLOCK)
    assert [result.inputs_checked > 0 for result in report.results] == [True, True]


def test_a_block_with_a_one_pass_variance_fails():
    report = pc.check(fused_block(one_pass_variance), **BLOCK)
    assert report.results[0].verdict == "fail"


def test_a_block_is_timed_at_its_examples_shapes():
    timings = pc.bench(block, **BLOCK).timings
    assert {(t.subject, t.pass_name, t.shape) for t in timings} == {
        (subject, name, (32, 256)) for subject in ("block", "decomposed") for name in ("forward", "backward")
    }


def test_mixed_dtypes_and_a_frozen_input_are_checked_and_timed():
    def scaled(x, weight):
        return (x.float() * weight).to(x.dtype)

    options = {"reference": scaled, "example_inputs": (normal(4, 8).bfloat16().requires_grad_(), normal(8))}
    pc.assert_correct(scaled, **options)
    timings = pc.bench(scaled, **options).timings
    assert [t.pass_name for t in timings if t.subject == "scaled"] == ["forward", "backward"]


def updates_in_place(x, w):
    y = x.clone()
    y.view(-1).mul_(2)
    y += w[0]
    return y


LABELS = torch.tensor([2, 0, 5, 1])
FUNCTIONS = {
    "linear": lambda x, w: F.linear(x, w, w[:, 0]),
    "activations": lambda x, w: (
        F.gelu(x, approximate="tanh"),
        F.selu(x),
        F.celu(x, 2),
        F.logsigmoid(x),
        F.relu6(x),
    ),
    "more activations": lambda x, w: (
        F.softplus(x),
        F.tanhshrink(x),
        F.softsign(x),
        F.glu(x),
        F.prelu(x, w[0]),
    ),
    "norms": lambda x, w: (
        F.rms_norm(x, (6,), w[0], 1e-6),
        F.layer_norm(x, (4, 6)),
        F.normalize(x),
        F.group_norm(x, 2),
    ),
    "statistics": lambda x, w: (
        *torch.var_mean(x, -1),
        x.std(0),
        x.logsumexp(1),
        x.max(1).values,
        x.min(),
        x.norm(1),
    ),
    "powers": lambda x, w: (x**3, x.abs() ** 1.5, 2**x, x**-2, x.abs() ** w[0], x.sinh(), x.cosh(), x.tan()),
    "steps": lambda x, w: (
        x.sign() * x,
        x.ceil() + x.trunc(),
        x.clamp(-0.5, 1),
        x.div(0.3, rounding_mode="floor"),
    ),
    "masks": lambda x, w: x.masked_fill((x > 1) | ~(x >= -1), 0) + (x < 0) * w[0] + x.tril() + x.triu(1),
    "views": lambda x, w: (torch.cat(x.chunk(2, -1)[::-1], -1), x[1:, ::2].T, x[-1], torch.stack([x, -x], 1)),
    "padding": lambda x, w: (F.pad(x, (1, 2)), F.pad(x, (0, 1, 2, 0), value=3)),
    "attention": lambda x, w: F.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True),
    "einsum": lambda x, w: torch.einsum("ik,jk->ji", x, w),
    "indices": lambda x, w: (F.embedding(torch.arange(4), w, padding_idx=1), x[:, torch.arange(1, 6, 2)]),
    "cross entropy": lambda x, w: F.cross_entropy(x, torch.arange(4) + 1),
    "detach": lambda x, w: x * x.detach() + F.dropout(x, training=False),
    "in place": updates_in_place,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_traced_graph_has_pytorchs_values_and_gradients(name):
    inputs = [normal(*shape, dtype=torch.float64).requires_grad_() for shape in [(4, 6), (5, 6)]]
    graph = trace_torch(FUNCTIONS[name], [Buffer.copy_of(x) for x in inputs], ["x", "w"])
    results = FUNCTIONS[name](*inputs)
    results = list(results) if isinstance(results, tuple) else [results]
    cotangents = [normal(*y.shape, dtype=y.dtype) for y in results]
    gradients = torch.autograd.grad(results, inputs, cotangents, materialize_grads=True)
    ours = graph(*inputs) + graph.pullback()(*inputs, *cotangents)
    torch.testing.assert_close(ours, [*results, *gradients], rtol=1e-10, atol=1e-10)


def test_labels_stay_in_their_range():
    def loss(x, labels):
        return -F.log_softmax(x, -1).gather(-1, labels[:, None])

    pc.assert_correct(loss, reference=loss, example_inputs=(normal(4, 6), LABELS))


def test_a_modules_parameters_are_copied_and_differentiated():
    class Scale(torch.nn.Module):
        def __init__(self, trains):
            super().__init__()
            self.gain, self.trains = torch.nn.Parameter(torch.zeros(8)), trains

        def forward(self, x):
            return F.rms_norm(x, (8,), self.gain if self.trains else self.gain.detach())

    options = {"reference": torch.nn.RMSNorm(8), "example_inputs": normal(3, 8)}
    subject = Scale(trains=True)
    pc.assert_correct(subject, **options)
    assert not subject.gain.any()
    assert pc.check(Scale(trains=False), **options).findings[0].sample.output == "dweight"
    pc.assert_correct(lambda x, weight: F.rms_norm(x, (8,), weight), **options)
    with pytest.raises(pc.Error, match="cannot be copied"):
        pc.check(torch.nn.RMSNorm(9), **options)


def test_a_numpy_function_is_checked_against_a_torch_reference():
    options = {"reference": torch.tanh, "example_inputs": normal(64).numpy()}
    assert pc.check(np.tanh, **options)
    assert not pc.check(np.arctan, **options)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (lambda x: x.sort().values, r"aten\.sort"),
        (lambda x: F.dropout(x), "bernoulli"),
        (lambda x: x * LABELS, "pass it in example_inputs"),
        (lambda x: x if x.sum() > 0 else -x, "cannot be traced"),
    ],
)
def test_what_cannot_be_traced_is_named(reference, message):
    with pytest.raises(pc.Error, match=message):
        pc.check(torch.relu, reference=reference, example_inputs=normal(4))
