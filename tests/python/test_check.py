import _thread
import ctypes
import gc
import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest

import primcheck as pc
from primcheck import _sampling

QUICK = {"framework": "numpy", "shapes": [257]}


def relu(x):
    return np.where(x < 0, np.zeros_like(x), x)


def overflowing_swish(x):
    e = np.exp(x)
    return x * e / (1 + e)


def symptoms(report):
    return {finding.symptom for finding in report.findings}


def test_a_sound_function_passes_and_its_missing_gradient_is_skipped():
    report = pc.assert_correct(relu, "relu", framework="numpy", dtype=[np.float16, "float32"], strict=True)
    assert (report.ok, report.verdict, report.findings) == (True, "pass", [])
    verdicts = {(r.dtype, r.pass_name): r.verdict for r in report.results}
    assert verdicts == {
        (d, p): v for d in ("f16", "f32") for p, v in [("forward", "pass"), ("backward", "skipped")]
    }


def test_a_gradient_that_is_asked_for_must_be_offered():
    assert symptoms(pc.check(relu, "relu", grad=1, **QUICK)) == {"not_offered"}


def test_a_fault_is_reported_in_every_form(tmp_path):
    report = pc.check(overflowing_swish, "silu", **QUICK)
    assert not report
    finding = report.findings[0]
    assert (finding.severity, finding.op, finding.pass_name) == ("fail", "swish", "forward")
    assert finding.sample.inputs["x"] > 80
    assert not np.isfinite(finding.sample.got)
    assert "FAIL  swish forward  f32 cpu  overflowing_swish" in repr(report)
    assert "<iframe" in report._repr_html_()
    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()
    for name, mark in {"r.json": '"results"', "r.html": "<html", "r.xml": "<failure"}.items():
        report.save(tmp_path / name)
        assert mark in (tmp_path / name).read_text()
    assert json.loads(report.to_json())["verdict"] == "fail"
    with pytest.raises(AssertionError, match="FAIL  swish forward"):
        pc.assert_correct(overflowing_swish, "swish", **QUICK)


def test_a_fault_can_be_assumed_away_or_accepted(tmp_path):
    assert 'if that is meant: assume="' in repr(pc.check(overflowing_swish, "swish", **QUICK))
    assert pc.check(overflowing_swish, "swish", assume={"range": (-50, 50), "finite": True}, **QUICK)
    (tmp_path / "known").write_text(pc.check(overflowing_swish, "swish", **QUICK).to_known())
    assert pc.check(overflowing_swish, "swish", accept=tmp_path / "known", **QUICK)


def test_attributes_choose_the_op():
    def leaky(x):
        return np.where(x > 0, x, x / 4)

    assert pc.check(leaky, "leaky_relu", attrs={"negative_slope": 0.25}, **QUICK)
    assert not pc.check(leaky, "leaky_relu", **QUICK)


def test_strided_inputs_are_tried_unless_declined():
    def ignores_strides(x):
        return relu(np.lib.stride_tricks.as_strided(x, x.shape, (x.itemsize,)))

    assert {finding.probe for finding in pc.check(ignores_strides, "relu", **QUICK).findings} == {"layouts"}
    assert pc.check(ignores_strides, "relu", strides=False, **QUICK)


@pytest.mark.parametrize("isolate", [False, True])
def test_a_write_to_an_input_is_found(isolate):
    assert "input_modified" in symptoms(pc.check(relu_in_place, "relu", isolate=isolate, **QUICK))


def relu_in_place(x):
    return pc.ops.relu_(x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 // 0, "ZeroDivisionError: integer division or modulo by zero (test_check.py:"),
        (lambda x: x[1:], "wrong shape: it is f32[256], but must be f32[257]"),
        (lambda x: x.astype(np.float64), "wrong dtype"),
        (lambda x: x.astype(np.complex64), "complex64 is not supported"),
        (lambda x: None, "returned NoneType"),
        (lambda x: (x, x), "gives 2 results, but must give 1"),
    ],
)
def test_a_function_that_misbehaves_gets_a_finding(function, message):
    report = pc.check(function, "relu", **QUICK)
    assert symptoms(report) == {"error"}
    assert message in report.findings[0].message


@pytest.mark.parametrize(
    ("op", "options", "message"),
    [
        ("leakyrelu", {}, "did you mean 'leaky_relu'"),
        (None, {}, "either the name of an op or reference="),
        ("relu", {"framework": "keras"}, "unknown framework"),
        ("relu", {"dtype": "int32"}, "i32"),
        ("relu", {"attrs": {"eps": 1}}, "unknown relu attribute"),
        ("relu", {"assume": {"finit": True}}, "did you mean 'finite'"),
        ("relu", {"grad": 4}, "0, 1, 2 or 3"),
        ("relu", {"seed": -1}, "seed"),
        ("relu", {"timeout": 0}, "timeout"),
        ("matmul", {}, "give it example_inputs"),
        ("relu", {"device": "cuda"}, "no CUDA device"),
        (None, {"reference": pc.ops.relu}, "example_inputs"),
    ],
)
def test_a_bad_request_is_refused(op, options, message):
    with pytest.raises(pc.Error, match=message):
        pc.check(relu, op, **QUICK | {"shapes": None} | options)


def test_inputs_stay_readable_after_the_check():
    kept = []

    def keeps(x):
        kept.append(x)
        return relu(x)

    assert pc.check(keeps, "relu", framework="numpy", shapes=[3, 300_000])
    gc.collect()
    assert sum(len(x.tobytes()) for x in kept) == sum(x.nbytes for x in kept) > 0


def test_another_thread_runs_meanwhile_and_can_interrupt(request):
    # A job that a shell put in the background starts with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    timer = threading.Timer(0.05, _thread.interrupt_main)
    timer.start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        pc.check(pc.ops.i0, "i0", framework="numpy", dtype=["f16", "f32", "f64"])
    assert time.monotonic() - start < 10


def crashes_when_empty(x):
    if x.size == 0:
        ctypes.string_at(0)
    return relu(x)


def reads_one_more(x):
    return relu(np.lib.stride_tricks.as_strided(x, (x.size + 1,)).copy()[:-1])


def writes_before(x):
    if (x != 0.5).any():  # the first call, which looks for gradients, has no guards
        np.lib.stride_tricks.as_strided(x, (2,), (-x.itemsize,))[1] = 0
    return relu(x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (reads_one_more, "reads 1 element past the end of x"),
        (writes_before, "1 element before the start of x"),
    ],
)
def test_an_isolated_function_has_guard_pages(function, message):
    report = pc.check(function, "relu", isolate=True, strides=False, grad=0, **QUICK)
    assert symptoms(report) == {"out_of_bounds"}
    assert message in report.findings[0].message


def exits(x):
    os._exit(3)


def hangs(x):
    time.sleep(600)


def test_an_isolated_function_is_judged_as_it_is_in_this_process():
    here, there = (
        pc.check(overflowing_swish, "swish", isolate=isolate, **QUICK) for isolate in (False, True)
    )
    assert list(map(repr, here.findings)) == list(map(repr, there.findings)) != []


@pytest.mark.parametrize(
    ("function", "symptom", "message"),
    [
        (crashes_when_empty, "crash", "SIGSEGV"),
        (exits, "crash", "exit status 3"),
        (hangs, "hang", "stopped after"),
    ],
)
def test_an_isolated_crash_or_hang_is_a_finding(function, symptom, message):
    timeout = 0.3 if symptom == "hang" else 60
    report = pc.check(function, "relu", framework="numpy", shapes=[4099, 0], isolate=True, timeout=timeout)
    assert symptoms(report) == {symptom}
    assert message in report.findings[0].message


def test_bench_times_the_function_beside_the_fused_kernel():
    report = pc.bench(relu, "relu", **QUICK)
    subjects = {t.subject for t in report.timings if t.pass_name == "forward"}
    assert subjects - {"compiled"} == {"relu", "fused", "decomposed"}  # that one needs LLVM
    assert all(timing.seconds > 0 for timing in report.timings)
    assert "fused" in repr(report)
    with pytest.raises(pc.Error, match="cannot be timed"):
        pc.bench(exits, "relu", isolate=True, **QUICK)


def test_a_reference_in_ops_judges_several_inputs_and_outputs():
    def reference(x, w, keep, scale):
        h = pc.ops.where(keep, x @ w, 0) * scale
        return h, pc.ops.relu(h)

    def sound(x, w, keep, scale):
        h = np.where(keep, x @ w, np.float32(0)) * scale
        return h, relu(h)

    def drops_a_term(x, w, keep, scale):
        return sound(x[:, 1:], w[1:], keep, scale)

    random = np.random.default_rng(0)
    x, w = (random.standard_normal(shape, np.float32) for shape in [(4, 16), (16, 8)])
    options = {"reference": reference, "example_inputs": (x, w, random.random((4, 8)) < 0.7, 0.5)}
    pc.assert_correct(sound, **options)
    assert "wrong_value" in symptoms(pc.check(drops_a_term, **options))
    timings = pc.bench(sound, **options).timings
    assert [(t.pass_name, t.shape) for t in timings if t.subject == "sound"] == [("forward", (4, 16))]


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_a_quick_check_tries_fewer_values_and_still_finds_an_overflow():
    full, quick = (pc.check(overflowing_swish, "swish", quick=each, **QUICK) for each in (False, True))
    assert not quick
    assert quick.results[0].inputs_checked < full.results[0].inputs_checked


def test_arrays_are_found_in_keywords_and_containers():
    def reference(x, pair, *, gain, shift):
        return {"y": (x * pair[0] + pair[1]) * gain + shift}

    def swapped(x, pair, **keywords):
        return reference(x, pair[::-1], **keywords)

    x = normal(3, 5)
    options = {"example_inputs": (x, (x[0], x[1])), "example_kwargs": {"shift": x[2], "gain": 2.0}}
    pc.assert_correct(reference, reference=reference, **options)
    assert not pc.check(swapped, reference=reference, **options)


def test_an_op_with_no_shape_of_its_own_is_checked_at_its_examples():
    examples = (normal(4, 6), normal(6, 3))
    pc.assert_correct(np.matmul, "matmul", example_inputs=examples)
    assert not pc.check(lambda a, b: a[:, 1:] @ b[1:], "matmul", example_inputs=examples)


class TestLargeExamples:
    ROWS = 1024

    @pytest.fixture(autouse=True)
    def lower_limits(self, monkeypatch):
        monkeypatch.setattr(_sampling, "LARGE_FROM", 1 << 12)
        monkeypatch.setattr(_sampling, "_AIM", 1 << 9)

    def check(self, spoil, **options):
        rows = []

        def function(x, w):
            rows.append(len(x))
            return spoil(relu(x) * w)

        options |= {"reference": lambda x, w: pc.ops.relu(x) * w, "quick": True}
        return pc.check(function, example_inputs=(normal(self.ROWS, 8), normal(8)), **options), rows

    def test_the_probes_run_on_a_sample_and_the_full_size_once(self):
        report, rows = self.check(lambda y: y)
        assert report.ok
        assert (set(rows), rows.count(self.ROWS)) == ({128, self.ROWS}, 1)
        assert any("sample" in note for note in report.results[0].notes)

    def test_a_fault_in_a_far_row_is_found(self):
        report, _ = self.check(lambda y: y + (np.arange(len(y)) == 1000)[:, None])
        assert report.findings[0].sample.index[0] == 1000

    def test_a_function_of_fixed_size_is_checked_at_that_size(self):
        assert self.check(lambda y: y.reshape(self.ROWS, 8))[0].ok
        assert set(self.check(lambda y: y, sample=False)[1]) == {self.ROWS}

    def test_a_table_is_not_cut_short_of_its_indices(self):
        rows = set()

        def take(table, index):
            rows.add(len(table))
            return np.take_along_axis(table, index, 0)

        examples = (normal(self.ROWS, 8), np.full((3, 8), 1000))
        pc.assert_correct(take, reference=lambda t, i: pc.ops.gather(t, i, dim=0), example_inputs=examples)
        assert rows == {self.ROWS}

    def test_a_size_among_the_arguments_prevents_sampling(self):
        assert _sampling.first_rows([normal(self.ROWS, 8)], [self.ROWS]) is None
