"""The ATen ops that make, view and index tensors. Each takes its site, and then the op's own arguments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from . import ops
from ._aten_site import Site, as_float, broadcast, convert, reshape
from ._core import Error, Symbol
from ._declared import primitive


def _window(x: Symbol, dim: int, start: int, step: int, size: int) -> Symbol:
    def along(value: int, others: Sequence[int]) -> list[int]:
        return [value if axis == dim % len(x.shape) else other for axis, other in enumerate(others)]

    rank = len(x.shape)
    window: Symbol = primitive("slice")(
        x, along(start, [0] * rank), along(step, [1] * rank), along(size, x.shape)
    )
    return window


def _slice(site: Site, x: Symbol, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Symbol:
    return _window(x, dim, slice(start, end).indices(x.shape[dim])[0], step, site.shape[dim])


def _split(_: Site, x: Symbol, sizes: Sequence[int] | int, dim: int = 0) -> list[Symbol]:
    if isinstance(sizes, int):
        sizes = [min(sizes, x.shape[dim] - start) for start in range(0, x.shape[dim], sizes or 1)] or [0]
    return [_window(x, dim, sum(sizes[:i]), 1, size) for i, size in enumerate(sizes)]


def _permute(_: Site, x: Symbol, dims: Sequence[int]) -> Any:
    return primitive("transpose")(x, [dim % len(dims) for dim in dims]) if len(dims) > 1 else x


def _transpose(site: Site, x: Symbol, a: int = 0, b: int = -1) -> Any:
    dims = list(range(len(x.shape) or 1))
    dims[a], dims[b] = dims[b], dims[a]
    return _permute(site, x, dims)


def _broadcast_in_dim(site: Site, x: Symbol, shape: Sequence[int], places: Sequence[int]) -> Symbol:
    sizes = dict(zip(places, x.shape, strict=True))
    return broadcast(reshape(x, [sizes.get(axis, 1) for axis in range(len(shape))]), site.shape)


def _cat(site: Site, parts: Sequence[Symbol], dim: int = 0) -> Symbol:
    filled = [site.value(part) for part in parts if math.prod(part.shape) > 0]
    return site.trace.concat(filled, dim) if filled else site.full(0)


def _pad(site: Site, x: Symbol, widths: Sequence[int], value: float = 0) -> Any:
    start = [0] * len(x.shape)
    for axis, before, after in zip(range(-1, -len(x.shape) - 1, -1), widths[::2], widths[1::2], strict=False):
        start[axis] = max(before, 0)
        if before < 0 or after < 0:
            x = _window(x, axis, max(-before, 0), 1, x.shape[axis] + min(before, 0) + min(after, 0))

    def placed(part: Symbol) -> Any:
        return primitive("pad")(part, start, [1] * len(start), site.shape)

    return (
        placed(x) if value == 0 else ops.where(placed(site.trace.full(1, "bool", x.shape)), placed(x), value)
    )


def _cut_to(x: Symbol, shape: Sequence[int], whole_axis: int | None = None) -> Symbol:
    for axis, size in enumerate(shape):
        if axis != whole_axis and size != x.shape[axis]:
            x = _window(x, axis, 0, 1, size)
    return x


def _gather(_: Site, x: Symbol, dim: int, index: Symbol, sparse_grad: bool = False) -> Any:
    x, index = (reshape(each, each.shape or (1,)) for each in (x, index))
    return primitive("gather")(_cut_to(x, index.shape, dim % len(x.shape)), convert(index, "int64"), dim)


def _scatter_add(_: Site, x: Symbol, dim: int, index: Symbol, source: Symbol) -> Any:
    return primitive("scatter_add")(x, convert(index, "int64"), _cut_to(source, index.shape), dim)


def _spread(x: Symbol, dim: int, index: Symbol) -> Symbol:
    """An index of whole slices of x, as gather and scatter_add take it."""
    count = math.prod(index.shape)
    column = reshape(convert(index, "int64"), [count if axis == dim else 1 for axis in range(len(x.shape))])
    return broadcast(column, (*x.shape[:dim], count, *x.shape[dim + 1 :]))


def _select(site: Site, x: Symbol, dim: int, index: Symbol) -> Symbol:
    """The slices of x along dim, for an index of any shape."""
    x = reshape(x, x.shape or (1,))
    dim %= len(x.shape)
    return site.shaped(primitive("gather")(x, _spread(x, dim, index), dim))


def _reversed(site: Site, x: Symbol, dims: Sequence[int]) -> Symbol:
    for dim in dims:
        x = _select(site, x, dim, x.shape[dim] - 1 - as_float(site.trace.iota(x.shape[dim])))
    return x


def _unfold(site: Site, x: Symbol, dim: int, size: int, step: int) -> Any:
    dim %= len(x.shape)
    starts, within = (as_float(site.trace.iota(count)) for count in (site.shape[dim], size))
    windows = primitive("gather")(
        x, _spread(x, dim, reshape(starts * step, (*starts.shape, 1)) + within), dim
    )
    windows = reshape(windows, (*site.shape[: dim + 1], size, *x.shape[dim + 1 :]))
    return _permute(site, windows, [*range(dim + 1), *range(dim + 2, len(site.shape)), dim + 1])


def _embedding(
    site: Site, table: Symbol, index: Symbol, padding_idx: int = -1, by_frequency: bool = False, *_: Any
) -> Symbol:
    if by_frequency:
        raise Error("scale_grad_by_freq is not traced")
    rows = _select(site, table, 0, index)
    if padding_idx < 0:
        return rows
    is_padding = reshape(ops.eq(as_float(index), padding_idx), (*index.shape, 1))
    return ops.where(is_padding, ops.stop_gradient(rows), rows)


def _as_one_axis(
    site: Site, x: Symbol, indices: Sequence[Symbol | None]
) -> tuple[Symbol, int, Symbol, list[int]]:
    """x with its indexed axes as one, that axis, the index along it, and the new order of x's axes."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if any(index.dtype in ("bool", "u8") for index in given.values()):
        raise Error("an index that is a mask is not traced; use torch.where")
    first = min(given) if max(given) - min(given) + 1 == len(given) else 0
    others = [axis for axis in range(len(x.shape)) if axis not in given]
    order = [*others[:first], *given, *others[first:]]
    joint: Any = None
    for dim, index in given.items():
        place = ops.where(as_float(index) < 0, as_float(index) + x.shape[dim], as_float(index))
        joint = place if joint is None else joint * x.shape[dim] + place
    sizes = [x.shape[axis] for axis in others]
    sizes.insert(first, math.prod(x.shape[dim] for dim in given))
    return reshape(x if order == sorted(order) else _permute(site, x, order), sizes), first, joint, order


def _index(site: Site, x: Symbol, indices: Sequence[Symbol | None]) -> Symbol:
    return _select(site, *_as_one_axis(site, x, indices)[:3])


def _index_put(
    site: Site, x: Symbol, indices: Sequence[Symbol | None], values: Symbol, accumulate: bool = False
) -> Any:
    values = site.value(values)
    if len(indices) == 1 and (mask := indices[0]) is not None and mask.dtype == "bool" and not values.shape:
        mask = reshape(mask, mask.shape + (1,) * (len(x.shape) - len(mask.shape)))
        return ops.where(mask, x + values if accumulate else values, x)
    joined, dim, index, order = _as_one_axis(site, x, indices)
    places = _spread(joined, dim, index)
    full = (*joined.shape[:dim], *index.shape, *joined.shape[dim + 1 :])
    source = reshape(
        broadcast(reshape(values, values.shape[-len(full) :] if full else ()), full), places.shape
    )
    base = as_float(joined)
    if not accumulate:
        ones, zeros = (
            site.trace.full(n, "float32", shape) for n, shape in [(1, places.shape), (0, joined.shape)]
        )
        base = ops.where(primitive("scatter_add")(zeros, places, ones, dim) > 0, 0, base)
    put = reshape(
        primitive("scatter_add")(base, places, as_float(source), dim), [x.shape[axis] for axis in order]
    )
    return _permute(site, put, [order.index(axis) for axis in range(len(order))])


def _slice_scatter(
    site: Site, x: Symbol, part: Symbol, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    starts, steps = [0] * len(x.shape), [1] * len(x.shape)
    starts[dim], steps[dim] = slice(start, end).indices(x.shape[dim])[0], step
    inside, placed = (
        primitive("pad")(each, starts, steps, x.shape)
        for each in (site.trace.full(1, "bool", part.shape), site.value(part))
    )
    return ops.where(inside, placed, x)


def _select_scatter(site: Site, x: Symbol, part: Symbol, dim: int, index: int) -> Any:
    sizes = list(x.shape)
    sizes[dim] = 1
    return _slice_scatter(site, x, reshape(part, sizes), dim, index)


def _count(site: Site, start: float, step: float) -> Symbol:
    places = site.trace.iota(site.shape[0])
    return places if (start, step) == (0, 1) else convert(places, "float64") * step + start


def _arange(site: Site, *bounds: float, **_: Any) -> Symbol:
    return _count(site, bounds[0] if len(bounds) > 1 else 0, bounds[2] if len(bounds) > 2 else 1)


def _each(names: str, translation: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names.split(), translation)


LAYOUTS: dict[str, Callable[..., Any]] = {
    **_each(
        "clone alias _to_copy lift_fresh lift_fresh_copy view _unsafe_view _reshape_alias squeeze unsqueeze "
        "prims.convert_element_type prims.clone prims.view_of prims.squeeze prims.reshape prims.split_dim "
        "prims.collapse_view prims.collapse",
        lambda _, x, *__, **___: x,
    ),
    **_each("full full_like fill", lambda site, _, value, **__: broadcast(site.value(value), site.shape)),
    **_each(
        "zero zeros zeros_like new_zeros empty empty_like new_empty empty_strided empty_permuted",
        lambda site, *_, **__: site.full(0),
    ),
    **_each("ones ones_like new_ones", lambda site, *_, **__: site.full(1)),
    "new_full": lambda site, _, __, value, **___: site.full(value),
    "scalar_tensor": lambda site, value, **_: site.full(value),
    "arange": _arange,
    "prims.iota": lambda site, _, start, step, **__: _count(site, start, step),
    "detach": lambda _, x: ops.stop_gradient(x),
    "copy": lambda site, _, source, *__: broadcast(source, site.shape),
    "expand": lambda site, x, *_, **__: broadcast(x, site.shape),
    "prims.broadcast_in_dim": _broadcast_in_dim,
    **_each("permute prims.transpose", _permute),
    **_each("transpose t", _transpose),
    "slice": _slice,
    "select": lambda _, x, dim, index: _window(x, dim, index % x.shape[dim], 1, 1),
    **_each("split split_with_sizes unsafe_split", _split),
    "unbind": lambda site, x, dim=0: _split(site, x, 1, dim),
    **_each("cat prims.cat", _cat),
    "prims.rev": _reversed,
    "unfold": _unfold,
    "constant_pad_nd": _pad,
    "slice_scatter": _slice_scatter,
    "select_scatter": _select_scatter,
    "gather": _gather,
    "scatter_add": _scatter_add,
    "index_select": _select,
    **_each("index _unsafe_index", _index),
    **_each("index_put _unsafe_index_put", _index_put),
    "embedding": _embedding,
}
