"""The functions of primcheck.ops and their stubs, both made from the ops' declarations.

`python -m primcheck stubs` prints the stub file.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _core


@dataclass(frozen=True)
class _Function:
    op: "_core.Declaration"
    name: str
    in_place: bool

    def summary(self) -> str:
        written = f" Written over {self.op['inputs'][0]}." if self.in_place else ""
        return f"{self.op['summary']}.{written}"

    def doc(self) -> str:
        # inspect.signature reads this first line, and takes only literals.
        defaults = [f"{k}={'1e999' if v == math.inf else repr(v)}" for k, v in self.op["attributes"].items()]
        parameters = self.op["inputs"] + defaults + ([] if self.in_place else ["*", "out=None"])
        return f"{self.name}({', '.join(parameters)})\n--\n\n{self.summary()}"

    def stub(self) -> str:
        inputs = self.op["inputs"]
        takes_numbers = self.op["form"] == "elementwise" and len(inputs) > 1
        parameters = [
            f"{name}: _Array{' | float' if takes_numbers and (place > 0 or not self.in_place) else ''}"
            for place, name in enumerate(inputs)
        ]
        for name, value in self.op["attributes"].items():
            kind = {tuple: "int | Sequence[int]", type(None): "float | None"}.get(type(value))
            shown = "..." if value == math.inf else repr(value).replace("'", '"')
            parameters.append(f"{name}: {kind or type(value).__name__} = {shown}")
        if not self.in_place:
            parameters += ["*", "out: _Array | None = None"]
        return f'def {self.name}({", ".join(parameters)}) -> _Array:\n    """{self.summary()}"""\n'


def _functions() -> Iterator[tuple[_Function, list[str]]]:
    for op in _core.declarations():
        if op["inputs"]:
            yield _Function(op, op["name"], False), op["aliases"]
        if op["in_place"]:
            yield _Function(op, op["name"] + "_", True), [alias + "_" for alias in op["aliases"]]


def functions() -> dict[str, Callable[..., Any]]:
    made: dict[str, Callable[..., Any]] = {}
    for function, aliases in _functions():
        native = _core.function(function.op["name"], function.name, function.in_place, function.doc())
        made |= dict.fromkeys([function.name, *aliases], native)
    return made


@functools.cache
def primitive(name: str) -> Callable[..., Any]:
    """The op exactly as it is declared, where primcheck.ops gives it PyTorch's signature."""
    return _core.function(name, name, False, "")


def stubs() -> str:
    head = (
        "# Made by `python -m primcheck stubs`.\n# fmt: off\n# ruff: noqa: E501\n"
        "from collections.abc import Sequence\nfrom typing import TypeVar\n\n"
        '_Array = TypeVar("_Array")\n'
    )
    parts = [f.stub() + "".join(f"{alias} = {f.name}\n" for alias in aliases) for f, aliases in _functions()]
    return "\n".join([head, *parts])
