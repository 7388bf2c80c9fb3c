"""For a compiler's author: targets, lowering, conformance runs, StableHLO, and a table for PyTorch."""

from ._backend_check import Backend, FunctionBackend, bench, check, target_of
from ._backend_functions import numpy_functions, torch_functions
from ._core import Graph
from ._lower import DryRun, Gap, Target, dry_run, input_types, interpret, lower, to_stablehlo, trace
from ._lower_torch import torch_decompositions

__all__ = [
    "Backend",
    "DryRun",
    "FunctionBackend",
    "Gap",
    "Graph",
    "Target",
    "bench",
    "check",
    "dry_run",
    "input_types",
    "interpret",
    "lower",
    "numpy_functions",
    "target_of",
    "to_stablehlo",
    "torch_decompositions",
    "torch_functions",
    "trace",
]
