"""check, assert_correct and bench."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from . import _core
from ._core import Error
from ._exchange import dtype_name, is_array, library_of
from ._frameworks import FRAMEWORKS, Function
from ._isolation import Isolated
from ._reference import Reference, name_of
from ._report import BenchReport, Report
from ._subject import Subject

Statements = Mapping[str, object] | Sequence[str] | str
Shape = int | str | Sequence[int]
File = str | os.PathLike[str]

_HIGHEST_ORDER = 3
# JAX compiles for each shape, so it gets a few telling ones in place of the checker's hundreds.
_JAX_SHAPES = {"elementwise": ["65539", "1", "0"], "rowwise": ["27x37", "4x1100", "1x1", "4096x8"]}


class Options(TypedDict, total=False):
    """The keywords of `check`, `assert_correct` and `bench`."""

    framework: str | None
    dtype: object
    reference: Function | None
    example_inputs: Any
    attrs: Statements | None
    device: object
    shapes: Sequence[Shape] | str | None
    strides: bool
    grad: int | None
    assume: Statements | None
    accept: File | Sequence[File] | None
    seed: int
    strict: bool
    isolate: bool
    timeout: float


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _statements(given: Statements | None) -> list[str]:
    def text(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value).removeprefix("torch.")

    if isinstance(given, Mapping):
        return [f"{key}={text(value)}" for key, value in given.items()]
    return _listed(given)


def _shapes(given: Any) -> list[str]:
    one_shape = isinstance(given, tuple) and all(isinstance(size, int) for size in given)
    shapes = [given] if one_shape else _listed(given)
    return ["x".join(map(str, _listed(shape))) or "scalar" for shape in shapes]


def _framework(given: str | None, examples: list[Any]) -> str:
    if given is None and examples:
        given = library_of(examples[0])
    elif given is None:
        loaded = [name for name in FRAMEWORKS if name != "numpy" and name in sys.modules]
        if len(loaded) > 1:
            raise Error(
                f"say with framework= whose arrays the function takes: {' and '.join(loaded)} are loaded"
            )
        given = loaded[0] if loaded else "numpy"
    name = {"pytorch": "torch", "paddlepaddle": "paddle"}.get(given.lower(), given.lower())
    if name not in FRAMEWORKS:
        raise Error(f"unknown framework '{given}'; the frameworks are {', '.join(FRAMEWORKS)}")
    return name


def _device(given: object, examples: list[Any]) -> str:
    if given is None:
        return "cuda" if any(example.__dlpack_device__()[0] == 2 for example in examples) else "cpu"
    name = {"gpu": "cuda", "cuda:0": "cuda"}.get(str(given).lower(), str(given).lower())
    if name not in ("cpu", "cuda"):
        raise Error(f"unknown device '{given}'; the devices are cpu and cuda")
    return name


class _Job:
    """The arguments, read: a subject, and a request for each dtype that needs its own graph."""

    def __init__(self, function: Function, op: str | None, options: Options, timed: bool = False) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(
                f"unknown keyword '{min(unknown)}'; the keywords are {', '.join(Options.__annotations__)}"
            )
        if not callable(function):
            raise TypeError(
                f"the first argument must be the function to check, not {type(function).__name__}"
            )
        if (op is None) == (options.get("reference") is None):
            raise Error("give either the name of an op or reference=")
        self.options = options
        self.grad = options.get("grad")
        if self.grad not in (None, *range(_HIGHEST_ORDER + 1)):
            raise Error(f"grad must be 0, 1, 2 or 3, not {self.grad!r}")
        self.seed = options.get("seed", 0)
        if not isinstance(self.seed, int) or not 0 <= self.seed < 2**63:
            raise Error(f"seed must be a whole number from 0 to 2^63 - 1, not {self.seed!r}")

        examples = _listed(options.get("example_inputs"))
        arrays = [example for example in examples if is_array(example)]
        framework = _framework(options.get("framework"), arrays)
        self.device = _device(options.get("device"), arrays)
        dtypes = [dtype_name(dtype) for dtype in _listed(options.get("dtype"))]
        attributes, shapes = _statements(options.get("attrs")), _shapes(options.get("shapes"))
        assume = _statements(options.get("assume"))
        name = name_of(function)

        if op is not None:
            declared = _core.declaration(op)
            differentiable = [name != "condition" for name in declared["inputs"]]
            if arrays:
                dtypes = dtypes or [dtype_name(arrays[-1].dtype)]
                shapes = shapes or _shapes(tuple(arrays[0].shape))
            if framework == "jax" and not shapes and not timed:
                shapes = _JAX_SHAPES.get(declared["form"], [])
            self.requests = [_core.Request(op, dtypes or ["f32"], attributes, shapes, assume)]
        else:
            if attributes or shapes:
                raise Error("attrs= and shapes= go with an op's name; a reference has its examples' shapes")
            reference = Reference(options["reference"], examples)
            function, differentiable = reference.fit(function), reference.differentiable
            each: list[Any] = dtypes or [None]
            self.requests = [reference.request(dtype, assume) for dtype in each]

        orders = self.grad if self.grad is not None else 1 if op is None or timed else _HIGHEST_ORDER
        strides = options.get("strides", True) and FRAMEWORKS[framework].strides
        self.subject = Subject(function, name, framework, self.device, differentiable, orders, strides)

    @contextlib.contextmanager
    def _hosted(self) -> Iterator[Subject | Isolated]:
        if self.options.get("isolate"):
            with Isolated(self.subject, self.options.get("timeout", 60.0)) as isolated:
                yield isolated
        else:
            yield self.subject

    def check(self, smoke: bool = False) -> Report:
        accepted = [Path(path).read_text(encoding="utf-8") for path in _listed(self.options.get("accept"))]
        for text in accepted:
            _core.validate_accepted(text)
        strict = bool(self.options.get("strict"))
        with self._hosted() as subject:
            gpu = subject.gpu_name() if self.device == "cuda" else ""
            reports = [
                request.check(subject, self.grad, self.seed, strict, smoke) for request in self.requests
            ]
        return Report(_core.conclude(reports, accepted, self.device, gpu))


def check(fn: Function, op: str | None = None, **options: Unpack[Options]) -> Report:
    """Checks the values and gradients of `fn` against the op of that name, or against `reference`.

    framework: "torch", "jax", "paddle" or "numpy"; by default the examples', or the one that is imported.
    dtype: one or several; by default the examples', or float32.
    reference, example_inputs: a function in `primcheck.ops`, or PyTorch code, and its arguments.
    attrs: the op's attributes, where `fn` does not compute the defaults.
    device: "cpu" or "cuda".
    shapes: the only shapes of the first input to try.
    strides: False to pass contiguous arrays only.
    grad: the highest order of gradient, which `fn` must then offer.
    assume: what `fn` takes for granted, such as {"finite": True, "range": (-10, 10)}.
    accept: files of known findings.
    seed: for the random inputs.
    strict: whether a warning fails.
    isolate, timeout: call `fn` in a child process, and allow each call that many seconds.
    """
    report = _Job(fn, op, options).check()
    if report.verdict == "skipped":
        raise Error(f"nothing was checked\n{report}")
    return report


def assert_correct(fn: Function, op: str | None = None, **options: Unpack[Options]) -> Report:
    """As `check`, but raises an AssertionError that holds the report if anything failed."""
    __tracebackhide__ = True
    report = check(fn, op, **options)
    if not report.ok:
        raise AssertionError(f"{name_of(fn)} is not correct\n\n{report}")
    return report


def bench(fn: Function, op: str | None = None, **options: Unpack[Options]) -> BenchReport:
    """Times `fn` and its backward pass beside primcheck's own. It takes the arguments of `check`."""
    job = _Job(fn, op, options, timed=True)
    if len(job.requests) > 1:
        raise Error("a reference is timed in one dtype at a time")
    if options.get("isolate"):
        for finding in job.check(smoke=True).findings:
            if finding.symptom in ("crash", "hang", "error"):
                raise Error(f"{job.subject.name} cannot be timed\n{finding}")
    return BenchReport(job.requests[0].bench(job.subject, job.device))
