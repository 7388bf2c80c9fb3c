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


SAVED = """#include <stdint.h>
void forward(float* x, float* y, int64_t n) {
  if ((uintptr_t)y % 256) __builtin_trap();
  for (int64_t i = 0; i < n; ++i) y[i] = x[i] < 0 ? 0 : x[i], x[i] = 7;
}
void backward(const float* x, const volatile float* y, const float* dy, float* dx, int64_t n) {
  for (int64_t i = 0; i < n; ++i) dx[i] = y[i] > 0 && x[i] == y[i] ? dy[i] : 0;
  if (n > 0) (void)y[n - 1 + PAST];
}
"""


def test_a_saved_result_is_an_operand_like_the_others(prim):
    arguments = ["relu", "--kernel", prim.write("k.c", SAVED), "--saved", "y", "--shape", "1024"]
    arguments += ["--assume", "align=256", "--assume", "overwrites=x"]
    prim("check", *arguments, "--cflags=-DPAST=0")
    assert (
        "reads 1 element past the end of y" in prim("check", *arguments, "--cflags=-DPAST=1", status=1).stdout
    )


def elementwise(formula, slope=None):
    text = "#include <math.h>\n#include <stdint.h>\n"
    text += "void forward(const float* p, float* y, int64_t n) {\n"
    text += f"  while (n--) {{ float x = p[n]; y[n] = {formula}; }}\n}}\n"
    if slope:
        text += "void backward(const float* p, const float* dy, float* dx, int64_t n) {\n"
        text += f"  while (n--) {{ float x = p[n]; dx[n] = dy[n] * ({slope}); }}\n}}\n"
    return text


def test_a_rule_that_overflows_f64_still_judges_the_kernel_there(prim):
    sound = "x > 0 ? x + log1pf(expf(-x)) : log1pf(expf(x))"
    arguments = ["--rule", "log1p(exp(x))", "--kernel"]
    assert "could not be judged" in prim("check", *arguments, prim.write("k.c", elementwise(sound))).stdout
    faulty = prim.write("k.c", elementwise(f"x > 1000 && x < 1100 ? 0 : {sound}"))
    assert (
        1000
        < prim.report(*arguments, faulty, status=1)["results"][0]["findings"][0]["ranges"][0]["low"]
        < 1100
    )


def test_a_rules_own_derivative_does_not_fail_where_it_touches_zero(prim):
    kernel = prim.write("k.c", elementwise("x + sinf(x) * sinf(x)", "1 + 2 * sinf(x) * cosf(x)"))
    prim("check", "--rule", "x + sin(x) ** 2", "--kernel", kernel)


SOFTMAX = """#include <math.h>
#include <stdint.h>
void forward(const T* x, T* y, int64_t rows, int64_t cols) {
  for (; rows--; x += cols, y += cols) {
    T peak = FIRST, sum = 0;
    for (int64_t i = 0; i < cols; ++i) peak = fmax(peak, x[i]);
    for (int64_t i = 0; i < cols && i < MOST; ++i) sum += exp(x[i] - peak);
    for (int64_t i = 0; i < cols; ++i) y[i] = exp(x[i] - peak) / sum;
  }
}
"""


@pytest.mark.parametrize(
    ("flags", "more", "status"),
    [
        ("-DT=float -DFIRST=-INFINITY -DMOST=cols", "--shape=1x1024", 0),
        ("-DT=float -DFIRST=0 -DMOST=cols", "--shape=1x1024", 1),
        ("-DT=double -DFIRST=-INFINITY -DMOST=16384", "--dtype=f64", 1),
    ],
)
def test_hard_rows_reach_a_one_row_shape_and_long_rows_reach_f64(prim, flags, more, status):
    prim("check", "softmax", "--kernel", prim.write("k.c", SOFTMAX), "--cflags", flags, more, status=status)
