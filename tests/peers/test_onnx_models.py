"""Real models, decomposed and differentiated, against ONNX Runtime and PyTorch."""

import numpy as np
import onnx
import onnx_models
import pytest
import torch
from onnx_support import assert_close, op_types, prim, run, runtime

# What the primitives are written as, with the nodes that compute dynamic sizes.
PRIMITIVE_NAMES = """Abs Add And Cast Concat Constant Div Equal Erf Exp Expand Floor Gather GatherElements
    Greater Identity IsNaN Less LessOrEqual Log MatMul Max Min Mod Mul Neg Not Or Pad Range Reciprocal
    ReduceMax ReduceSum Reshape ScatterElements Shape Slice Sqrt Sub Transpose Where"""
PRIMITIVE = set(PRIMITIVE_NAMES.split())


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    return {name: make(tmp_path_factory.mktemp("model")) for name, make in onnx_models.MODELS.items()}


def assert_agrees(actual, expected, share=2e-5):
    for got, wanted in zip(actual, expected, strict=True):
        assert_close([got], [wanted], 0, share * np.abs(wanted).max())


def other_sizes(inputs):
    return {name: np.concatenate([x, -x]) if x.ndim == 4 else x[[0, 1, 0], :17] for name, x in inputs.items()}


@pytest.mark.parametrize("name", onnx_models.MODELS)
def test_a_model_decomposes_to_primitives_that_give_its_outputs_at_any_size(subjects, name, tmp_path):
    subject, lowered = subjects[name], tmp_path / "lowered.onnx"
    assert "left as it is" not in prim("decompose", subject.file, "-o", lowered)
    onnx.checker.check_model(lowered)
    assert op_types(lowered) <= PRIMITIVE
    for inputs in subject.inputs, other_sizes(subject.inputs):
        expected = runtime(subject.file, inputs)
        assert_agrees(runtime(lowered, inputs), expected)
        assert_agrees(run(lowered, inputs, tmp_path), expected)
        assert_agrees(run(subject.file, inputs, tmp_path), expected)


def test_what_an_exporter_spelled_out_can_be_kept(subjects, tmp_path):
    subject, lowered = subjects["all-MiniLM-L6-v2"], tmp_path / "lowered.onnx"
    prim("decompose", subject.file, "-o", lowered, "--keep", "layer_norm,gelu,softmax")
    assert op_types(lowered) - PRIMITIVE == {"LayerNormalization", "Gelu", "Softmax"}
    assert_agrees(runtime(lowered, subject.inputs), runtime(subject.file, subject.inputs))


@pytest.mark.parametrize("name", ["ResNet-18", "decoder"])
def test_gradients_agree_with_pytorch_whether_or_not_the_model_was_decomposed(subjects, name, tmp_path):
    subject = subjects[name]
    ((input_name, x),) = subject.inputs.items()
    x = x[..., :64, :64] if x.ndim == 4 else x
    source = tmp_path / "source.onnx"
    model = onnx.load(subject.file)
    if x.ndim == 4:  # a smaller image has fewer inputs to relu that rounding can move across 0
        for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
            dim.dim_value = 64
    onnx.save(model, source)

    leaves = dict(subject.module.named_parameters())
    given = torch.tensor(x, requires_grad=x.ndim == 4)
    if given.requires_grad:
        leaves[input_name] = given
    y = subject.module(given)
    cotangent = torch.randn(y.shape, generator=torch.Generator().manual_seed(1))
    expected = [g.numpy() for g in torch.autograd.grad(y, list(leaves.values()), cotangent)]
    inputs = {input_name: x, "grad_logits": cotangent.numpy()}

    prim("decompose", source, "-o", tmp_path / "lowered.onnx")
    for stem in "source", "lowered":
        prim(
            "grad", tmp_path / f"{stem}.onnx", "-o", tmp_path / f"{stem}_grad.onnx", "--wrt", ",".join(leaves)
        )
    assert (tmp_path / "source_grad.onnx").read_bytes() == (tmp_path / "lowered_grad.onnx").read_bytes()
    onnx.checker.check_model(tmp_path / "source_grad.onnx")
    assert_agrees(run(tmp_path / "source_grad.onnx", inputs, tmp_path), expected, 1e-4)
    assert_agrees(runtime(tmp_path / "source_grad.onnx", inputs), expected, 1e-4)
