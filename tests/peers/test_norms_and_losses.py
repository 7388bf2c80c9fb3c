"""The norms and losses beside PyTorch's and Paddle's, in the forms that OpInfo has no samples of."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import primcheck as pc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4, 6, 3))
OTHER = RANDOM.normal(size=X.shape)
SHARES = RANDOM.uniform(0.05, 0.95, size=(2, *X.shape))
CHANNELS = RANDOM.uniform(0.5, 2, size=(4, 6))


def agree(ours, theirs):
    np.testing.assert_allclose(ours, np.asarray(theirs), rtol=1e-9, atol=1e-12)


def test_batch_norm_updates_the_statistics_as_pytorch_does():
    mean, variance, weight, bias = torch.tensor(CHANNELS)
    y = F.batch_norm(torch.tensor(X), mean, variance, weight, bias, training=True, momentum=0.3)
    results = pc.ops.batch_norm_with_update(X, *CHANNELS, momentum=0.3)
    for ours, theirs in zip(results, (y, mean, variance), strict=True):
        agree(ours, theirs)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_weight_norm(dim):
    g = np.abs(OTHER).sum(tuple({0, 1, 2} - {dim}), keepdims=True)
    agree(pc.ops.weight_norm(X, g, dim=dim), torch._weight_norm(torch.tensor(X), torch.tensor(g), dim))


def test_a_norm_after_a_residual():
    y, total = pc.ops.add_rms_norm(X, OTHER, OTHER[0, 0], eps=0.1)
    agree(total, X + OTHER)
    agree(y, F.rms_norm(torch.tensor(X + OTHER), [3], torch.tensor(OTHER[0, 0]), 0.1))


def test_paddles_own_losses():
    paddle = pytest.importorskip("paddle")
    functional, tensor = paddle.nn.functional, paddle.to_tensor
    p, t = SHARES
    single = functional.log_loss(tensor(p.reshape(-1, 1), "float32"), tensor(t.reshape(-1, 1), "float32"))
    np.testing.assert_allclose(pc.ops.log_loss(p, t).reshape(-1, 1), single.numpy(), rtol=1e-5)
    focal = functional.sigmoid_focal_loss(tensor(X), tensor(t), alpha=0.375, gamma=1.5, reduction="none")
    agree(pc.ops.sigmoid_focal_loss(X, t, alpha=0.375, gamma=1.5), focal)
    some_ignored = np.where(OTHER > 1, -100, t)
    agree(
        pc.ops.sigmoid_cross_entropy_with_logits(X, some_ignored, normalize=True),
        paddle._C_ops.sigmoid_cross_entropy_with_logits(tensor(X), tensor(some_ignored), None, True, -100),
    )


def test_pytorchs_row_losses_pass_and_an_unshifted_one_does_not():
    def passes(function, op):
        return pc.check(function, op, framework="torch", dtype="float32", grad=1, shapes=["9x37"]).ok

    assert passes(lambda x: torch.logsumexp(x, -1), "logsumexp")
    assert passes(lambda x, t: F.cross_entropy(x, t, reduction="none"), "softmax_cross_entropy")
    assert not passes(lambda x: x.exp().sum(-1).log(), "logsumexp")
