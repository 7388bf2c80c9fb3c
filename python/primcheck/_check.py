"""check, assert_correct and bench."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from . import _core, ops
from ._arguments import take_apart
from ._core import Error
from ._exchange import dtype_name, is_float, library_of
from ._frameworks import FRAMEWORKS, Function
from ._isolation import Isolated
from ._reference import Flattened, Plan, Reference, name_of
from ._report import BenchReport, Finding, Report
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
    example_kwargs: Mapping[str, Any] | None
    sample: bool
    attrs: Statements | None
    device: object
    shapes: Sequence[Shape] | str | None
    strides: bool
    grad: int | None
    assume: Statements | None
    accept: File | Sequence[File] | None
    seed: int
    strict: bool
    quick: bool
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


def _examples(options: Options) -> tuple[list[Any], dict[str, Any]]:
    given, keywords = options.get("example_inputs"), dict(options.get("example_kwargs") or {})
    return ([], dict(given) | keywords) if isinstance(given, Mapping) else (_listed(given), keywords)


def _with_attributes(op: str, given: Statements | None) -> Function:
    """An op that has no one shape of its own, as a reference."""
    pairs = given if isinstance(given, Mapping) else dict(text.partition("=")[::2] for text in _listed(given))
    return functools.partial(getattr(ops, _core.declaration(op)["name"]), **pairs)


def _misfire(report: Report) -> Finding | None:
    """A call that gave no results to judge."""
    return next(
        (f for f in report.findings if f.symptom in ("crash", "hang", "error", "out_of_bounds")), None
    )


class _Job:
    """The arguments, read: a subject, and a plan for each dtype that needs its own graph."""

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

        self.timeout = options.get("timeout", 60.0)
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout <= 1e6:
            raise Error(f"timeout must be a number of seconds, above 0 and up to 1e6, not {self.timeout!r}")

        reference = options.get("reference")
        frame, arrays = take_apart(function if reference is None else reference, *_examples(options))
        framework = _framework(options.get("framework"), arrays)
        self.device = _device(options.get("device"), arrays)
        dtypes = [dtype_name(dtype) for dtype in _listed(options.get("dtype"))]
        attributes, shapes = _statements(options.get("attrs")), _shapes(options.get("shapes"))
        assume = _statements(options.get("assume"))
        name = name_of(function)

        if op is not None and arrays and _core.declaration(op)["form"] == "general":
            reference, attributes = _with_attributes(op, options.get("attrs")), []
        if op is not None and reference is None:
            if arrays:
                dtypes = dtypes or [d for d in (dtype_name(a.dtype) for a in arrays) if is_float(d)][:1]
                shapes = shapes or _shapes(tuple(arrays[0].shape))
            if len(arrays) == len(_core.declaration(op)["inputs"]) and (frame.constants or frame.keywords):
                function = Flattened(function, frame)
            elif frame.keywords:
                function = functools.partial(function, **frame.keywords)
            if framework == "jax" and not shapes and not timed:
                shapes = _JAX_SHAPES.get(_core.declaration(op)["form"], [])
            self.plans = [Plan(_core.Request(op, dtypes or ["f32"], attributes, shapes, assume))]
        else:
            if attributes or shapes:
                raise Error("attrs= and shapes= go with an op's name; a reference has its examples' shapes")
            traced = Reference(reference, frame, arrays)
            function = traced.fit(function)
            each: list[Any] = dtypes or [None]
            self.plans = [
                traced.plan(dtype, assume, options.get("sample", True) and not timed) for dtype in each
            ]

        orders = (
            self.grad if self.grad is not None else 1 if reference is not None or timed else _HIGHEST_ORDER
        )
        self.strides = options.get("strides", True) and FRAMEWORKS[framework].strides
        differentiable = self.plans[0].request.differentiable
        self.subject = Subject(function, name, framework, self.device, differentiable, orders, self.strides)

    @contextlib.contextmanager
    def _hosted(self) -> Iterator[Subject | Isolated]:
        if self.options.get("isolate"):
            with Isolated(self.subject, self.timeout) as isolated:
                yield isolated
        else:
            yield self.subject

    def _run(
        self, request: _core.Request, subject: Subject | Isolated, offered: int, smoke: bool, note: str = ""
    ) -> str:
        strict, quick = bool(self.options.get("strict")), bool(self.options.get("quick"))
        return request.check(
            subject,
            offered=offered,
            grad=self.grad,
            seed=self.seed,
            strict=strict,
            smoke=smoke,
            quick=quick,
            note=note,
        )

    def _carry_out(self, plan: Plan, subject: Subject | Isolated, smoke: bool) -> list[str]:
        if plan.sample is not None and _misfire(Report(self._run(plan.sample, subject, 0, True))) is None:
            offered = plan.sample.highest_order(subject)
            note = f"the probes ran on a sample of the examples' rows, of shape {list(plan.sample_shape)}"
            try:
                whole = [self._run(plan.request, subject, offered, True)]
                note += ", and one call on random inputs at the full size"
            except _core.TooLarge:
                whole = []
                note += "; the full size was not tried, because its reference is beyond the memory budget"
            subject.strides = self.strides
            return [self._run(plan.sample, subject, offered, smoke, note), *whole]
        # Gaps would double the operands' memory.
        subject.strides = self.strides and not plan.large
        note = "inputs this large were tried contiguous only" if subject.strides != self.strides else ""
        return [self._run(plan.request, subject, plan.request.highest_order(subject), smoke, note)]

    def check(self, smoke: bool = False) -> Report:
        accepted = [Path(path).read_text(encoding="utf-8") for path in _listed(self.options.get("accept"))]
        for text in accepted:
            _core.validate_accepted(text)
        with self._hosted() as subject:
            gpu = subject.gpu_name() if self.device == "cuda" else ""
            reports = [report for plan in self.plans for report in self._carry_out(plan, subject, smoke)]
        return Report(_core.conclude(reports, accepted, self.device, gpu))


def check(fn: Function, op: str | None = None, **options: Unpack[Options]) -> Report:
    """Checks the values and gradients of `fn` against the op of that name, or against `reference`.

    framework: "torch", "jax", "paddle" or "numpy"; by default the examples', or the one that is imported.
    dtype: one or several; by default the examples', or float32.
    reference, example_inputs: a function in `primcheck.ops`, or PyTorch code, and its arguments.
    example_kwargs: its keyword arguments.
    sample: False never to call `fn` on fewer rows than a very large example has.
    attrs: the op's attributes, where `fn` does not compute the defaults.
    device: "cpu" or "cuda".
    shapes: the only shapes of the first input to try.
    strides: False to pass contiguous arrays only.
    grad: the highest order of gradient, which `fn` must then offer.
    assume: what `fn` takes for granted, such as {"finite": True, "range": (-10, 10)}.
    accept: files of known findings.
    seed: for the random inputs.
    strict: whether a warning fails.
    quick: every probe, but on thousands of values rather than millions.
    isolate, timeout: call `fn` in a child process, and allow each call that many seconds.
    """
    __tracebackhide__ = True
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
    if len(job.plans) > 1:
        raise Error("a reference is timed in one dtype at a time")
    if options.get("isolate") and (finding := _misfire(job.check(smoke=True))):
        raise Error(f"{job.subject.name} cannot be timed\n{finding}")
    request = job.plans[0].request
    return BenchReport(request.bench(job.subject, request.highest_order(job.subject), job.device))
