"""Whole models: loading, saving, decomposing, differentiating, running and checking."""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from . import _core, _lower
from ._core import Error
from ._lower import DryRun, Gap, Target, TargetLike, names
from ._report import Report
from ._symbolic import as_list

__all__ = ["Function", "Model", "PeakMemory", "load"]

Path = str | os.PathLike[str]
Arrays = Mapping[str, Any]


class Function(NamedTuple):
    name: str
    signature: str
    inputs: list[str]  # those that the caller gives
    outputs: list[str]


class PeakMemory(NamedTuple):
    """In bytes, before and after the in-place pass."""

    before: int
    after: int


class Model:
    """Named functions and the parameters that they share. It never changes: each pass gives a new one.

    Where a method takes `function`, the default is the only one, or else `main`.
    """

    def __init__(self, native: _core.Model) -> None:
        self._native = native
        self._runners: dict[tuple[str, str], _core.ModelRunner] = {}

    @classmethod
    def trace(
        cls,
        functions: Callable[..., Any] | Mapping[str, Callable[..., Any]],
        inputs: Mapping[str, Any],
        parameters: Arrays | None = None,
    ) -> Self:
        """From functions written in `primcheck.ops`. Each takes inputs and parameters by their names.

        inputs: by name, an example array or a dtype and a shape, such as ("f32", ("n", 768)).
        parameters: by name, arrays, which are copied. A function with **keywords gets them all.
        A function that returns a dict names its outputs; the others' are y, or y0, y1 and so on.
        """
        parameters = dict(parameters or {})
        if both := set(inputs) & set(parameters):
            raise Error(f"{min(both)!r} is both an input and a parameter")
        named = functions if isinstance(functions, Mapping) else {"main": functions}
        traced = [_traced(name, function, {**inputs, **parameters}) for name, function in named.items()]
        return cls(_core.Model.assemble(traced, parameters))

    @property
    def functions(self) -> dict[str, Function]:
        return {each[0]: Function(*each) for each in self._native.functions()}

    @property
    def parameters(self) -> dict[str, Any]:
        """Copies, as NumPy arrays."""
        return self._native.parameters()

    def ops(self, function: str = "") -> Counter[str]:
        """How often each op occurs, in branches and loops too."""
        return Counter(self._native.ops(function))

    def save(
        self,
        path: Path,
        *,
        clip_extra: bool = True,
        combine_params: bool = True,
        external_data: bool = False,
        function: str = "",
    ) -> None:
        """As .json, .onnx or .mlir. A failure leaves the earlier files whole."""
        self._native.save(os.fspath(path), clip_extra, combine_params, function, external_data)

    def decompose(
        self,
        target: TargetLike = "primitives",
        *,
        keep: str | Iterable[str] = (),
        force: str | Iterable[str] = (),
    ) -> Self:
        """The model in the target's ops, and those of `keep`. Ops that primcheck does not know stay."""
        return type(self)(self._native.decompose(Target(target, keep=keep, force=force)._native))

    def dry_run(self, target: TargetLike, function: str = "") -> DryRun:
        """What the target lacks for the model."""
        ready, gaps, fallbacks, refusals, text = self._native.dry_run(_lower.native(target), function)
        return DryRun(ready, [Gap(*gap) for gap in gaps], fallbacks, refusals, text)

    def grad(self, wrt: str | Iterable[str] = (), function: str = "") -> Self:
        """A model that takes the inputs and `grad_NAME` for each float output, and gives the gradients.

        wrt: inputs and parameters, by name or by a pattern with * and ?. By default the float inputs or, if
        there is none, the float parameters.
        """
        return type(self)(self._native.grad(names(wrt), function))

    def run(
        self, inputs: Arrays | None = None, /, *, via: str = "fused", function: str = "", **more: Any
    ) -> list[Any]:
        """The outputs, in the first input's array type. The inputs come by name, in a dict or as keywords."""
        arrays = {**(inputs or {}), **more}
        return self._runner(function, via).run(arrays, next(iter(arrays.values()), None))

    def peak_memory(
        self, inputs: Arrays | None = None, /, *, via: str = "fused", function: str = "", **more: Any
    ) -> PeakMemory:
        """The most that `run` would hold at once, with the parameters, the inputs and the outputs."""
        return PeakMemory(*self._runner(function, via).memory({**(inputs or {}), **more}))

    def check(
        self, inputs: Arrays | None = None, /, *, seed: int = 0, function: str = "", **more: Any
    ) -> Report:
        """Finds the first op whose fused or decomposed form leaves its bound. Missing inputs are drawn."""
        return Report(self._native.check({**(inputs or {}), **more}, function, seed))

    def _runner(self, function: str, via: str) -> _core.ModelRunner:
        if (function, via) not in self._runners:
            self._runners[function, via] = _core.ModelRunner(self._native, function, via)
        return self._runners[function, via]

    def __repr__(self) -> str:
        return "\n".join(function.signature for function in self.functions.values())


def _traced(
    name: str, function: Callable[..., Any], values: Mapping[str, Any]
) -> tuple[str, _core.Graph, list[str], list[str]]:
    arguments = inspect.signature(function).parameters.values()
    takes_all = any(argument.kind is argument.VAR_KEYWORD for argument in arguments)
    taken = [key for key in values if takes_all or any(argument.name == key for argument in arguments)]
    outputs: list[str] = []

    def on_symbols(*symbols: Any) -> Any:
        result = function(**dict(zip(taken, symbols, strict=True)))
        count = len(as_list(result))
        numbered = ["y"] if count == 1 else [f"y{k}" for k in range(count)]
        outputs.extend(result if isinstance(result, dict) else numbered)
        return result

    return name, _lower.trace(on_symbols, *(values[key] for key in taken)), taken, outputs


def load(
    path: Path, *, shapes: Mapping[str, Sequence[int]] | None = None, inputs: Arrays | None = None
) -> Model:
    """Reads a primcheck program, an ONNX model or a Paddle 3 program.

    shapes: by input, sizes that replace the symbolic ones.
    inputs: arrays that the model is to run on. It may be fixed to their sizes, and to the values of those
    that carry shapes or axes.
    """
    sizes = {name: list(shape) for name, shape in (shapes or {}).items()}
    return Model(_core.Model.load(os.fspath(path), sizes, dict(inputs or {})))
