"""torch.compile."""

import functools
import time

import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

from .cases import Case
from .harness import Work
from .with_torch import ops, tensors


def version(_: None) -> str:
    # It falls back to scalar code without a word when its probe of the compiler fails.
    if not pick_vec_isa():
        raise RuntimeError("Inductor found no vector instructions, so its times would not be fair")
    return f"Inductor {torch.__version__} ({str(pick_vec_isa()).split()[0]})"


def prepare(case: Case) -> Work:
    torch.compiler.reset()
    given = tensors(case)
    function = case.with_gradients(ops, torch.func.vjp) if case.backward else case.function(ops)
    return functools.partial(
        torch.compile(function, fullgraph=True, dynamic=False), *given[: None if case.backward else -1]
    )


def exhaustive_seconds(share: int) -> float:
    """swish and its gradient against f64 on all 2^32 inputs, in eager PyTorch, from one chunk in `share`."""
    chunk = 1 << 18
    dy = torch.ones(chunk)
    start = time.perf_counter()
    for first in range(-(1 << 31), 1 << 31, chunk * share):
        x = (torch.arange(chunk, dtype=torch.int32) + first).view(torch.float32)
        wide = x.double()
        for got, exact in (
            (ops.silu(x), ops.silu(wide)),
            (torch.ops.aten.silu_backward(dy, x), torch.ops.aten.silu_backward(dy.double(), wide)),
        ):
            ((got - exact).abs() / exact.abs()).nan_to_num().max()
    return (time.perf_counter() - start) * share
