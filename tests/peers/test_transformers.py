"""Unmodified modules from `transformers`, each against its own trace, eager and under torch.compile.

Each compilation takes seconds, so only one module is compiled unless PRIM_ALL_PEERS=1.
"""

import importlib
import itertools
import os
from types import SimpleNamespace

import pytest
import torch
from transformers.activations import ACT2FN

import primcheck as pc

WIDTH = 16
CONFIG = SimpleNamespace(
    hidden_size=WIDTH,
    intermediate_size=24,
    hidden_act="silu",
    hidden_activation="gelu_pytorch_tanh",
    mlp_bias=False,
)


def model(family, name, *arguments):
    module = f"transformers.models.{family}.modeling_{family}"
    return lambda: getattr(importlib.import_module(module), name)(*arguments)


ACTIVATIONS = "gelu gelu_new gelu_fast gelu_python gelu_10 quick_gelu mish relu2 laplace silu"
MODULES = {name: lambda name=name: ACT2FN[name] for name in ACTIVATIONS.split()} | {
    name: model(family, name, argument)
    for family, name, argument in [
        ("llama", "LlamaRMSNorm", WIDTH),
        ("gemma", "GemmaRMSNorm", WIDTH),
        ("t5", "T5LayerNorm", WIDTH),
        ("olmo", "OlmoLayerNorm", WIDTH),
        ("olmo2", "Olmo2RMSNorm", WIDTH),
        ("cohere", "CohereLayerNorm", WIDTH),
        ("nemotron", "NemotronLayerNorm1P", WIDTH),
        ("llama", "LlamaMLP", CONFIG),
        ("gemma2", "Gemma2MLP", CONFIG),
        ("phi3", "Phi3MLP", CONFIG),
        ("gpt_neox", "GPTNeoXMLP", CONFIG),
    ]
}

# PyTorch's layer_norm sums the bias gradient in bf16, which test_audit.py confirms with mpmath.
KNOWN = {("NemotronLayerNorm1P", "bfloat16", "eager"): ["dbias"]}


EVERYTHING = os.environ.get("PRIM_ALL_PEERS") == "1"
CASES = [
    case
    for case in itertools.product(MODULES, ["float32", "bfloat16"], ["eager", "compiled"])
    if EVERYTHING or case[2] == "eager" or case[:2] == ("LlamaRMSNorm", "bfloat16")
]


@pytest.mark.parametrize(("name", "dtype", "mode"), CASES)
def test_a_module_fails_only_for_a_known_fault(name, dtype, mode):
    torch.manual_seed(0)
    if mode == "compiled":
        torch.compiler.reset()
    module = MODULES[name]().eval()
    subject = module if mode == "eager" else torch.compile(module, fullgraph=True)
    # Each other layout would be another compilation.
    options = {"example_inputs": torch.randn(8, WIDTH), "dtype": dtype, "strides": mode == "eager"}
    report = pc.check(subject, reference=module, grad=1, quick=not EVERYTHING, **options)
    failed = [f.sample.output if f.sample else f.symptom for f in report.findings if f.severity == "fail"]
    assert failed == KNOWN.get((name, dtype, mode), []), report
