"""prim show --source."""


def test_an_op_and_its_gradient_are_printed_as_cuda(prim):
    forward = prim("show", "layer_norm", "--source", "cuda").stdout
    backward = prim("show", "layer_norm", "--source", "cuda", "--grad", 1, "--dtype", "f16").stdout
    assert forward.startswith("// ") and "= reduce(v" in forward and "from_f16" not in forward
    assert "from_f16(v" in backward and "team * a.sum_pitch" in backward
    assert forward.count("__global__") == 1
    assert backward.count("__global__") == 2  # the second rounds the gradients of weight and bias to f16


def test_a_rule_has_llvm_ir_and_a_lone_primitive_has_none(prim):
    assert "fmul <" in prim("show", "--rule", "x * x + 2", "--source", "cpu").stdout
    assert "Nothing is generated" in prim("show", "exp", "--source", "cpu").stdout
