"""Checks against a PyTorch function or module."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map

import primcheck as pc
from primcheck import _sampling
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
    subjects = {"block", "decomposed"} | ({"compiled"} & {t.subject for t in timings})  # that needs LLVM
    assert {(t.subject, t.pass_name, t.shape) for t in timings} == {
        (subject, name, (32, 256)) for subject in subjects for name in ("forward", "backward")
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


def writes_by_index(x, w):
    y = x.clone()
    y[1, ::2] = w[0, :3]
    y[:, torch.arange(2) * 3] = w[1:, :2]
    y[y > 1] = 0.5
    y *= x.detach()
    return y.scatter(1, LABELS[:, None], 2.0)


def scales_without_gradient(x, w):
    with torch.no_grad():
        scale = x.abs().amax()
    return x / scale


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
    "writes": writes_by_index,
    "no_grad": scales_without_gradient,
    "literal": lambda x, w: x * torch.tensor([1.0, 2, 3, 4, 5, 6]) + w[LABELS - 3, LABELS][:, None],
    "special functions": lambda x, w: (
        x.lgamma() + x.digamma() + x.polygamma(2) + x.asinh() + x.sigmoid().logit(0.3),
        x.atan2(w[0]) + x.logaddexp(w[1]) + x.fmod(0.7) + x.hypot(w[2]) + torch.special.log_ndtr(x),
    ),
    "places": lambda x, w: (
        x.gather(1, x.max(1, keepdim=True).indices),
        w[x.min(0).indices],
        x[:, x.argmax(1) % 3],
    ),
    "sorts": lambda x, w: (x.sort(0).values, x.topk(2).values, w[0][x.argsort(descending=True)]),
    "scans": lambda x, w: (x.cumsum(0), x.cumprod(1), x.logcumsumexp(1), x.cummax(1).values, x.prod(0)),
    "rearrangements": lambda x, w: (
        x.flip(0),
        x.roll(2, 1),
        x.repeat(2, 1),
        x.diagonal(1),
        x.unfold(1, 3, 2),
    ),
    "channel norms": lambda x, w: (
        F.group_norm(x[:, :, None], 2, w[0], w[1]),
        F.batch_norm(x, None, None, w[0], w[1], training=True),
        F.batch_norm(x, w[2].detach(), w[3].detach().abs()),
        F.instance_norm(x[None]),
    ),
    "losses": lambda x, w: (
        F.mse_loss(x, w[1:]),
        F.huber_loss(x, w[1:], "sum", 0.5),
        F.binary_cross_entropy_with_logits(x, w[1:].sigmoid(), reduction="none"),
        F.cross_entropy(x, LABELS, ignore_index=5, label_smoothing=0.1),
    ),
    "convolutions": lambda x, w: (
        F.conv1d(x[None], w[:2].view(2, 2, 3), w[4, :2], stride=2, padding=1, groups=2),
        F.conv2d(x[None, None], w[None, None, :2, :3], dilation=(1, 2)),
        F.conv_transpose1d(x[None], w[:4].view(4, 2, 3), stride=2, output_padding=1),
    ),
    "pooling": lambda x, w: (
        F.max_pool2d(x[None], 2),
        F.avg_pool2d(x[None], 3, 2, 1, count_include_pad=False),
        F.adaptive_avg_pool2d(x[None], (3, 4)),
        F.interpolate(x[None, None], scale_factor=2, mode="bilinear"),
    ),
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


@pytest.mark.parametrize(
    ("function", "examples"),
    [
        (lambda x: x.cumsum(-1), [normal(40, 33)]),
        (lambda x: x.logcumsumexp(-1), [normal(4, 9)]),
        (lambda x: x.sort(stable=True), [normal(4, 9)]),
        (lambda x: x.max(1), [normal(4, 9)]),
        (lambda x, w: F.max_pool2d(F.conv2d(x, w, padding=1), 2), [normal(2, 2, 6, 6), normal(3, 2, 3, 3)]),
        (lambda x, w: F.group_norm(x, 2, w), [normal(3, 4, 5), normal(4)]),
        (F.cross_entropy, [normal(4, 6), LABELS]),
        (lambda labels, x: F.one_hot(labels, 6) * x, [LABELS, normal(6)]),
        (F.binary_cross_entropy, [normal(4, 6).sigmoid(), normal(4, 6).flip(0).sigmoid()]),
    ],
    ids=["cumsum", "logcumsumexp", "sort", "max", "conv", "group_norm", "labels", "one_hot", "probabilities"],
)
def test_pytorch_passes_against_itself_and_a_scaled_copy_fails(function, examples):
    def scaled(*inputs):
        return tree_map(lambda y: y * 1.01 if y.is_floating_point() else y, function(*inputs))

    options = {"reference": function, "example_inputs": examples, "quick": True}
    pc.assert_correct(function, **options)
    assert [result.verdict for result in pc.check(scaled, **options).results] == ["fail", "fail"]


def test_labels_that_are_made_one_hot_take_every_value():
    def drops_the_last_class(labels, x):
        return F.one_hot(labels.clamp(max=4), 6) * x

    examples = (LABELS.clamp(max=4), normal(6))
    assert not pc.check(
        drops_the_last_class, reference=lambda i, x: F.one_hot(i, 6) * x, example_inputs=examples
    )


@pytest.mark.parametrize("training", [False, True])
def test_a_module_may_update_its_buffers(training):
    module = torch.nn.BatchNorm1d(8).train(training)
    pc.assert_correct(module, reference=module, example_inputs=normal(6, 8), quick=True)
    assert not module.running_mean.any()


def test_a_large_mean_loss_is_checked_on_a_sample_of_rows_with_their_labels(monkeypatch):
    monkeypatch.setattr(_sampling, "LARGE_FROM", 1 << 12)
    monkeypatch.setattr(_sampling, "_AIM", 1 << 9)
    examples = (normal(1000, 6), LABELS.repeat(250))
    report = pc.assert_correct(
        F.cross_entropy, reference=F.cross_entropy, example_inputs=examples, quick=True
    )
    assert any("[80, 6]" in note for note in report.results[0].notes)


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
        (lambda x: torch.linalg.det(x.view(2, 2)), r"no counterpart of aten\._linalg_det"),
        (lambda x: F.dropout(x), "is random; call eval"),
        (lambda x, table=normal(100): x * table.sum(), "pass it in example_inputs"),  # noqa: B008
        (lambda x: x if x.sum() > 0 else -x, "reads a tensor's value"),
        (lambda x: x[x > 0], "depends on a tensor's values"),
        (lambda x: pc.ops.relu(torch.abs(x)), "mixes primcheck.ops"),
    ],
)
def test_what_cannot_be_traced_is_named(reference, message):
    with pytest.raises(pc.Error, match=message):
        pc.check(torch.relu, reference=reference, example_inputs=normal(4))
