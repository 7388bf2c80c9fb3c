"""Turns a reference function and its examples into a graph, and fits the subject to that graph's inputs."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._arguments import Frame
from ._core import Error, Symbol
from ._exchange import dtype_name, is_float, library_of
from ._frameworks import Function
from ._sampling import first_rows, is_large
from ._symbolic import trace


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def name_of(function: object) -> str:
    function = getattr(function, "_orig_mod", getattr(function, "func", function))
    owner = getattr(function, "__self__", None)
    name = (
        owner.__name__
        if isinstance(owner, type)
        else getattr(function, "__name__", getattr(function, "_name", type(function).__name__))
    )
    return str(name).strip("<>")


def _state_of(module: Any) -> dict[str, Any]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


@dataclass
class Flattened:
    """A function of arrays alone: the example arrays in order, and then a module's state."""

    function: Any
    frame: Frame
    state: list[str] = field(
        default_factory=list
    )  # the names under which a module takes the remaining arrays

    def __call__(self, *arrays: Any) -> Any:
        positional, keywords = self.frame.filled(arrays)
        rest = arrays[len(self.frame.names) :]
        if not self.state:
            return self.function(*positional, *rest, **keywords)
        state = dict(zip(self.state, rest, strict=True))
        # A module may update its buffers, as batch norm does.
        state |= {name: state[name].clone() for name, _ in self.function.named_buffers() if name in state}
        return sys.modules["torch"].func.functional_call(self.function, state, tuple(positional), keywords)


def _matching_names(subject: Any, wanted: dict[str, Any]) -> list[str]:
    """The subject's name for each of the reference's tensors: the same name, or else the same place."""
    own = _state_of(subject)
    plain = {name.replace("_orig_mod.", ""): name for name in own}
    names = [plain[name] for name in wanted] if plain.keys() >= wanted.keys() else list(own)
    if [own[name].shape for name in names] != [tensor.shape for tensor in wanted.values()]:
        shown = [{name: tuple(tensor.shape) for name, tensor in each.items()} for each in (wanted, own)]
        raise Error(f"the reference's parameters {shown[0]} cannot be copied to the subject's {shown[1]}")
    return names


def _on_host(array: Any) -> Any:
    """With no copy, if it is there already."""
    library = library_of(array)
    if library in ("torch", "paddle"):
        return array.detach().cpu()
    return array.__array__() if library == "jax" else array


def _wants_gradient(array: Any) -> bool:
    return bool(getattr(array, "requires_grad", not getattr(array, "stop_gradient", True)))


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        name = re.sub(r"\W", "_", name)
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct


@dataclass(frozen=True)
class Plan:
    """What to check in one dtype."""

    request: _core.Request
    large: bool = False
    sample: _core.Request | None = None  # the same on fewer rows, if it is large and can be cut
    sample_shape: tuple[int, ...] = ()


class Reference:
    def __init__(self, reference: object, frame: Frame, arrays: Sequence[Any]) -> None:
        if not callable(reference):
            raise TypeError(f"reference must be a function or a module, not {type(reference).__name__}")
        if not arrays:
            raise Error("reference= needs example_inputs= with at least one array")
        self.name = re.sub(r"\W", "_", name_of(reference)).lower()
        self._state = _state_of(reference) if is_module(reference) else {}
        self._flat = Flattened(reference, frame, list(self._state))
        self._names = _distinct([*frame.names, *self._state])
        self._arrays = [_on_host(array) for array in arrays]
        self._weights = [_on_host(tensor) for tensor in self._state.values()]
        marked = [_wants_gradient(array) for array in arrays]
        self._wanted = marked if any(marked) else [True] * len(arrays)
        self._wanted += [tensor.requires_grad for tensor in self._state.values()]

    def fit(self, subject: Function) -> Function:
        names = _matching_names(subject, self._state) if self._state and is_module(subject) else []
        return Flattened(subject, self._flat.frame, names)

    def plan(self, dtype: str | None, assume: list[str], may_sample: bool) -> Plan:
        """With the float examples in `dtype`, if that is given."""

        def request(graph: _core.Graph, arrays: list[Any]) -> _core.Request:
            return _core.Request(self.name, graph, arrays + self._weights, self._wanted, assume)

        graph = self._graph(self._arrays, dtype)
        whole = Plan(request(graph, self._arrays), is_large(self._arrays))
        fewer = first_rows(self._arrays, self._flat.frame.constants) if whole.large and may_sample else None
        if fewer is None:
            return whole
        try:
            small = self._graph(fewer, dtype)
        except Exception:
            return whole  # the reference has its sizes written in
        if _core.index_limits(small) != _core.index_limits(graph):
            return whole  # a table was cut, and the indices would run past it
        return Plan(whole.request, True, request(small, fewer), tuple(fewer[0].shape))

    def _graph(self, arrays: list[Any], dtype: str | None) -> _core.Graph:
        holder = _core.Trace()
        types: list[Symbol] = []
        for name, array in zip(self._names, arrays + self._weights, strict=True):
            own, shape = _core.type_of(array)
            types.append(holder.input(name, dtype if dtype and is_float(dtype_name(own)) else own, shape))
        if not is_module(self._flat.function):
            try:
                return trace(self._flat, types, self._names)[0]
            except (TypeError, AttributeError, Error) as error:
                # These are the ways in which a PyTorch function meets a symbolic value.
                if "torch" not in sys.modules or (isinstance(error, Error) and "torch." not in str(error)):
                    raise
        from ._torch_trace import trace_torch

        return trace_torch(self._flat, types, self._names)
