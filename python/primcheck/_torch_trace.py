"""Traces a PyTorch function to ATen ops, and those to primcheck's.

The graph stands for the mathematics, so values that PyTorch would hold in 16 bits are held in f32: the
checker allows for rounded intermediates by itself.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

from . import _core
from ._aten import TRANSLATIONS, Site, convert
from ._core import Buffer, Error, Symbol
from ._exchange import dtype_name
from ._frameworks import Function, results_of
from ._symbolic import as_list

# Not core ATen's own decompositions, but as good a way to reach ops that have a translation.
_FURTHER = (
    "native_group_norm",
    "_native_batch_norm_legit_no_training",
    "native_batch_norm",
    "addmm",
    "std",
    "lerp",
)


def _decompositions() -> dict[Any, Any]:
    table = dict(core_aten_decompositions()) | get_decompositions(
        [getattr(torch.ops.aten, n) for n in _FURTHER]
    )
    return {op: rule for op, rule in table.items() if _name_of(op) not in TRANSLATIONS}


def _name_of(op: Any) -> str:
    return str(op.overloadpacket.__name__) if getattr(op, "namespace", "") == "aten" else str(op)


def _aten_graph(function: Function, examples: Sequence[Buffer | Symbol]) -> Any:
    def traced(target: Function) -> Any:
        with FakeTensorMode(allow_non_fake_inputs=True):
            inputs = [torch.empty(e.shape, dtype=getattr(torch, dtype_name(e.dtype))) for e in examples]
        return make_fx(target, _decompositions(), "fake", _allow_non_fake_inputs=True)(*inputs)

    try:
        # The fused CPU attention kernel would hide the formula.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            module = traced(lambda *inputs: results_of(function, inputs))
        if any(
            getattr(getattr(node.target, "_schema", None), "is_mutable", False) for node in module.graph.nodes
        ):
            module = traced(torch.func.functionalize(module, remove="mutations"))
    except Exception as error:
        raise Error(f"the reference cannot be traced: {type(error).__name__}: {error}") from error
    return module


def _working_dtype(dtype: object) -> str:
    return "float32" if dtype in (torch.float16, torch.bfloat16) else dtype_name(dtype)


def _constant(trace: _core.Trace, tensor: Any) -> Symbol:
    values = tensor.detach().flatten().unique()
    if len(values) != 1:
        raise Error(
            f"the reference uses a tensor of shape {list(tensor.shape)} that PyTorch did not compute from "
            "its arguments; pass it in example_inputs, or make it a parameter of a module"
        )
    return trace.full(float(values[0]), _working_dtype(tensor.dtype), tensor.shape)


def _translate(trace: _core.Trace, node: Any, args: Any, kwargs: Any) -> Any:
    if node.target is operator.getitem:
        return args[0][args[1]]
    value = node.meta["val"]
    first = value[0] if isinstance(value, tuple | list) else value
    site = Site(trace, _working_dtype(first.dtype), tuple(first.shape))
    try:
        result = TRANSLATIONS[_name_of(node.target)](site, *args, **kwargs)
    except (Error, TypeError, AttributeError) as error:
        raise Error(f"the reference cannot be traced: {node.target}: {error}") from error
    return convert(result, site.dtype) if isinstance(result, Symbol) else result


def _needed(graph: Any) -> set[Any]:
    """The nodes that the results depend on."""
    needed = set()
    for node in reversed(graph.nodes):
        if node.op in ("output", "placeholder") or any(user in needed for user in node.users):
            needed.add(node)
    return needed


def trace_torch(function: Function, examples: Sequence[Buffer | Symbol], names: Sequence[str]) -> _core.Graph:
    module = _aten_graph(function, examples)
    trace = _core.Trace()
    inputs = iter([trace.input(name, e.dtype, e.shape) for name, e in zip(names, examples, strict=True)])
    values: dict[Any, Any] = {}
    *body, output = filter(_needed(module.graph).__contains__, module.graph.nodes)
    called = {node.target for node in body if node.op == "call_function"} - {operator.getitem}
    if unknown := sorted(str(op) for op in called if _name_of(op) not in TRANSLATIONS):
        raise Error(f"the reference cannot be traced: primcheck has no counterpart of {', '.join(unknown)}")
    for node in body:
        if node.op == "placeholder":
            values[node] = convert(next(inputs), _working_dtype(node.meta["val"].dtype))
        elif node.op == "get_attr":
            values[node] = _constant(trace, getattr(module, node.target))
        else:
            values[node] = _translate(
                trace, node, *torch.fx.node.map_arg((node.args, node.kwargs), values.get)
            )
    results = as_list(output.args)
    return trace.finish([convert(values[node], dtype_name(node.meta["val"].dtype)) for node in results])
