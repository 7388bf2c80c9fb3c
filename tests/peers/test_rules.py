"""The rules' values and gradients against PyTorch's and Paddle's, on ordinary inputs."""

import numpy as np
import pytest

import primcheck as pc
from primcheck import _audit, _core
from primcheck._subject import Subject

KERNELS = [*_audit.kernels("torch"), *_audit.kernels("paddle")]


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: f"{kernel.framework}: {kernel.call}")
def test_a_rule_agrees_with_the_framework(kernel):
    random = np.random.default_rng(0)
    names = _core.declaration(kernel.op)["inputs"]
    inputs = [random.uniform(-5, 5, 33 if name in ("weight", "bias") else (7, 33)) for name in names]
    if kernel.op in ("log", "log2", "log10", "log1p", "sqrt"):
        inputs[0] = np.abs(inputs[0])
    dy = random.standard_normal((7, 33))

    y, pullback = pc.vjp(lambda *xs: getattr(pc.ops, kernel.op)(*xs, **kernel.attrs), *inputs)
    peer = Subject(kernel.function(), kernel.call, kernel.framework, "cpu", [True] * len(names), 1, False)
    buffers = [_core.Buffer.copy_of(array) for array in (*inputs, dy)]
    theirs = peer.run(0, buffers[:-1]) + peer.run(1, buffers)
    # Paddle holds attributes and some constants in f32.
    tolerance = 1e-11 if kernel.framework == "torch" else 1e-6
    for ours, their in zip([y, *pullback(dy)], theirs, strict=True):
        np.testing.assert_allclose(ours, their.numpy(), rtol=tolerance, atol=tolerance)
