"""The decomposition table, in torch.compile and torch.export, and beside each ATen op that it replaces."""

import collections
import itertools
import re
from pathlib import Path

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from primcheck import backends

PAGE = (Path(__file__).resolve().parents[2] / "docs/backends.md").read_text()
TABLE = backends.torch_decompositions()
COMPOSITES = re.compile(
    "gelu|silu|softmax|layer_norm|mish|tanh|sigmoid|relu|threshold|softplus|erf|expm1|log1p"
)


def model():
    torch.manual_seed(0)
    nn = torch.nn
    layers = [nn.LayerNorm(8), nn.GELU(), nn.SiLU(), nn.Mish(), nn.LeakyReLU(0.2), nn.Tanh(), nn.Softplus(2)]
    return nn.Sequential(
        nn.Linear(8, 8), *layers, nn.ReLU(), nn.Sigmoid(), nn.LogSoftmax(-1), nn.Softmax(0)
    ).double()


def called(module):
    return " ".join(str(node.target) for node in module.graph.nodes if node.op == "call_function")


def with_gradients(function, module, x):
    y = function(x)
    return y, torch.autograd.grad(y, [x, *module.parameters()], x.detach().cos())


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_lowers_forward_and_backward(dynamic):
    graphs = []

    def compiler(module, _):
        graphs.append(called(module))
        return make_boxed_func(module)

    torch._dynamo.reset()
    module = model()
    table = (
        backends.torch_decompositions(backends.Target(force=["expm1", "erfc", "log1p", "erf"]))
        if not dynamic
        else TABLE
    )
    compiled = torch.compile(
        module, backend=aot_autograd(fw_compiler=compiler, decompositions=table), dynamic=dynamic
    )
    for rows in (5, 7) if dynamic else (5,):
        x = torch.randn(rows, 8, dtype=torch.float64, requires_grad=True)
        torch.testing.assert_close(
            with_gradients(compiled, module, x), with_gradients(module, module, x), rtol=1e-9, atol=1e-14
        )
    assert len(graphs) == 2
    assert set(COMPOSITES.findall(" ".join(graphs))) <= ({"erf", "expm1", "log1p"} if dynamic else set())


def test_torch_export_keeps_a_size_symbolic():
    module, x = model(), torch.randn(5, 8, dtype=torch.float64)
    program = torch.export.export(module, (x,), dynamic_shapes=[{0: torch.export.Dim("rows", min=2)}])
    lowered = program.run_decompositions(backends.torch_decompositions("core"))
    assert not COMPOSITES.search(called(lowered))
    x = torch.randn(9, 8, dtype=torch.float64)
    torch.testing.assert_close(lowered.module()(x), module(x), rtol=1e-9, atol=1e-14)


def test_the_pages_example_runs():
    names = {"backends": backends}
    exec(re.search(r"```python\n(import torch.*?)```", PAGE, re.DOTALL)[1], names)
    x = torch.randn(4)
    torch.testing.assert_close(names["compiled"](x), torch.nn.functional.gelu(x))
    assert "gelu" not in called(names["program"])


def test_a_call_that_the_op_does_not_mean_is_left_alone():
    x = torch.ones(3)
    assert TABLE[torch.ops.aten.elu.default](x, 1.0, 2.0) is NotImplemented
    assert TABLE[torch.ops.aten.sigmoid.default](x.long()) is NotImplemented
    assert torch.ops.aten.gelu.default not in backends.torch_decompositions(backends.Target(keep="gelu"))


def test_overloads_with_numbers_that_have_no_samples():
    aten, x = torch.ops.aten, torch.linspace(-2, 3, 9, dtype=torch.float64)
    for op, *arguments in [
        (aten.clamp.default, x, None, 1),
        (aten.clamp.default, x, -1.5),
        (aten.elu_backward.default, x.cos(), 0.5, 1, 1, False, x),
        (aten.ge.Scalar, x, 0.5),
        (aten.remainder.Scalar, x, 0.75),
        (aten.remainder.Scalar_Tensor, 0.75, x),
        (aten.xlogy.Scalar_Self, 2, x.exp()),
    ]:
        torch.testing.assert_close(TABLE[op](*arguments), op(*arguments), msg=str(op))


class Compared(TorchDispatchMode):
    """Runs the table's entry beside each op that has one."""

    def __init__(self):
        super().__init__()
        self.replaced, self.wrong = collections.Counter(), {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        expected = op(*args, **(kwargs or {}))
        try:
            got = TABLE[op](*args, **(kwargs or {})) if op in TABLE else NotImplemented
            if got is not NotImplemented:
                self.replaced[op] += 1
                # The second result of log_sigmoid_forward is scratch space.
                part = slice(1 if "log_sigmoid" in str(op) else None)
                torch.testing.assert_close(
                    tree_leaves(got)[part], tree_leaves(expected)[part], equal_nan=True, rtol=1e-6, atol=1e-7
                )
        except Exception as error:
            shown = [getattr(argument, "shape", argument) for argument in args]
            self.wrong.setdefault(str(op), f"{shown} {kwargs}: {error}")
        return expected


def test_each_entry_agrees_with_aten_on_its_own_samples():
    names = {
        op.overloadpacket.__name__.strip("_").removesuffix("_backward").removeprefix("special_")
        for op in TABLE
    }
    compared = Compared()
    for info in op_db:
        if (
            not {info.name.rpartition(".")[2], info.aten_name} & (names | {"logsigmoid"})
            or torch.float64 not in info.dtypes
        ):
            continue
        for sample in itertools.islice(
            info.sample_inputs("cpu", torch.float64, requires_grad=info.supports_autograd), 24
        ):
            # Inference mode shows the ops that autograd would take apart first.
            with torch.inference_mode(), compared:
                info(sample.input, *sample.args, **sample.kwargs)
            with compared:
                results = tree_leaves(info(sample.input, *sample.args, **sample.kwargs))
                if getattr(results[0], "requires_grad", False):
                    results[0].backward(torch.rand_like(results[0]))
    assert not compared.wrong, "\n".join(f"{op}: {why}" for op, why in compared.wrong.items())
    assert len(compared.replaced) >= 150
    assert sum("backward" in str(op) for op in compared.replaced) >= 12
