"""Programs of primcheck's own, written as ONNX and run by ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest
from onnx_support import assert_close, op_types, prim, runtime

import primcheck as pc
from primcheck import ops

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 1e-20, 7, np.inf, -np.inf, np.nan, 30]
PRIMITIVES = {op["name"]: op for op in json.loads(prim("ops", "--json")) if op["kind"] == "primitive"}
ELEMENTWISE = [name for name, op in PRIMITIVES.items() if op["form"] == "elementwise"]
ON_INTEGERS = [
    "add",
    "sub",
    "mul",
    "div",
    "neg",
    "abs",
    "floor",
    "fmod",
    "maximum",
    "minimum",
    "lt",
    "le",
    "eq",
]


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def assert_exports(model, inputs, folder, rtol=1e-4, atol=1e-5):
    model.save(folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    assert_close(runtime(folder / "model.onnx", inputs), model.run(inputs), rtol, atol)
    return op_types(folder / "model.onnx")


def traced(function, inputs):
    """The first axis is dynamic."""
    types = {name: (x.dtype, ("n", *x.shape[1:]) if name == "x" else x.shape) for name, x in inputs.items()}
    return pc.Model.trace(function, types)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8", "int32", "int64"])
def test_each_elementwise_primitive_keeps_its_special_values(dtype, tmp_path):
    is_float = dtype.startswith("float")
    line = np.array(SPECIAL if is_float else [1, 2, 3, 100, -1, -7, 127]).astype(dtype)
    names = [name for name in (ELEMENTWISE if is_float else ON_INTEGERS) if name != "where"]

    def each(x, y):
        operands = {name: (x, y)[: len(PRIMITIVES[name]["inputs"])] for name in names}
        return {name: getattr(ops, name)(*operands[name]) for name in names} | {"w": ops.where(x < y, x, y)}

    inputs = {"x": line[:, None], "y": line}
    assert_exports(traced(each, inputs), inputs, tmp_path, 20 * np.finfo(dtype).eps if is_float else 0, 1e-36)


STRUCTURAL = {
    "sort": lambda x: [*ops.sort(x, 0), *ops.sort(x, 1, descending=True)],
    "scans": lambda x: [ops.cumprod(x, 0), ops.cumsum(x, 1), *ops.cummax(x, 1)],
    "extremes": lambda x: [ops.amax(x, 0), ops.amin(x, 1), ops.sum(x, 1), ops.argmax(x, 1)],
    "moves": lambda x: [
        ops.roll(x, 2, 0),
        ops.flip(x, 1),
        ops.tile(x, (2, 1)),
        ops.concat([x, x], 0),
        ops.slice(x, 1, 1, 5, 2),
    ],
    "indices": lambda x: [ops.gather(x, ops.argsort(x, 1), 1), ops.scatter(x, ops.argsort(x, 0), x, 0)],
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "int64"])
@pytest.mark.parametrize("name", STRUCTURAL)
def test_structural_primitives_hold_at_dynamic_sizes(name, dtype, tmp_path):
    x = np.array([[3, 1, 1, -2, 5], [2, 2, 0, 9, -1], [1, 2, 4, 4, 4]], dtype)
    if dtype.startswith("float"):
        x[1, 1], x[1, 3] = np.nan, np.inf
    model = traced(STRUCTURAL[name], {"x": x}).decompose()
    for rows in x, x[1:2]:
        assert_exports(model, {"x": rows}, tmp_path)


def test_the_gradient_of_a_strided_slice_is_a_strided_pad(tmp_path):
    model = (
        traced(lambda x: ops.slice(x, (0, 1), (1, 1), (5, 8), (2, 3)), {"x": normal(5, 8)}).grad().decompose()
    )
    assert "Pad" in assert_exports(model, {"x": normal(5, 8), "grad_y": normal(2, 3)}, tmp_path)


KEPT = {
    "Conv": lambda x, w, v: ops.conv2d(x, w, v, stride=(2, 1), padding=(1, 0), dilation=(1, 2)),
    "ConvTranspose": lambda x, w: ops.conv_transpose2d(x, w, stride=2, padding=1, output_padding=1),
    "MaxPool": lambda x: ops.max_pool2d(x, 3, stride=2, padding=1, ceil_mode=True),
    "AveragePool": lambda x: ops.avg_pool2d(x, 3, padding=1, count_include_pad=False),
    "BatchNormalization": lambda x, v: ops.batch_norm(x, v, v * v),
    "InstanceNormalization": lambda x, v: ops.instance_norm(x, v),
    "GroupNormalization": lambda x, v: ops.group_norm(x, num_groups=2, weight=v, bias=v),
    "LayerNormalization": lambda x: ops.layer_norm(x, normalized_shape=(6, 8)),
    "RMSNormalization": lambda x: ops.rms_norm(x),
    "Attention": lambda x: ops.scaled_dot_product_attention(x, x, x * 2, is_causal=True, scale=0.3),
    "Softmax": lambda x: ops.softmax(x, 1),
    "Gelu": lambda x: ops.gelu(x, approximate="tanh"),
    "Swish": lambda x: ops.quick_gelu(x),
    "Clip": lambda x: [ops.clamp(x, min=0.5), ops.relu6(x * 9), ops.hardtanh(x)],
    "HardSigmoid": lambda x: ops.hardsigmoid(x),
    "ReduceMean": lambda x: [ops.mean(x), ops.mean(x, (1, -1), keepdim=True)],
    "TopK": lambda x: ops.topk(x, 3, 2, largest=False),
    "Trilu": lambda x: ops.triu(x, 1),
}


@pytest.mark.parametrize("op", KEPT)
def test_a_composite_that_onnx_has_is_written_as_that_op(op, tmp_path):
    arrays = {"x": normal(2, 4, 6, 8), "w": normal(4, 4, 3, 3), "v": normal(4)}
    inputs = {name: arrays[name] for name in KEPT[op].__code__.co_varnames}
    model = traced(KEPT[op], inputs)
    assert op in assert_exports(model, inputs, tmp_path)
    # TopK is also what the primitive argsort is written as.
    assert op not in assert_exports(model.decompose(), inputs, tmp_path) - {"TopK"}


def test_a_linear_scan_meets_infinities_and_overflow_as_its_recurrence_does(tmp_path):
    rng = np.random.default_rng(0)
    numbers = np.array([0, 1, -1, 2, -0.5, np.inf, -np.inf, np.nan], "f")
    odds = np.array([1, 4, 4, 4, 4, 1, 1, 0.2])
    x, t = rng.choice(numbers, (2, 9, 2000), p=odds / odds.sum())
    x[:, :2], t[:, :2] = 1e30, 0
    t[0, 1] = 1
    types = dict.fromkeys("xt", ("f32", x.shape))
    model = pc.Model.trace(lambda x, t: ops.linear_scan(x, t, 0), types)
    assert_exports(model, {"x": x, "t": t}, tmp_path, 0, 0)
