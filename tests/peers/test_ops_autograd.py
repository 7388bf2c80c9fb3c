"""What calls of primcheck.ops owe to PyTorch's and Paddle's autograd."""

import jax.numpy as jnp
import paddle
import pytest
import torch

import primcheck as pc


def leaf(*shape):
    return torch.randn(shape, dtype=torch.float64, generator=torch.manual_seed(len(shape))).requires_grad_()


def test_calls_are_recorded_to_second_order():
    def block(x, weight, bias):
        return pc.ops.sum(pc.ops.swish(pc.ops.mul(pc.ops.layer_norm(x, weight, bias), 0.5)), -1)

    inputs = leaf(2, 3), leaf(3), leaf(3)
    assert torch.autograd.gradcheck(block, inputs)
    assert torch.autograd.gradgradcheck(block, inputs)
    with torch.no_grad():
        assert not block(*inputs).requires_grad


def test_an_in_place_call_is_recorded_through_a_view():
    def block(x, ops):
        h = x * 2
        ops.sin_(h[1])
        return ops.mul_(h, h)

    class Torch:
        sin_ = torch.Tensor.sin_

        def mul_(a, b):
            return a * b

    x = leaf(2, 3)
    ours, theirs = (torch.autograd.grad(block(x, ops).sum(), x) for ops in (pc.ops, Torch))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    "write", [pc.ops.relu_, lambda t: pc.ops.relu(t, out=t), lambda t: pc.ops.neg_(t[:1])]
)
def test_a_write_raises_the_version(write):
    x, factor = leaf(3), torch.ones(3, dtype=torch.float64)
    ours, theirs = pc.ops.mul(x, factor), x * factor
    write(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        theirs.sum().backward()
    with pytest.raises(RuntimeError, match=r"^mul: .*modified by an inplace operation"):
        ours.sum().backward()


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (pc.ops.neg_, "neg_: .* a leaf"),
        (lambda x: pc.ops.neg_(x[1:]), "neg_: .* a leaf"),
        (lambda x: pc.ops.neg(x.detach(), out=x), "neg: .* needs a gradient"),
        (lambda x: pc.ops.neg(x, out=x.detach()), "neg: an input needs a gradient"),
        (lambda x: pc.ops.neg_(x.detach().expand(2, 3)), "neg_: x repeats its elements"),
        (lambda x: pc.ops.add_(x.detach()[1:], x[:-1]), "add_: b partly overlaps a"),
    ],
)
def test_a_refused_write_changes_nothing(write, message):
    x = leaf(3)
    with pytest.raises(pc.Error, match=message):
        write(x)
    assert torch.equal(x, leaf(3))
    assert x._version == 0


def test_a_leaf_may_be_updated_under_no_grad():
    x = leaf(3)
    with torch.no_grad():
        assert pc.ops.neg_(x) is x
    assert torch.equal(x, -leaf(3))
    assert x._version == 1


def test_paddle_sees_a_write_or_it_is_refused():
    x = paddle.to_tensor([1.0, -2.0])
    pc.ops.relu_(x)
    assert (x.tolist(), x.inplace_version) == ([1, 0], 1)
    x.stop_gradient = False
    with pytest.raises(pc.Error, match=r"neg_: .* needs a gradient"):
        pc.ops.neg_(x)
    assert x.tolist() == [1, 0]


def test_a_jax_array_is_not_written():
    with pytest.raises(pc.Error, match="cannot be written in place"):
        pc.ops.relu_(jnp.ones(3))
