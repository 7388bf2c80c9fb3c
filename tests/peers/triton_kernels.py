"""Import this with TRITON_INTERPRET=1 to run it on the CPU."""

import torch
import triton
import triton.language as tl


@triton.jit
def _overreading_sin(source, target, count, block: tl.constexpr):
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + i, tl.sin(tl.load(source + i)), mask=i < count)


def overreading_sin(x):
    """Right, except that its load has no mask."""
    x = x.contiguous()
    y = torch.empty_like(x)
    _overreading_sin[(triton.cdiv(x.numel(), 512),)](x, y, x.numel(), 512)
    return y
