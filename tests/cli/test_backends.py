"""Targets, fallbacks and outside backends, as docs/backends.md describes them."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import PRIM, ROOT
from test_docs import transcripts

PAGE = (ROOT / "docs/backends.md").read_text()
FALLBACKS = re.findall(r"^\| `(.*?)` \|.*\| (.*?) \|$", PAGE.split("## Fallbacks")[1].split("\n## ")[0], re.M)

# Each is switched on by $FAULT.
FAULTS = {
    "return std::exp(x);": """return std::exp(x) *
        (fault("exp") ? 1.001 : fault("rough") ? 1 + 3e-6 * std::sin(1e4 * std::atan(x)) : 1);""",
    "return std::sqrt(x);": 'return fault("crash") ? std::raise(SIGSEGV) : std::sqrt(x);',
    ".count().evaluate(bindings)": '.count().evaluate(bindings) + fault("dimension")',
    "supported, ": 'std::string(supported) + (std::getenv("DECLARE") ? std::getenv("DECLARE") : ""), ',
    "#include <cmath>": """#include <cmath>
        #include <csignal>
        static bool fault(std::string_view name) {
          static const std::string chosen = std::getenv("FAULT") ? std::getenv("FAULT") : "";
          return chosen == name;
        }""",
}


def shell(command, folder, prefix=""):
    environment = os.environ | {"PATH": f"{PRIM.parent}:{os.environ['PATH']}", "PREFIX": str(prefix)}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, command + done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = os.environ.get("PRIM_BUILD", ROOT / "build")
    subprocess.run(["cmake", "--install", build, "--prefix", folder], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def library(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    source = shell("prim stub --backend", folder)
    assert source == (ROOT / "examples/backend/backend.cpp").read_text()
    for sound, faulty in FAULTS.items():
        assert source.count(sound) == 1
        source = source.replace(sound, faulty)
    (folder / "backend.cpp").write_text(source)
    shutil.copy(ROOT / "examples/backend/CMakeLists.txt", folder)
    shell("cmake -B out -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build out", folder, prefix)
    return folder / "out/libinterpreter.so"


def checked(prim, library, *arguments, status=0, **env):
    report = prim.report(*arguments, "--backend", library, "--dtype", "f32", status=status, env=env)
    return {(result["op"], result["pass"]): result for result in report["results"]}


def findings(result, field):
    return " ".join(finding.get(field, "") for finding in result["findings"])


def test_the_commands_print_what_the_page_shows(prefix, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for command, shown in transcripts(PAGE):
        printed = shell(command, tmp_path, prefix)
        for line in shown:
            assert line.removesuffix("...") in printed, f"{command}\n{printed}"
    assert not re.search("mpfr|sleef|gomp|cuda|LLVM", shell("ldd out/libinterpreter.so", tmp_path))


def test_the_pages_target_file_serves_every_op(prim):
    file = prim.write("npu.target", re.search(r"```text\n(from core.*?)```", PAGE, re.DOTALL)[1])
    assert "missing" not in prim("needs", "--target", file).stdout
    prim("check", "log2", "--target", file, "--shape", "99", "--grad", "0", "--strict")


def test_the_page_has_every_primitive(prim):
    core = re.search(r"\| `core` \| `(.*?)`", PAGE)[1].split()
    listed = [op for ops, _ in FALLBACKS for op in ops.split()]
    needed = prim("needs", "--target", prim.write("none.target", "lacks add")).stdout
    assert sorted(re.findall(r"^  (\w+): needed", needed, re.M)) == sorted(core)
    assert sorted(re.search("by fallback: (.*)", needed)[1].split()) == sorted([*listed, "stop_gradient"])


@pytest.mark.parametrize(("ops", "ulps"), FALLBACKS)
def test_fallbacks_are_as_accurate_as_the_page_says(prim, ops, ulps):
    shape = [] if re.search("scan|sort", ops) else ["--shape", "1001"]
    arguments = ["--target", "core", "--dtype", "f32,f64", "--grad", "0", "--strict", *shape]
    for result in prim.report(*ops.split(), *arguments)["results"]:
        assert result["verdict"] == "pass"
        assert "bound" in ulps or result["worst_ulps"] <= float(ulps), result["op"]


def test_the_example_has_each_structural_primitive_right(prim, library):
    ops = [
        "convert",
        "broadcast",
        "reshape",
        "transpose",
        "slice",
        "pad",
        "gather",
        "scatter_add",
        "sum",
        "amax",
    ]
    results = checked(prim, library, *ops, "argsort", "--strict")
    assert {result["verdict"] for (_, stage), result in results.items() if stage == "forward"} == {"pass"}


def test_a_fault_is_blamed_on_its_primitive(prim, library):
    results = checked(prim, library, "exp", "relu", "softmax", "--shape", "5x37", status=1, FAULT="exp")
    assert results["exp", "forward"]["verdict"] == "fail"
    assert results["relu", "forward"]["verdict"] == results["relu", "backward"]["verdict"] == "pass"
    results = checked(prim, library, "exp", "sigmoid", "--shape", "5x37", status=1, FAULT="exp")
    for stage in ("forward", "backward"):
        assert "it is lowered to exp, which failed on its own" in findings(results["sigmoid", stage], "cause")


def test_a_primitive_that_cannot_run_alone_is_found_by_elimination(prim, library):
    results = checked(prim, library, "softmax", "rms_norm", "--shape", "5x37", status=1, FAULT="dimension")
    assert re.search("dimension.*which no passing op uses", findings(results["rms_norm", "forward"], "cause"))


def test_bounds_follow_the_declared_accuracy(prim, library):
    def verdicts(declared, status):
        arguments = ["exp", "sigmoid", "--shape", "999", "--strict"]
        results = checked(prim, library, *arguments, status=status, FAULT="rough", DECLARE=declared)
        return results["exp", "forward"]["verdict"], results["sigmoid", "forward"]["verdict"]

    assert verdicts("", 1) == ("fail", "fail")
    assert verdicts("has exp ulps=46", 1) == ("fail", "pass")
    assert verdicts("has exp ulps=60", 0) == ("pass", "pass")


def test_a_crash_is_a_finding(prim, library):
    results = checked(prim, library, "sqrt", "floor", "--shape", "9", "--grad", "0", status=1, FAULT="crash")
    assert "SIGSEGV" in findings(results["sqrt", "forward"], "detail")
    assert results["floor", "forward"]["verdict"] == "pass"


def test_a_users_rule_reaches_the_backend(prim, library):
    assert checked(prim, library, "--rule", "x * sigmoid(1.702 * x)", "--shape", "99", "--grad", "0")


def test_what_a_target_lacks_is_skipped_or_refused(prim, library):
    arguments = ["swish", "--backend", library, "--shape", "9", "--dtype", "f32,f64", "--grad", "0"]
    results = prim.report(*arguments, env={"DECLARE": "lacks exp f64"})["results"]
    assert {result["dtype"]: result["verdict"] for result in results} == {"f32": "pass", "f64": "skipped"}
    refusal = prim("check", *arguments, status=2, env={"DECLARE": "lacks exp"}).stderr
    assert "swish: cannot be lowered for 'interpreter': the target lacks exp(f32)" in refusal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check --backend absent.so", "there is no file 'absent.so'"),
        ("check --backend text.so", "cannot be loaded as a shared library"),
        ("check --backend text.so --target core", "give one of --kernel, --backend and --target"),
        ("check --keep gelu", "--keep and --force go with --target"),
        ("check --target cor", "did you mean 'core'?"),
        ("check --target text.so", "text.so:1: unknown statement 'words'"),
        ("needs --target .", "cannot be read"),
        ("needs", "give --target NAME|FILE or --backend LIB"),
        ("stub relu --backend", "takes no other argument"),
    ],
)
def test_bad_input_is_refused_with_its_cause(prim, arguments, message):
    prim.write("text.so", "words")
    assert message in prim(*arguments.split(), status=2).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int other;", "exports no prim_backend"),
        ("long entry[2]; void* prim_backend(void) { return entry; }", "built against another version"),
        ("int prim_backend(void) { __builtin_trap(); }", "while it is being loaded"),
    ],
)
def test_a_library_that_is_no_backend_is_refused(prim, source, message):
    shell(f"cc -shared -fPIC -o other.so {prim.write('other.c', source)}", prim.folder)
    assert message in prim("check", "--backend", "other.so", status=2).stderr
