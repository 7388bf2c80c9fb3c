"""Keeps PyTorch's and Paddle's autograd right about calls of primcheck.ops.

A call on PyTorch tensors that need gradients is recorded, to any order. The extension calls this module.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Error, Program
from ._exchange import library_of


@dataclass(frozen=True)
class Hooks:
    flag: str  # an array needs a gradient where this attribute is `needs`
    needs: bool
    is_enabled: Callable[[], bool]
    raise_versions: Callable[[Sequence[Any]], object]
    records: bool


def hooks_for(array: object) -> Hooks | None:
    library = library_of(array)
    if library == "torch":
        torch = sys.modules["torch"]
        # The public function wraps the first, and would double the cost of a small call.
        raise_versions = getattr(torch._C, "_increment_version", torch.autograd.graph.increment_version)
        return Hooks(sys.intern("requires_grad"), True, torch.is_grad_enabled, raise_versions, records=True)
    if library == "paddle":
        is_enabled = sys.modules["paddle"].is_grad_enabled
        return Hooks("stop_gradient", False, is_enabled, _raise_paddle_versions, records=False)
    return None


def _raise_paddle_versions(tensors: Sequence[Any]) -> None:
    for tensor in tensors:
        tensor._bump_inplace_version()


def _forward(context: Any, program: Program, *tensors: Any) -> tuple[Any, ...]:
    context.program = program
    context.set_materialize_grads(False)
    reads, _ = program.pullback(context.needs_input_grad[1:], program.float_results)
    context.save_for_backward(*(tensor if i in reads else None for i, tensor in enumerate(tensors)))
    return program(*tensors)


def _backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
    program, wanted = context.program, context.needs_input_grad[1:]
    given = [dy is not None and floats for dy, floats in zip(cotangents, program.float_results, strict=True)]
    if not any(given):
        return (None,) * (len(wanted) + 1)
    try:
        saved = context.saved_tensors
    except RuntimeError as error:
        raise RuntimeError(f"{program.name}: {error}") from None
    reads, pullback = program.pullback(wanted, given)
    operands = [saved[i] for i in reads] + [dy for dy, used in zip(cotangents, given, strict=True) if used]
    gradients = iter(call(pullback, operands))
    return None, *(next(gradients) if needed else None for needed in wanted)


@functools.cache
def _function() -> Any:
    methods = {"forward": staticmethod(_forward), "backward": staticmethod(_backward)}
    return type("Primcheck", (sys.modules["torch"].autograd.Function,), methods)


def _as_tensors(arrays: Sequence[Any]) -> list[Any]:
    torch = sys.modules["torch"]
    return [array if isinstance(array, torch.Tensor) else torch.from_dlpack(array) for array in arrays]


def call(program: Program, arrays: Sequence[Any]) -> tuple[Any, ...]:
    tensors = _as_tensors(arrays)
    recorded = sys.modules["torch"].is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    results: tuple[Any, ...] = _function().apply(program, *tensors) if recorded else program(*tensors)
    return results


def call_in_place(program: Program, arrays: Sequence[Any]) -> Any:
    target, name = arrays[0], program.name
    if library_of(target) != "torch":
        raise Error(f"{name}_: an operand needs a gradient, so the array to be written must be PyTorch's too")
    if any(t is not None and t.is_leaf and t.requires_grad for t in (target, target._base)):
        raise Error(
            f"{name}_: the tensor to be written is a leaf that needs a gradient, or a view of one; "
            f"use {name}, or write under torch.no_grad()"
        )
    tensors = _as_tensors(arrays)
    reads, _ = program.pullback([tensor.requires_grad for tensor in tensors], program.float_results)
    for i in reads:
        if tensors[i].untyped_storage().data_ptr() == target.untyped_storage().data_ptr():
            tensors[i] = tensors[i].clone()
    return target.copy_(call(program, tensors)[0])
