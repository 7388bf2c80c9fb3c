"""ONNX's own node tests, through `prim run`, and through `prim decompose` and ONNX Runtime."""

import json
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases
from onnx_support import RefusedError, assert_close, op_types, prim, run, runtime

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = [case for case in node_cases.collect_testcases(None) if "expanded" not in case.name]

STORABLE = {"float16", "bfloat16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"}
# A test's model takes its axes and sizes as inputs, where a real one has initializers.
SETTINGS = {"scales", "roi", "depth", "axis", "axes", "start", "limit", "delta"}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    is_numeric = isinstance(value, np.ndarray | np.generic) and value.dtype != object
    return np.asarray(value) if is_numeric else None


def data_of(case):
    inputs, outputs = case.data_sets[0]
    given = {info.name: as_array(value) for info, value in zip(case.model.graph.input, inputs, strict=False)}
    return given, [as_array(value) for value in outputs]


def names_in(case):
    """What a refusal may name: an op, a dtype, or a kind of value."""
    graph = case.model.graph
    types = [info.type for info in (*graph.input, *graph.output)]
    dtypes = {onnx.TensorProto.DataType.Name(each.tensor_type.elem_type) for each in types}
    return {node.op_type for node in graph.node} | dtypes | {"a sequence", "an optional"}


def check(case, actual, expected):
    # ONNX's runner allows bfloat16 this much.
    is_coarse = any(y.dtype.name == "bfloat16" for y in expected)
    assert_close(actual, expected, max(case.rtol, 2**-6) if is_coarse else case.rtol, case.atol)


def test_each_node_test_is_right_or_is_refused_by_name(tmp_path):
    right, wrong = 0, {}
    for case in CASES:
        onnx.save(case.model, tmp_path / "model.onnx")
        inputs, expected = data_of(case)
        # A .npy file cannot hold the others. The model is then refused before its inputs are missed.
        storable = {k: x for k, x in inputs.items() if x is not None and x.dtype.name in STORABLE}
        try:
            check(case, run(tmp_path / "model.onnx", storable, tmp_path, "--threads", 1), expected)
            right += 1
        except RefusedError as error:
            message = str(error).split("model.onnx: ")[-1]
            if not any(name in message for name in names_in(case)) or "supported" not in message:
                wrong[case.name] = message
        except AssertionError as error:
            wrong[case.name] = str(error)
    print(f"{right} of {len(CASES)} are right")
    assert wrong == {}
    assert right >= 1230


# Only `prim run` keeps the relative accuracy of a log-probability near 0.
NEAR_ZERO = ("test_logsoftmax_small", "test_sce_small")


def sample():
    """Every third case of each op, which keeps the test short."""
    seen = {}
    for case in CASES:
        inputs, expected = data_of(case)
        arrays = [*inputs.values(), *expected]
        if all(x is not None and x.dtype.name in STORABLE - {"bfloat16"} for x in arrays):
            op = case.model.graph.node[0].op_type
            count = seen[op] = seen.get(op, -1) + 1
            if count % 3 == 0 and not case.name.startswith(NEAR_ZERO):
                yield case, inputs, expected


@pytest.mark.parametrize("keeps", [False, True], ids=["primitives", "composites"])
def test_onnx_runtime_runs_what_the_node_tests_decompose_to(tmp_path, keeps):
    composites = [op["name"] for op in json.loads(prim("ops", "--json")) if op["kind"] == "composite"]
    options = ["--keep", ",".join(composites)] if keeps else []
    right, wrong, written = 0, {}, set()
    for case, inputs, expected in sample():
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        for name, x in list(inputs.items()):
            if name in SETTINGS or (x.dtype == np.int64 and x.size <= 8):
                model.graph.initializer.append(onnx.numpy_helper.from_array(inputs.pop(name), name))
        onnx.save(model, tmp_path / "model.onnx")
        try:
            if "left as it is" in prim(
                "decompose", tmp_path / "model.onnx", "-o", tmp_path / "out.onnx", *options
            ):
                continue
            onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
            check(case, runtime(tmp_path / "out.onnx", inputs), expected)
            right += 1
            written |= op_types(tmp_path / "out.onnx")
        except RefusedError:
            continue
        except Exception as error:
            wrong[case.name] = str(error)
    assert wrong == {}
    assert right >= 400
    kept = {"Conv", "Softmax", "LayerNormalization", "Gelu", "Gemm", "MaxPool", "Attention"}
    assert written & kept == (kept if keeps else set())
