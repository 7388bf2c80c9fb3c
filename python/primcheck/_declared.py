"""The functions of primcheck.ops and their stubs, both made from the ops' declarations."""

import functools
import keyword
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _core

_ANNOTATIONS = {"tuple": "int | Sequence[int] | None", "dtype": "object"}


def _literal(value: object, infinity: str) -> str:
    if isinstance(value, float) and math.isinf(value):
        return infinity if value > 0 or infinity == "..." else f"-{infinity}"
    return repr(value).replace("'", '"')


@dataclass(frozen=True)
class Function:
    op: "_core.Declaration"
    in_place: bool

    @property
    def names(self) -> list[str]:
        return [name + "_" * self.in_place for name in (self.op["name"], *self.op["aliases"])]

    def summary(self) -> str:
        written = f" Written over {self.op['inputs'][0]}." if self.in_place else ""
        return f"{self.op['summary']}.{written}"

    def parameters(self, infinity: str) -> list[str]:
        inputs = [name + "=None" * (name in self.op["optional"]) for name in self.op["inputs"]]
        return inputs + [f"{k}={_literal(v, infinity)}" for k, v in self._attributes().items()]

    def doc(self) -> str:
        # inspect.signature reads this first line, and takes only literals.
        parameters = self.parameters("1e999") + ([] if self.in_place else ["*", "out=None"])
        head = f"{self.names[0]}({', '.join(parameters)})\n--"
        return "\n\n".join(filter(None, [head, self.summary(), self.op["notes"]]))

    def stub(self) -> str:
        op = self.op
        parameters = [self._annotated(place, name) for place, name in enumerate(op["inputs"])]
        for name, value in self._attributes().items():
            kind = op["attribute_kinds"][name]
            annotation = _ANNOTATIONS.get(kind, kind + " | None" * (value is None))
            parameters.append(f"{name}: {annotation} = {_literal(value, '...')}")
        array = "_Array" if op["inputs"] else "Any"
        count = len(op["results"])
        result = f"tuple[{', '.join([array] * count)}]" if count > 1 else array
        if _core.gives_list(op["name"]):
            result = f"tuple[{array}, ...]"
        if _core.has_results_flag(op["name"]):
            result = "Any"
        if not self.in_place:
            parameters += ["*", f"out: {result} | None = None"]
        name, *aliases = self.names
        text = self.summary().replace("\\", "\\\\").replace('"', "'")
        head = f'def {name}({", ".join(parameters)}) -> {result}:\n    """{text}"""\n'
        return head + "".join(f"{alias} = {name}\n" for alias in aliases)

    def _attributes(self) -> dict[str, object]:
        """A signature cannot show a name such as `lambda`, nor therefore those after it."""
        shown = {}
        for name, value in self.op["attributes"].items():
            if keyword.iskeyword(name):
                break
            shown[name] = value
        return shown

    def _annotated(self, place: int, name: str) -> str:
        op = self.op
        kind = "Sequence[_Array]" if name in op["repeated"] else "_Array"
        if op["form"] == "elementwise" and len(op["inputs"]) > 1 and (place > 0 or not self.in_place):
            kind += " | float"
        return f"{name}: {kind}" + " | None = None" * (name in op["optional"])


def _functions() -> Iterator[Function]:
    for op in _core.signatures():
        yield Function(op, False)
        if op["in_place"]:
            yield Function(op, True)


def functions() -> dict[str, Callable[..., Any]]:
    made: dict[str, Callable[..., Any]] = {}
    for function in _functions():
        native = _core.function(function.op["name"], function.names[0], function.in_place, function.doc())
        made |= dict.fromkeys(function.names, native)
    return made


@functools.cache
def primitive(name: str) -> Callable[..., Any]:
    """The op exactly as it is declared, where primcheck.ops gives it PyTorch's signature."""
    return _core.primitive(name)


def stubs() -> str:
    head = (
        "# Made by `python -m primcheck generate`.\n# fmt: off\n# ruff: noqa: E501\n"
        "from collections.abc import Sequence\nfrom typing import Any, TypeVar\n\n"
        '_Array = TypeVar("_Array")\n'
    )
    return "\n".join([head, *(function.stub() for function in _functions())])
