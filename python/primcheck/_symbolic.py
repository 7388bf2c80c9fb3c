"""Functions written in primcheck.ops: the operators of their values, tracing, and reverse mode."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import _core, ops
from ._core import Error, Symbol
from ._exchange import is_float

__all__ = ["Symbol", "as_list", "matmul", "power", "trace", "vjp"]


def as_list(results: Any) -> list[Any]:
    """The leaves of a function's result, without those that are None."""
    if isinstance(results, dict):
        results = list(results.values())
    if isinstance(results, tuple | list):
        return [leaf for part in results for leaf in as_list(part)]
    return [] if results is None else [results]


def power(x: Symbol, exponent: float) -> Symbol:
    if exponent < 0:
        return 1 / power(x, -exponent)
    if exponent == 0:
        return x.trace.full(1, x.dtype, x.shape)
    if exponent == 1:
        return x
    if exponent == 0.5:
        return ops.sqrt(x)
    if not float(exponent).is_integer():
        return ops.exp(ops.log(x) * exponent)
    root = power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


matmul = ops.matmul


def _refuse_truth(_: Symbol) -> NoReturn:
    raise TypeError("a symbolic value is neither true nor false; select with primcheck.ops.where")


def _define_operators() -> None:
    def define(name: str, function: Callable[..., object]) -> None:
        setattr(Symbol, f"__{name}__", lambda *operands: function(*operands))

    def swapped(function: Callable[..., object]) -> Callable[..., object]:
        return lambda a, b: function(b, a)

    arithmetic: dict[str, Callable[..., object]]
    arithmetic = {"add": ops.add, "sub": ops.sub, "mul": ops.mul, "truediv": ops.div}
    for name, function in arithmetic.items():
        define(name, function)
        define("r" + name, swapped(function))
    others: dict[str, Callable[..., object]] = {
        "neg": ops.neg,
        "abs": ops.abs,
        "pow": lambda a, b: ops.pow(a, b) if isinstance(b, Symbol) else power(a, b),
        "rpow": swapped(ops.pow),
        "matmul": matmul,
        "lt": ops.lt,
        "le": ops.le,
        "gt": swapped(ops.lt),
        "ge": swapped(ops.le),
        "eq": ops.eq,
        "ne": lambda a, b: ~ops.eq(a, b),
        "and": lambda a, b: ops.where(a, b, a),
        "or": lambda a, b: ops.where(a, a, b),
        "invert": lambda a: ops.where(a, a.trace.full(0, "bool", a.shape), 1),
        "bool": _refuse_truth,
    }
    for name, function in others.items():
        define(name, function)


_define_operators()


def trace(
    function: Callable[..., Any], arrays: Sequence[Any], names: Sequence[str]
) -> tuple[_core.Graph, Any]:
    """The function's graph on inputs of the arrays' types, and its symbolic result."""
    tracing = _core.Trace()
    types = [(a.dtype, a.shape) if isinstance(a, Symbol) else _core.type_of(a) for a in arrays]
    result = function(*(tracing.input(name, *kind) for name, kind in zip(names, types, strict=True)))
    outputs = as_list(result)
    if not outputs or not all(isinstance(output, Symbol) for output in outputs):
        raise TypeError("a traced function must return values that it computed from its arguments")
    return tracing.finish(outputs), result


def vjp(function: Callable[..., Any], *arrays: Any) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
    """The result of a function written in `primcheck.ops`, and its pullback.

    The pullback takes a cotangent for each float result, and gives a tuple with the gradient of each float
    argument. It reads the arguments again, so they must not have changed.
    """
    if hasattr(function, "_vjp") and not any(isinstance(array, Symbol) for array in arrays):
        compiled: tuple[Any, Callable[..., tuple[Any, ...]]] = function._vjp(*arrays)
        return compiled
    graph, traced = trace(function, arrays, [f"x{i}" for i in range(len(arrays))])
    expected = sum(is_float(output.dtype) for output in as_list(traced))
    backward = graph.pullback()

    def pullback(*cotangents: Any) -> tuple[Any, ...]:
        given = as_list(cotangents)
        if len(given) != expected:
            raise Error(f"the pullback takes {expected} cotangents, one per float result, not {len(given)}")
        return tuple(backward(*arrays, *given))

    results = graph(*arrays)
    return results[0] if isinstance(traced, Symbol) else tuple(results), pullback
