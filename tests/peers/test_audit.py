"""The audit finds the faults that are known, and mpmath confirms each failure that it reports.

A few ops of each framework are audited here, or all with PRIM_ALL_PEERS=1.
"""

import dataclasses
import json
import os
import subprocess
import sys

import audit_table
import mpmath as mp
import numpy as np
import pytest
import textbook
from confirmation import audited_failures, doubt

import primcheck as pc
from primcheck import _audit, _core

KERNELS = [kernel for framework in _audit.DTYPES for kernel in _audit.kernels(framework)]
FAULTY = {
    "torch": ["i0", "expm1", "erf", "layer_norm"],
    "jax": ["i0", "div"],
    "paddle": ["relu", "swish", "sqrt", "log_softmax"],
}
EVERYTHING = os.environ.get("PRIM_ALL_PEERS") == "1"


@pytest.mark.parametrize(
    "kernel",
    [kernel for kernel in KERNELS if EVERYTHING or kernel.op in FAULTY[kernel.framework]],
    ids=lambda kernel: f"{kernel.framework}: {kernel.call}",
)
def test_mpmath_confirms_each_failure(kernel):
    failures = audited_failures(kernel, quick=not EVERYTHING)
    assert failures or kernel.op not in FAULTY[kernel.framework]
    assert [(finding, reason) for finding, reason in failures if reason] == []


def test_a_false_alarm_would_not_be_confirmed():
    kernel = next(_audit.kernels("torch", ["expm1"]))
    finding = audited_failures(kernel, quick=True)[0][0]
    for change in ({"got": finding.sample.exact}, {"exact": 2 * finding.sample.exact}):
        assert doubt(
            kernel, dataclasses.replace(finding, sample=dataclasses.replace(finding.sample, **change)), []
        )


def test_every_audited_elementwise_op_has_a_textbook_formula_that_agrees_with_its_rule():
    for kernel in KERNELS:
        declared = _core.declaration(kernel.op)
        if declared["form"] != "elementwise":
            assert kernel.op in textbook.ROWS
            continue
        for first in (-1.25, 0.75, 2.5):
            point = [True if n in declared["dtypes"] else first + i for i, n in enumerate(declared["inputs"])]
            ours = getattr(pc.ops, kernel.op)(*map(np.array, point), **kernel.attrs)
            theirs = textbook.element(kernel.op, kernel.attrs)(*map(mp.mpf, point))
            assert float(ours) == pytest.approx(float(theirs), nan_ok=True), (kernel, point)


def test_a_flushed_factor_of_a_gradient_only_warns():
    report = _audit.audit(next(_audit.kernels("jax", ["exp"])), ["f32"], quick=True)[0]
    assert ("backward", "flushed") in {(finding.pass_name, finding.symptom) for finding in report.findings}
    assert report.ok


@pytest.mark.parametrize("framework", _audit.DTYPES)
def test_the_table_reproduces_a_fault_with_the_framework_alone(framework):
    text, doubted = audit_table.section(framework, list(_audit.kernels(framework, ["expm1"])), quick=True)
    assert doubted == 0
    assert "| `pull(" in text


@pytest.mark.parametrize(
    ("op", "call", "attrs", "pass_name", "symptom", "x"),
    [
        ("i0", "torch.i0(x)", {}, "forward", "wrong_value", 91.0),
        ("gelu", "F.gelu(x, approximate='tanh')", {"approximate": "tanh"}, "backward", "huge_inputs", 2.5e19),
        ("expm1", "torch.expm1(x)", {}, "backward", "wrong_value", -36.7),
    ],
)
def test_a_known_fault_of_pytorch_is_found(op, call, attrs, pass_name, symptom, x):
    report = _audit.audit(_audit.Kernel("torch", op, call, attrs), ["f32"], quick=True)[0]
    found = [f for f in report.findings if (f.pass_name, f.symptom) == (pass_name, symptom)]
    assert any(low <= x <= high for finding in found for low, high in finding.ranges)


def test_the_command_writes_its_report(tmp_path):
    command = [
        sys.executable,
        "-m",
        "primcheck",
        "audit",
        "torch",
        "layer_norm",
        "--dtype",
        "bf16",
        "--quick",
    ]
    command += ["--json", tmp_path / "audit-torch.json", "--html", tmp_path / "audit-torch.html"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 1
    assert "dbias" in finished.stdout
    assert json.loads((tmp_path / "audit-torch.json").read_text())["verdict"] == "fail"
    assert "<html" in (tmp_path / "audit-torch.html").read_text()
