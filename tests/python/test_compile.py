import collections
import re
from pathlib import Path

import numpy as np
import pytest

import primcheck as pc
from primcheck import _core

try:
    pc.compile(lambda x: x * x + x)(np.ones(1))
except pc.Error as error:
    pytest.skip(str(error), allow_module_level=True)

X = np.random.default_rng(0).standard_normal((7, 37))
SLOPE = 0.25


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_a_compiled_function_and_its_pullback_are_right():
    f = pc.compile(lambda x: x * pc.ops.sigmoid(1.702 * x))
    y, pullback = pc.vjp(f, X)
    gate = sigmoid(1.702 * X)
    np.testing.assert_allclose(f(X), X * gate, rtol=1e-14)
    np.testing.assert_array_equal(y, f(X))
    np.testing.assert_allclose(pullback(X)[0], X * gate * (1 + 1.702 * X * (1 - gate)), rtol=1e-11)


def test_results_keep_their_structure_and_keywords_their_names():
    @pc.compile
    def f(x, *, bias):
        return {"sum": x + bias, "parts": (x * 2, None, [x < bias])}

    got = f(X, bias=X[0])
    np.testing.assert_array_equal(got["sum"], X + X[0])
    assert got["parts"][1] is None
    np.testing.assert_array_equal(got["parts"][2][0], X[0] > X)


def test_new_sizes_and_numbers_neither_recompile_nor_go_stale(monkeypatch):
    shift = 3.0
    f = pc.compile(lambda x, scale: pc.ops.leaky_relu(x, negative_slope=SLOPE) * scale + shift)
    assert f(np.full(3, -8.0), 2.0)[0] == -1
    before = _core.compiled_kernel_count()
    assert f(np.full(100, -8.0), 4.0)[-1] == -5
    shift = 5.0
    assert f(np.full(100, -8.0), 4.0)[-1] == -3
    monkeypatch.setitem(globals(), "SLOPE", 0.5)
    assert f(np.full(100, -8.0), 4.0)[-1] == -11
    assert _core.compiled_kernel_count() == before
    assert np.signbit(pc.compile(lambda x, s: x * s)(X[:1, :1] ** 2, -0.0)).all()


def test_it_serves_as_a_reference_and_inside_another():
    inner = pc.compile(lambda x: pc.ops.softmax(x) * 2)
    outer = pc.compile(lambda x: inner(x) + 1)
    assert outer.plan(X).count("= fusion(") == 1
    x = X.astype(np.float32)
    assert pc.check(outer, reference=outer, example_inputs=(x,), quick=True).ok


def test_the_cuda_source_is_printed_without_a_gpu():
    f = pc.compile(lambda x, w: pc.ops.rms_norm(x, w))
    assert f.source(X, X[0]).count("__global__") == f.source(X, X[0], grad=True).count("__global__") == 1
    assert "define void @fusion0" in f.source(X, X[0], device="cpu")


def test_bad_arguments_are_named():
    f = pc.compile(lambda x, other: x + 1)
    with pytest.raises(TypeError, match="at least one array"):
        f(1.0, 2.0)
    with pytest.raises(TypeError, match="takes arrays, numbers"):
        f(X, object())
    with pytest.raises(TypeError, match="takes a function"):
        pc.compile(X)


def test_the_pages_example_runs(capsys):
    page = (Path(__file__).resolve().parents[2] / "docs/compiler.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    np.testing.assert_allclose(names["y"], sigmoid(1), rtol=1e-6)
    assert capsys.readouterr().out.count("= fusion(") == names["cuda"].count("__global__") == 1


def test_arguments_may_be_nested_and_numbers_may_be_numpys():
    pair = collections.namedtuple("pair", "first second")
    f = pc.compile(lambda layer, xs: pair(xs[0] * layer["gain"] + layer["bias"], 2 ** xs[1]))
    for gain in (np.float32(3), np.int64(5)):
        got = f({"gain": gain, "bias": X[0]}, [X, X[1]])
        np.testing.assert_array_equal(got.first, X * float(gain) + X[0])
        np.testing.assert_allclose(got.second, 2 ** X[1], rtol=1e-15)


def sloped(x):
    return sum([x * SLOPE for _ in range(2)])


def test_a_number_does_not_go_stale_in_a_helper_or_if_it_is_set_later(monkeypatch):
    f = pc.compile(lambda x: sloped(x) + LATE + later)  # noqa: F821
    later = 10
    monkeypatch.setitem(globals(), "LATE", 100)
    assert f(np.ones(1)) == 110.5
    monkeypatch.setitem(globals(), "SLOPE", 2.0)
    assert f(np.ones(1)) == 114
    monkeypatch.setitem(globals(), "LATE", 200)
    assert f(np.ones(1)) == 214


def test_unsigned_negation_wraps_before_abs():
    x = np.array([0, 2, 255], np.uint8)
    np.testing.assert_array_equal(pc.compile(lambda x: abs(-x))(x), [0, 254, 1])


def test_the_plan_keeps_the_kernels_that_a_call_keeps():
    f = pc.compile(lambda x, w: pc.ops.relu(pc.ops.conv2d(x, w)) * 2)
    assert "= conv2d(" in f.plan(np.ones((1, 2, 5, 5), np.float32), np.ones((3, 2, 3, 3), np.float32))


@pytest.mark.parametrize("dtype", ["float16", "int64", "int8", "uint8"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: pc.ops.add(pc.ops.mul(x, 0.5), 1),
        lambda x: pc.ops.mul(pc.ops.mul(x, 1e-8), 1e5),
        lambda x: pc.ops.add(pc.ops.lt(x, 2.5), 300),
    ],
)
def test_narrow_types_give_what_eager_calls_give(function, dtype):
    x = np.array([0, 2, 3, 100], dtype)
    np.testing.assert_array_equal(pc.compile(function)(x), function(x), strict=True)


@pytest.mark.parametrize("dim", [0, 1])
def test_a_sum_of_negative_zeros_is_positive_compiled_or_not(dim):
    def total(x):
        return pc.ops.sum(pc.ops.neg(x), dim=dim)

    for function in (total, pc.compile(total)):
        assert not np.signbit(function(np.zeros((3, 5), np.float32))).any()
