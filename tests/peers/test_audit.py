"""The audit finds the faults that are known, and mpmath confirms each failure that it reports."""

import json
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest

import primcheck as pc
from primcheck import _audit, _core
from primcheck._subject import Subject


def log_softmax(row):
    total = mp.log(mp.fsum(map(mp.exp, row)))
    return [x - total for x in row]


def layer_norm(row, weight, bias):
    mean = mp.fsum(row) / len(row)
    scale = mp.sqrt(mp.fsum((x - mean) ** 2 for x in row) / len(row) + mp.mpf(1e-5))
    return [(x - mean) / scale * w + b for x, w, b in zip(row, weight, bias, strict=True)]


def swish(x):
    return x / (1 + mp.exp(-x))


ROWS = {
    "softmax": lambda row: list(map(mp.exp, log_softmax(row))),
    "log_softmax": log_softmax,
    "layer_norm": layer_norm,
}
# Any other is mpmath's function of the same name.
ELEMENTS = {
    "relu": lambda x: 0 if x < 0 else x,
    "swish": swish,
    "swiglu": lambda gate, value: swish(gate) * value,
    "div": lambda a, b: a / b,
    "i0": lambda x: mp.inf if mp.isinf(x) else mp.besseli(0, x),
    "sqrt": lambda x: mp.nan if x < 0 else mp.sqrt(x),
}


def values(array):
    return np.from_dlpack(pc.ops.convert(_core.Buffer.copy_of(array), "f64"))


def same(a, b):
    return a == b or (np.isnan(a) and np.isnan(b))


def exact_element(finding, names):
    function = ELEMENTS.get(finding.op) or getattr(mp, finding.op)
    point = [mp.mpf(finding.sample.inputs[name]) for name in names]
    if finding.pass_name == "forward":
        return function(*point)
    if finding.op == "sqrt" and point[0] == 0:
        # mpmath has no signed zero. By IEEE 754 the root of -0 is -0, and the slope is 1 / (2 root).
        return mp.inf * np.copysign(1, finding.sample.inputs["x"]) * finding.sample.inputs["dy"]
    orders = [int("d" + name == finding.sample.output) for name in names]
    return mp.diff(function, point, orders) * finding.sample.inputs["dy"]


def exact_in_row(finding, names, calls):
    """From the whole operands of the call that the sample was taken from."""
    sample, order = finding.sample, int(finding.pass_name == "backward")
    place = names.index(sample.output[1:]) if order else 0

    def shows_sample(inputs, outputs):
        got = outputs[place]
        fits = got.ndim == len(sample.index) and np.all(np.less(sample.index, got.shape))
        if not (fits and same(got[sample.index], sample.got)):
            return False
        return (
            same(inputs[0][sample.index], sample.inputs["x"])
            if place == 0
            else inputs[0].shape == finding.smallest_shape
        )

    inputs = next(
        inputs
        for key, inputs, outputs in reversed(calls)
        if key == (finding.dtype, order) and shows_sample(inputs, outputs)
    )
    column = sample.index[-1]

    def results(row, step=0):
        operands = [list(map(mp.mpf, x[row] if x.ndim > 1 else x)) for x in inputs[: len(names)]]
        operands[place][column] += step
        return ROWS[finding.op](*operands)

    if order == 0:
        return results(sample.index[0])[column]
    rows = sample.index[:1] if place == 0 else range(len(inputs[0]))
    return mp.diff(lambda step: mp.fsum(mp.fdot(results(row, step), inputs[-1][row]) for row in rows), 0)


@pytest.mark.parametrize(
    "kernel",
    [kernel for framework in ("torch", "jax", "paddle") for kernel in _audit.kernels(framework)],
    ids=lambda kernel: f"{kernel.framework}: {kernel.call}",
)
def test_mpmath_confirms_each_failure(kernel, monkeypatch):
    calls, run = [], Subject.run

    def recorded(subject, order, buffers):
        outputs = run(subject, order, buffers)
        if np.prod(buffers[0].shape) <= 1 << 15:
            dtype = buffers[0].dtype.replace("float", "f")
            calls.append(((dtype, order), list(map(values, buffers)), list(map(values, outputs))))
        return outputs

    if kernel.op in ROWS:
        monkeypatch.setattr(Subject, "run", recorded)
    report = _audit.audit(kernel, _audit.DTYPES[kernel.framework])
    assert all(result.inputs_checked > 0 for result in report.results)
    names = _core.declaration(kernel.op)["inputs"]
    for finding in [finding for finding in report.findings if finding.severity == "fail"]:
        print(f"{kernel.framework}: {finding}")
        with mp.workdps(120):
            exact = (
                exact_in_row(finding, names, calls) if kernel.op in ROWS else exact_element(finding, names)
            )
        got, allowed = finding.sample.got, finding.sample.allowed
        assert float(exact) == pytest.approx(finding.sample.exact, rel=1e-9, abs=0, nan_ok=True)
        assert not same(got, float(exact))
        assert not (mp.isfinite(exact) and abs(got - exact) <= allowed)


@pytest.mark.parametrize(
    ("op", "call", "attrs", "pass_name", "symptom", "x"),
    [
        ("i0", "torch.i0(x)", {}, "forward", "wrong_value", 91.737),
        ("gelu", "F.gelu(x, approximate='tanh')", {"approximate": "tanh"}, "backward", "huge_inputs", 2.5e19),
        ("expm1", "torch.expm1(x)", {}, "backward", "wrong_value", -36.7),
    ],
)
def test_a_known_fault_of_pytorch_is_found(op, call, attrs, pass_name, symptom, x):
    report = _audit.audit(_audit.Kernel("torch", op, call, attrs), ["f32"])
    found = [f for f in report.findings if (f.pass_name, f.symptom) == (pass_name, symptom)]
    assert any(low <= x <= high for finding in found for low, high in finding.ranges)


def test_the_command_writes_its_report(tmp_path):
    command = [sys.executable, "-m", "primcheck", "audit", "torch", "layer_norm", "--dtype", "bf16"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 1
    assert "dbias" in finished.stdout
    assert json.loads((tmp_path / "audit-torch.json").read_text())["verdict"] == "fail"
    assert "<html" in (tmp_path / "audit-torch.html").read_text()
