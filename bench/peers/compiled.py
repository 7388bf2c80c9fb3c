"""pc.compile."""

import functools
import time

import primcheck as pc

from .cases import Case
from .harness import Work
from .with_torch import tensors


def version(_: None) -> str:
    return f"primcheck {pc.__version__}"


def prepare(case: Case) -> Work:
    given = tensors(case)
    if not case.backward:
        return functools.partial(pc.compile(case.function(pc.ops)), *given[:-1])
    function = case.function(pc.ops)

    def both(*operands: object) -> object:
        result, pullback = pc.vjp(function, *operands[:-1])
        return result, pullback(operands[-1])

    return functools.partial(pc.compile(both), *given)


def compile_seconds(case: Case) -> float:
    given = tensors(case)[:-1]
    start = time.perf_counter()
    pc.compile(case.function(pc.ops))(*given)
    return time.perf_counter() - start
