"""Targets, the graphs that are lowered for them, and an interpreter of those graphs."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from . import _core
from ._core import Error, Graph, Symbol
from ._exchange import dtype_name, is_array
from ._symbolic import as_list

Functions = Mapping[str, Callable[..., Any]]


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _finished(inputs: Sequence[Symbol], result: Any) -> Graph:
    outputs = as_list(result)
    if not outputs or not all(isinstance(output, Symbol) for output in outputs):
        raise TypeError("a traced function must return values that it computed from its arguments")
    return inputs[0].trace.finish(outputs)


def _traced_rule(rule: Callable[..., Any]) -> Callable[..., Graph]:
    return lambda inputs, attributes: _finished(inputs, rule(*inputs, **attributes))


class Target:
    """What a backend runs: a built-in target's name, a target file's path, or another target.

    keep: ops that it takes besides. force: ops to lower although it takes them.
    rules: by op, a function in `primcheck.ops` that replaces the op's rule. Attributes arrive as keywords.
    """

    def __init__(
        self,
        base: "TargetLike | _core.Target" = "primitives",
        *,
        keep: str | Iterable[str] = (),
        force: str | Iterable[str] = (),
        rules: Functions | None = None,
    ) -> None:
        if isinstance(base, Target):
            base = base._native
        elif not isinstance(base, _core.Target):
            base = _core.Target.load(os.fspath(base))
        traced = {op: _traced_rule(rule) for op, rule in (rules or {}).items()}
        self._native: _core.Target = base.amended(names(keep), names(force), traced)

    @classmethod
    def parse(cls, text: str, name: str = "target") -> Self:
        """From the text of a target file."""
        return cls(_core.Target.parse(text, name))

    @property
    def name(self) -> str:
        return self._native.name

    def __repr__(self) -> str:
        return f"Target({self.name!r})"


TargetLike = Target | str | os.PathLike[str]


def native(target: TargetLike) -> _core.Target:
    return Target(target)._native


def trace(function: Callable[..., Any], *inputs: Any) -> Graph:
    """The graph of a function written in `primcheck.ops`. `graph.pullback()` is the graph of its gradient.

    Each input is an example array, or a pair of a dtype and a shape, such as ("f32", ("n", 768)).
    """
    if not inputs:
        raise Error("a traced function needs at least one input")
    types = [_core.type_of(given) if is_array(given) else given for given in inputs]
    symbols = _core.symbols(
        [(f"x{i}", dtype_name(dtype), list(shape)) for i, (dtype, shape) in enumerate(types)]
    )
    return _finished(symbols, function(*symbols))


def input_types(graph: Graph) -> list[tuple[str, tuple[int | str, ...]]]:
    """Each input's dtype and shape, as `trace` takes them."""
    return [(dtype, tuple(shape)) for dtype, shape in _core.input_types(graph)]


def lower(graph: Graph, target: TargetLike = "primitives", *, partial: bool = False) -> Graph:
    """The graph in the target's ops. One that cannot be lowered is refused or, if `partial`, left alone."""
    return native(target).lower(graph, partial)


class Gap(NamedTuple):
    primitive: str
    unlocks: list[str]  # the ops that can be lowered once it and the gaps before it are filled
    needed_by: list[str]


@dataclass(frozen=True)
class DryRun:
    ready: list[str]  # the ops that can be lowered now
    gaps: list[Gap]  # the fewest primitives that would do for the rest
    fallbacks: list[str]  # the other missing primitives, which their rules then supply
    refusals: list[str]  # why no primitive would help, for each op of which that is so
    text: str

    @property
    def ok(self) -> bool:
        return not self.gaps and not self.refusals

    def __str__(self) -> str:
        return self.text


def dry_run(
    target: TargetLike, what: Graph | str | Iterable[str] = (), *, dtype: object = "float32"
) -> DryRun:
    """What the target lacks for a graph, or for ops and their gradients in `dtype`: by default all."""
    graph, ops = (what, []) if isinstance(what, Graph) else (None, names(what))
    dtypes = [dtype_name(each) for each in (dtype if isinstance(dtype, list | tuple) else [dtype])]
    ready, gaps, fallbacks, refusals, text = native(target).dry_run(graph, ops, dtypes)
    return DryRun(ready, [Gap(*gap) for gap in gaps], fallbacks, refusals, text)


def to_stablehlo(
    graph: Graph, sizes: Mapping[str, int] | None = None, *, keep: str | Iterable[str] = ()
) -> str:
    """The text of a StableHLO module. A named size that `sizes` does not give is a dynamic dimension.

    keep: ops to write as stablehlo.composite, each with its decomposition.
    """
    return _core.stablehlo(graph, dict(sizes or {}), names(keep))


def interpret(
    graph: Graph, functions: Functions, *arrays: Any, minimum: Callable[..., Any] = min
) -> list[Any]:
    """Runs each node as functions[op](*operands, **attributes). A shape is a tuple, a dtype a name."""
    inputs, steps, outputs = _core.steps(graph, [list(array.shape) for array in arrays], minimum)
    values = dict(zip(inputs, arrays, strict=True))
    for op, operands, results, attributes, dying in steps:
        if op not in functions:
            raise Error(f"{op}: there is no function for it; lower the graph first")
        made = functions[op](*(values[operand] for operand in operands), **attributes)
        values.update(zip(results, made if isinstance(made, tuple) else [made], strict=True))
        for operand in dying:
            values.pop(operand, None)
    return [values[output] for output in outputs]
