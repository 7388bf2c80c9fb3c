"""The ATen ops whose names or arguments are not those of a declared op. _aten_schema.py maps the others.

Each translation takes its site, and then the op's own arguments.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import ops
from ._aten_layout import LAYOUTS
from ._aten_schema import by_name
from ._aten_site import Site, as_float, convert, reshape
from ._core import Error, Symbol
from ._declared import primitive
from ._symbolic import matmul, power

Dims = int | Sequence[int] | None


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda site, *operands, **options: function(*map(site.operand, operands), **options)


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, a, b: function(as_float(a), as_float(b))


def _truth(x: Symbol) -> Symbol:
    return x if x.dtype == "bool" else ~ops.eq(as_float(x), 0)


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
    return ops.floor(a / b) if rounding_mode == "floor" else ops.trunc(a / b)


def _power(base: Any, exponent: Any) -> Any:
    """PyTorch multiplies, or takes a root, where it can."""
    is_simple = not isinstance(exponent, Symbol) and (abs(exponent) == 0.5 or exponent in range(-8, 9))
    return power(base, exponent) if is_simple else primitive("pow")(base, exponent)


def _clamp(x: Symbol, min: Symbol | float | None = None, max: Symbol | float | None = None) -> Symbol:
    x = x if min is None else ops.maximum(x, min)
    return x if max is None else ops.minimum(x, max)


def _elu(x: Symbol, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Symbol:
    if input_scale == 1:
        return ops.elu(x, alpha) if scale == 1 else ops.elu(x, alpha) * scale
    return ops.where(x > 0, x, ops.expm1(x * input_scale) * alpha) * scale


def _reduction(name: str, sign: int = 1) -> Callable[..., Any]:
    def translation(site: Site, x: Symbol, dim: Dims = None, *_: Any, **__: Any) -> Any:
        axes = [dim] if isinstance(dim, int) else dim or range(len(x.shape))
        x = as_float(site.value(x))
        reduced = primitive(name)(
            x if sign > 0 else -x, sorted(a % len(x.shape) for a in axes) if x.shape else []
        )
        return reduced if sign > 0 else -reduced

    return translation


def _variance(site: Site, x: Symbol, dims: Sequence[int], correction: float = 1, **_: Any) -> Any:
    total, count = _reduction("sum"), math.prod(x.shape[dim] for dim in dims)
    centred = site.value(x) - total(site, x, dims) / count
    return total(site, centred * centred, dims) / max(count - correction, 0)


def _extreme(sign: int) -> Callable[..., Any]:
    """max and min: of all elements, or along an axis and with the first place that has it."""

    def translation(site: Site, x: Symbol, dim: int | None = None, keepdim: bool = False) -> Any:
        peak = _reduction("amax", sign)(site, x, dim)
        if dim is None:
            return peak
        x = reshape(as_float(x), x.shape or (1,))
        length = x.shape[dim]
        places = reshape(
            as_float(site.trace.iota(length)), (length, *[1] * (len(x.shape) - 1 - dim % len(x.shape)))
        )
        found = ops.where(ops.eq(x, peak) | ~ops.eq(x, x), places, length)
        return peak, -primitive("amax")(-found, [dim % len(x.shape)])

    return translation


def _rows(
    site: Site, x: Symbol, normalised: Sequence[int], *vectors: tuple[Symbol | None, float]
) -> list[Symbol]:
    """x with the normalised axes as one, and each vector or, if it is absent, its neutral value."""
    length = math.prod(normalised)
    return [
        reshape(x, (*x.shape[: len(x.shape) - len(normalised)], length)),
        *(_or_neutral(site, vector, neutral, length) for vector, neutral in vectors),
    ]


def _or_neutral(site: Site, vector: Symbol | None, neutral: float, length: int) -> Symbol:
    if vector is None:
        return site.trace.full(neutral, site.dtype, (length,))
    return reshape(convert(vector, site.dtype), (length,))


def _layer_norm(site: Site, x: Symbol, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Any:
    return primitive("layer_norm")(*_rows(site, x, shape, (weight, 1), (bias, 0)), eps=eps)


def _rms_norm(site: Site, x: Symbol, shape: Sequence[int], weight: Any, eps: float | None) -> Any:
    return primitive("rms_norm")(*_rows(site, x, shape, (weight, 1)), eps=eps)


def _group_norm(
    site: Site, x: Symbol, weight: Any, bias: Any, _: int, channels: int, __: int, groups: int, eps: float
) -> Any:
    weight, bias = _or_neutral(site, weight, 1, channels), _or_neutral(site, bias, 0, channels)
    return primitive("group_norm")(x, weight, bias, num_groups=groups, eps=eps)


def _convolution(
    site: Site,
    x: Symbol,
    weight: Symbol,
    bias: Symbol | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Any:
    given: dict[str, Any] = {"self": x, "weight": weight, "bias": bias, "stride": stride, "padding": padding}
    given |= {"dilation": dilation, "groups": groups} | (
        {"output_padding": output_padding} if transposed else {}
    )
    return by_name(site, f"conv{'_transpose' * transposed}{len(x.shape) - 2}d", given, {})


def _scatter(site: Site, x: Symbol, dim: int, index: Symbol, source: Symbol | float, **options: Any) -> Any:
    if not isinstance(source, Symbol):
        source = site.trace.full(float(source), site.dtype, index.shape)
    return by_name(site, "scatter", {"self": x, "dim": dim, "index": index, "src": source} | options, {})


def _dropout(_: Site, x: Symbol, p: float, train: bool) -> Symbol:
    if train and p > 0:
        raise Error("it is random; call eval() on the module")
    return x


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": lambda a, b, alpha=1: a + _scaled(b, alpha),
    "sub": lambda a, b, alpha=1: a - _scaled(b, alpha),
    "rsub": lambda a, b, alpha=1: b - _scaled(a, alpha),
    "div": _divide,
    "pow": _power,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, most: _clamp(x, max=most),
    "elu": _elu,
    "_prelu_kernel": lambda x, weight: ops.where(x > 0, x, x * weight),
    "mm": matmul,
    "bmm": matmul,
}
_LOGIC: dict[str, Callable[..., Symbol]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": lambda a, b: ops.where(a, ~b, b),
    "not": operator.invert,
}

TRANSLATIONS: dict[str, Callable[..., Any]] = {
    **LAYOUTS,
    **{name: _arithmetic(function) for name, function in _ARITHMETIC.items()},
    **{name: _comparison(getattr(operator, name)) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{
        f"{kind}_{name}": _logical(function, masks_only=kind == "bitwise")
        for kind in ("logical", "bitwise")
        for name, function in _LOGIC.items()
    },
    "where": lambda site, mask, a, b: ops.where(_truth(mask), site.value(a), site.value(b)),
    "isnan": lambda _, x: ~ops.eq(as_float(x), as_float(x)),
    "isinf": lambda _, x: ops.eq(abs(as_float(x)), math.inf),
    "sum": _reduction("sum"),
    "amax": _reduction("amax"),
    "amin": _reduction("amax", -1),
    "any": _reduction("amax"),
    "all": _reduction("amax", -1),
    "max": _extreme(1),
    "min": _extreme(-1),
    "scatter": _scatter,
    "native_dropout": _dropout,
    "native_layer_norm": _layer_norm,
    "_fused_rms_norm": _rms_norm,
    "native_group_norm": _group_norm,
    "convolution": _convolution,
    "prims.var": _variance,
}
# PyTorch's decompositions end in its prims, many of which take what the ATen op of their name takes.
_ALIKE = "lt le gt ge eq ne where sum amax amin pow bitwise_and bitwise_or bitwise_xor bitwise_not"
TRANSLATIONS |= {f"prims.{name}": TRANSLATIONS[name] for name in _ALIKE.split()}
