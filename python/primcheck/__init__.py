"""Checks a kernel's values and gradients against its primitive decomposition."""

from . import backends, ops
from ._check import assert_correct, bench, check
from ._compile import Compiled, compile
from ._control_flow import cond, while_loop
from ._core import Error
from ._core import version as __version__
from ._model import Model, load
from ._report import BenchReport, Finding, Report, Result, Sample, Timing
from ._symbolic import Symbol, vjp

__all__ = [
    "BenchReport",
    "Compiled",
    "Error",
    "Finding",
    "Model",
    "Report",
    "Result",
    "Sample",
    "Symbol",
    "Timing",
    "__version__",
    "assert_correct",
    "backends",
    "bench",
    "check",
    "compile",
    "cond",
    "load",
    "ops",
    "vjp",
    "while_loop",
]
