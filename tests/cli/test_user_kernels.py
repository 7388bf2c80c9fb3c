import json
import os
import shlex
import shutil
import signal
import subprocess
import time
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

SCALED = """#include <stdint.h>
#include <stdio.h>
void forward(const float* x, float* y, int64_t n) {
  static int greeted;
  if (!greeted++) puts("hello");
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] < 0 ? 0 : x[i] * SCALE;
}
"""
BROKEN_ABOVE = """#include <stdint.h>
void forward(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] < LOW ? 1 : x[i] < 0 ? 0 : x[i] > 100 ? 100 : x[i];
}
"""
HANGING = """#include <stdio.h>
#include <unistd.h>
void forward(void) { printf("%d\\n", getpid()); fflush(0); for (;;) {} }
"""
FUSED = [
    "relu",
    "elu",
    "hardtanh",
    "softplus",
    "mish",
    "gelu",
    "log",
    "i0",
    "swiglu",
    "log_softmax",
    "rms_norm",
]


@pytest.mark.parametrize(
    "arguments",
    [[op] for op in FUSED]
    + [
        ["layer_norm", "--dtype", "bf16"],
        ["softmax", "--dtype", "f16"],
        ["swish", "--dtype", "f64"],
        ["gelu", "--attr", "approximate=tanh"],
        ["--rule", "softmax(x * w) * r"],
    ],
    ids=" ".join,
)
def test_a_stub_passes(prim, arguments):
    report = prim.report(*arguments, "--kernel", prim.write("stub.c", prim("stub", *arguments).stdout))
    assert [(r["pass"], r["verdict"]) for r in report["results"]] == [
        ("forward", "pass"),
        ("backward", "pass"),
    ]


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="there is no CUDA toolkit")
def test_a_cuda_stub_compiles_and_asks_for_a_gpu(prim):
    stub = prim.write("stub.cu", prim("stub", "layer_norm", "--device", "cuda", "--dtype", "f16").stdout)
    done = prim(
        "check", "layer_norm", "--dtype", "f16", "--kernel", stub, status=2, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert "does not compile" not in done.stderr
    assert "cuda" in done.stderr.lower()


def test_flags_apply_and_what_the_kernel_prints_stays_out_of_the_json(prim):
    kernel = prim.write("k.c", SCALED)
    report = prim.report("relu", "--kernel", kernel, "--cflags", "-DSCALE='(1 + 0)' -O1")
    assert [r["verdict"] for r in report["results"]] == ["pass", "skipped"]
    prim("check", "relu", "--kernel", kernel, "--cflags", "-DSCALE=1.001f", status=1)
    assert (
        "does not offer"
        in prim("check", "relu", "--kernel", kernel, "--cflags=-DSCALE=1", "--grad", 1, status=1).stdout
    )


def test_a_kernel_is_called_at_the_given_shapes_only(prim):
    source = SCALED.replace("static int", "if (n != 96) __builtin_trap();\n  static int")
    prim("check", "relu", "--kernel", prim.write("k.c", source), "--cflags=-DSCALE=1", "--shape", "8x12")


def test_an_awkward_name_stays_text_and_its_replay_runs(prim):
    name = prim.write("-my \"odd\" <b>&'$(kernel)'.c", SCALED)
    reports = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html"]
    prim("check", "relu", f"--kernel={name}", "--cflags=-DSCALE=2", "--seed", 5, *reports, status=1)
    result = json.loads((prim.folder / "r.json").read_text())["results"][0]
    assert result["subject"] == name
    assert any(
        name in value for node in xml.parse(prim.folder / "r.xml").iter() for value in node.attrib.values()
    )
    assert "<b>&" not in (prim.folder / "r.html").read_text()
    again = prim.report(*shlex.split(result["findings"][0]["replay"])[2:], status=1)
    assert again["results"][0]["findings"] == result["findings"]


@pytest.mark.parametrize("written_by", ["--json", "--write-accept"])
def test_an_accepted_fault_is_quiet_and_a_new_one_is_not(prim, written_by):
    kernel = ["relu", "--kernel", prim.write("k.c", BROKEN_ABOVE)]
    prim("check", *kernel, "--cflags=-DLOW=-1/0.", written_by, "known", status=1)
    assert (
        "1 known finding accepted"
        in prim("check", *kernel, "--cflags=-DLOW=-1/0.", "--accept", "known", "--seed", 9).stdout
    )
    prim("check", *kernel, "--cflags=-DLOW=-50", "--accept", "known", status=1)
    prim("check", *kernel, "--cflags=-DLOW=-50", "--assume", "range=-50:100")


def test_shards_merge_to_the_whole_run(prim):
    arguments = ["relu", "--kernel", prim.write("k.c", BROKEN_ABOVE), "--cflags=-DLOW=-50"]
    for shard in (1, 2, 3):
        prim("check", *arguments, "--shard", f"{shard}/3", "--json", f"{shard}.json", status=None)
    merged = json.loads(prim("merge", "1.json", "2.json", "3.json", "--json", "-", status=1).stdout)[
        "results"
    ][0]
    whole = prim.report(*arguments, status=1)["results"][0]
    assert merged["inputs_checked"] == whole["inputs_checked"]
    assert merged["findings"][0]["ranges"] == whole["findings"][0]["ranges"]
    assert "shard 2/3 is missing" in prim("merge", "1.json", "3.json", status=2).stderr


def test_bench_times_a_kernel_beside_the_others_and_survives_one_that_crashes(prim):
    arguments = ["bench", "relu", "--shape", "64x64", "--cflags=-DSCALE=1", "--kernel"]
    text = prim(*arguments, prim.write("k.c", SCALED)).stdout
    assert all(word in text for word in ("k.c", "fused", "decomposed", "GB/s"))
    crashing = prim.write("crash.c", SCALED.replace("static int", "__builtin_trap();\n  static int"))
    assert "cannot be timed: it crashes" in prim(*arguments, crashing, status=2).stderr


def test_killing_the_checker_leaves_no_child_and_no_file(prim):
    scratch = prim.folder / "tmp"
    scratch.mkdir()
    command = [prim.path, "check", "relu", "--kernel", prim.write("hang.c", HANGING)]
    with subprocess.Popen(
        command, cwd=prim.folder, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as checker:
        child = Path(f"/proc/{int(checker.stderr.readline())}/exe")
        checker.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 10
    while child.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not child.exists()
    assert not list(scratch.iterdir())
