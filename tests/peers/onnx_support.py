"""Drives `prim` on ONNX files, as a user would."""

import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime

import primcheck as pc

PRIM = Path(os.environ.get("PRIM", Path(pc.__file__).parents[2] / "bin/prim"))


class RefusedError(Exception):
    pass


def prim(*arguments):
    done = subprocess.run(
        [PRIM, *map(str, arguments)], capture_output=True, text=True, errors="replace", timeout=120
    )
    if done.returncode == 2:
        raise RefusedError(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(file, inputs, folder, *options):
    arguments = []
    for k, (name, value) in enumerate(inputs.items()):
        np.save(folder / f"input{k}.npy", value)
        arguments += ["--input", f"{name}={folder / f'input{k}.npy'}"]
    count = prim("run", file, *arguments, *options, "-o", folder / "out").count(".npy: ")
    outputs = [np.load(folder / "out" / f"{k}.npy") for k in range(count)]
    return [y.view(ml_dtypes.bfloat16) if y.dtype.kind == "V" else y for y in outputs]


def runtime(file, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # The nodes should run as they were written.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(file, options).run(None, inputs)


def op_types(file):
    def types_in(graph):
        for node in graph.node:
            yield node.op_type
            for attribute in node.attribute:
                yield from types_in(attribute.g)

    return set(types_in(onnx.load(file, load_external_data=False).graph))


def forgetful(file):
    """A copy without the program that it was written from, so that `prim` has to read its nodes."""
    model = onnx.load(file)
    del model.metadata_props[:]
    onnx.save(model, file.with_suffix(".bare.onnx"))
    return file.with_suffix(".bare.onnx")


def assert_close(actual, expected, rtol=1e-4, atol=1e-6):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "iub":
            np.testing.assert_array_equal(got, wanted)
        else:
            np.testing.assert_allclose(got.astype(np.float64), wanted.astype(np.float64), rtol, atol)
