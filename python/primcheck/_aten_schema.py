"""Maps an ATen op onto the declared op of the same name, argument by argument.

Declarations follow PyTorch's names, so a new op is traced by being declared. An argument that the declaration
lacks must have its default value, or the mapping is refused.
"""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core
from ._aten_site import Site, reshape
from ._core import Error, Symbol
from ._declared import primitive
from ._exchange import is_float

_AFFIXES = re.compile(r"^(_|special_|linalg_|native_)+|(2d)?_forward$|_with_indices$")
# ATen's name for an argument, and the others that a declaration may have for it.
_SYNONYMS = {
    "dims": ("dim",),
    "dim": ("dims",),
    "ord": ("p",),
    "indices": ("index",),
    "src": ("source",),
    "group": ("num_groups",),
}
# These are settled by the result's type, or leave the mathematics alone.
_IMMATERIAL = {"dtype", "keepdim", "half_to_float", "stable", "sorted", "sparse_grad", "momentum"}
_REDUCTIONS = ("none", "mean", "sum")


@functools.cache
def _declarations() -> dict[str, "_core.Declaration"]:
    """The structural primitives share names with ATen's ops, but not meanings."""
    ops = [op for op in _core.declarations() if not (op["primitive"] and op["form"] == "general")]
    named = {name: op for op in ops for name in (op["name"], *op["aliases"])}
    # Its defaults are the ends of the stored dtype's range, and the graph holds 16 bits in f32.
    named.pop("nan_to_num", None)
    return named


def declared(name: str) -> "_core.Declaration | None":
    return _declarations().get(name) or _declarations().get(_AFFIXES.sub("", name))


def _holds_symbols(value: object) -> bool:
    return isinstance(value, Symbol) or (isinstance(value, list | tuple) and any(map(_holds_symbols, value)))


def _as_attribute(name: str, value: Any, default: object) -> Any:
    if name == "reduction" and isinstance(value, int):
        return _REDUCTIONS[value]
    if isinstance(default, tuple) and isinstance(value, int):
        return [value]
    if isinstance(default, int) and isinstance(value, Sequence) and len(set(value)) == 1:
        return value[0]
    return float(value) if isinstance(default, float) and isinstance(value, int) else value


def _sorted_out(
    op: "_core.Declaration", given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The op's inputs, with None for one that is left out, and its attributes."""
    inputs: dict[str, Any] = {}
    attributes: dict[str, Any] = {}
    unnamed: list[tuple[str, Any]] = []
    for name, value in given.items():
        own = next(
            (n for n in (name, *_SYNONYMS.get(name, ())) if n in (*op["inputs"], *op["attributes"])), None
        )
        if own in op["inputs"]:
            inputs[own] = value
        elif own is None:
            unnamed.append((name, value))
        elif _holds_symbols(value):
            raise Error(f"{op['name']} takes a number for {own}, not a tensor")
        else:
            attributes[own] = _as_attribute(own, value, op["attributes"][own])
    free = [name for name in op["inputs"] if name not in inputs]
    for name, value in unnamed:
        required = name not in defaults
        if (
            free
            and (name in ("self", "input") or required)
            and (_holds_symbols(value) or op["form"] == "elementwise")
        ):
            inputs[free.pop(0)] = value
        elif name in _IMMATERIAL or value is None:
            continue
        elif _holds_symbols(value) or required or value != defaults[name]:
            raise Error(f"{op['name']} has no counterpart of {name}={value}")
    return [inputs.get(name) for name in op["inputs"]], attributes


def _promoted(site: Site, op: "_core.Declaration", place: int, x: Any) -> Any:
    """Masks and indices keep their dtypes."""
    if isinstance(x, list | tuple):
        return [_promoted(site, op, place, each) for each in x]
    if not isinstance(x, Symbol) or op["inputs"][place] in op["dtypes"]:
        return x
    return site.operand(x) if place == 0 or op["form"] == "elementwise" or is_float(x.dtype) else x


def by_name(site: Site, name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Any:
    """`given` has every argument of the schema, in order, and `defaults` those that have a default."""
    op = declared(name)
    if op is None:
        raise Error(f"primcheck has no op {name}")
    inputs, attributes = _sorted_out(op, given, defaults)
    if given.get("dim") is None and type(op["attributes"].get("dim")) is int:
        # With no axis, PyTorch works on the flattened input.
        inputs[0], attributes["dim"] = reshape(inputs[0], [math.prod(inputs[0].shape)]), 0
    if "return_indices" in op["attributes"]:
        attributes["return_indices"] = site.several
    while inputs[-1] is None:
        inputs.pop()
    operands = [_promoted(site, op, place, x) for place, x in enumerate(inputs)]
    return primitive(op["name"])(*operands, **{k: v for k, v in attributes.items() if v is not None})
