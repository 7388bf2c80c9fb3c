"""A tiled, online-softmax attention kernel passes, and its classic faults do not."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("tiled_attention.cpp").read_text()

FAULTS = {
    "a query sees the next key": ("causal && j > i", "causal && j > i + 1"),
    "a tile's last query misses its own key, past the first tile": (
        "last_query + 1)",
        "last_query + (first_query < 64))",
    ),
    "the sums are not rescaled": ("sum *= rescale", "sum *= 1"),
    "the total is not rescaled": ("total *= rescale", "total *= 1"),
    "a row with no key divides 0 by 0": ("row.total == 0", "false"),
}


def verdicts(prim, source, *more, status):
    kernel = prim.write("attention.cpp", source)
    report = prim.report(
        "sdpa", "--kernel", kernel, "--dtype", "f32", "--dtype", "bf16", *more, status=status
    )
    return {
        result["dtype"]: result["verdict"]
        for result in report["results"]
        if result["pass"] == "forward" and result["subject"] != "rule"
    }


def test_the_sound_kernel_passes(prim):
    assert verdicts(prim, SOURCE, "--strict", status=0) == {"f32": "pass", "bf16": "pass"}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_kernel_fails(prim, fault):
    right, wrong = FAULTS[fault]
    assert SOURCE.count(right) == 1
    assert verdicts(prim, SOURCE.replace(right, wrong), status=1) == {"f32": "fail", "bf16": "fail"}


def test_weights_rounded_to_bf16_warn_until_that_is_declared(prim):
    rounded = "sums[d] += (weight * 65537.F - (weight * 65537.F - weight)) *"
    kernel = prim.write("attention.cpp", SOURCE.replace("sums[d] += weight *", rounded))
    check = ("sdpa", "--kernel", kernel, "--dtype", "bf16")
    assert prim.report(*check)["verdict"] == "warn"
    assert prim.report(*check, "--assume", "intermediates=bf16")["verdict"] == "pass"
