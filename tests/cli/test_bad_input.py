import pytest

RELU = """#include <stdint.h>
{}void forward(const float* x, float* y, int64_t n) {{ while (n--) y[n] = x[n] < 0 ? 0 : x[n]; }}
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check leakyrelu", "unknown op 'leakyrelu'; did you mean 'leaky_relu'?"),
        ("check relu --dtype f33", "unknown dtype 'f33'; did you mean 'f32'?"),
        ("check relu --dtype i32", "i32 is not a float type"),
        ("check layer_norm --attr esp=1", "did you mean 'eps'?"),
        ("check gelu --attr approximate=tan", "did you mean 'tanh'?"),
        ("check layer_norm --attr eps=abc", "eps must be a number"),
        ("check layer_norm --attr eps", "--attr takes NAME=VALUE"),
        ("check softmax --shape 4x4 --attr dim=2", "dim 2 is out of range for an input of rank 2"),
        ("check softmax --shape scalar", "needs at least one"),
        ("check relu --shape 4x", "write it as 256x1024"),
        ("check relu --shape 100000x100000", "more than 2^30 elements"),
        ("check relu --device cdua", "did you mean 'cuda'?"),
        ("check relu --shape 7 --assume multiple=8", "does not meet the assumption multiple=8"),
        ("check softmax --shape 4x100 --assume max_cols=64", "does not meet the assumption max_cols=64"),
        ("check topk --shape 4x8 --attr k=9", "topk: k is 9"),
        ("check relu --grad 4", "--grad must be 0, 1, 2 or 3"),
        ("check relu --shard 0/2", "I from 1 to N"),
        ("check relu --assume rnage=0:1", "did you mean 'range'?"),
        ("check relu --assume z.finite=true", "unknown operand 'z'"),
        ("check relu --json no/such/folder/out.json", "No such file or directory"),
        ("check relu --accept missing.txt", "cannot read 'missing.txt'"),
        ("check relu --kernel missing.c", "there is no file 'missing.c'"),
        ("check relu --saved y", "go with --kernel"),
        ("check --rule x*(", "column 4"),
        ("check --rule missing.txt", "cannot read 'missing.txt'"),
        ("check constant", "nothing was checked"),
        ("check --stric", "did you mean '--strict'?"),
        ("chek", "did you mean 'check'?"),
        ("eval softmax -- 1", "not an elementwise op of one input"),
        ("eval relu -- one", "must be a number"),
        ("eval relu --via exakt -- 1", "did you mean 'exact'?"),
        ("bench relu --threads 0", "at least 1"),
        ("stub sum", "needs prim/plugin.h"),
    ],
)
def test_a_bad_request_gets_one_line_and_status_2(prim, arguments, message):
    lines = prim(*arguments.split(), status=2).stderr.splitlines()
    assert len(lines) == 1
    assert message in lines[0]


@pytest.mark.parametrize("command", ["check", "bench"])
def test_a_missing_gpu_is_named(prim, command):
    done = prim(command, "relu", "--device", "cuda", status=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "cuda" in done.stderr.lower()
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("k.c", "void forward(oops", "k.c:1"),
        ("k.cpp", RELU.format(""), 'export it as extern "C"'),
        ("k.c", RELU.format("static "), "exports no function 'forward'"),
        ("k.cpp", RELU.format('extern "C" ') + "void backward(const float*) {}", "backward has a C++ name"),
        ("k.c", "void gone(void); void forward(void) { gone(); }", "undefined symbol: gone"),
        (
            "k.c",
            "__attribute__((constructor)) void f(void) { __builtin_trap(); }",
            "while it is being loaded",
        ),
        ("k.cpp", RELU.format('extern "C" ') + "namespace n { void backward(const float*) {} }", "C++ name"),
        ("k.so", "not a library", "cannot be loaded as a shared library"),
    ],
)
def test_a_kernel_that_cannot_be_used_says_why(prim, name, source, message):
    assert message in prim("check", "relu", "--kernel", prim.write(name, source), status=2).stderr


@pytest.mark.parametrize("option", ["--kernel", "--rule", "--json"])
def test_an_empty_value_is_not_taken_for_no_option(prim, option):
    assert "its value is empty" in prim("check", "relu", option, "", status=2).stderr


def test_a_report_never_replaces_the_kernel(prim):
    kernel = prim.write("k.c", RELU.format(""))
    assert "would overwrite" in prim("check", "relu", "--kernel", kernel, "--json", "./k.c", status=2).stderr
    assert (prim.folder / kernel).read_text() == RELU.format("")
