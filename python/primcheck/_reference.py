"""Turns a reference function and its examples into a graph, and fits the subject to that graph's inputs."""

import inspect
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, ops
from ._core import Buffer, Error
from ._exchange import is_array, is_float, library_of
from ._frameworks import Function
from ._symbolic import trace


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def name_of(function: object) -> str:
    function = getattr(function, "_orig_mod", getattr(function, "func", function))
    owner = getattr(function, "__self__", None)
    name = (
        owner.__name__ if isinstance(owner, type) else getattr(function, "__name__", type(function).__name__)
    )
    return str(name).strip("<>")


def _state_of(module: Any) -> dict[str, Any]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


@dataclass
class Flattened:
    """A function of arrays alone: the example arrays in order, and then a module's state."""

    function: Function
    count: int  # of the function's own arguments
    constants: dict[int, object]  # the arguments that are not arrays
    state: list[str] | None  # the names under which a module takes the remaining arrays

    def __call__(self, *arrays: Any) -> Any:
        rest = iter(arrays)
        arguments = [self.constants[i] if i in self.constants else next(rest) for i in range(self.count)]
        if not self.state:
            return self.function(*arguments, *rest)
        state = dict(zip(self.state, rest, strict=True))
        return sys.modules["torch"].func.functional_call(self.function, state, tuple(arguments))


def _matching_names(subject: Any, wanted: dict[str, Any]) -> list[str]:
    """The subject's name for each of the reference's tensors: the same name, or else the same place."""
    own = _state_of(subject)
    plain = {name.replace("_orig_mod.", ""): name for name in own}
    names = [plain[name] for name in wanted] if plain.keys() >= wanted.keys() else list(own)
    if [own[name].shape for name in names] != [tensor.shape for tensor in wanted.values()]:
        shown = [{name: tuple(tensor.shape) for name, tensor in each.items()} for each in (wanted, own)]
        raise Error(f"the reference's parameters {shown[0]} cannot be copied to the subject's {shown[1]}")
    return names


def _argument_names(function: Function, count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        parameters = {}.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return (names + [f"x{i}" for i in range(len(names), count)])[:count]


def _on_host(array: Any) -> Buffer:
    library = library_of(array)
    if library in ("torch", "paddle"):
        array = array.detach().cpu()
    return Buffer.copy_of(array.__array__() if library == "jax" else array)


class Reference:
    def __init__(self, reference: object, examples: Sequence[Any]) -> None:
        if not callable(reference):
            raise TypeError(f"reference must be a function or a module, not {type(reference).__name__}")
        self.name = re.sub(r"\W", "_", name_of(reference)).lower()
        self._state = _state_of(reference) if is_module(reference) else {}
        constants = {i: example for i, example in enumerate(examples) if not is_array(example)}
        self._flat = Flattened(reference, len(examples), constants, list(self._state))
        arrays = [example for example in examples if is_array(example)]
        if not arrays:
            raise Error("reference= needs example_inputs= with at least one array")
        names = [
            name for i, name in enumerate(_argument_names(reference, len(examples))) if i not in constants
        ]
        self._names = names + [name.replace(".", "_") for name in self._state]
        self._examples = [_on_host(array) for array in arrays + list(self._state.values())]

        marked = [bool(getattr(array, "requires_grad", False)) for array in arrays]
        wanted = (marked if any(marked) else [True] * len(arrays)) + [
            t.requires_grad for t in self._state.values()
        ]
        self.differentiable = [w and is_float(e.dtype) for w, e in zip(wanted, self._examples, strict=True)]

    def fit(self, subject: Function) -> Function:
        names = _matching_names(subject, self._state) if self._state and is_module(subject) else None
        return Flattened(subject, self._flat.count, self._flat.constants, names)

    def request(self, dtype: str | None, assume: list[str]) -> _core.Request:
        """With the float examples in `dtype`, if that is given."""
        examples = [ops.convert(e, dtype) if dtype and is_float(e.dtype) else e for e in self._examples]
        return _core.Request(self.name, self._graph(examples), examples, self.differentiable, assume)

    def _graph(self, examples: list[Buffer]) -> _core.Graph:
        if not is_module(self._flat.function):
            try:
                return trace(self._flat, examples, self._names)[0]
            except (TypeError, AttributeError, Error) as error:
                # These are the ways in which a PyTorch function meets a symbolic value.
                if "torch" not in sys.modules or (isinstance(error, Error) and "torch." not in str(error)):
                    raise
        from ._torch_trace import trace_torch

        return trace_torch(self._flat, examples, self._names)
