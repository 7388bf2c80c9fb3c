"""A decomposition table for PyTorch, made by matching ATen's schemas with the catalogue's declarations."""

import contextlib
import contextvars
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, ops
from ._backend_functions import torch_functions
from ._core import Error, Graph, Symbol
from ._lower import Target, TargetLike, interpret, lower, names, native, trace
from ._symbolic import as_list

# ATen's arguments that the ops here do not have, and the values at which they change nothing.
_NEUTRAL = {"scale": 1, "input_scale": 1, "half_to_float": False, "is_result": False, "self_is_result": False}
# Those that choose a kernel, or carry what the forward pass has already computed.
_REDUNDANT = ("cudnn_enable", "buffer", "total_weight")
_FIRST_INPUT = ("self", "input", "self_or_result")

_replaying = contextvars.ContextVar("replaying", default=False)


class _Unfit(Exception):
    """The call is not one that the op here means."""


def _gradients(outputs: Any, dy: Symbol, inputs: Sequence[Symbol]) -> list[Symbol]:
    return _core.symbolic_gradients(as_list(outputs)[:1], [dy], list(inputs))


@dataclass(frozen=True)
class _Matched:
    """An op called with ATen's arguments: tensors go by name or else in order, and the rest by name."""

    op: "_core.Declaration"
    schema: Any

    def __call__(self, given: dict[str, Any]) -> Any:
        inputs: dict[str, Any] = {}
        attributes = {}
        for argument in self.schema.arguments:
            name, value = argument.name, given[argument.name]
            if name == "grad_output" or name in _REDUNDANT:
                continue
            free = [port for port in self.op["inputs"] if port not in inputs]
            if attribute := self._attribute(name):
                attributes[attribute] = self._value(attribute, value)
            elif free and name not in _NEUTRAL and self._is_operand(argument):
                inputs[name if name in free else free[0]] = value
            elif value is not None and (
                isinstance(value, Symbol) or value != _NEUTRAL.get(name, argument.default_value)
            ):
                raise _Unfit
        operands: list[Any] = [inputs.get(port) for port in self.op["inputs"]]
        result = getattr(ops, self.op["name"])(*operands, **attributes)
        return _gradients(result, given["grad_output"], operands[:1]) if "grad_output" in given else result

    def _attribute(self, name: str) -> str | None:
        return (
            name
            if name in self.op["attributes"]
            else next((own for own, aliases in self.op["attribute_aliases"].items() if name in aliases), None)
        )

    def _value(self, attribute: str, value: Any) -> Any:
        if isinstance(value, Symbol):
            raise _Unfit
        if attribute == "reduction" and isinstance(value, int):
            return ("none", "mean", "sum")[value]
        return value

    def _is_operand(self, argument: Any) -> bool:
        if "Tensor" in str(argument.type):
            return True
        takes_numbers = self.op["form"] == "elementwise" and argument.default_value is None
        return takes_numbers and "number" in str(argument.type)


def _row_mean(x: Symbol, given: dict[str, Any]) -> Symbol:
    return ops.sum(x, -1, keepdim=True) / float(given["normalized_shape"][0])


def _require_plain_layer_norm(given: dict[str, Any]) -> None:
    """In 16 bits, the dtype of the statistics depends on the device."""
    affine = given["weight"] is not None and given["bias"] is not None
    if len(given["normalized_shape"]) != 1 or not affine or given["input"].dtype not in ("f32", "f64"):
        raise _Unfit


def _native_layer_norm(given: dict[str, Any]) -> Any:
    _require_plain_layer_norm(given)
    x, eps = given["input"], given["eps"]
    mean = _row_mean(x, given)
    rstd = 1 / ops.sqrt(_row_mean((x - mean) * (x - mean), given) + eps)
    return ops.layer_norm(x, weight=given["weight"], bias=given["bias"], eps=eps), mean, rstd


def _softmax_backward(given: dict[str, Any]) -> Any:
    y, dy = given["output"], given["grad_output"]
    return y * (dy - ops.sum(dy * y, given["dim"], keepdim=True))


def _log_softmax_backward(given: dict[str, Any]) -> Any:
    dy = given["grad_output"]
    return dy - ops.exp(given["output"]) * ops.sum(dy, given["dim"], keepdim=True)


def _native_layer_norm_backward(given: dict[str, Any]) -> Any:
    _require_plain_layer_norm(given)
    x, weight = given["input"], given["weight"]
    if not all(given["output_mask"]):
        raise _Unfit
    dy, rstd = given["grad_out"], given["rstd"]
    unit, scaled = (x - given["mean"]) * rstd, dy * weight
    dx = (scaled - _row_mean(scaled, given) - unit * _row_mean(scaled * unit, given)) * rstd
    rows = tuple(range(given["ranks"]["input"] - 1))
    return (dx, ops.sum(dy * unit, rows), ops.sum(dy, rows)) if rows else (dx, dy * unit, dy)


# ATen ops whose shape no declaration has, by the op that they serve. The backward ops among them start
# from what the forward pass saved, where the VJPs here start from the inputs.
_WRITTEN: dict[str, dict[str, Callable[[dict[str, Any]], Any]]] = {
    "sigmoid": {"sigmoid_backward": lambda a: a["grad_output"] * ((1 - a["output"]) * a["output"])},
    "tanh": {"tanh_backward": lambda a: a["grad_output"] * ((1 - a["output"]) * (1 + a["output"]))},
    "relu": {"threshold_backward": lambda a: ops.where(a["self"] <= a["threshold"], 0, a["grad_output"])},
    "log_sigmoid": {"log_sigmoid_forward": lambda a: (ops.log_sigmoid(a["self"]), ops.exp(-abs(a["self"])))},
    "softmax": {"_softmax_backward_data": _softmax_backward},
    "log_softmax": {"_log_softmax_backward_data": _log_softmax_backward},
    "layer_norm": {
        "native_layer_norm": _native_layer_norm,
        "native_layer_norm_backward": _native_layer_norm_backward,
    },
}


class _Decomposition:
    def __init__(self, overload: Any, formula: Callable[[dict[str, Any]], Any], target: Target) -> None:
        self.overload, self.formula, self.target = overload, formula, target
        self.__name__ = str(overload)
        self._graph = functools.lru_cache(maxsize=256)(self._lowered)

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        # The ops that stand for primitives may be in the table too.
        if not _replaying.get():
            token = _replaying.set(True)
            try:
                with contextlib.suppress(_Unfit):
                    return self._replay(positional, keywords)
            finally:
                _replaying.reset(token)
        # torch.export puts this function in place of the op's composite kernel, so ATen's is called directly.
        torch = importlib.import_module("torch")
        composite = torch.DispatchKey.CompositeImplicitAutograd
        if torch._C._dispatch_has_kernel_for_dispatch_key(self.overload.name(), composite):
            return self.overload._op_dk(composite, *positional, **keywords)
        return NotImplemented

    def _replay(self, positional: Sequence[Any], keywords: dict[str, Any]) -> Any:
        torch = importlib.import_module("torch")
        schema = self.overload._schema
        given = {argument.name: argument.default_value for argument in schema.arguments}
        given |= dict(zip(given, positional, strict=False)) | keywords
        tensors = {name: value for name, value in given.items() if isinstance(value, torch.Tensor)}
        others = tuple((name, _frozen(value)) for name, value in given.items() if name not in tensors)
        # Type promotion is left to PyTorch.
        floats = {tensor.dtype for tensor in tensors.values() if tensor.is_floating_point()}
        first = next((tensors[name] for name in _FIRST_INPUT if name in tensors), None)
        if len(floats) != 1 or any(t.is_complex() or t.layout != torch.strided for t in tensors.values()):
            raise _Unfit
        if len({tensor.device for tensor in tensors.values()}) > 1 or given.get("input_dtype") not in (
            None,
            *floats,
        ):
            raise _Unfit
        if first is not None and not first.is_floating_point():
            raise _Unfit

        graph = self._graph(_types(tensors, specialised=False), repr(others), others)
        graph = graph or self._graph(_types(tensors, specialised=True), repr(others), others)
        if graph is None:
            raise _Unfit
        functions = torch_functions(next(iter(tensors.values())).device)
        results = interpret(graph, functions, *tensors.values(), minimum=torch.sym_min)
        if len(results) != len(schema.returns):
            raise _Unfit
        # A result must own its memory, and the graph's last step may be a view or nothing at all.
        fresh = [result.clone(memory_format=torch.contiguous_format) for result in results]
        return fresh[0] if len(fresh) == 1 else tuple(fresh)

    def _lowered(
        self, types: tuple[Any, ...], _spelling: str, others: tuple[tuple[str, Any], ...]
    ) -> Graph | None:
        """The spelling tells 0 from -0 and from False, which compare equal."""

        def function(*symbols: Symbol) -> Any:
            named = {name: symbol for (name, _, _), symbol in zip(types, symbols, strict=True)}
            return self.formula(
                dict(others) | named | {"ranks": {name: len(shape) for name, _, shape in types}}
            )

        try:
            graph = trace(function, *((dtype, shape) for _, dtype, shape in types))
        except (Error, TypeError, _Unfit):
            return None
        return _core.simplified(lower(graph, self.target))


def _frozen(value: Any) -> Any:
    torch = importlib.import_module("torch")
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, torch.SymInt | torch.SymFloat) and value.node.has_hint():
        return int(value) if isinstance(value, torch.SymInt) else float(value)
    if isinstance(value, torch.Tensor | torch.SymInt | torch.SymFloat | torch.SymBool | complex):
        raise _Unfit
    return value


def _types(tensors: dict[str, Any], specialised: bool) -> tuple[Any, ...]:
    """Each of PyTorch's symbolic sizes gets a name or, if the rule cannot do with that, its value."""
    seen: dict[str, str] = {}

    def size(given: Any) -> int | str:
        if specialised or str(given).isdigit():
            return int(_frozen(given))
        return seen.setdefault(str(given), f"s{len(seen)}")

    return tuple(
        (name, str(tensor.dtype), tuple(map(size, tensor.shape))) for name, tensor in tensors.items()
    )


def _overloads(name: str) -> Iterator[Any]:
    """Those that make new tensors out of tensors, and draw no random numbers."""
    torch = importlib.import_module("torch")
    packet = getattr(torch.ops.aten, name, None)
    for overload in (getattr(packet, each) for each in getattr(packet, "overloads", list)()):
        parts = [*overload._schema.arguments, *overload._schema.returns]
        if (
            torch._C._dispatch_has_kernel(overload.name())
            and torch.Tag.nondeterministic_seeded not in overload.tags
            and not any(part.alias_info for part in parts)
            and all(str(result.type) == "Tensor" for result in overload._schema.returns)
            and any(str(argument.type) == "Tensor" for argument in overload._schema.arguments)
        ):
            yield overload


def _entries(op: "_core.Declaration") -> Iterator[tuple[Any, Callable[[dict[str, Any]], Any]]]:
    for name in (op["name"], *op["aliases"]):
        for spelling in (name, f"_{name}", f"special_{name}", f"{name}_backward"):
            for overload in _overloads(spelling):
                arguments = [argument.name for argument in overload._schema.arguments]
                if spelling.endswith("_backward") and not (
                    "grad_output" in arguments and set(arguments) & set(_FIRST_INPUT)
                ):
                    continue
                yield overload, _Matched(op, overload._schema)
    for spelling, formula in _WRITTEN.get(op["name"], {}).items():
        yield from ((overload, formula) for overload in _overloads(spelling))


def torch_decompositions(
    target: TargetLike = "primitives", only: str | Iterable[str] = ()
) -> dict[Any, Callable[..., Any]]:
    """ATen's counterparts of the ops that the target lacks, or of `only` those, each with its lowering.

    The table is for aot_autograd's `decompositions` and an exported program's `run_decompositions`. A
    call whose arguments the op here does not take, such as one that promotes its operands, is left as it is.
    """
    functions = torch_functions()
    declared = _core.declarations()
    wanted = {_core.declaration(name)["name"] for name in names(only)}
    given = Target(target)
    lacked = set(native(given).lacked())
    # What PyTorch has no function for is lowered further, even if the target takes it.
    replayed = Target(given, force=[op["name"] for op in declared if op["name"] not in functions])
    return {
        overload: _Decomposition(overload, formula, replayed)
        for op in _core.signatures()
        if (op["name"] in wanted if wanted else op["name"] in lacked)
        for overload, formula in _entries(op)
    }
