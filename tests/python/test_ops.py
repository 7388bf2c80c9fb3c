import inspect
from pathlib import Path

import numpy as np
import pytest

import primcheck as pc
from primcheck import _core, _declared

ELEMENTWISE = [op for op in _core.declarations() if op["in_place"]]


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def operands(op):
    vectors = ("weight", "bias")
    return [np.abs(normal(*((7,) if n in vectors else (3, 7)), seed=i)) for i, n in enumerate(op["inputs"])]


def test_the_stub_file_is_current():
    stub = Path(__file__).parents[2] / "python/primcheck/ops.pyi"
    assert stub.read_text() == _declared.stubs(), f"run: python -m primcheck stubs > {stub}"


def test_functions_have_signatures_and_docstrings():
    assert str(inspect.signature(pc.ops.softplus)) == "(x, beta=1.0, threshold=inf, *, out=None)"
    assert pc.ops.silu is pc.ops.swish
    for name in pc.ops.__all__:
        assert getattr(pc.ops, name).__doc__
        assert inspect.signature(getattr(pc.ops, name)).parameters


@pytest.mark.parametrize("op", ELEMENTWISE, ids=lambda op: op["name"])
def test_every_form_of_an_op_gives_the_same_result(op):
    function, inputs = getattr(pc.ops, op["name"]), operands(op)
    expected = function(*inputs)
    assert isinstance(expected, np.ndarray)
    out = np.empty((7, 3), np.float32).T
    assert function(*inputs, out=out) is out
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(pc.vjp(function, *inputs)[0], expected)
    assert getattr(pc.ops, op["name"] + "_")(*inputs) is inputs[0]
    np.testing.assert_array_equal(inputs[0], expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("view", [np.s_[...], np.s_[::-1, ::2], np.s_[:0], np.s_[1, 2, ...]])
def test_any_view_is_read(dtype, view):
    x = normal(4, 9, dtype=dtype)[view]
    y = pc.ops.leaky_relu(x, negative_slope=0.5)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, np.where(x > 0, x, x / 2))


def test_operands_broadcast_and_may_be_numbers():
    a, b = normal(3, 1), normal(4, dtype=np.float64)
    np.testing.assert_array_equal(pc.ops.add(a, b), a + b)
    np.testing.assert_array_equal(pc.ops.sub(1, a), 1 - a)
    np.testing.assert_array_equal(pc.ops.where(pc.ops.lt(a, 0), a, 2.0), np.where(a < 0, a, 2))
    np.testing.assert_array_equal(pc.ops.amax(a, dim=(-1, 0)), a.max())
    assert pc.ops.convert(a, np.float16).dtype == np.float16


def test_an_output_may_overlap_its_input():
    x = normal(1001)
    expected = -x[:-1]
    pc.ops.neg(x[:-1], out=x[1:])
    np.testing.assert_array_equal(x[1:], expected)


def test_any_dlpack_producer_is_taken():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    x = normal(5)
    np.testing.assert_array_equal(np.from_dlpack(pc.ops.neg(Foreign(x))), -x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pc.ops.relu([1.0]), TypeError, "supports DLPack, not list"),
        (lambda x: pc.ops.relu(), TypeError, "x is missing"),
        (lambda x: pc.ops.relu(x, x), TypeError, "at most 1"),
        (lambda x: pc.ops.relu(1.0), pc.Error, "at least one operand"),
        (lambda x: pc.ops.relu(x.astype(np.complex64)), pc.Error, "complex64 is not supported"),
        (lambda x: pc.ops.relu(x.astype(">f4")), pc.Error, "not supported"),
        (lambda x: pc.ops.relu(x.astype(np.int32)), pc.Error, "must be a float type"),
        (lambda x: pc.ops.relu(x, out=x[1:]), pc.Error, "the array to hold it is f32 1x4"),
        (lambda x: pc.ops.relu_(np.broadcast_to(x, (2, 2, 4))), pc.Error, "read-only"),
        (lambda x: pc.ops.elu(x, alfa=1), pc.Error, "did you mean 'alpha'"),
        (lambda x: pc.ops.softmax(x, dim=2), pc.Error, "softmax"),
        (lambda x: pc.ops.rms_norm(x, x[0, 1:]), pc.Error, r"weight has shape \[3\]"),
        (lambda x: pc.vjp(lambda a: a * x, x), pc.Error, "cannot be mixed"),
        (lambda x: pc.vjp(lambda a: a if a > 0 else -a, x), TypeError, "neither true nor false"),
        (lambda x: pc.vjp(pc.ops.relu, x)[1](x[0]), pc.Error, "shape|rank|axes"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(2, 4))


def test_vjp_gives_a_gradient_for_each_argument():
    x, w, dy = normal(2, 5, 3, dtype=float), normal(3, 4, dtype=float), normal(2, 5, 4, dtype=float)
    y, pullback = pc.vjp(lambda x, w: (x @ w) ** 2 / 2, x, w)
    dx, dw = pullback(dy)
    np.testing.assert_allclose(y, (x @ w) ** 2 / 2)
    np.testing.assert_allclose(dx, (dy * (x @ w)) @ w.T)
    np.testing.assert_allclose(dw, np.einsum("bmk,bmn->kn", x, dy * (x @ w)))


def test_vjp_nests():
    def slope(x):
        y, pullback = pc.vjp(pc.ops.sin, x)
        return pullback(y * 0 + 1)[0]

    x = normal(6, dtype=float)
    np.testing.assert_allclose(pc.vjp(slope, x)[1](np.ones(6))[0], -np.sin(x))
