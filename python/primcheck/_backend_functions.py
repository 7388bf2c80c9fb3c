"""The primitives in NumPy and in PyTorch, as `interpret` calls them. Fallbacks supply the rest."""

import functools
import importlib
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ._exchange import dtype_name

Functions = dict[str, Callable[..., Any]]
Sizes = Sequence[int]

_SHARED_NAMES = "abs floor sqrt copysign fmod maximum minimum exp expm1 log2 log1p sin cos where matmul"


def _shared(library: Any) -> Functions:
    functions: Functions = {name: getattr(library, name) for name in _SHARED_NAMES.split()}
    functions |= {name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "eq")}
    return functions | {
        "stop_gradient": lambda x, cancels: x,
        "broadcast": lambda x, shape: library.broadcast_to(x, shape),
        "reshape": lambda x, shape: x.reshape(shape),
        "slice": lambda x, start, step, shape: x[_window(start, step, shape)],
    }


def _window(start: Sizes, step: Sizes, shape: Sizes) -> tuple[slice, ...]:
    return tuple(slice(first, first + n * gap, gap) for first, gap, n in zip(start, step, shape, strict=True))


def _line(shape: Sizes, dim: int) -> list[int]:
    return [size if axis == dim % len(shape) else 1 for axis, size in enumerate(shape)]


def numpy_functions() -> Functions:
    """By primitive's name."""
    np = importlib.import_module("numpy")

    def pad(x: Any, start: Sizes, step: Sizes, shape: Sizes) -> Any:
        padded = np.zeros(shape, x.dtype)
        padded[_window(start, step, x.shape)] = x
        return padded

    def scatter_add(x: Any, index: Any, source: Any, dim: int) -> Any:
        places = list(np.indices(index.shape, sparse=True))
        places[dim] = index
        total = x.astype(wide(x))
        np.add.at(total, tuple(places), source)
        return total.astype(x.dtype)

    def wide(x: Any) -> Any:
        return np.float32 if x.dtype == np.float16 else x.dtype

    def full(value: float, dtype: str, shape: Sizes) -> Any:
        return np.broadcast_to(np.asarray(value).astype(dtype_name(dtype)), shape)

    def amax(x: Any, dim: Sizes) -> Any:
        return x.max(tuple(dim), keepdims=True, **({"initial": -math.inf} if x.dtype.kind == "f" else {}))

    def signed(choose: Any, pick_sign: Any) -> Any:
        """NumPy leaves open which of two zeros it chooses."""
        return lambda a, b: np.where(a == b, np.where(np.signbit(a) == pick_sign, a, b), choose(a, b))

    return _shared(np) | {
        "constant": full,
        "dimension": lambda of, dtype, shape: full(math.prod(of), dtype, shape),
        "iota": lambda dim, dtype, shape: full(
            np.arange(shape[dim]).reshape(_line(shape, dim)), dtype, shape
        ),
        "div": lambda a, b: a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b,
        "maximum": signed(np.maximum, False),
        "minimum": signed(np.minimum, True),
        "atan2": np.arctan2,
        "convert": lambda x, dtype: x.astype(dtype_name(dtype)),
        "transpose": lambda x, dims: x.transpose(dims),
        "pad": pad,
        "gather": lambda x, index, dim: np.take_along_axis(x, index, dim),
        "scatter_add": scatter_add,
        "running_max": lambda x, dim: np.maximum.accumulate(x, dim),
        "sum": lambda x, dim: x.sum(tuple(dim), wide(x), keepdims=True).astype(x.dtype),
        "amax": amax,
    }


def torch_functions(device: object = "cpu") -> Functions:
    """By primitive's name. They change no tensor, and take symbolic sizes, so PyTorch can trace them."""
    torch = importlib.import_module("torch")

    def kind(dtype: str) -> Any:
        return getattr(torch, dtype_name(dtype))

    def full(value: float, dtype: str, shape: Sizes) -> Any:
        return torch.scalar_tensor(value, dtype=kind(dtype), device=device).expand(shape)

    def iota(dim: int, dtype: str, shape: Sizes) -> Any:
        return (
            torch.arange(shape[dim], device=device).to(kind(dtype)).reshape(_line(shape, dim)).expand(shape)
        )

    def pad(x: Any, start: Sizes, step: Sizes, shape: Sizes) -> Any:
        for axis, window in enumerate(_window(start, step, x.shape)):
            zeros = x.new_zeros((*x.shape[:axis], shape[axis], *x.shape[axis + 1 :]))
            x = torch.slice_scatter(zeros, x, axis, window.start, window.stop, window.step)
        return x

    def amax(x: Any, dim: Sizes) -> Any:
        if any(x.shape[axis] == 0 for axis in dim):
            return torch.full_like(x.sum(dim, keepdim=True), -math.inf)
        return x.amax(dim, keepdim=True) if dim else x

    return (
        _shared(torch)
        | {name: getattr(torch, name) for name in ("atan2", "pow", "erf", "erfc", "erfinv", "lgamma")}
        | {name: getattr(torch, name) for name in ("log", "tanh", "sigmoid")}  # for a target that keeps them
        | {
            "constant": full,
            "dimension": lambda of, dtype, shape: full(functools.reduce(operator.mul, of, 1), dtype, shape),
            "iota": iota,
            "div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
            "stop_gradient": lambda x, cancels: x.detach(),
            "convert": lambda x, dtype: x.to(kind(dtype)),
            "transpose": lambda x, dims: x.permute(dims),
            "pad": pad,
            "gather": lambda x, index, dim: torch.gather(x, dim, index),
            "scatter_add": lambda x, index, source, dim: torch.scatter_add(x, dim, index, source),
            "argsort": lambda x, dim, descending: torch.sort(x, stable=True, dim=dim, descending=descending)[
                1
            ],
            "running_max": lambda x, dim: torch.cummax(x, dim)[0],
            "sum": lambda x, dim: x.sum(dim, keepdim=True, dtype=x.dtype) if dim else x,
            "amax": amax,
        }
    )
