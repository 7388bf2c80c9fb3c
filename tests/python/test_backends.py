import re
from pathlib import Path

import numpy as np
import pytest

import primcheck as pc
from primcheck import backends

PAGE = (Path(__file__).resolve().parents[2] / "docs/backends.md").read_text()
FUNCTIONS = backends.numpy_functions()


def test_the_pages_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert "tensor<4x8xf32>" in names["module"]


def test_numpy_has_every_primitive_right():
    backend = backends.FunctionBackend(FUNCTIONS)
    general = [op for op in FUNCTIONS if pc._core.declaration(op)["form"] == "general"]
    assert backends.check(backend, general, quick=True).ok
    assert backends.check(backend, FUNCTIONS.keys() - general, shapes="37", quick=True).ok


def test_a_fault_in_a_function_is_blamed_on_it():
    backend = backends.FunctionBackend(FUNCTIONS | {"log1p": lambda x: np.log(1 + x)})
    report = backends.check(
        backend, ["log1p", "softplus", "relu"], shapes="37", grad=0, quick=True, strict=True
    )
    assert {finding.op for finding in report.findings} == {"log1p", "softplus"}
    assert "it is lowered to log1p, which failed on its own" in str(report)


def test_an_exception_is_a_finding_and_an_interrupt_stops_the_run():
    def raising(error):
        def function(x):
            raise error

        return backends.FunctionBackend(FUNCTIONS | {"exp": function})

    assert "KeyError: 'no'" in str(backends.check(raising(KeyError("no")), "exp", shapes="3", quick=True))
    with pytest.raises(KeyboardInterrupt):
        backends.check(raising(KeyboardInterrupt()), "exp", shapes="3", quick=True)


def test_a_lowered_graph_runs_at_any_size_and_an_override_reaches_other_rules():
    graph = backends.trace(pc.ops.swish, ("f64", ("n",)))
    target = backends.Target(rules={"sigmoid": lambda x: x * 0 + 0.25})
    for x in (np.array([1.0, 2.0]), np.ones(5)):
        assert np.array_equal(backends.interpret(backends.lower(graph, target), FUNCTIONS, x)[0], x / 4)
    assert backends.input_types(graph) == [("f64", ("n",))]


def test_conversions_are_full_partial_or_dry():
    graph = backends.trace(lambda x: pc.ops.swish(pc.ops.relu(x)), np.ones(3, np.float32))
    target = backends.Target("core", force="exp")
    with pytest.raises(pc.Error, match="swish -> sigmoid -> exp"):
        backends.lower(graph, target)
    partial = str(backends.lower(graph, target, partial=True))
    assert "swish(" in partial and "relu(" not in partial
    run = backends.dry_run(target, graph)
    assert (run.ready, run.gaps) == (["relu"], [("exp", ["swish"], ["swish"])])


def test_a_backend_is_timed_beside_ours():
    report = backends.bench(backends.FunctionBackend(FUNCTIONS, name="mine"), "relu", shapes="4x8")
    assert "mine" in str(report) and "fused" in str(report)


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(pc.Error, match="did you mean 'exp'"):
        backends.FunctionBackend({"expp": np.exp})
    with pytest.raises(TypeError, match="FunctionBackend; not dict"):
        backends.check(FUNCTIONS)
    with pytest.raises(pc.Error, match="a number of at least 0, or a name"):
        backends.trace(pc.ops.relu, ("f32", (-1,)))
    (tmp_path / "text.so").write_text("words")
    with pytest.raises(pc.Error, match="cannot be loaded as a shared library"):
        backends.check(tmp_path / "text.so")


def test_a_run_over_the_catalogue_skips_what_cannot_be_lowered():
    backend = backends.FunctionBackend({op: FUNCTIONS[op] for op in ("floor", "sqrt")})
    report = backends.check(backend, shapes="9", grad=0, quick=True)
    verdicts = {result.op: result.verdict for result in report.results}
    assert report.ok
    assert (verdicts["floor"], verdicts["sqrt"], verdicts["swish"]) == ("pass", "pass", "skipped")
