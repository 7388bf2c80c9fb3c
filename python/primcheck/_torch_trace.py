"""Traces a PyTorch function to ATen ops, and those to primcheck's.

An ATen op is tried three ways: by a translation, by the declared op of its name, and by PyTorch's own
decomposition. The graph stands for the mathematics, so values that PyTorch would hold in 16 bits are held in
f32: the checker allows for rounded intermediates by itself.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensorMode,
)
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from . import _core
from ._aten import TRANSLATIONS
from ._aten_schema import by_name, declared
from ._aten_site import Site, convert, reshape
from ._core import Buffer, Error, Symbol
from ._exchange import dtype_name
from ._frameworks import Function, results_of
from ._symbolic import as_list

_LARGEST_LITERAL = 64


class _Untraceable(Error):
    """A reason that holds however the op is reached, so it is passed on as it is."""


class _HonourNoGrad(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """What is computed under no_grad has no gradient.

    An autograd.Function's forward has forward mode off as well, and keeps its formula's gradient.
    """

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if torch.is_grad_enabled() or not torch._C._is_fwd_grad_enabled():
            return result
        return tree_map_only(torch.Tensor, torch.Tensor.detach, result)


def _aten_graph(function: Function, examples: Sequence[Buffer | Symbol]) -> Any:
    """The tensors are fakes, which have no memory."""

    def traced(target: Function) -> Any:
        with FakeTensorMode(allow_non_fake_inputs=True):
            inputs = [torch.empty(e.shape, dtype=getattr(torch, dtype_name(e.dtype))) for e in examples]
        # With no table at all, make_fx would turn detach into alias.
        return make_fx(target, {}, tracing_mode="fake", _allow_non_fake_inputs=True)(*inputs)

    module = traced(function)
    schemas = (getattr(node.target, "_schema", None) for node in module.graph.nodes)
    if any(schema is not None and schema.is_mutable for schema in schemas):
        module = traced(torch.func.functionalize(module, remove="mutations"))
    return module


def _working_dtype(dtype: object) -> str:
    return "float32" if dtype in (torch.float16, torch.bfloat16) else dtype_name(dtype)


def _constant(trace: _core.Trace, tensor: Any) -> Symbol:
    dtype, flat = _working_dtype(tensor.dtype), tensor.detach().flatten()
    if len(flat.unique()) <= 1:
        return trace.full(float(flat[0]) if len(flat) else 0.0, dtype, tensor.shape)
    if len(flat) > _LARGEST_LITERAL or tensor.requires_grad:
        raise _Untraceable(
            f"it uses a tensor of shape {list(tensor.shape)} that it did not compute from its arguments; "
            "pass it in example_inputs, or make it a parameter or a buffer of a module"
        )
    parts = [trace.full(float(number), "float64", (1,)) for number in flat.tolist()]
    return convert(reshape(trace.concat(parts, 0), tensor.shape), dtype)


def _needed(graph: Any) -> list[Any]:
    """Erases the nodes that the results do not depend on, such as updates of a buffer."""
    for node in reversed(graph.nodes):
        if node.op not in ("output", "placeholder") and not node.users:
            graph.erase_node(node)
    return list(graph.nodes)


@functools.cache
def _decompositions() -> dict[Any, Any]:
    return dict(decomposition_table) | dict(core_aten_decompositions())


def _fitted(result: Any, node: Any) -> Any:
    """With the types that PyTorch gave, and with every result that is read."""

    def fit(x: Symbol, like: Any) -> Symbol:
        if math.prod(x.shape) != like.numel():
            raise Error(f"its counterpart gives shape {list(x.shape)}, not {list(like.shape)}")
        return reshape(convert(x, _working_dtype(like.dtype)), like.shape)

    wanted = node.meta["val"]
    if not isinstance(wanted, tuple | list):
        return fit(as_list(result)[0], wanted)
    results = list(result) if isinstance(result, tuple | list) else [result]
    read = {user.args[1] for user in node.users}
    if any(place >= len(results) for place in read):
        raise Error(f"its result {max(read)} is not traced")
    return {place: fit(results[place], wanted[place]) for place in read}


class _Interpreter:
    def __init__(self, trace: _core.Trace) -> None:
        self._trace = trace
        self._open: list[Any] = []  # the ops being decomposed

    def run(self, module: Any, inputs: Sequence[Symbol]) -> list[tuple[Symbol, Any]]:
        """Each result, with PyTorch's dtype for it."""
        values: dict[Any, Any] = {}
        given = iter(inputs)
        *body, output = _needed(module.graph)
        for node in body:
            if node.op == "placeholder":
                values[node] = convert(next(given), _working_dtype(node.meta["val"].dtype))
            elif node.op == "get_attr":
                values[node] = _constant(self._trace, getattr(module, node.target))
            else:
                args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), values.get)
                is_item = node.target is operator.getitem
                values[node] = args[0][args[1]] if is_item else self._translate(node, args, kwargs)
        return [(values[node], node.meta["val"].dtype) for node in as_list(output.args)]

    def _translate(self, node: Any, args: Any, kwargs: Any) -> Any:
        op = node.target
        if torch.Tag.nondeterministic_seeded in getattr(op, "tags", ()) and "dropout" not in str(op):
            raise _Untraceable(f"{op} is random; call eval() on the module, or pass the random values in")
        reasons = []
        for way in self._ways(node, args, kwargs):
            try:
                return _fitted(way(), node)
            except _Untraceable:
                raise
            except Exception as error:
                reasons.append(str(error).partition("\n")[0])
        raise Error(f"{op}: {reasons[0]}" if reasons else f"primcheck has no counterpart of {op}")

    def _ways(self, node: Any, args: Any, kwargs: Any) -> Iterator[Callable[[], Any]]:
        op, first = node.target, next(iter(as_list(node.meta.get("val"))), None)
        if getattr(op, "namespace", "") not in ("aten", "prims") or not isinstance(first, torch.Tensor):
            return
        name = op.overloadpacket.__name__
        several = any(user.target is operator.getitem and user.args[1] > 0 for user in node.users)
        site = Site(self._trace, _working_dtype(first.dtype), tuple(first.shape), several)
        if (key := name if op.namespace == "aten" else f"prims.{name}") in TRANSLATIONS:
            yield lambda: TRANSLATIONS[key](site, *args, **kwargs)
        elif declared(name) is not None:
            schema = op._schema.arguments
            defaults = {each.name: each.default_value for each in schema if each.has_default_value()}
            given = defaults | dict(zip((each.name for each in schema), args, strict=False)) | dict(kwargs)
            yield lambda: by_name(site, name, {each.name: given[each.name] for each in schema}, defaults)
        if op in _decompositions() and op not in self._open:
            yield lambda: self._decompose(node, args, kwargs)

    def _decompose(self, node: Any, args: Any, kwargs: Any) -> list[Symbol]:
        op = node.target
        stored = [
            leaf.meta["val"]
            for leaf in tree_leaves((node.args, node.kwargs))
            if isinstance(leaf, torch.fx.Node)
        ]
        leaves, layout = tree_flatten((args, kwargs))
        symbols = [leaf for leaf in leaves if isinstance(leaf, Symbol)]

        def rule(*tensors: Any) -> list[Any]:
            rest = iter(tensors)
            filled = [next(rest) if isinstance(leaf, Symbol) else leaf for leaf in leaves]
            positional, keywords = tree_unflatten(filled, layout)
            return as_list(_decompositions()[op](*positional, **keywords))

        self._open.append(op)
        try:
            return [result for result, _ in self.run(_aten_graph(rule, stored), symbols)]
        finally:
            self._open.pop()


def _reason(error: Exception) -> str:
    if isinstance(error, DataDependentOutputException):
        return "it reads a tensor's value in Python, by a branch or by item(); select with torch.where"
    if isinstance(error, DynamicOutputShapeException):
        return f"the shape that {error.func} gives depends on a tensor's values"
    if "but no memory" in str(error):
        return "it mixes primcheck.ops with PyTorch's functions; write it in one or the other"
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def trace_torch(function: Function, examples: Sequence[Buffer | Symbol], names: Sequence[str]) -> _core.Graph:
    def flat(*inputs: Any) -> list[Any]:
        with torch.enable_grad(), _HonourNoGrad():
            return results_of(function, inputs)

    trace = _core.Trace()
    inputs = [trace.input(name, e.dtype, e.shape) for name, e in zip(names, examples, strict=True)]
    try:
        # The fused CPU attention kernel would hide the formula.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            results = _Interpreter(trace).run(_aten_graph(flat, examples), inputs)
    except Exception as error:
        raise Error(f"the reference cannot be traced: {_reason(error)}") from error
    return trace.finish([convert(result, dtype_name(dtype)) for result, dtype in results])
