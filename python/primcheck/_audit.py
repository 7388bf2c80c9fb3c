"""Checks a framework's own kernels for every elementwise op and row op that it shares with primcheck."""

import functools
import importlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._audit_calls import ASSUMED, CALLS, MODULES, OTHER_NAMES, Call
from ._check import check
from ._core import Error
from ._frameworks import Function
from ._report import Report

DTYPES = {"torch": ["f32", "bf16"], "jax": ["f32"], "paddle": ["f32"]}


@functools.cache
def scope(framework: str) -> dict[str, Any]:
    """The names that calls use."""
    return {name: importlib.import_module(module) for name, module in MODULES[framework].items()}


@dataclass(frozen=True)
class Kernel:
    """A framework's call for one op. It is text, so that the audit can show just what ran."""

    framework: str
    op: str
    call: str
    attrs: dict[str, object] = field(default_factory=dict)

    def source(self) -> str:
        return f"lambda {', '.join(_core.declaration(self.op)['inputs'])}: {self.call}"

    def function(self) -> Function:
        function: Function = eval(self.source(), dict(scope(self.framework)))
        function.__name__ = self.framework
        return function


def _calls(framework: str, op: "_core.Declaration") -> list[Call]:
    """Those that are listed, or else that of the framework's function of the op's name."""
    names = [op["name"], *op["aliases"], *OTHER_NAMES.get(op["name"], "").split()]
    if listed := [name for name in names if name in CALLS[framework]]:
        return CALLS[framework][listed[0]]
    if op["form"] == "general":
        return []
    arguments = ", ".join(op["inputs"] + ["-1"] * ("dim" in op["attributes"]))
    found = [
        f"{prefix}.{name}({arguments})"
        for name in names
        for prefix, module in scope(framework).items()
        if callable(vars(module).get(name))
    ]
    return [(call, {}) for call in found[:1]]


def kernels(framework: str, ops: Sequence[str] = ()) -> Iterator[Kernel]:
    for op in list(map(_core.declaration, ops)) or _core.declarations():
        calls = _calls(framework, op)
        if ops and not calls:
            raise Error(f"{op['name']}: the audit has no kernel of {framework}'s for it")
        for call, attrs in calls:
            yield Kernel(framework, op["name"], call, attrs)


def _lacks_dtype(report: Report) -> bool:
    forward = report.results[0]
    return forward.inputs_checked == 0 and any("not implemented for" in f.detail for f in forward.findings)


def audit(
    kernel: Kernel, dtypes: Sequence[str], grad: int = 1, device: str = "cpu", quick: bool = False
) -> list[Report]:
    """A report for each dtype. A dtype or an order of gradient that the framework lacks is left out."""
    run = functools.partial(
        check,
        kernel.function(),
        kernel.op,
        framework=kernel.framework,
        attrs=kernel.attrs,
        device=device,
        quick=quick,
        assume=ASSUMED.get(kernel.op),
    )
    reports = []
    for dtype in dtypes:
        report = run(dtype=dtype, grad=grad)
        if _lacks_dtype(report):
            continue
        if absent := sum(finding.symptom == "not_offered" for finding in report.findings):
            report = run(dtype=dtype, grad=grad - absent)
        reports.append(report)
    return reports


def joined(reports: Sequence[Report]) -> Report:
    return Report(_core.conclude([report.to_json() for report in reports], [], "cpu", ""))
