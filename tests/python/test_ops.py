import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import primcheck as pc
from primcheck import _core, _ops_page

IN_PLACE = [op for op in _core.signatures() if op["in_place"] and op["form"] != "general"]
PADDLES_BATCH = (
    "hardtanh_ leaky_relu_ thresholded_relu_ digamma_ trunc_ frac_ i0_ lgamma_ log_ log10_ log1p_ log2_ "
    "logit_ neg_ polygamma_ tril_ triu_"
)


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def operands(op):
    def operand(place, name):
        vector = op["form"] == "rowwise" and name in ("weight", "bias")
        values = normal(*((7,) if vector else (3, 7)), seed=place)
        return values > 0 if op["dtypes"].get(name) == "bool" else np.abs(values)

    return [operand(place, name) for place, name in enumerate(op["inputs"])]


def test_the_stub_file_and_the_op_reference_are_current():
    for path, text in _ops_page.generated(Path(__file__).parents[2]).items():
        current = path.read_text(encoding="utf-8") == text
        assert current, f"{path.name} is out of date; run: python -m primcheck generate"


def test_the_reference_takes_special_values_and_kinks_from_the_rule():
    page = (Path(__file__).parents[2] / "docs/ops.md").read_text(encoding="utf-8")
    entry = page.partition("\n## hardtanh\n")[2].partition("\n## ")[0]
    assert "| value | -1 | -0 | 0 | 1 | nan |" in entry
    assert "Kinks: x = -1: slope 0, **0**, 1; x = 1: slope 1, **0**, 0." in entry


@pytest.mark.parametrize("name", PADDLES_BATCH.split())
def test_paddles_in_place_batch_writes_what_the_ordinary_form_gives(name):
    x = np.abs(normal(5, 3)).T
    expected = getattr(pc.ops, name[:-1])(x)
    assert getattr(pc.ops, name)(x) is x
    assert x.tobytes() == expected.tobytes()


def test_functions_have_signatures_and_docstrings():
    assert str(inspect.signature(pc.ops.softplus)) == "(x, beta=1.0, threshold=inf, *, out=None)"
    assert pc.ops.silu is pc.ops.swish
    for name in pc.ops.__all__:
        assert getattr(pc.ops, name).__doc__
        assert inspect.signature(getattr(pc.ops, name)).parameters


@pytest.mark.parametrize("op", IN_PLACE, ids=lambda op: op["name"])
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


def test_a_float_number_or_a_function_makes_integers_floats():
    pixels = np.array([4, 200], np.uint8)
    for y, expected in [
        (pc.ops.sub(pixels, 128), np.uint8([132, 72])),
        (pc.ops.sub(pixels, 128.0), np.float32([-124, 72])),
        (pc.ops.mul(pixels > 9, 1.0), np.float32([0, 1])),
        (pc.ops.where(pixels > 9, 1, 0), np.int64([0, 1])),
        (pc.ops.where(pixels > 9, 1, 0.0), np.float32([0, 1])),
        (pc.ops.eq(np.int64([2**53 + 1]), 2.0**53), np.array([False])),
    ]:
        np.testing.assert_array_equal(y, expected, strict=True)
    for name in ("sqrt", "sin", "log", "reciprocal", "sigmoid", "tanh", "lgamma"):
        function = getattr(pc.ops, name)
        np.testing.assert_array_equal(function(pixels), function(pixels.astype(np.float32)), strict=True)
    with pytest.raises(pc.Error, match=r"^log_: the result is f32"):
        pc.ops.log_(pixels)


@pytest.mark.parametrize("dtype", [np.float16, np.int64, np.uint8])
@pytest.mark.parametrize("number", [2, 2.0, 0.5, 1e-8, 300])
def test_a_traced_call_takes_a_number_as_an_eager_one_does(dtype, number):
    x = np.array([3, 200], dtype)
    np.testing.assert_array_equal(pc.vjp(lambda a: a * number, x)[0], pc.ops.mul(x, number), strict=True)


def test_pytorchs_positions_and_keywords_are_not_misread():
    x, ones = normal(2, 3), np.ones(3, np.float32)
    np.testing.assert_allclose(pc.ops.var(x, False), x.var(), rtol=1e-6)
    with pytest.raises(TypeError, match=r"^sum: dim takes integers, not a bool"):
        pc.ops.sum(x, dim=True)
    with_momentum = pc.ops.batch_norm(x, ones, ones, ones, ones, False, 0.9)
    np.testing.assert_array_equal(with_momentum, pc.ops.batch_norm(x, ones, ones, ones, ones))
    for y in (pc.ops.sub(input=x, other=ones), pc.ops.subtract(y=ones, x=x)):
        np.testing.assert_array_equal(y, x - 1)


def test_arguments_may_come_in_pytorchs_order():
    x, index = normal(2, 3), np.array([[2], [0]])
    expected = np.take_along_axis(x, index, 1)
    for y in (
        pc.ops.gather(x, 1, index),
        pc.ops.gather(x, index, 1),
        pc.ops.gather(index=index, x=x, axis=1),
    ):
        np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(pc.ops.polygamma(2, x), pc.ops.polygamma(x, n=2))
    np.testing.assert_allclose(pc.ops.einsum("iJ,jJ->ij", x, x), x @ x.T, rtol=1e-6)


def test_inputs_may_be_left_out_or_repeated():
    x, bias = normal(2, 3), normal(3)
    np.testing.assert_array_equal(pc.ops.layer_norm(x, None, None, 0.1), pc.ops.layer_norm(x, eps=0.1))
    np.testing.assert_array_equal(pc.ops.layer_norm(x, bias=bias), pc.ops.layer_norm(x, bias * 0 + 1, bias))
    for y in (pc.ops.stack([x, -x], 1), pc.ops.stack(x, -x, dim=1)):
        np.testing.assert_array_equal(y, np.stack([x, -x], 1))


def test_several_results_come_as_a_tuple():
    x = normal(1, 4)
    assert [part.shape for part in pc.ops.unbind(x)] == [(4,)]
    assert pc.ops.max_pool1d(x, 2).shape == (1, 2)
    assert len(pc.ops.max_pool1d(x, 2, return_indices=True)) == 2
    out = np.empty((1, 2), np.float32), np.empty((1, 2), np.int64)
    assert pc.ops.topk(x, 2, out=out) is out
    np.testing.assert_array_equal(out[1], np.argsort(-x)[:, :2])
    (values, _), pullback = pc.vjp(lambda a: pc.ops.topk(a, 2), x)
    np.testing.assert_array_equal(pullback(np.ones_like(values))[0], x >= values.min())


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x: pc.ops.relu_(np.lib.stride_tricks.as_strided(x, (3, 2), (4, 4))), "relu_: x repeats"),
        (lambda x: pc.ops.add_(x[1:], x[:-1]), "add_: b partly overlaps a"),
        (lambda x: pc.ops.sub_(x, x[:1]), "sub_: b partly overlaps a"),
        (lambda x: pc.ops.add_(x, normal(2, 4)), r"add_: the result has shape \[2, 4\]"),
        (lambda x: pc.ops.add_(1, x), "add_: a must be an array"),
        (lambda x: pc.ops.softmax_(x, 1), "softmax: dim 1"),
        (
            lambda x: pc.ops.index_add_(x, 0, np.array([0, 4]), normal(2)),
            "index_add: index 4 is out of range",
        ),
        (lambda x: pc.ops.index_select(-x, 0, np.array([0, 1, 2, 9]), out=x), "index_select: .*out of range"),
    ],
)
def test_a_refused_write_changes_nothing(write, message):
    x = normal(4)
    with pytest.raises(pc.Error, match=f"^{message}"):
        write(x)
    np.testing.assert_array_equal(x, normal(4))


def test_threads_share_the_functions():
    def total(size):
        return pc.ops.sum(pc.ops.relu(np.ones(size)))

    sizes = [(1 << 15) + i % 7 for i in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, sizes)) == sizes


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
        (lambda x: pc.ops.swish(x.astype(np.int32)), pc.Error, "must be a float type"),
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
