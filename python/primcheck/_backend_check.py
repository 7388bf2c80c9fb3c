"""A backend made of Python functions, and the conformance run of any backend."""

import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from . import _core
from ._check import File, Shape, Statements, _listed, _shapes, _statements
from ._core import Error, Graph
from ._exchange import dtype_name
from ._lower import Functions, Target, interpret, names, native
from ._report import BenchReport, Report

_FROM_DLPACK = {"numpy": "numpy", "torch": "torch", "jax": "jax.numpy", "paddle": "paddle"}


class Backend(Protocol):
    """What `check` and `bench` take."""

    target: Target
    framework: str  # whose arrays it takes: "numpy", "torch", "jax" or "paddle"

    def compile(self, graph: Graph) -> Callable[..., Sequence[Any]]:
        """A function from the graph's inputs to a list of its outputs. Named sizes vary from call to call."""


class FunctionBackend:
    """A backend that is a function for each op it has, called as `interpret` does.

    ulps: by op, the most that its function errs.
    """

    def __init__(
        self,
        functions: Functions,
        framework: str = "numpy",
        *,
        ulps: Mapping[str, float] | None = None,
        name: str = "backend",
    ) -> None:
        self.functions = {_core.declaration(op)["name"]: function for op, function in functions.items()}
        declared = {_core.declaration(op)["name"]: float(most) for op, most in (ulps or {}).items()}
        if stray := declared.keys() - self.functions.keys():
            raise Error(f"{min(stray)}: it is in ulps, but has no function")
        lines = [f"has {op}" + (f" ulps={declared[op]!r}" if op in declared else "") for op in self.functions]
        self.target = Target.parse("\n".join(lines), name)
        self.framework = framework

    def compile(self, graph: Graph) -> Callable[..., Sequence[Any]]:
        return functools.partial(interpret, _core.simplified(graph), self.functions)


def _compiler(backend: Backend) -> Callable[[Graph], Callable[..., list[Any]]]:
    if backend.framework not in _FROM_DLPACK:
        raise Error(f"unknown framework '{backend.framework}'; the frameworks are {', '.join(_FROM_DLPACK)}")
    library = importlib.import_module(_FROM_DLPACK[backend.framework])

    def compiled(graph: Graph) -> Callable[..., list[Any]]:
        function = backend.compile(graph)

        def run(buffers: list[_core.Buffer]) -> list[Any]:
            arrays = map(library.from_dlpack, buffers)
            if backend.framework != "numpy":
                return list(function(*arrays))
            # Infinities and NaNs are among the inputs by design. A result may be a scalar, or read-only.
            with library.errstate(all="ignore"):
                return [library.array(result) for result in function(*arrays)]

        return run

    return compiled


def _trial(backend: Backend | Target | File, timeout: float = 60) -> _core.BackendTrial:
    if isinstance(backend, str | os.PathLike):
        start = (
            "import os, sys; sys.path[:] = sys.argv[1].split(os.pathsep); from primcheck import _core; "
            "_core.host_library(*map(int, sys.argv[2:]))"
        )
        return _core.BackendTrial(
            os.fspath(backend), [sys.executable, "-c", start, os.pathsep.join(sys.path)], timeout
        )
    if isinstance(backend, Target):
        return _core.BackendTrial(native(backend), None)
    if not all(hasattr(backend, part) for part in ("target", "framework", "compile")):
        raise TypeError(
            "a backend is a library's path, a Target, or an object with target, framework and compile, "
            f"such as FunctionBackend; not {type(backend).__name__}"
        )
    return _core.BackendTrial(native(backend.target), _compiler(backend))


def target_of(library: File) -> Target:
    """The target of the backend in a shared library."""
    return Target(_trial(library).target)


def check(
    backend: Backend | Target | File,
    ops: str | Iterable[str] = (),
    *,
    dtype: object = "float32",
    attrs: Statements | None = None,
    shapes: Sequence[Shape] | str | None = None,
    grad: int | None = None,
    assume: Statements | None = None,
    accept: File | Sequence[File] | None = None,
    seed: int = 0,
    strict: bool = False,
    quick: bool = False,
    smoke: bool = False,
    timeout: float = 60,
) -> Report:
    """Checks each primitive, then each composite and gradient; or just `ops`.

    A shared library runs in child processes. For a Target, primcheck's own kernels stand in for the backend.
    smoke: make only ordinary calls, at `shapes` and at a general op's examples.
    The other keywords are as in primcheck.check.
    """
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise Error(f"seed must be a whole number from 0 to 2^63 - 1, not {seed!r}")
    accepted = [Path(path).read_text(encoding="utf-8") for path in _listed(accept)]
    for text in accepted:
        _core.validate_accepted(text)
    dtypes = [dtype_name(each) for each in _listed(dtype)]
    found = _trial(backend, timeout).check(
        names(ops),
        dtypes,
        _statements(attrs),
        _shapes(shapes),
        _statements(assume),
        grad,
        seed,
        strict,
        quick,
        smoke,
    )
    report = Report(_core.conclude([found], accepted, "cpu", ""))
    if report.verdict == "skipped":
        raise Error(f"nothing was checked\n{report}")
    return report


def bench(
    backend: Backend | Target | File,
    ops: str | Iterable[str] = (),
    *,
    dtype: object = "float32",
    attrs: Statements | None = None,
    shapes: Sequence[Shape] | str | None = None,
) -> BenchReport:
    """Times the backend beside primcheck's own. A Python backend's time includes copying its operands."""
    dtypes = [dtype_name(each) for each in _listed(dtype)]
    return BenchReport(_trial(backend).bench(names(ops), dtypes, _statements(attrs), _shapes(shapes)))
