"""Branches and loops in functions that are written in primcheck.ops."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core, ops
from ._core import Error, Symbol
from ._symbolic import as_list

__all__ = ["cond", "while_loop"]


def _symbols(op: str, result: Any) -> list[Symbol]:
    leaves = as_list(result)
    if not all(isinstance(leaf, Symbol) for leaf in leaves):
        raise TypeError(f"{op}: its functions must return symbolic values")
    return leaves


def _mask(op: str, condition: Any) -> Symbol:
    if not isinstance(condition, Symbol) or condition.dtype != "bool":
        raise Error(f"{op}: the condition must be a symbolic bool with one element, not {condition!r}")
    scalar: Symbol = ops.reshape(condition, ())
    return scalar


def cond(condition: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], *operands: Any) -> Any:
    """`if_true(*operands)` if the condition holds, else `if_false(*operands)`. Only that one runs.

    Both may read the values around them. They return a value or a tuple of values, of the same types.
    """
    if not isinstance(condition, Symbol):
        return (if_true if condition else if_false)(*operands)
    single = []

    def side(body: Callable[..., Any]) -> Callable[[], list[Symbol]]:
        def traced() -> list[Symbol]:
            result = body(*operands)
            single.append(isinstance(result, Symbol))
            return _symbols("cond", result)

        return traced

    results = _core.cond(_mask("cond", condition), side(if_true), side(if_false))
    return results[0] if all(single) else tuple(results)


def while_loop(
    goes_on: Callable[..., Any], step: Callable[..., Any], carried: Sequence[Any]
) -> tuple[Any, ...]:
    """`while goes_on(*carried): carried = step(*carried)`, and then the carried values.

    Both may read the values around them. The carried values keep their types. Among symbols, a Python int
    starts as an i64, a float as an f32, and a bool as a bool.
    """
    symbol = next((value for value in carried if isinstance(value, Symbol)), None)
    if symbol is None:
        while goes_on(*carried):
            carried = as_list(step(*carried))
        return tuple(carried)
    dtypes = {bool: "bool", int: "i64", float: "f32"}
    start = [symbol.trace.full(x, dtypes[type(x)], ()) if type(x) in dtypes else x for x in carried]
    if not all(isinstance(value, Symbol) for value in start):
        raise TypeError("while_loop: it carries symbolic values and plain numbers, and nothing else")
    return tuple(
        _core.while_loop(
            lambda state: [_mask("while_loop", goes_on(*state))],
            lambda state: _symbols("while_loop", step(*state)),
            start,
        )
    )
