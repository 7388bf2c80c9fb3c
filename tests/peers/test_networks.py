"""Windows, einsum and attention against PyTorch, values and gradients, on settings drawn at random."""

import random

import pytest
import torch
import torch.nn.functional as F

import primcheck as pc


def per_axis(draw, axes, low, high):
    return [draw.randint(low, high) for _ in range(axes)]


def convolution(draw):
    axes, groups, transposed = draw.randint(1, 3), draw.randint(1, 2), draw.random() < 0.5
    settings = {name: per_axis(draw, axes, 1, 3) for name in ("stride", "dilation")}
    settings |= {"padding": per_axis(draw, axes, 0, 2), "groups": groups}
    if transposed:
        settings["output_padding"] = [draw.randrange(stride) for stride in settings["stride"]]
    elif draw.random() < 0.3:
        settings |= {"padding": "same", "stride": 1}
    weight = [2 * groups, 3] if transposed else [3 * groups, 2]
    shapes = [[2, 2 * groups, *per_axis(draw, axes, 7, 9)], weight + per_axis(draw, axes, 1, 3), [3 * groups]]
    return f"conv{'_transpose' * transposed}{axes}d", shapes, settings


def pool(draw):
    axes, kind = draw.randint(1, 3), draw.choice(["max", "avg", "lp", "adaptive_max", "adaptive_avg"])
    kernel = per_axis(draw, axes, 1, 4)
    settings = {"kernel_size": kernel, "stride": per_axis(draw, axes, 1, 3), "ceil_mode": draw.random() < 0.5}
    padding = [draw.randint(0, size // 2) for size in kernel]
    settings = {
        "max": settings
        | {"padding": padding, "dilation": per_axis(draw, axes, 1, 2), "return_indices": True},
        "avg": settings | {"padding": padding, "count_include_pad": draw.random() < 0.5},
        "lp": settings | {"norm_type": draw.choice([2.0, 4.0]), "kernel_size": 3},
        "adaptive_max": {"output_size": per_axis(draw, axes, 1, 12), "return_indices": True},
        "adaptive_avg": {"output_size": per_axis(draw, axes, 1, 12)},
    }[kind]
    return f"{kind}_pool{axes}d", [[2, 1, *per_axis(draw, axes, 7, 10)]], settings


def resampling(draw):
    mode = draw.choice(["nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic", "trilinear"])
    axes = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}.get(mode, draw.randint(1, 3))
    settings = {"mode": mode, "scale_factor": draw.choice([0.5, 1.5, 1.75, 2.0, 3.0])}
    if draw.random() < 0.5:
        settings = {"mode": mode, "size": per_axis(draw, axes, 1, 9)}
    if mode.endswith(("linear", "cubic")):
        settings["align_corners"] = draw.random() < 0.5
    return "interpolate", [[1, 2, *per_axis(draw, axes, 2, 7)]], settings


def contraction(draw):
    sizes = {letter: draw.randint(0, 3) or draw.randint(0, 2) for letter in "abcAB"}
    terms = ["".join(draw.choices("abcAB", k=draw.randint(0, 3))) for _ in range(draw.randint(1, 4))]
    hidden = [draw.choice([[], [2], [3, 1], [3, 2]]) for _ in terms]
    equation = ",".join("..." + term for term in terms)
    if draw.random() < 0.7:
        letters = sorted(set("".join(terms)))
        equation += (
            "->" + "".join(draw.sample(letters, draw.randint(0, len(letters)))) + draw.choice(["", "..."])
        )
    shapes = [front + [sizes[letter] for letter in term] for front, term in zip(hidden, terms, strict=True)]
    return "einsum", shapes, {"equation": equation}


def attention(draw):
    queries, keys, heads = draw.randint(1, 5), draw.randint(1, 5), draw.choice([1, 2, 4])
    shapes = [[2, 4, queries, 3], [2, heads, keys, 3], [2, heads, keys, 2]]
    settings = {"enable_gqa": True, "is_causal": draw.random() < 0.5, "scale": draw.choice([None, -0.7])}
    return "scaled_dot_product_attention", shapes + [[4, 1, keys]] * (not settings["is_causal"]), settings


def in_torch(op, inputs, settings):
    return (
        torch.einsum(settings["equation"], *inputs) if op == "einsum" else getattr(F, op)(*inputs, **settings)
    )


def results(function, inputs):
    """The function's results, then the gradients of the first."""
    inputs = [x.clone().requires_grad_() for x in inputs]
    y = function(inputs)
    y = list(y) if isinstance(y, (tuple, list)) else [y]
    cotangent = torch.arange(y[0].numel(), dtype=torch.float64).sin().reshape(y[0].shape)
    return [*y, *torch.autograd.grad(y[0], inputs, cotangent)]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("family", [convolution, pool, resampling, contraction, attention])
def test_agrees_with_pytorch(family, monkeypatch):
    monkeypatch.setattr(torch.backends.opt_einsum, "enabled", False)  # it divides by an empty product's cost
    draw = random.Random(1)
    torch.manual_seed(1)
    for _ in range(80):
        op, shapes, settings = family(draw)
        inputs = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
        if "max" in op:
            inputs[0].round_()
        got = results(lambda x: getattr(pc.ops, op)(*x, **settings), inputs)  # noqa: B023
        expected = results(lambda x: in_torch(op, x, settings), inputs)  # noqa: B023
        torch.testing.assert_close(got, expected, msg=lambda text: f"{op} {shapes} {settings}: {text}")  # noqa: B023
