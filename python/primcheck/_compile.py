"""pc.compile: a function written in primcheck.ops, decomposed and then fused."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from . import _core, _ops_autograd
from ._core import Error, Symbol
from ._exchange import is_float, library_of
from ._symbolic import as_list, trace

__all__ = ["Compiled", "compile"]

# Kernels outlive traces, so tracing again at a size that was dropped compiles nothing.
_MOST_TRACES = 64
_PLAIN = (bool, int, float, str, type(None))


@dataclass(frozen=True)
class _Traced:
    program: _core.Program
    result: Any  # as the function returned it, with symbols for leaves


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same dicts, lists and tuples, with the function's value at each leaf."""
    if isinstance(tree, dict):
        return {key: _mapped(function, part) for key, part in tree.items()}
    if isinstance(tree, tuple | list):
        parts = [_mapped(function, part) for part in tree]
        return parts if isinstance(tree, list) else getattr(tree, "_make", tuple)(parts)
    return function(tree)


def _plain(value: Any) -> Any:
    """A NumPy scalar as Python's own number."""
    return value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value


def _key_of(value: Any, arrays: list[Any]) -> Any:
    """Equal for two values only if a trace cannot tell them apart. Collects the arrays and symbols in it."""
    kind = _core.kind_of(value)
    if kind or type(value) is Symbol:
        arrays.append(value)
        return kind
    if isinstance(value, tuple | list):
        return type(value), *[_key_of(part, arrays) for part in value]
    if isinstance(value, dict):
        return dict, *[(key, _key_of(part, arrays)) for key, part in value.items()]
    value = _plain(value)
    if isinstance(value, float):
        return float, value.hex()
    if isinstance(value, _PLAIN):
        return type(value), value
    raise TypeError(
        f"a compiled function takes arrays, numbers, text, and lists and dicts of those, not {value!r}"
    )


def _names_in(code: CodeType) -> set[str]:
    """With those of its comprehensions and inner functions."""
    return set(code.co_names).union(
        *(_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    )


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _unwrapped(function: Any) -> Any:
    while isinstance(function, Compiled | functools.partial):
        function = function.func if isinstance(function, functools.partial) else function._function
    return getattr(function, "__func__", function)


class _Surroundings:
    """The global and enclosing variables that a function names, or a function of its module that it names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        root = _unwrapped(function)
        self._scope: dict[str, Any] = getattr(root, "__globals__", {})
        self._names: set[str] = set()
        self._cells: list[CellType] = []
        found = [root] if isinstance(root, FunctionType) else []
        for each in found:
            self._names |= _names_in(each.__code__) & self._scope.keys()
            self._cells += each.__closure__ or ()
            for value in map(_unwrapped, self._read()):
                if (
                    isinstance(value, FunctionType)
                    and value.__globals__ is self._scope
                    and value not in found
                ):
                    found.append(value)
        self._seen = self._read()

    def _read(self) -> list[Any]:
        return [*map(self._scope.get, self._names), *map(_content, self._cells)]

    def changed(self) -> bool:
        return not all(map(operator.is_, self._read(), self._seen))


class Compiled:
    """What `compile` returns. It is called as the function was."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"compile: takes a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._name = getattr(function, "__name__", "compile")
        self._cache: tuple[_Surroundings | None, dict[Any, _Traced]] = None, {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        key, arrays = self._signature(arguments, keywords)
        if Symbol in map(type, arrays):
            return self._function(*arguments, **keywords)
        traced = self._traced(key, arrays, arguments, keywords)
        return self._shaped(traced, self._run(traced.program, arrays))

    def plan(self, *arguments: Any, grad: bool = False, **keywords: Any) -> str:
        """What such a call would run, or its pullback, with a `fusion` for each generated kernel."""
        return self._text("plan", "cpu", grad, arguments, keywords)

    def source(self, *arguments: Any, device: str = "cuda", grad: bool = False, **keywords: Any) -> str:
        """The generated kernels: one CUDA file, or LLVM IR for "cpu". It needs no GPU."""
        return self._text("source", device, grad, arguments, keywords)

    def _vjp(self, *arguments: Any) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
        key, arrays = self._signature(arguments, {})
        traced = self._traced(key, arrays, arguments, {})
        floats = traced.program.float_results
        wanted = [is_float(_core.type_of(array)[0]) for array in arrays]

        def pullback(*cotangents: Any) -> tuple[Any, ...]:
            given = as_list(cotangents)
            if len(given) != sum(floats):
                raise Error(
                    f"the pullback takes {sum(floats)} cotangents, one per float result, not {len(given)}"
                )
            reads, program = traced.program.pullback(wanted, floats)
            return self._run(program, [arrays[i] for i in reads] + given)

        return self._shaped(traced, self._run(traced.program, arrays)), pullback

    def _signature(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> tuple[Any, list[Any]]:
        arrays: list[Any] = []
        key = (*[_key_of(value, arrays) for value in (*arguments, *keywords.values())], tuple(keywords))
        if not arrays:
            raise TypeError(f"{self._name}: a compiled function needs at least one array")
        return key, arrays

    def _traced(
        self, key: Any, arrays: list[Any], arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> _Traced:
        surroundings, traces = self._cache
        if surroundings is None or surroundings.changed():
            traces = {}
            self._cache = _Surroundings(self._function), traces
        traced = traces.get(key)
        if traced is None:
            graph, result = self._trace(arrays, arguments, keywords)
            traced = _Traced(_core.compile(graph, self._name, _core.kind_of(arrays[0])[0]), result)
            if len(traces) >= _MOST_TRACES:
                traces.clear()
            traces[key] = traced
        return traced

    def _trace(
        self, arrays: list[Any], arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> tuple[_core.Graph, Any]:
        def on_symbols(*symbols: Symbol) -> Any:
            rest = iter(symbols)
            positional, named = _mapped(
                lambda leaf: next(rest) if _core.kind_of(leaf) else _plain(leaf), (arguments, keywords)
            )
            return self._function(*positional, **named)

        return trace(on_symbols, arrays, [f"x{place}" for place in range(len(arrays))])

    def _text(
        self, what: str, device: str, grad: bool, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> str:
        graph, _ = self._trace(self._signature(arguments, keywords)[1], arguments, keywords)
        return _core.compiled_text(graph.pullback() if grad else graph, what, device)

    @staticmethod
    def _run(program: _core.Program, arrays: Sequence[Any]) -> tuple[Any, ...]:
        for array in arrays:
            if getattr(array, "requires_grad", False) and library_of(array) == "torch":
                return _ops_autograd.call(program, arrays)
        return program(*arrays)

    @staticmethod
    def _shaped(traced: _Traced, results: Sequence[Any]) -> Any:
        if type(traced.result) is Symbol:
            return results[0]
        rest = iter(results)
        return _mapped(lambda leaf: None if leaf is None else next(rest), traced.result)


def compile(function: Callable[..., Any]) -> Compiled:
    """Decomposes a function written in `primcheck.ops`, and fuses it into as few kernels as it can.

    Its gradients, through `vjp` or PyTorch's autograd, are compiled too. It is traced again when an array's
    type or a number changes, be that an argument or a variable that it names. Its kernels are reused.
    """
    return Compiled(function)
