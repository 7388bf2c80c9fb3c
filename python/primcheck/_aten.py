"""ATen's ops in terms of primcheck's. Each translation takes its site, and then the op's own arguments."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, ops
from ._core import Error, Symbol
from ._declared import primitive
from ._exchange import dtype_name, is_float
from ._symbolic import matmul, power

Dims = int | Sequence[int] | None


@dataclass(frozen=True)
class Site:
    """Where an op stands: its trace, and the type of its first result."""

    trace: _core.Trace
    dtype: str
    shape: tuple[int, ...]

    def full(self, number: float) -> Symbol:
        return self.trace.full(float(number), self.dtype, self.shape)

    def value(self, x: Symbol | float) -> Symbol:
        """In the result's dtype, as PyTorch promotes operands."""
        return convert(x, self.dtype) if isinstance(x, Symbol) else self.trace.full(float(x), self.dtype, ())

    def shaped(self, x: Symbol) -> Symbol:
        return reshape(x, self.shape)


def convert(x: Symbol, dtype: str) -> Symbol:
    return x if dtype_name(x.dtype) == dtype else ops.convert(x, dtype)


def reshape(x: Symbol, shape: Sequence[int]) -> Symbol:
    return x if x.shape == tuple(shape) else ops.reshape(x, tuple(shape))


def _number(x: Any) -> Any:
    """Kernels compute on floats alone, and f64 holds any index exactly."""
    return convert(x, "float64") if isinstance(x, Symbol) and not is_float(x.dtype) else x


def _arithmetic(function: Callable[..., Symbol]) -> Callable[..., Symbol]:
    def translation(site: Site, *operands: Any, **options: Any) -> Symbol:
        return function(
            *(_number(site.value(x)) if isinstance(x, Symbol) else x for x in operands), **options
        )

    return translation


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *operands, **options: function(*operands, **options)


def _comparison(function: Callable[..., Any]) -> Callable[..., Symbol]:
    return lambda _, a, b: function(_number(a), _number(b))


def _truth(x: Symbol) -> Symbol:
    return x if x.dtype == "bool" else ~ops.eq(_number(x), 0)


def _logical(function: Callable[..., Symbol], masks_only: bool) -> Callable[..., Symbol]:
    def translation(site: Site, *operands: Symbol) -> Symbol:
        if masks_only and site.dtype != "bool":
            raise Error("it is traced on masks only")
        return function(*map(_truth, operands))

    return translation


def _scaled(x: Any, alpha: float) -> Any:
    return x if alpha == 1 else x * alpha


def _divide(a: Symbol, b: Symbol | float, rounding_mode: str | None = None) -> Symbol:
    if rounding_mode is None:
        return a / b
    return ops.floor(a / b) if rounding_mode == "floor" else _truncate(a / b)


def _truncate(x: Symbol) -> Symbol:
    return ops.copysign(ops.floor(abs(x)), x)


def _power(base: Any, exponent: Any) -> Symbol:
    if not isinstance(exponent, Symbol):
        return power(base, exponent)
    return ops.exp(exponent * (ops.log(base) if isinstance(base, Symbol) else math.log(base)))


def _clamp(x: Symbol, min: Symbol | float | None = None, max: Symbol | float | None = None) -> Symbol:
    x = x if min is None else ops.maximum(x, min)
    return x if max is None else ops.minimum(x, max)


def _elu(x: Symbol, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Symbol:
    if input_scale == 1:
        return ops.elu(x, alpha) if scale == 1 else ops.elu(x, alpha) * scale
    return ops.where(x > 0, x, ops.expm1(x * input_scale) * alpha) * scale


def _axes(x: Symbol, dim: Dims) -> list[int]:
    if not x.shape:
        return []
    return [dim] if isinstance(dim, int) else list(dim or range(len(x.shape)))


def _count(x: Symbol, dim: Dims) -> int:
    return math.prod(x.shape[axis] for axis in _axes(x, dim))


def _sum(x: Symbol, dim: Dims) -> Symbol:
    return primitive("sum")(x, _axes(x, dim))


def _mean(x: Symbol, dim: Dims) -> Symbol:
    return _sum(x, dim) / _count(x, dim)


def _amax(x: Symbol, dim: Dims) -> Symbol:
    return primitive("amax")(x, _axes(x, dim))


def _amin(x: Symbol, dim: Dims) -> Symbol:
    return -_amax(-x, dim)


def _logsumexp(x: Symbol, dim: Dims) -> Symbol:
    peak = _amax(x, dim)
    shift = ops.stop_gradient(ops.where(abs(peak) < math.inf, peak, 0), cancels=True)
    return ops.log(_sum(ops.exp(x - shift), dim)) + shift


def _reduction(function: Callable[[Symbol, Dims], Symbol]) -> Callable[..., Symbol]:
    def translation(
        site: Site, x: Symbol, dim: Dims = None, keepdim: bool = False, dtype: object = None
    ) -> Symbol:
        return site.shaped(function(_number(site.value(x)), dim))

    return translation


def _extreme(function: Callable[[Symbol, Dims], Symbol]) -> Callable[..., Any]:
    def translation(site: Site, x: Symbol, dim: Dims = None, keepdim: bool = False) -> Any:
        values = _reduction(function)(site, x, dim)
        return values if dim is None else (values,)

    return translation


def _variance(
    site: Site, x: Symbol, dim: Dims = None, *, correction: float | None = None, **_: Any
) -> Symbol:
    spread = _sum((x - _mean(x, dim)) ** 2, dim)
    return site.shaped(spread / (_count(x, dim) - (1 if correction is None else correction)))


def _norm(site: Site, x: Symbol, ord: float = 2, dim: Dims = None, *_: Any, **__: Any) -> Symbol:
    if ord == 0 or ord == -math.inf:
        raise Error(f"a norm of order {ord} is not traced")
    x = site.value(x)
    if ord == math.inf:
        return site.shaped(_amax(abs(x), dim))
    return site.shaped(_sum((x if ord == 2 else abs(x)) ** ord, dim) ** (1 / ord))


def _rows(
    site: Site, x: Symbol, normalised: Sequence[int], *vectors: tuple[Symbol | None, float]
) -> list[Symbol]:
    """x with the normalised axes as one, and each vector or, if it is absent, its neutral value."""
    length = math.prod(normalised)
    given = [
        site.trace.full(v, site.dtype, (length,)) if w is None else reshape(w, (length,)) for w, v in vectors
    ]
    return [reshape(x, (*x.shape[: len(x.shape) - len(normalised)], length)), *given]


def _layer_norm(
    site: Site, x: Symbol, shape: Sequence[int], weight: Any, bias: Any, eps: float
) -> tuple[Symbol]:
    rows, weight, bias = _rows(site, x, shape, (weight, 1), (bias, 0))
    return (site.shaped(ops.layer_norm(rows, weight, bias, eps)),)


def _rms_norm(site: Site, x: Symbol, shape: Sequence[int], weight: Any, eps: float | None) -> tuple[Symbol]:
    rows, weight = _rows(site, x, shape, (weight, 1))
    return (site.shaped(ops.rms_norm(rows, weight, eps)),)


def _window(x: Symbol, dim: int, start: int, step: int, size: int) -> Symbol:
    def along(value: int, others: Sequence[int]) -> list[int]:
        return [value if axis == dim % len(x.shape) else other for axis, other in enumerate(others)]

    rank = len(x.shape)
    return primitive("slice")(x, along(start, [0] * rank), along(step, [1] * rank), along(size, x.shape))


def _slice(site: Site, x: Symbol, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Symbol:
    return _window(x, dim, slice(start, end).indices(x.shape[dim])[0], step, site.shape[dim])


def _split(_: Site, x: Symbol, sizes: Sequence[int], dim: int = 0) -> list[Symbol]:
    return [_window(x, dim, sum(sizes[:i]), 1, size) for i, size in enumerate(sizes)]


def _cat(site: Site, parts: Sequence[Symbol], dim: int = 0) -> Symbol:
    return site.trace.concat([site.value(part) for part in parts if part.shape != (0,)], dim)


def _pad(site: Site, x: Symbol, widths: Sequence[int], value: float = 0) -> Symbol:
    start = [0] * (len(x.shape) - len(widths) // 2) + list(widths[-2::-2])

    def placed(part: Symbol) -> Symbol:
        return primitive("pad")(part, start, [1] * len(start), site.shape)

    return (
        placed(x) if value == 0 else ops.where(placed(site.trace.full(1, "bool", x.shape)), placed(x), value)
    )


def _gather(_: Site, x: Symbol, dim: int, index: Symbol, sparse_grad: bool = False) -> Symbol:
    for axis, size in enumerate(index.shape):
        if axis != dim % len(x.shape) and size != x.shape[axis]:
            x = _window(x, axis, 0, 1, size)
    return ops.gather(x, convert(index, "int64"), dim)


def _select(site: Site, x: Symbol, dim: int, index: Symbol) -> Symbol:
    """The slices of x along dim, for an index of any shape."""
    dim %= len(x.shape)
    count = math.prod(index.shape)
    column = reshape(convert(index, "int64"), [count if axis == dim else 1 for axis in range(len(x.shape))])
    return site.shaped(
        ops.gather(x, ops.broadcast(column, (*x.shape[:dim], count, *x.shape[dim + 1 :])), dim)
    )


def _embedding(
    site: Site, table: Symbol, index: Symbol, padding_idx: int = -1, by_frequency: bool = False, *_: Any
) -> Symbol:
    if by_frequency:
        raise Error("scale_grad_by_freq is not traced")
    rows = _select(site, table, 0, index)
    if padding_idx < 0:
        return rows
    return ops.where(
        reshape(ops.eq(_number(index), padding_idx), (*index.shape, 1)), ops.stop_gradient(rows), rows
    )


def _index(site: Site, x: Symbol, indices: Sequence[Symbol | None]) -> Symbol:
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) != 1 or given[0][1].dtype == "bool":
        raise Error("it is traced with one integer index only")
    return _select(site, x, *given[0])


def _arange(site: Site, *bounds: float, **_: Any) -> Symbol:
    start = bounds[0] if len(bounds) > 1 else 0
    return convert(site.trace.iota(site.shape[0]), "float64") * (bounds[2] if len(bounds) > 2 else 1) + start


def _dropout(_: Site, x: Symbol, p: float, train: bool) -> tuple[Symbol]:
    if train and p > 0:
        raise Error("it is random; call eval() on the module")
    return (x,)


_SAME = "abs neg floor sqrt exp expm1 log log2 log10 log1p erf erfc sin cos tanh sigmoid relu silu mish gelu"
_SAME += " hardswish hardtanh leaky_relu i0 maximum minimum copysign mul"

_ELEMENTWISE: dict[str, Callable[..., Symbol]] = {name: getattr(ops, name) for name in _SAME.split()} | {
    "add": lambda a, b, alpha=1: a + _scaled(b, alpha),
    "sub": lambda a, b, alpha=1: a - _scaled(b, alpha),
    "div": _divide,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "pow": _power,
    "exp2": functools.partial(_power, 2),
    "tan": lambda x: ops.sin(x) / ops.cos(x),
    "sinh": lambda x: (ops.expm1(x) - ops.expm1(-x)) / 2,
    "cosh": lambda x: (ops.exp(x) + ops.exp(-x)) / 2,
    "ceil": lambda x: -ops.floor(-x),
    "trunc": _truncate,
    "sign": lambda x: ops.convert(x > 0, x.dtype) - ops.convert(x < 0, x.dtype),
    "clamp": _clamp,
    "elu": _elu,
    "softplus": lambda x, beta=1, threshold=20: ops.softplus(x, beta, threshold),
    "_softmax": lambda x, dim, _: ops.softmax(x, dim),
    "_log_softmax": lambda x, dim, _: ops.log_softmax(x, dim),
    "mm": matmul,
    "bmm": matmul,
}

TRANSLATIONS: dict[str, Callable[..., Any]] = {
    **{name: _arithmetic(function) for name, function in _ELEMENTWISE.items()},
    **{name: _comparison(getattr(operator, name)) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{
        f"{kind}_{name}": _logical(getattr(operator, function), masks_only=kind == "bitwise")
        for kind in ("logical", "bitwise")
        for name, function in {"and": "and_", "or": "or_", "not": "invert"}.items()
    },
    **dict.fromkeys(("clone", "alias", "_to_copy", "lift_fresh_copy"), lambda _, x, **__: x),
    **dict.fromkeys(("view", "_unsafe_view", "squeeze", "unsqueeze"), lambda site, x, *_: site.shaped(x)),
    **dict.fromkeys(("full", "full_like"), lambda site, _, value, **__: site.full(value)),
    **dict.fromkeys(("zeros", "zeros_like"), lambda site, *_, **__: site.full(0)),
    **dict.fromkeys(("ones", "ones_like"), lambda site, *_, **__: site.full(1)),
    "scalar_tensor": lambda site, value, **_: site.full(value),
    "arange": _arange,
    "detach": _plain(ops.stop_gradient),
    "copy": lambda site, _, source, *__: ops.broadcast(source, site.shape),
    "where": lambda site, mask, a, b: ops.where(mask, site.value(a), site.value(b)),
    "isnan": lambda _, x: ~ops.eq(x, x),
    "isinf": lambda _, x: ops.eq(abs(x), math.inf),
    "log_sigmoid_forward": lambda _, x: (ops.log_sigmoid(x),),
    "native_dropout": _dropout,
    "native_layer_norm": _layer_norm,
    "_fused_rms_norm": _rms_norm,
    "sum": _reduction(_sum),
    "mean": _reduction(_mean),
    "amax": _reduction(_amax),
    "amin": _reduction(_amin),
    "any": _reduction(_amax),
    "logsumexp": _reduction(_logsumexp),
    "max": _extreme(_amax),
    "min": _extreme(_amin),
    "var": _variance,
    "var_mean": lambda site, x, dim=None, **options: (
        _variance(site, x, dim, **options),
        site.shaped(_mean(x, dim)),
    ),
    "linalg_vector_norm": _norm,
    "expand": lambda site, x, *_, **__: ops.broadcast(x, site.shape),
    "permute": lambda _, x, dims: ops.transpose(x, [dim % len(dims) for dim in dims]),
    "slice": _slice,
    "select": lambda site, x, dim, index: site.shaped(_window(x, dim, index % x.shape[dim], 1, 1)),
    "split_with_sizes": _split,
    "cat": _cat,
    "constant_pad_nd": _pad,
    "gather": _gather,
    "scatter_add": lambda _, x, dim, index, source: ops.scatter_add(x, index, source, dim),
    "index_select": _select,
    "index": _index,
    "embedding": _embedding,
}
