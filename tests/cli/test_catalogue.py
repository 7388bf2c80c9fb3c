"""The built-in ops: the strict check, and their values and derivatives against mpmath."""

import importlib.util
import json
import math
import random
import struct
from pathlib import Path

import pytest
from mpmath import mp, mpf

RULES = Path(__file__).resolve().parents[2] / "checker/rules"
spec = importlib.util.spec_from_file_location("known_values", RULES / "known_values.py")
known_values = importlib.util.module_from_spec(spec)
spec.loader.exec_module(known_values)


def as_f32(x):
    return struct.unpack("f", struct.pack("f", x))[0]


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
def test_the_whole_catalogue_passes_the_strict_check(prim, isa):
    if prim("ops", status=None, env={"PRIM_ISA": isa}).returncode != 0:
        pytest.skip(f"this processor has no {isa}")
    report = prim.report("--strict", env={"PRIM_ISA": isa})
    assert {result["verdict"] for result in report["results"]} == {"pass"}
    composites = {op["name"] for op in json.loads(prim("ops", "--json").stdout) if op["kind"] == "composite"}
    checked = {
        (r["op"], r["subject"], r["dtype"], r["pass"]) for r in report["results"] if r["inputs_checked"] > 0
    }
    assert checked >= {
        (op, subject, dtype, name)
        for op in composites
        for subject in ("fused", "decomposed")
        for dtype in ("f16", "bf16", "f32", "f64")
        for name in ("forward", "backward", "backward2", "backward3")
    }
    verified = {(r["op"], r["pass"]) for r in report["rules"] if r["verdict"] == "pass"}
    assert verified >= {(op, name) for op, _, _, name in checked if op in composites}


def test_the_table_of_known_values_is_what_mpmath_computes():
    assert (RULES / "known_values.txt").read_text().splitlines() == list(known_values.table())


@pytest.mark.parametrize(("op", "attributes"), known_values.ONE_INPUT)
def test_exact_values_and_derivatives_are_mpmaths(prim, op, attributes):
    function = known_values.ONE_INPUT[op, attributes]
    options = [f"--attr={assignment}" for assignment in attributes.split(", ") if assignment]
    draw = random.Random(op)
    points = [as_f32(draw.choice([-1, 1]) * 2 ** draw.uniform(-30, 4.6)) for _ in range(30)]
    points += [as_f32(draw.uniform(-6, 6)) for _ in range(30)]
    if op in ("log", "log2", "log10", "log1p"):
        points = [abs(x) for x in points]
    for order in range(4):
        some = points[:: 1 if order == 0 else 6]
        lines = prim(
            "eval", op, "--via", "exact", "--grad", order, *options, "--", *map(float.hex, some)
        ).stdout.split()
        with mp.workprec(2000 if op == "gelu" else 400):
            expected = [float(mp.diff(function, mpf(x), order) if order else function(mpf(x))) for x in some]
        assert [float(line) for line in lines] == pytest.approx(expected, rel=3e-16, abs=1e-100)


@pytest.mark.parametrize("via", ["fused", "decomposed"])
def test_eval_rounds_to_the_dtype_and_prints_what_reads_back(prim, via):
    lines = prim(
        "eval", "relu", "--dtype", "half", "--via", via, "--", "0.1", "-0", "1e9", "nan", "0x1p-24"
    ).stdout.split()
    assert lines[1:4] == ["-0", "inf", "nan"]
    assert (float(lines[0]), float(lines[4])) == (0.0999755859375, 2**-24)
    assert float(prim("eval", "log1p", "--dtype", "f64", "--via", via, "1e-20").stdout) == math.log1p(1e-20)


def test_ops_lists_names_aliases_and_kernels(prim):
    ops = {op["name"]: op for op in json.loads(prim("ops", "--json").stdout)}
    assert ops["swish"]["aliases"] == ["silu"]
    assert (ops["swish"]["kind"], ops["swish"]["inplace"]) == ("composite", True)
    assert (ops["lt"]["kind"], ops["lt"]["inplace"]) == ("primitive", False)
    assert all("cpu" in op["fused"] for op in ops.values() if op["kind"] == "composite")
    for name in ops:
        assert prim("show", name).stdout.startswith(name + "(")
    assert "mul(%0, ln2)" in prim("show", "log").stdout
    assert "div(dy, x)" in prim("show", "log", "--grad", 1).stdout
