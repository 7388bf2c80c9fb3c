"""pc.compile: a function written in primcheck.ops, decomposed and then fused."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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


def _rebuild(shape: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(shape, dict):
        return {key: _rebuild(part, leaves) for key, part in shape.items()}
    if isinstance(shape, tuple | list):
        parts = [_rebuild(part, leaves) for part in shape]
        return parts if isinstance(shape, list) else tuple(parts)
    return None if shape is None else next(leaves)


def _key_of(value: Any) -> Any:
    """Equal for two values only if a trace cannot tell them apart."""
    if isinstance(value, float):
        return float, value.hex()
    if isinstance(value, tuple | list):
        return type(value), *map(_key_of, value)
    if isinstance(value, _PLAIN):
        return type(value), value
    raise TypeError(f"a compiled function takes arrays, numbers, text and lists of those two, not {value!r}")


def _watcher(function: Callable[..., Any]) -> Callable[[], list[Any]]:
    """Reads the variables of enclosing scopes that the function names, and that now hold plain values."""
    code = getattr(function, "__code__", None)
    if code is None:
        return list
    scope = function.__globals__
    names = [name for name in code.co_names if name in scope and isinstance(scope[name], _PLAIN)]
    cells = function.__closure__ or ()
    return lambda: [scope.get(name) for name in names] + [cell.cell_contents for cell in cells]


class Compiled:
    """What `compile` returns. It is called as the function was."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._name = getattr(function, "__name__", "compile")
        self._surroundings = _watcher(function)
        self._seen: list[Any] = []
        self._traces: dict[Any, _Traced] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        values = (*arguments, *keywords.values())
        if Symbol in map(type, values):
            return self._function(*arguments, **keywords)
        traced, arrays = self._traced(values, tuple(keywords))
        return self._shaped(traced, self._run(traced.program, arrays))

    def plan(self, *arguments: Any, grad: bool = False, **keywords: Any) -> str:
        """What such a call would run, or its pullback, with a `fusion` for each generated kernel."""
        return self._text("plan", "cpu", grad, arguments, keywords)

    def source(self, *arguments: Any, device: str = "cuda", grad: bool = False, **keywords: Any) -> str:
        """The generated kernels: one CUDA file, or LLVM IR for "cpu". It needs no GPU."""
        return self._text("source", device, grad, arguments, keywords)

    def _vjp(self, *arguments: Any) -> tuple[Any, Callable[..., tuple[Any, ...]]]:
        traced, arrays = self._traced(arguments, ())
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

    def _traced(self, values: Sequence[Any], names: tuple[str, ...]) -> tuple[_Traced, list[Any]]:
        now = self._surroundings()
        if len(now) != len(self._seen) or not all(map(operator.is_, now, self._seen)):
            self._seen, self._traces = now, {}
        kinds = list(map(_core.kind_of, values))
        arrays = [value for value, kind in zip(values, kinds, strict=True) if kind]
        key = (names, *(kind or _key_of(value) for value, kind in zip(values, kinds, strict=True)))
        traced = self._traces.get(key)
        if traced is None:
            graph, result = self._trace(values, names)
            device = next(kind[0] for kind in kinds if kind)
            traced = _Traced(_core.compile(graph, self._name, device), result)
            if len(self._traces) >= _MOST_TRACES:
                self._traces = {}
            self._traces[key] = traced
        return traced, arrays

    def _trace(self, values: Sequence[Any], names: tuple[str, ...]) -> tuple[_core.Graph, Any]:
        places = [place for place, value in enumerate(values) if _core.kind_of(value)]
        if not places:
            raise TypeError(f"{self._name}: a compiled function needs at least one array")
        positional = len(values) - len(names)

        def on_symbols(*symbols: Symbol) -> Any:
            given = dict(enumerate(values)) | dict(zip(places, symbols, strict=True))
            listed = list(given.values())
            return self._function(*listed[:positional], **dict(zip(names, listed[positional:], strict=True)))

        return trace(on_symbols, [values[place] for place in places], [f"x{place}" for place in places])

    def _text(
        self, what: str, device: str, grad: bool, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> str:
        graph, _ = self._trace((*arguments, *keywords.values()), tuple(keywords))
        return _core.compiled_text(graph.pullback() if grad else graph, what, device)

    @staticmethod
    def _run(program: _core.Program, arrays: Sequence[Any]) -> tuple[Any, ...]:
        for array in arrays:
            if getattr(array, "requires_grad", False) and library_of(array) == "torch":
                return _ops_autograd.call(program, arrays)
        return program(*arrays)

    @staticmethod
    def _shaped(traced: _Traced, results: Sequence[Any]) -> Any:
        return results[0] if type(traced.result) is Symbol else _rebuild(traced.result, iter(results))


def compile(function: Callable[..., Any]) -> Compiled:
    """Decomposes a function written in `primcheck.ops`, and fuses it into as few kernels as it can.

    Its gradients, through `vjp` or PyTorch's autograd, are compiled too. It is traced again when an array's
    type or a number changes, be that an argument or a variable that it names. Its kernels are reused.
    """
    return Compiled(function)
