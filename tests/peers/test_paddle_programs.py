"""Reads programs that Paddle writes here, and compares their outputs and gradients with Paddle's."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn
from paddle.static import InputSpec

import primcheck as pc

PRIM = Path(os.environ.get("PRIM", Path(pc.__file__).parents[2] / "bin/prim"))
pytestmark = pytest.mark.filterwarnings("ignore")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def saved(layer, folder, **inputs):
    """Each input is a dtype and a shape, with None for a size that varies."""
    layer.eval()
    specs = [InputSpec(list(shape), dtype, name) for name, (dtype, shape) in inputs.items()]
    paddle.jit.save(layer, str(folder / "model"), input_spec=specs)
    return folder / "model.json"


def by_paddle(path, *arrays):
    outputs = paddle.jit.load(str(path.with_suffix("")))(*map(paddle.to_tensor, arrays))
    return [each.numpy() for each in (outputs if isinstance(outputs, list | tuple) else [outputs])]


def assert_same(found, expected):
    for k, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5, strict=True, err_msg=f"output {k}")


class Of(nn.Layer):
    def __init__(self, function, *layers):
        super().__init__()
        self.function = function
        self.layers = nn.LayerList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


class Flow(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.second = nn.Linear(4, 4)

    def forward(self, x, turns):
        h = self.first(x)
        if x.mean() > 0:  # noqa: SIM108
            h = F.relu(h)
        else:
            h = paddle.tanh(self.second(h))
        i = paddle.zeros([], "int64")
        while i < turns:
            h = F.gelu(self.second(h)) + x
            if h.sum() > 3:
                h = h / 2
            i += 1
        for j in range(x.shape[0]):
            h = h * 0.5 + x[j]
        return h.reshape([x.shape[0], 2, -1]), i


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    paddle.seed(0)
    layer = Flow()
    return layer, saved(layer, tmp_path_factory.mktemp("flow"), x=("float32", [None, 4]), turns=("int64", []))


CASES = [(3, 2, 4), (5, -2, 3), (1, 2, 0), (2, -2, 1)]


@pytest.mark.parametrize("via", ["fused", "decomposed", "compiled"])
def test_a_branch_a_loop_and_a_dynamic_batch(flow, via):
    _, path = flow
    model = pc.load(path)
    assert model.ops()["if"] == 2
    assert model.ops()["while"] == 2
    for batch, shift, turns in CASES:
        x, turns = normal(batch, 4) + shift, np.array(turns)
        assert_same(model.run(x=x, turns=turns, via=via), by_paddle(path, x, turns))


def test_the_command_decomposes_runs_and_checks_it(flow, tmp_path):
    def prim(*arguments):
        done = subprocess.run([PRIM, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    _, path = flow
    assert "x: f32[batch, 4]" in prim("decompose", path, "-o", "low.json")
    assert " 0 failed, 0 skipped" in prim("check", path)
    for batch, shift, turns in CASES[:2]:
        np.save(tmp_path / "x.npy", x := normal(batch, 4) + shift)
        np.save(tmp_path / "turns.npy", turns)
        for model, via in ((path, "fused"), ("low.json", "decomposed")):
            prim("run", model, "--input", "x=x.npy", "--input", "turns=turns.npy", "--via", via, "-o", "out")
            outputs = [np.load(tmp_path / f"out/{k}.npy") for k in range(2)]
            assert_same(outputs, by_paddle(path, x, np.array(turns)))


def test_gradients_through_its_control_flow_are_paddles(flow):
    layer, path = flow
    gradient = pc.load(path).grad(["x", layer.second.weight.name])
    cotangent = gradient.functions["main"].inputs[-1]
    for batch, shift, turns in CASES[:2]:
        x, dy = paddle.to_tensor(normal(batch, 4) + shift, stop_gradient=False), normal(batch, 2, 2, seed=1)
        y, _ = Flow.forward(layer, x, turns)
        expected = paddle.grad(y, [x, layer.second.weight], paddle.to_tensor(dy))
        found = gradient.run({"x": x.numpy(), "turns": np.array(turns), cotangent: dy})
        assert_same(found, [each.numpy() for each in expected])


def each_of(*layers):
    return Of(lambda x, *parts: [part(x) for part in parts], *layers)


def activations():
    names = """CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid LogSoftmax
        Mish PReLU ReLU ReLU6 SELU Sigmoid Silu Softmax Softplus Softshrink Softsign Swish Tanh Tanhshrink
        ThresholdedReLU"""
    others = nn.GELU(True), nn.Softplus(2, 1), nn.PReLU(4), nn.Maxout(2), nn.Hardtanh(-0.5, 2)
    return each_of(*(getattr(nn, name)() for name in names.split()), *others)


def images():
    return each_of(
        nn.Conv2D(4, 6, 3, stride=2, padding=1, groups=2),
        nn.Conv2D(4, 4, 2, stride=2, groups=4, padding="SAME"),
        nn.Conv2D(4, 2, 3, dilation=2, padding=[1, 0, 2, 1]),
        nn.Conv2D(6, 2, 2, data_format="NHWC", padding="VALID"),
        nn.Conv2DTranspose(4, 2, 3, stride=2, padding=1, output_padding=1),
        nn.BatchNorm2D(4),
        nn.BatchNorm2D(6, data_format="NHWC"),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2D(4),
        nn.LayerNorm([7, 6]),
        nn.LayerNorm(6, weight_attr=False),
        nn.MaxPool2D(3, 2, 1),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.AvgPool2D(3, 2, 1),
        nn.AvgPool2D(3, 2, 1, ceil_mode=True, exclusive=False),
        nn.AvgPool2D(3, 2, "SAME"),
        nn.AdaptiveAvgPool2D(3),
        nn.AdaptiveMaxPool2D([4, 2]),
        nn.Upsample(scale_factor=2),
        nn.Upsample(scale_factor=[2, 3]),
        nn.Upsample(scale_factor=1.5, mode="bilinear"),
        nn.Upsample(size=[9, 4], mode="bilinear", align_corners=True),
        nn.Upsample(size=[9, 8], mode="bicubic"),
        nn.Pad2D([1, 0, 2, 1], value=3.0),
        nn.Pad2D(2, mode="reflect"),
        nn.Pad2D(1, mode="replicate"),
        nn.Sequential(nn.PixelShuffle(2), nn.PixelUnshuffle(2)),
        nn.Dropout(0.3),
        nn.Dropout(0.3, mode="downscale_in_infer"),
        nn.Dropout2D(),
        nn.Sequential(nn.Flatten(), nn.Linear(168, 3)),
    )


def signals():
    return each_of(
        nn.Conv1D(4, 2, 3, padding=1),
        nn.Conv1DTranspose(4, 2, 3, stride=2),
        nn.BatchNorm1D(4),
        nn.MaxPool1D(2),
        nn.AvgPool1D(3, 1),
        nn.AdaptiveAvgPool1D(2),
        nn.Pad1D(1, mode="circular"),
    )


def volumes():
    return each_of(nn.Conv3D(4, 2, 2), nn.BatchNorm3D(4), nn.MaxPool3D(2), nn.AdaptiveAvgPool3D(2))


def recurrent():
    def outputs(x, lstm, gru, plain):
        y, (hidden, cell) = lstm(x)
        lengths = (x[:, :, 0] > 0).astype("int64").sum(1).clip(1)
        return [y, hidden, cell, *gru(x), *plain(x), *gru(x, sequence_length=lengths)]

    both = "bidirect"
    return Of(outputs, nn.LSTM(4, 3, 2, both), nn.GRU(4, 3, 1, both), nn.SimpleRNN(4, 3, activation="relu"))


def transformer():
    def outputs(x, tokens, places, encoder, decoder):
        length = paddle.shape(x)[1]
        h = tokens((x[:, :, 0].abs() * 3).astype("int64") % 10) + places(paddle.arange(length))
        mask = paddle.triu(paddle.full([length, length], -1e9), 1)
        return decoder(h, encoder(h), mask)[:, -1]

    layers = nn.TransformerEncoderLayer(8, 2, 16), nn.TransformerDecoderLayer(8, 2, 16, activation="gelu")
    return Of(outputs, nn.Embedding(10, 8, padding_idx=0), nn.Embedding(20, 8), *layers)


def arithmetic(x):
    whole, positive, mask = (x * 4).astype("int32"), x.abs() + 0.5, x > 0
    names = "abs asinh atan ceil cos cosh erf exp expm1 floor i0 isnan round sign sin sinh square tan trunc"
    of_positives = "digamma lgamma log log2 log10 log1p rsqrt sqrt"
    return [
        *[getattr(paddle, name)(x) for name in names.split()],
        *[getattr(paddle, name)(positive) for name in of_positives.split()],
        *(x**2, positive**x, positive**0.3, 2 / positive, x // 0.7, x % 0.7, x + float("inf"), x.clip(0, 1)),
        *(whole % 3, whole // 3, whole * 2 + 1, whole.clip(-1, 2), x.logit(0.1), paddle.add_n([x, x])),
        *(paddle.where(mask, x, -x), ~mask & (x < 1), x.masked_fill(mask, 1.0), paddle.maximum(x, x[:1])),
        *(x != x.floor(), paddle.atan2(x, positive), paddle.lerp(x, positive, 0.3), x.detach()),
    ]


def reductions(x):
    labels = x.argmax(1)
    return [
        *(x.sum(1), x.sum(), x.max(), x.min(0), x.prod(1), x.mean(0, True), x.std(1), x.logsumexp(1), labels),
        *(x.argmin(), (x > 0).any(1), (x > 0).all(), (x > 0).sum(0), x.cumsum(1), x.cumprod(0), x.argsort()),
        *(x.sort(0, True), *x.topk(2), F.normalize(x), paddle.linalg.norm(x, 1, 1), x.numel(), x @ x.t()),
        *(
            paddle.einsum("ij,kj->ik", x, x),
            paddle.dot(x, x),
            F.one_hot(labels, 4),
            F.cross_entropy(x, labels),
        ),
        *(F.mse_loss(x, -x), F.smooth_l1_loss(x, -x), F.binary_cross_entropy(F.sigmoid(x), F.sigmoid(-x))),
    ]


def moves(x):
    a, b = paddle.split(x, 2, 1)
    c, d = paddle.split(x, [1, -1], 1)
    index, written = paddle.to_tensor([2, 0]), x * 1
    written[:, 1::2] = 5
    written[0] = x[-1]
    for i in range(x.shape[0]):
        written[i, 2] = x[i].sum()
    return [
        *(
            paddle.concat([a, b]),
            paddle.stack([a, b], 1),
            c.squeeze(1),
            d.unsqueeze([0, 2]),
            x.tile([2, 1, 2]),
        ),
        *(c.expand([-1, 3]), c.expand_as(x), x[:, ::2], x[:, ::-1], x[1:] - x[:-1], x[-1, 3:0:-2], x.flip(0)),
        *(paddle.gather(x, index, 1), paddle.index_select(x, index, 1), x.take_along_axis(x.argsort(), 1)),
        *(x.roll(1, 1), x.unbind(1)[2], F.pad(x, [0, 1, 2, 0]), paddle.ones_like(x), x.reshape([0, 2, -1])),
        *(x.tril(), paddle.eye(3), paddle.arange(1, 8, 3), x[:, None], written),
    ]


MODELS = {
    "activations": (activations, [None, 4, 3, 2]),
    "images": (images, [None, 4, 7, 6]),
    "signals": (signals, [None, 4, 7]),
    "volumes": (volumes, [None, 4, 3, 4, 4]),
    "recurrent": (recurrent, [None, None, 4]),
    "transformer": (transformer, [None, None, 1]),
    "arithmetic": (lambda: Of(arithmetic), [None, 4]),
    "reductions": (lambda: Of(reductions), [None, 4]),
    "moves": (lambda: Of(moves), [None, 4]),
}


@pytest.mark.parametrize("name", MODELS)
def test_layers_give_paddles_outputs_before_and_after_decomposing_and_saving(name, tmp_path):
    make, shape = MODELS[name]
    paddle.seed(0)
    layer = make()
    for seed, parameter in enumerate(layer.parameters()):
        parameter.set_value(parameter + np.abs(normal(*parameter.shape, seed=seed)) / 8)
    path = saved(layer, tmp_path, x=("float32", shape))
    model = pc.load(path)
    model.decompose().save(tmp_path / "low.json")
    for size in (3, 5):
        x = normal(*(length or size + axis for axis, length in enumerate(shape)), seed=size)
        expected = by_paddle(path, x)
        assert_same(model.run(x=x), expected)
        assert_same(pc.load(path, inputs={"x": x}).run(x=x), expected)
        assert_same(pc.load(tmp_path / "low.json").run(x=x, via="decomposed"), expected)
    report = model.check(x=x)
    assert report.verdict == "pass", report


def test_two_inputs_share_a_batch_only_if_they_must(tmp_path):
    class Pair(nn.Layer):
        def forward(self, a, b):
            return a.sum(1) + b.sum(1)

    both = ("float32", [None, None])
    assert "a: f32[batch, size1], b: f32[batch, size1_1]" in repr(
        pc.load(saved(Pair(), tmp_path, a=both, b=both))
    )


def test_what_is_not_supported_is_named(tmp_path):
    with pytest.raises(pc.Error, match="nonzero: unsupported Paddle op"):
        pc.load(saved(Of(lambda x: paddle.nonzero(x)), tmp_path, x=("float32", [None, 4])))
    resize = nn.Upsample(size=[3, 3], mode="bilinear", align_mode=1)
    with pytest.raises(pc.Error, match="bilinear_interp: the attribute align_mode=1"):
        pc.load(saved(resize, tmp_path, x=("float32", [1, 1, 4, 4])))
    path = saved(Of(lambda x: x.squeeze()), tmp_path, x=("float32", [None, 1, 4]))
    with pytest.raises(pc.Error, match="--shape"):
        pc.load(path)
    assert "f32[2, 4]" in repr(pc.load(path, shapes={"x": (2, 1, 4)}))


def test_damaged_files_are_refused_with_the_cause(flow, tmp_path):
    text, parameters = flow[1].read_text(), flow[1].with_suffix(".pdiparams").read_bytes()

    def refused(message, program=text, data=parameters):
        (tmp_path / "bad.json").write_text(program)
        (tmp_path / "bad.pdiparams").write_bytes(data)
        with pytest.raises(pc.Error, match=message):
            pc.load(tmp_path / "bad.json")

    def changed(change):
        document = json.loads(text)
        ops = document["program"]["regions"][0]["blocks"][0]["ops"]
        change(next(op for op in ops if op["#"] == "1.matmul"))
        return json.dumps(document)

    for length in range(0, len(parameters), 7):
        refused("cut short|does not match", data=parameters[:length])
    refused("does not match", data=parameters * 2)
    refused("cut short", text[:-9])
    refused("version 9", text.replace('"version":4', '"version":9'))
    refused("no cycle", changed(lambda op: op["I"][0].update({"%": op["O"][0]["%"]})))
    refused("must be a list", changed(lambda op: op.update(I=3)))
    refused(
        "matmul: the attribute 'alpha'", changed(lambda op: op["A"].append({"N": "alpha", "AT": {"D": 2}}))
    )
    refused("declared as f32", changed(lambda op: op["O"][0]["TT"]["D"][1].append(2)))
