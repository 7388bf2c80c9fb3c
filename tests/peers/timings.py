"""Prints the time to check a fused block, and pc.check's time beside gradcheck's. Run it on an idle machine.

It exits with 1 if the block takes over 5 s, or if pc.check is not 10 times the quicker.
"""

import sys
import time
import warnings
from functools import partial

import torch
import torch.nn.functional as F
from test_reference import block, fused_block, normal, one_pass_variance, two_pass_variance

import primcheck as pc


def timed(job):
    start = time.perf_counter()
    result = job()
    return result, time.perf_counter() - start


def block_is_quick():
    examples = (normal(256, 1024), normal(256, 1024).flip(0), normal(1024), normal(1024).flip(0))
    met = True
    for variance, sound in [(two_pass_variance, True), (one_pass_variance, False)]:
        job = partial(pc.check, fused_block(variance), reference=block, example_inputs=examples)
        report, seconds = timed(job)
        first = ", as the process's first check" if sound else ""
        print(f"block at 256 x 1024, {variance.__name__}: {report.verdict} in {seconds:.2f} s{first}")
        met = met and report.ok == sound and seconds <= 5
    return met


def beats_gradcheck(dtype):
    x = normal(4096, dtype=dtype).requires_grad_()
    # In f32 its default step is lost in rounding, and it would stop at the first mismatch.
    step = {} if dtype == torch.float64 else {"eps": 1e-2, "atol": 1e-2}
    ours = [timed(partial(pc.assert_correct, F.silu, "silu", example_inputs=x, grad=1))[1] for _ in range(3)]
    theirs = [timed(partial(torch.autograd.gradcheck, F.silu, x, **step))[1] for _ in range(3)]
    ratio = min(theirs) / min(ours)
    print(
        f"silu on 4,096 {dtype}: pc.check {min(ours):.3f} s, gradcheck {min(theirs):.3f} s, {ratio:.0f} times"
    )
    return ratio >= 10


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Input #0 requires gradient and is not a double")
    sys.exit(0 if all([block_is_quick(), *map(beats_gradcheck, [torch.float32, torch.float64])]) else 1)
