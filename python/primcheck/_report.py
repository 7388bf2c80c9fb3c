"""What a check or a benchmark found. The extension lays out every form, from the report's JSON."""

import html
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

from . import _core

Verdict = Literal["pass", "warn", "fail", "skipped"]
_Record = TypeVar("_Record", "Finding", "Result", "Timing")


@dataclass(frozen=True)
class Sample:
    """One output element that shows a fault."""

    inputs: dict[str, float]
    output: str
    index: tuple[int, ...]
    got: float
    exact: float
    allowed: float


@dataclass(frozen=True, repr=False)
class Finding:
    op: str
    dtype: str
    pass_name: str
    severity: Literal["warn", "fail"]
    symptom: str
    probe: str
    count: int
    ranges: tuple[tuple[float, float], ...]
    sample: Sample | None
    smallest_shape: tuple[int, ...] | None
    detail: str
    cause: str
    assumption: str
    accepted: bool
    message: str

    def __repr__(self) -> str:
        lines = [
            f"{self.severity.upper()}  {self.op} {self.pass_name}  {self.dtype}",
            *self.message.split("\n"),
        ]
        return "\n      ".join(lines)


@dataclass(frozen=True)
class Result:
    """One pass (`forward`, `backward`, `backward2` or `backward3`) in one dtype."""

    op: str
    attributes: str
    dtype: str
    device: str
    subject: str
    pass_name: str
    verdict: Verdict
    inputs_checked: int
    worst_ulps: float
    resolution: float
    notes: list[str]
    findings: list[Finding] = field(repr=False)


@dataclass(frozen=True)
class Timing:
    op: str
    dtype: str
    shape: tuple[int, ...]
    pass_name: str
    subject: str
    seconds: float
    spread: float
    share_of_copy: float
    crowded: bool


def _record(kind: type[_Record], data: dict[str, Any], **made: Any) -> _Record:
    values = data | {"pass_name": data["pass"]} | made
    # JSON has no NaN or infinity, so those arrive as text.
    typed: dict[str, Any] = {
        f.name: float(values[f.name]) if f.type is float else values[f.name] for f in fields(kind)
    }
    return kind(**typed)


def _sample(data: dict[str, Any]) -> Sample:
    inputs = {each["name"]: float(each["value"]) for each in data["inputs"]}
    numbers = (float(data[key]) for key in ("got", "exact", "allowed"))
    return Sample(inputs, data["output"], tuple(data["index"]), *numbers)


def _result(data: dict[str, Any]) -> Result:
    findings = [
        _record(
            Finding,
            data | each,
            ranges=tuple((float(part["low"]), float(part["high"])) for part in each["ranges"]),
            smallest_shape=None if each["smallest_shape"] is None else tuple(each["smallest_shape"]),
            sample=each["sample"] and _sample(each["sample"]),
        )
        for each in data["findings"]
    ]
    return _record(Result, data, findings=findings)


class _Document:
    def __init__(self, json: str, page: Callable[[str], str]) -> None:
        self._json = json
        self._page = page

    def to_json(self) -> str:
        return self._json

    def to_html(self) -> str:
        return self._page(self._json)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self._json,)

    def _formats(self) -> dict[str, Callable[[], str]]:
        return {".json": self.to_json, ".html": self.to_html, ".txt": self.__repr__}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report in the format that the file's extension names."""
        formats = self._formats()
        if Path(path).suffix not in formats:
            raise _core.Error(f"cannot tell the format of '{path}'; end it in one of {', '.join(formats)}")
        Path(path).write_text(formats[Path(path).suffix](), encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" style="width:100%;height:32em;border:0;resize:vertical"></iframe>'


class Report(_Document):
    """The outcome of a check. It is true if nothing failed."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _core.report_html)
        data = json.loads(text)
        self.verdict: Verdict = data["verdict"]
        self.seconds: float = data["seconds"]
        self.results = [_result(each) for each in data["results"]]
        self.rules = [_result(each) for each in data["rules"]]
        found = [finding for result in self.rules + self.results for finding in result.findings]
        self.findings = sorted(found, key=lambda finding: (finding.accepted, finding.severity != "fail"))

    @property
    def ok(self) -> bool:
        return self.verdict in ("pass", "warn")

    def __bool__(self) -> bool:
        return self.ok

    def to_text(self, colour: bool = False) -> str:
        return _core.report_text(self._json, colour).rstrip("\n")

    def to_junit(self) -> str:
        return _core.report_junit(self._json)

    def to_known(self) -> str:
        """A line for each finding, as a file for `accept=` holds them."""
        return _core.report_known(self._json)

    def _formats(self) -> dict[str, Callable[[], str]]:
        return super()._formats() | {".xml": self.to_junit}

    def __repr__(self) -> str:
        return self.to_text()


class BenchReport(_Document):
    """The times of a function, beside those of primcheck's own forms of the op."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _core.bench_html)
        self.timings = [
            _record(Timing, each, shape=tuple(each["shape"])) for each in json.loads(text)["results"]
        ]

    def __repr__(self) -> str:
        return _core.bench_text(self._json).rstrip("\n")
