"""Checks and ops on each framework's arrays."""

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import torch

import primcheck as pc

QUICK = {"shapes": [1027], "quick": True}
ARRAYS = {"torch": torch.tensor, "jax": jnp.asarray, "paddle": paddle.to_tensor}


def verdicts(report):
    return [result.verdict for result in report.results]


def failures(report):
    return {(f.pass_name, f.symptom) for f in report.findings if f.severity == "fail"}


def torch_sin(slope, decorate=lambda backward: backward):
    class Sin(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.sin()

        @staticmethod
        @decorate
        def backward(ctx, dy):
            return slope(*ctx.saved_tensors, dy)

    return Sin.apply


@pytest.mark.parametrize("framework", ARRAYS)
def test_results_come_back_in_the_callers_type(framework):
    x = ARRAYS[framework](np.array([[-1, 2], [3, -4]], np.float32))
    for y in (pc.ops.relu(x), pc.ops.maximum(x, 0), pc.vjp(pc.ops.relu, x)[0]):
        assert type(y) is type(x)
        assert y.tolist() == [[0, 2], [3, 0]]


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_an_op_writes_through_a_view(framework):
    x = ARRAYS[framework](np.full((2, 2), -2, np.float32))
    pc.ops.leaky_relu_(x[:, 1], 0.5)
    assert x.tolist() == [[-2, -1], [-2, -1]]


def test_a_jax_array_is_not_written():
    with pytest.raises(pc.Error, match="cannot be written"):
        pc.ops.relu_(jnp.ones(3))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize("framework", ["torch", "jax", "paddle", "numpy"])
def test_every_dtype_crosses(framework, dtype):
    def function(x):
        return pc.ops.swish(np.asarray(x) if framework == "jax" else x)

    report = pc.check(function, "swish", framework=framework, dtype=dtype, strict=True, **QUICK)
    # Only PyTorch's autograd records a call of pc.ops.
    assert verdicts(report) == (["pass"] * 4 if framework == "torch" else ["pass", "skipped"]), report


@pytest.mark.parametrize(
    ("framework", "sin"), [("torch", torch.sin), ("jax", jnp.sin), ("paddle", paddle.sin)]
)
def test_autograd_is_followed_to_the_third_order(framework, sin):
    report = pc.assert_correct(sin, "sin", framework=framework, **QUICK)
    assert [result.inputs_checked > 0 for result in report.results] == [True] * 4


@pytest.mark.parametrize(
    ("function", "orders"),
    [
        (lambda x: x.detach().sin(), 1),
        (lambda x: torch.from_numpy(np.asarray(np.sin(x.numpy()))), 1),
        (torch_sin(lambda x, dy: dy * x.cos(), torch.autograd.function.once_differentiable), 2),
        (torch_sin(lambda x, dy: pc.ops.mul(dy.detach(), pc.ops.cos(x.detach()))), 2),
    ],
)
def test_only_the_orders_on_offer_are_checked(function, orders):
    report = pc.assert_correct(function, "sin", framework="torch", **QUICK)
    assert sum(verdict != "skipped" for verdict in verdicts(report)) == orders


@pytest.mark.parametrize(
    ("slope", "symptom"),
    [
        (lambda x, dy: x.cos(), "wrong_value"),
        (lambda x, dy: dy.view(-1).as_strided(dy.shape, (min(dy.stride(0), 1),)) * x.cos(), "wrong_value"),
        (lambda x, dy: dy * x.cosine(), "error"),
    ],
    ids=["ignores the cotangent", "ignores its strides", "raises"],
)
def test_a_faulty_torch_backward_fails(slope, symptom):
    report = pc.check(torch_sin(slope), "sin", framework="torch", grad=1, **QUICK)
    assert ("backward", symptom) in failures(report)
    assert verdicts(report)[0] != "fail"


def test_pytorchs_own_nan_is_not_taken_for_unwritten_output():
    report = pc.check(torch.nn.functional.gelu, "gelu", framework="torch", dtype="bf16", grad=0, quick=True)
    assert "nan_at_infinity" in {finding.symptom for finding in report.findings}
    assert report.ok, report


def test_a_faulty_jax_backward_fails():
    sin = jax.custom_vjp(jnp.sin)
    sin.defvjp(lambda x: (jnp.sin(x), x), lambda x, dy: (dy * jnp.cos(x) * 1.001,))
    assert failures(pc.check(sin, "sin", framework="jax", grad=1, **QUICK)) == {("backward", "wrong_value")}


def test_a_faulty_paddle_backward_fails():
    class Sin(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.sin()

        @staticmethod
        def backward(ctx, dy):
            return dy * ctx.saved_tensor()[0].cos() * 1.001

    assert failures(pc.check(Sin.apply, "sin", framework="paddle", grad=1, **QUICK)) == {
        ("backward", "wrong_value")
    }


def test_a_lambda_can_be_isolated():
    report = pc.check(lambda x: x.sin(), "sin", framework="torch", grad=1, isolate=True, **QUICK)
    assert verdicts(report) == verdicts(pc.check(torch.sin, "sin", framework="torch", grad=1, **QUICK))
    assert report.ok


@pytest.mark.parametrize(
    ("framework", "sin"), [("torch", torch.sin), ("jax", jnp.sin), ("paddle", paddle.sin)]
)
def test_bench_times_both_passes(framework, sin):
    timings = pc.bench(sin, "sin", framework=framework, **QUICK).timings
    assert [timing.pass_name for timing in timings if timing.subject == sin.__name__] == [
        "forward",
        "backward",
    ]


def test_a_custom_op_is_forward_only_until_it_has_a_derivative():
    @torch.library.custom_op("primcheck_tests::sin", mutates_args=())
    def sin(x: torch.Tensor) -> torch.Tensor:
        return x.sin()

    assert verdicts(pc.check(sin, "sin", framework="torch", **QUICK)) == ["pass", "skipped"]
    sin.register_autograd(
        lambda ctx, dy: dy * ctx.saved_tensors[0].cos() * 1.001,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    assert verdicts(pc.check(sin, "sin", framework="torch", grad=1, **QUICK)) == ["pass", "fail"]


def test_an_op_registered_for_the_cpu_alone_is_forward_only():
    library = torch.library.Library("primcheck_tests_plain", "DEF")
    library.define("sin(Tensor x) -> Tensor")
    library.impl("sin", lambda x: x.detach().sin(), "CPU")
    report = pc.check(torch.ops.primcheck_tests_plain.sin, "sin", framework="torch", **QUICK)
    assert verdicts(report) == ["pass", "skipped"]


def test_a_function_that_overwrites_its_input_has_its_gradient_checked():
    report = pc.check(torch.Tensor.sin_, "sin", framework="torch", grad=1, assume="overwrites=x", **QUICK)
    assert verdicts(report) == ["pass", "pass"]


def test_gradients_are_checked_from_inside_inference_mode():
    with torch.inference_mode():
        assert verdicts(pc.check(torch.sin, "sin", framework="torch", grad=1, **QUICK)) == ["pass", "pass"]


def test_a_result_on_another_device_is_named():
    report = pc.check(lambda x: x.to("meta"), "sin", framework="torch", **QUICK)
    assert "a result is on meta" in report.findings[0].message


def test_the_examples_other_arguments_are_passed_to_a_named_op():
    examples = (torch.ones(3, 8), (8,), torch.ones(8), torch.ones(8))
    options = {"example_inputs": examples, "attrs": {"eps": 0.1}, "grad": 1, "quick": True}
    pc.assert_correct(torch.nn.functional.layer_norm, "layer_norm", example_kwargs={"eps": 0.1}, **options)
    assert not pc.check(torch.nn.functional.layer_norm, "layer_norm", **options)


def test_a_triton_kernels_unmasked_load_meets_a_guard_page(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    from triton_kernels import overreading_sin

    report = pc.check(overreading_sin, "sin", framework="torch", isolate=True, **QUICK)
    assert failures(report) == {("forward", "out_of_bounds")}
    assert "past the end of x" in report.findings[0].message
    assert report.results[0].inputs_checked > 0
