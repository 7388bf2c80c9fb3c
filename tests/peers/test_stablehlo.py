"""Exported modules, run by XLA and judged by the reference."""

import re

import jax
import jax.extend
import numpy as np
import pytest
from jax._src.interpreters import mlir
from jax._src.lib.mlir import ir

import primcheck as pc
from primcheck import backends

DECLARED = {op["name"]: op for op in pc._core.declarations() if op["inputs"]}
UNCHECKABLE = {"stop_gradient"}


@pytest.fixture(autouse=True)
def with_64_bits():
    with jax.enable_x64(True):
        yield


def compiled(text, refine=False):
    device = jax.devices("cpu")[0]
    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        module = mlir.refine_polymorphic_shapes(module) if refine else module
        executable = device.client.compile_and_load(
            str(module), [device], jax.extend.backend.get_compile_options(1, 1)
        )
    return lambda *arrays: [np.array(result) for result in executable.execute(jax.device_put(list(arrays)))]


def at_shapes(text, arrays):
    """The dynamic module behind a main function that has these static shapes."""
    parameters, results = re.search(r"public @main\((.*)\) -> \((.*)\)", text).groups()
    dynamic, count = re.findall("tensor<.*?>", parameters), results.count("tensor")
    static = [
        re.sub(r"(?<=<)[?\dx]*", "".join(f"{n}x" for n in x.shape), t)
        for t, x in zip(dynamic, arrays, strict=True)
    ]
    places = range(len(arrays))
    operands = ", ".join(f"%b{i}" for i in places)
    lines = [
        f"func.func public @main({', '.join(f'%a{i}: {static[i]}' for i in places)}) -> ({results}) {{",
        *(f"%b{i} = stablehlo.convert %a{i} : ({static[i]}) -> {dynamic[i]}" for i in places),
        f"%r:{count} = call @body({operands}) : ({', '.join(dynamic)}) -> ({results})",
        f"return {', '.join(f'%r#{i}' for i in range(count))} : {results}",
        "}",
    ]
    return text.replace("func.func public @main", "\n".join([*lines, "func.func private @body"]))


class Xla:
    framework = "numpy"

    def __init__(self, dynamic=False, keep=()):
        self.target = backends.Target("stablehlo", keep=keep)
        self.dynamic, self.keep, self.modules = dynamic, keep, []

    def compile(self, graph):
        executables = {}

        def run(*arrays):
            shapes = tuple(array.shape for array in arrays)
            if shapes not in executables:
                pairs = zip(backends.input_types(graph), shapes, strict=True)
                sizes = {
                    k: n
                    for (_, dims), shape in pairs
                    for k, n in zip(dims, shape, strict=True)
                    if isinstance(k, str)
                }
                text = backends.to_stablehlo(graph, {} if self.dynamic else sizes, keep=self.keep)
                self.modules.append(text)
                executables[shapes] = compiled(
                    at_shapes(text, arrays) if self.dynamic else text, self.dynamic
                )
            return executables[shapes](*arrays)

        return run


def assert_conforms(backend, op, dtype="float32"):
    shapes = None if DECLARED[op]["form"] == "general" else "3x37"
    report = backends.check(backend, op, dtype=dtype, shapes=shapes, smoke=True)
    assert report.ok, str(report)


@pytest.mark.parametrize("op", sorted(DECLARED.keys() - UNCHECKABLE))
def test_each_op_and_its_gradient(op):
    assert_conforms(Xla(), op)


@pytest.mark.parametrize("op", ["erf", "copysign", "layer_norm", "matmul", "scatter_add"])
def test_other_float_types(op):
    assert_conforms(Xla(), op, ["float16", "float64"])


@pytest.mark.parametrize("op", ["gelu", "softmax", "layer_norm"])
def test_dynamic_shapes(op):
    backend = Xla(dynamic=True)
    assert_conforms(backend, op)
    assert all("tensor<?x?xf32>" in module for module in backend.modules)


def test_dynamic_windows_and_indices():
    primitive = pc._declared.primitive

    def function(x):
        order = primitive("argsort")(x, 1, True)
        return primitive("running_max")(primitive("gather")(x, order, 1) * x, 0)

    graph = backends.trace(function, ("f32", ("n", "m")))
    x = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    (got,) = compiled(at_shapes(backends.to_stablehlo(graph), [x]), refine=True)(x)
    assert np.array_equal(got, np.maximum.accumulate(-np.sort(-x, 1) * x, 0))


def test_a_kept_op_is_a_composite():
    backend = Xla(keep=["gelu", "layer_norm_backward"])
    assert_conforms(backend, "gelu")
    assert_conforms(backend, "layer_norm")
    modules = "".join(backend.modules)
    assert 'stablehlo.composite "prim.gelu"' in modules and '"approximate" = "none"' in modules
    assert 'stablehlo.composite "prim.layer_norm_backward"' in modules


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_model_with_parameters_a_branch_and_a_loop_and_its_gradient(dynamic, tmp_path):
    def network(x, w, mask):
        def step(i, h):
            return i + 1, pc.cond(pc.ops.sum(h) > 0, lambda: pc.ops.gelu(h @ w) - 1, lambda: x * x)

        return pc.ops.where(mask, pc.while_loop(lambda i, h: i < 3, step, (0, x))[1], 0)

    parameters = {"w": np.arange(9.0).reshape(3, 3) / 8 - 0.3, "mask": np.array([True, False, True])}
    model = pc.Model.trace(network, {"x": ("f64", ("n" if dynamic else 2, 3))}, parameters)
    x = np.array([[1, -2, 3], [0.5, 0, -1]])
    for each, arrays in ((model, [x]), (model.grad(), [x, np.cos(x)])):
        each.decompose("stablehlo", keep=() if dynamic else "gelu").save(tmp_path / "model.mlir")
        text = (tmp_path / "model.mlir").read_text()
        run = compiled(at_shapes(text, arrays) if dynamic else text, dynamic)
        for given in (arrays, [-array for array in arrays]):
            expected = each.run(dict(zip(each.functions["main"].inputs, given, strict=True)))
            np.testing.assert_allclose(run(*given), expected, rtol=1e-9)
