"""The built-in ops: the strict check, and the commands that look at them."""

import json
import math

import pytest

PASSES = ("forward", "backward", "backward2", "backward3")


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
def test_the_whole_catalogue_passes_the_strict_check(prim, isa):
    if prim("ops", status=None, env={"PRIM_ISA": isa}).returncode != 0:
        pytest.skip(f"this processor has no {isa}")
    report = prim.report("--strict", env={"PRIM_ISA": isa})
    assert {result["verdict"] for result in report["results"]} == {"pass"}
    checked = {
        (r["op"], r["subject"], r["dtype"], r["pass"]) for r in report["results"] if r["inputs_checked"] > 0
    }
    verified = {(r["op"], r["pass"]) for r in report["rules"] if r["verdict"] == "pass"}
    for op in json.loads(prim("ops", "--json").stdout):
        if op["kind"] != "composite":
            continue
        name, passes = op["name"], PASSES[: 4 if op["differentiable"] else 1]
        for subject in ["decomposed"] + ["fused"] * ("cpu" in op["fused"]):
            for each in passes:
                dtypes = {t for t in ("f16", "bf16", "f32", "f64") if (name, subject, t, each) in checked}
                least = 4 if op["form"] != "general" else 2 if each in PASSES[:2] else 1
                assert len(dtypes) >= least, (name, subject, each)
        assert verified >= {
            (name, each)
            for each in passes[0 if op["form"] == "elementwise" and op["differentiable"] else 1 :]
        }


def test_a_general_op_is_checked_at_given_shapes_and_attributes(prim):
    report = prim.report(
        "topk", "--shape", "7x40", "--attr", "k=5", "--dtype", "f32", "--grad", 1, "--strict"
    )
    assert {(r["pass"], r["verdict"]) for r in report["results"]} == {
        ("forward", "pass"),
        ("backward", "pass"),
    }
    assert all(r["inputs_checked"] % (7 * 40) == 0 for r in report["results"])


@pytest.mark.parametrize("via", ["fused", "decomposed"])
def test_eval_rounds_to_the_dtype_and_prints_what_reads_back(prim, via):
    lines = prim(
        "eval", "relu", "--dtype", "half", "--via", via, "--", "0.1", "-0", "1e9", "nan", "0x1p-24"
    ).stdout.split()
    assert lines[1:4] == ["-0", "inf", "nan"]
    assert (float(lines[0]), float(lines[4])) == (0.0999755859375, 2**-24)
    assert float(prim("eval", "log1p", "--dtype", "f64", "--via", via, "1e-20").stdout) == math.log1p(1e-20)


@pytest.mark.parametrize("via", ["fused", "decomposed", "exact"])
def test_eval_prints_a_mask_as_numbers(prim, via):
    assert prim("eval", "isnan", "--via", via, "--", "nan", "1").stdout.split() == ["1", "0"]
    assert "isnan has no gradient" in prim("eval", "isnan", "--via", via, "--grad", 1, "1", status=2).stderr


def test_ops_lists_names_aliases_and_kernels(prim):
    ops = {op["name"]: op for op in json.loads(prim("ops", "--json").stdout)}
    assert ops["swish"]["aliases"] == ["silu"]
    assert (ops["swish"]["kind"], ops["swish"]["inplace"]) == ("composite", True)
    assert (ops["lt"]["kind"], ops["lt"]["inplace"]) == ("primitive", False)
    assert (ops["max"]["results"], ops["max"]["differentiable"]) == (["values", "indices"], True)
    assert (ops["argmax"]["form"], ops["argmax"]["differentiable"]) == ("general", False)
    assert "cpu" in ops["swish"]["fused"]
    for name in ops:
        assert prim("show", name).stdout.startswith(name + "(")
    assert "mul(%0, ln2)" in prim("show", "log").stdout
    assert "div(dy, x)" in prim("show", "log", "--grad", 1).stdout
