"""A call's arguments, as a flat list of arrays and a frame that puts them back in their places."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._exchange import is_array


@dataclass(frozen=True)
class _Slot:
    place: int


def _mapped(value: Any, name: str, change: Callable[[Any, str], Any]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_mapped(item, f"{name}{i}", change) for i, item in enumerate(value))
    if type(value) is dict:
        return {key: _mapped(item, f"{name}_{key}", change) for key, item in value.items()}
    return change(value, name)


def _positional_names(function: object, count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()  # type: ignore[arg-type]
    except (TypeError, ValueError):
        parameters = {}.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return (names + [f"x{i}" for i in range(len(names), count)])[:count]


@dataclass(frozen=True)
class Frame:
    positional: list[Any]
    keywords: dict[str, Any]
    names: list[str]  # of the arrays
    constants: list[object]

    def filled(self, arrays: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        def fill(value: Any, _: str) -> Any:
            return arrays[value.place] if isinstance(value, _Slot) else value

        return _mapped(self.positional, "", fill), _mapped(self.keywords, "", fill)


def take_apart(
    function: object, positional: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Frame, list[Any]]:
    """Arrays are found inside tuples, lists and dicts too, and are named after the function's parameters."""
    arrays: list[Any] = []
    names: list[str] = []
    constants: list[object] = []

    def take(value: Any, name: str) -> Any:
        if not is_array(value):
            constants.append(value)
            return value
        arrays.append(value)
        names.append(name)
        return _Slot(len(arrays) - 1)

    named = zip(positional, _positional_names(function, len(positional)), strict=True)
    frame = Frame(
        [_mapped(value, name, take) for value, name in named],
        {name: _mapped(value, name, take) for name, value in keywords.items()},
        names,
        constants,
    )
    return frame, arrays
