"""Cuts large examples down to their first rows, on which all the probes are affordable."""

import math
from collections.abc import Sequence
from typing import Any

from ._exchange import dtype_name, is_float

LARGE_FROM = 1 << 25  # elements of one example
_AIM = 1 << 19
_MOST = 1 << 22
_LARGEST_TILE = 128


def is_large(arrays: Sequence[Any]) -> bool:
    return any(math.prod(array.shape) >= LARGE_FROM for array in arrays)


def _smaller(size: int, rest: int) -> int:
    """A kernel may count on whole tiles, so the new size keeps the old one's factors of two."""
    tile = math.gcd(size, _LARGEST_TILE)
    while tile > 2 and tile * rest > _MOST:
        tile //= 2
    return min(size, max(_AIM // (tile * rest), 1 if tile > 1 else 3) * tile)


def first_rows(arrays: Sequence[Any], constants: Sequence[object]) -> list[Any] | None:
    """Shortens the largest array's leading axes, and the same axes of the others.

    None if a number among the arguments may be a size that would change.
    """
    old = max((tuple(array.shape) for array in arrays), key=math.prod)
    new = list(old)
    for axis in range(max(len(old) - 1, 1)):
        if math.prod(new) > _AIM:
            new[axis] = _smaller(old[axis], math.prod(new) // old[axis])
    cut = [axis for axis, size in enumerate(old) if new[axis] != size]
    sizes = {size for axis in cut for size in (old[axis], math.prod(old[: axis + 1]))} | {math.prod(old)}
    if not cut or any(isinstance(constant, int) and constant in sizes for constant in constants):
        return None

    def shortened(array: Any) -> Any:
        shape = tuple(array.shape)
        is_weight = len(old) > 1 and shape == old[-1:] and is_float(dtype_name(array.dtype))
        if is_weight or not shape:
            return array
        return array[
            tuple(
                slice(new[axis] if axis in cut and size == old[axis] else size)
                for axis, size in enumerate(shape)
            )
        ]

    return [shortened(array) for array in arrays]
