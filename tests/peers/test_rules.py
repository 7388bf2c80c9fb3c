"""The rules' values and gradients against each call that the audit makes of PyTorch and Paddle."""

import numpy as np
import pytest

import primcheck as pc
from primcheck import _audit, _core
from primcheck._subject import Subject

KERNELS = [*_audit.kernels("torch"), *_audit.kernels("paddle")]

# How many inputs the framework has a gradient for, where that is not all.
GRADIENTS = {("torch", "floor_divide"): 0, ("torch", "heaviside"): 0, ("paddle", "lerp"): 2}
# PyTorch's trigamma, which is digamma's slope, is a short series, and its hardsigmoid's slope is in f32.
INEXACT_IN_TORCH = ("polygamma", "digamma", "hardsigmoid")


def draw(op, name, random):
    dtype = op["dtypes"].get(name)
    if dtype == "bool":
        return random.random((7, 33)) < 0.5
    if dtype:
        return random.integers(33, size=7)
    low, high = np.clip(op["domains"][name], -5, 5)
    return random.uniform(
        low, high, 33 if op["form"] == "rowwise" and name in ("weight", "bias") else (7, 33)
    )


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: f"{kernel.framework}: {kernel.call}")
def test_a_rule_agrees_with_the_framework(kernel):
    random = np.random.default_rng(0)
    op = _core.declaration(kernel.op)
    inputs = [draw(op, name, random) for name in op["inputs"]]
    floats = [x.dtype.kind == "f" for x in inputs]
    peer = Subject(kernel.function(), kernel.call, kernel.framework, "cpu", floats, 1, False)
    buffers = [_core.Buffer.copy_of(x) for x in inputs]

    y, pullback = pc.vjp(lambda *xs: getattr(pc.ops, kernel.op)(*xs, **kernel.attrs), *inputs)
    ours, theirs = [y], peer.run(0, buffers)
    count = GRADIENTS.get((kernel.framework, kernel.op), sum(floats))
    if y.dtype.kind == "f" and count > 0:
        dy = random.standard_normal(y.shape)
        ours += pullback(dy)[:count]
        theirs += peer.run(1, [*buffers, _core.Buffer.copy_of(dy)])[:count]
    # Paddle holds attributes and some constants in f32.
    tolerance = 1e-6 if kernel.framework == "paddle" else 1e-7 if kernel.op in INEXACT_IN_TORCH else 1e-11
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, expected.numpy(), rtol=tolerance, atol=tolerance)
