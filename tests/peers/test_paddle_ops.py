"""Values and gradients against Paddle's, for each op that it decomposes or has a VJP rule for."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import _C_ops

import primcheck as pc
from primcheck import ops

DECOMPOSED = """
add_n addmm any baddbmm batch_norm bce_loss bmm clip diag dropout elu embedding eye flatten full_like gelu
group_norm hardsigmoid hardswish heaviside huber_loss index_sample index_select instance_norm kldiv_loss
layer_norm leaky_relu lerp log_loss log_softmax mean mean_all meshgrid numel one_hot p_norm reciprocal relu
relu6 sigmoid_cross_entropy_with_logits silu softmax softsign square squared_l2_norm squeeze stack swiglu
swish unbind unsqueeze unstack
"""
WITH_A_VJP = """
abs add amax amin argsort assign atan atan2 cast ceil concat cos cumprod cumsum divide dot erf exp expand
expm1 floor fmax fmin gather gather_nd index_add index_put kron kthvalue linear log logcumsumexp logsumexp
masked_fill matmul max maximum minimum multiply pad pow prod put_along_axis reduce_as reshape roll rsqrt scale
scatter scatter_nd_add sigmoid sin slice split sqrt subtract sum take_along_axis tanh tile topk transpose
trunc var where
"""
NAMES = (DECOMPOSED + WITH_A_VJP).split()

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape) * 2


def unit(*shape):
    return random.uniform(0.05, 0.95, shape)


def index(*values):
    return np.array(values, np.int64)


def both(*inputs, **attributes):
    """A call that is spelt alike in both."""
    return inputs, attributes, None, None


def apart(inputs, ours=None, theirs=None):
    return inputs, {}, ours, theirs


X, Y, CUBE, CHANNELS = normal(3, 4), normal(3, 4), normal(2, 3, 4), (normal(2, 4, 3, 3), normal(4), normal(4))
MASK = unit(3, 4) < 0.5
ROWS = index([0, 3], [2, 1], [1, 0])


def dropped(x):
    paddle.seed(0)
    return F.dropout(x, 0.25)


# Any op that is not here is called on one matrix.
CALLS = {
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "atan2", "heaviside"], both(X, normal(4))),
    **dict.fromkeys(["maximum", "minimum", "fmax", "fmin"], both(X, np.where(MASK, Y, X - 1))),
    **dict.fromkeys(["log", "sqrt", "rsqrt"], both(unit(3, 4))),
    **dict.fromkeys(["amax", "amin", "mean", "sum", "prod", "var"], both(CUBE, axis=[0, 2], keepdim=True)),
    **dict.fromkeys(["softmax", "log_softmax", "cumsum", "logcumsumexp", "logsumexp"], both(CUBE, axis=1)),
    **dict.fromkeys(["unbind", "unstack", "unsqueeze", "argsort"], both(CUBE, axis=1)),
    "add_n": apart((X, Y), theirs=lambda *xs: paddle.add_n(list(xs))),
    "addmm": both(normal(3, 3), X, Y.T.copy(), beta=0.5, alpha=2.0),
    "any": both(MASK, axis=1),
    "baddbmm": both(normal(2, 3, 5), CUBE, normal(2, 4, 5), beta=0.5, alpha=2.0),
    "batch_norm": apart(
        CHANNELS,
        lambda x, w, b: ops.batch_norm(x, w * 0, w * 0 + 1, w, b, training=True),
        lambda x, w, b: F.batch_norm(x, paddle.zeros_like(w), paddle.ones_like(w), w, b, training=True),
    ),
    "bce_loss": apart(
        (unit(3, 4), MASK),
        lambda x, t: ops.bce_loss(x, ops.cast(t, "f64"), reduction="none"),
        lambda x, t: _C_ops.bce_loss(x, t.astype("float64")),
    ),
    "bmm": both(CUBE, normal(2, 4, 5)),
    "cast": both(X, dtype="float32"),
    "clip": both(X, min=-1.0, max=0.5),
    "concat": apart((X, Y), lambda *xs: ops.concat(xs, axis=1), lambda *xs: paddle.concat(xs, axis=1)),
    "cumprod": both(X, dim=1),
    "diag": both(normal(3), offset=1, padding_value=2),
    "dot": both(X, Y),
    "dropout": apart(
        (X, dropped(paddle.ones([3, 4], "float64")).numpy() != 0),
        lambda x, mask: ops.dropout(x, mask, 0.25),
        lambda x, mask: dropped(x),
    ),
    "elu": both(X, alpha=0.5),
    "embedding": both(ROWS, normal(4, 5)),
    "expand": both(normal(3, 1), shape=[2, -1, 4]),
    "eye": apart((X,), theirs=lambda x: paddle.eye(3, 4, "float64")),
    "flatten": both(CUBE, start_axis=1, stop_axis=2),
    "full_like": both(X, fill_value=2.5),
    "gather": apart((X, index(2, 0, 2)), ours=ops.index_select),
    "gather_nd": both(CUBE, index([0, 2], [1, 1], [0, 2])),
    "gelu": apart((X,), lambda x: ops.gelu(x, "tanh"), lambda x: F.gelu(x, approximate=True)),
    "group_norm": apart(
        CHANNELS, lambda x, w, b: ops.group_norm(x, 2, w, b), lambda x, w, b: F.group_norm(x, 2, 1e-5, w, b)
    ),
    "huber_loss": apart(
        (X, Y), lambda x, y: ops.huber_loss(x, y, "none", 1.5), lambda x, y: _C_ops.huber_loss(x, y, 1.5)
    ),
    "index_add": apart(
        (X, index(1, 3, 1), normal(3, 3)),
        lambda x, i, v: ops.index_add(x, i, 1, v),
        lambda x, i, v: paddle.index_add(x, i, 1, v),
    ),
    "index_put": apart(
        (X, index(0, 2), index(3, 1), normal(2)),
        lambda x, i, j, v: ops.index_put(x, (i, j), v),
        lambda x, i, j, v: paddle.index_put(x, (i, j), v),
    ),
    "index_sample": both(X, ROWS),
    "index_select": both(X, index(3, 0, 3), axis=1),
    "instance_norm": apart(CHANNELS, theirs=lambda x, w, b: F.instance_norm(x, weight=w, bias=b)),
    "kldiv_loss": apart(
        (X, MASK),
        lambda x, t: ops.kldiv_loss(x, ops.cast(t, "f64") * 0.5, "batchmean"),
        lambda x, t: F.kl_div(x, t.astype("float64") * 0.5, "batchmean"),
    ),
    "kron": both(X, normal(2, 2)),
    "kthvalue": both(X, k=2, axis=1),
    "layer_norm": apart((X, normal(4), normal(4)), theirs=lambda x, w, b: F.layer_norm(x, 4, w, b)),
    "leaky_relu": both(X, negative_slope=0.25),
    # Paddle gives the weight no gradient.
    "lerp": both(X, Y, weight=0.75),
    "linear": apart(
        (X, normal(4, 5), normal(5)), ours=lambda x, w, b: ops.linear(x, ops.transpose(w, 0, 1), b)
    ),
    # Paddle has this one in f32 only.
    "log_loss": apart(
        (unit(5, 1).astype(np.float32), MASK.reshape(-1, 1)[:5]),
        lambda x, t: ops.log_loss(x, ops.cast(t, "f32"), epsilon=0.01),
        lambda x, t: F.log_loss(x, t.astype("float32"), epsilon=0.01),
    ),
    "masked_fill": both(X, MASK, value=2.5),
    "matmul": both(CUBE, normal(4, 5)),
    "max": apart((CUBE,), lambda x: ops.max(x, axis=1)[0], lambda x: paddle.max(x, axis=1)),
    "mean_all": apart((X,), theirs=_C_ops.mean_all),
    "meshgrid": both(normal(3), normal(4)),
    "one_hot": apart((ROWS,), lambda i: ops.cast(ops.one_hot(i, 5), "f32"), lambda i: F.one_hot(i, 5)),
    "p_norm": apart((X,), lambda x: ops.p_norm(x, 3.0, 1), lambda x: paddle.linalg.vector_norm(x, 3.0, 1)),
    "pad": both(CHANNELS[0], pad=[1, 2, 2, 0], mode="reflect"),
    "pow": both(unit(3, 4), Y),
    "put_along_axis": apart(
        (X, ROWS, normal(3, 2)),
        lambda *xs: ops.put_along_axis(*xs, axis=1),
        lambda *xs: paddle.put_along_axis(*xs, axis=1),
    ),
    "reduce_as": both(CUBE, normal(3, 1)),
    "reshape": both(CUBE, shape=[4, -1]),
    "roll": both(X, shifts=[1, -2], axis=[0, 1]),
    "scale": both(X, scale=2.5, bias=1.0, bias_after_scale=False),
    "scatter": apart((X, index(2, 0), normal(2, 4)), ours=ops.index_copy),
    "scatter_nd_add": both(X, index([2], [0], [2]), Y),
    "sigmoid_cross_entropy_with_logits": apart(
        (X, MASK),
        lambda x, t: ops.sigmoid_cross_entropy_with_logits(x, ops.cast(t, "f64")),
        lambda x, t: _C_ops.sigmoid_cross_entropy_with_logits(x, t.astype("float64"), None, False, -100),
    ),
    "slice": both(CUBE, axes=[0, 2], starts=[1, -3], ends=[2, 100]),
    "split": apart((X,), lambda x: ops.split(x, [1, -1], 1), lambda x: paddle.split(x, [1, -1], 1)),
    "squared_l2_norm": apart((X,), theirs=_C_ops.squared_l2_norm),
    "squeeze": both(normal(3, 1, 1), axis=1),
    "stack": apart((X, Y), lambda *xs: ops.stack(xs, axis=1), lambda *xs: paddle.stack(xs, axis=1)),
    "swiglu": both(X, Y),
    "take_along_axis": both(X, ROWS[:1], axis=1),
    "tile": both(X, repeat_times=[2, 1, 3]),
    "topk": both(X, k=2, axis=0, largest=False),
    "transpose": both(CUBE, perm=[2, 0, 1]),
    "where": both(MASK, X, Y),
}


def listed(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def test_the_lists_are_whole():
    assert (len(DECOMPOSED.split()), len(set(NAMES))) == (52, len(NAMES))
    assert set(CALLS) <= set(NAMES) <= set(pc.ops.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_an_op_agrees_with_paddle(name):
    inputs, attributes, ours, theirs = CALLS.get(name, both(X))
    ours = ours or getattr(ops, name)
    theirs = theirs or getattr(F, name, None) or getattr(paddle, name)
    tensors = [paddle.to_tensor(x, stop_gradient=x.dtype.kind != "f") for x in inputs]
    expected = listed(theirs(*tensors, **attributes))
    results, pullback = pc.vjp(lambda *xs: ours(*xs, **attributes), *inputs)
    # Paddle holds attributes and some constants in f32.
    close = {"rtol": 2e-6, "atol": 2e-6, "strict": True}
    for y, wanted in zip(listed(results), expected, strict=True):
        np.testing.assert_allclose(y, wanted.numpy(), **close)

    floats = [y for y in expected if y.is_floating_point()]
    cotangents = [np.random.default_rng(1).standard_normal(y.shape).astype(y.numpy().dtype) for y in floats]
    leaves = [x for x in tensors if not x.stop_gradient]
    gradients = [None] * len(leaves)
    if any(not y.stop_gradient for y in floats):
        gradients = paddle.grad(
            floats, leaves, [paddle.to_tensor(dy) for dy in cotangents], allow_unused=True
        )
    for dx, wanted in zip(
        pullback(*cotangents) if floats and leaves else [], gradients if floats else [], strict=True
    ):
        np.testing.assert_allclose(dx, np.zeros_like(dx) if wanted is None else wanted.numpy(), **close)
