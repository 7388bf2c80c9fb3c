"""Checks a framework's own kernels for every op that it shares with primcheck."""

import importlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._check import check
from ._core import Error
from ._frameworks import Function
from ._report import Report

# The names that the calls below use.
_MODULES = {
    "torch": {"torch": "torch", "F": "torch.nn.functional"},
    "jax": {"jax": "jax", "jnp": "jax.numpy", "nn": "jax.nn", "special": "jax.scipy.special"},
    "paddle": {"paddle": "paddle", "F": "paddle.nn.functional"},
}

DTYPES = {"torch": ["f32", "bf16"], "jax": ["f32"], "paddle": ["f32"]}

_ACTIVATIONS = "relu leaky_relu elu sigmoid silu mish softmax log_softmax softplus log_sigmoid gelu hardtanh"
_FUNCTIONS = "tanh log log10 log2 log1p exp expm1 sqrt sin cos abs floor"
_PAIRS = "add subtract multiply divide maximum minimum copysign"


@dataclass(frozen=True)
class Kernel:
    """A framework's call for one op. It is text, so that the audit can show just what ran."""

    framework: str
    op: str
    call: str
    attrs: dict[str, object] = field(default_factory=dict)

    def function(self) -> Function:
        scope = {name: importlib.import_module(module) for name, module in _MODULES[self.framework].items()}
        function: Function = eval(
            f"lambda {', '.join(_core.declaration(self.op)['inputs'])}: {self.call}", scope
        )
        function.__name__ = self.framework
        return function


def _calls(framework: str) -> dict[str, Any]:
    """By op: its call, or its calls with their attributes."""
    maths, layers = ("jnp", "nn") if framework == "jax" else (framework, "F")
    shared = (
        {op: f"{layers}.{op}(x)" for op in _ACTIVATIONS.split()}
        | {op: f"{maths}.{op}(x)" for op in _FUNCTIONS.split()}
        | {op: f"{maths}.{op}(a, b)" for op in _PAIRS.split()}
    )
    tanh_form = {"approximate": "tanh"}
    if framework == "jax":
        return shared | {
            "gelu": [("nn.gelu(x, False)", {}), ("nn.gelu(x, True)", tanh_form)],
            "hardswish": "nn.hard_swish(x)",
            "hardtanh": "nn.hard_tanh(x)",
            **{op: f"special.{op}(x)" for op in ("erf", "erfc", "i0")},
        }
    shared |= {"hardswish": "F.hardswish(x)", "erf": f"{framework}.erf(x)", "i0": f"{framework}.i0(x)"}
    shared |= {"layer_norm": "F.layer_norm(x, x.shape[-1:], weight, bias)"}
    thresholded = {"softplus": [("F.softplus(x)", {"threshold": 20})]}
    if framework == "paddle":
        gelu = [("F.gelu(x)", {}), ("F.gelu(x, True)", tanh_form)]
        return shared | thresholded | {"gelu": gelu, "swiglu": "F.swiglu(gate, value)"}
    return (
        shared
        | thresholded
        | {
            "gelu": [("F.gelu(x)", {}), ("F.gelu(x, approximate='tanh')", tanh_form)],
            "log_sigmoid": "F.logsigmoid(x)",
            "softmax": "F.softmax(x, -1)",
            "log_softmax": "F.log_softmax(x, -1)",
            "rms_norm": "F.rms_norm(x, x.shape[-1:], weight)",
            "erfc": "torch.erfc(x)",
        }
    )


def kernels(framework: str, ops: Sequence[str] = ()) -> Iterator[Kernel]:
    calls = {_core.declaration(op)["name"]: call for op, call in _calls(framework).items()}
    chosen = [_core.declaration(op)["name"] for op in ops] or list(calls)
    if absent := [op for op in chosen if op not in calls]:
        raise Error(f"{framework} has no kernel of its own for {absent[0]}")
    for op in chosen:
        for call, attrs in [(calls[op], {})] if isinstance(calls[op], str) else calls[op]:
            yield Kernel(framework, op, call, attrs)


def audit(kernel: Kernel, dtypes: Sequence[str], grad: int = 1, device: str = "cpu") -> Report:
    function = kernel.function()
    return check(
        function,
        kernel.op,
        framework=kernel.framework,
        attrs=kernel.attrs,
        dtype=dtypes,
        grad=grad,
        device=device,
    )


def joined(reports: Sequence[Report]) -> Report:
    return Report(_core.conclude([report.to_json() for report in reports], [], "cpu", ""))
