"""Values and gradients against PyTorch's, on its own OpInfo sample inputs.

The run ends by listing the samples that were not compared, with the reason for each.
"""

from collections import Counter

import pytest
import torch
from opinfo_adapters import ADAPTERS, DIFFERENCES, OTHER_SAMPLES, RENAMED, ROUNDED_CONSTANTS, Unexpressed
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import SampleInput
from torch.utils._pytree import tree_leaves

import primcheck as pc
from primcheck import _core

OPS = {name: op for op in _core.signatures() for name in (op["name"], *op["aliases"])}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODULES = {"": torch, "nn.functional": torch.nn.functional, "special": torch.special, "linalg": torch.linalg}


def our_name(info):
    if info.full_name in RENAMED or info.name in RENAMED:
        return RENAMED.get(info.full_name, RENAMED.get(info.name))
    module, _, name = info.name.rpartition(".")
    return name if module in MODULES and name in OPS else None


INFOS = [info for info in op_db if our_name(info)]


@pytest.fixture(scope="module")
def tally(request):
    counts = Counter()
    yield counts
    compared = counts.pop("compared", 0)
    lines = [f"{count:5}  {reason}" for reason, count in sorted(counts.items())]
    plugins = request.config.pluginmanager
    with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
        print(f"\n{compared} OpInfo samples agree. {counts.total()} were not compared:", *lines, sep="\n")
    if compared > 4000:
        assert counts.total() < compared / 50


def assert_agreement(ours, theirs, sample, gradient_tolerance):
    expected, got = (function(sample.input, *sample.args, **sample.kwargs) for function in (theirs, ours))
    assert isinstance(got, torch.Tensor) == isinstance(expected, torch.Tensor), "one of the two gives a tuple"
    expected, got = tree_leaves(expected), tree_leaves(got)
    torch.testing.assert_close(got, expected, rtol=1e-9, atol=1e-11, equal_nan=True)

    operands = tree_leaves([sample.input, sample.args, sample.kwargs])
    leaves = [t for t in operands if isinstance(t, torch.Tensor) and t.requires_grad]
    places = [i for i, y in enumerate(expected) if y.requires_grad]
    if not places:
        return
    cotangents = [torch.randn_like(expected[i]) for i in places]
    ours, theirs = (
        torch.autograd.grad([results[i] for i in places], leaves, cotangents, materialize_grads=True)
        for results in (got, expected)
    )
    torch.testing.assert_close(ours, theirs, rtol=gradient_tolerance, atol=1e-10, equal_nan=True)


def compare(title, name, theirs, samples, tally):
    ours = ADAPTERS.get(title, ADAPTERS.get(name, getattr(pc.ops, name)))
    differs, quote = DIFFERENCES.get(name, (lambda *args, **kwargs: False, ""))
    failures = []
    for sample in samples:
        try:
            assert_agreement(ours, theirs, sample, 1e-7 if name in ROUNDED_CONSTANTS else 1e-8)
            tally["compared"] += 1
        except Unexpressed as reason:
            tally[f"{title}: {reason}"] += 1
        except (AssertionError, TypeError, RuntimeError, pc.Error) as error:
            if differs(sample.input, *sample.args, **sample.kwargs):
                tally[f"{title}: differs on purpose ({quote})"] += 1
            else:
                failures.append(f"{sample.summary()}\n{error}")
    if failures:
        pytest.fail(f"{len(failures)} samples disagree. The first is {failures[0]}", pytrace=False)


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_an_op_agrees_with_pytorch(info, tally):
    dtype = torch.float64 if info.supports_dtype(torch.float64, "cpu") else torch.int64
    needs_gradient = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    torch.manual_seed(0)
    samples = list(info.sample_inputs("cpu", dtype, requires_grad=needs_gradient))
    assert samples
    compare(info.full_name, our_name(info), info.op, samples, tally)


@pytest.mark.parametrize("name", OTHER_SAMPLES)
def test_an_op_with_no_opinfo_agrees_with_pytorch(name, tally):
    torch.manual_seed(0)
    theirs, arguments = OTHER_SAMPLES[name]
    compare(name, name, theirs, [SampleInput(*each) for each in arguments()], tally)


def test_every_op_that_pytorch_has_is_compared():
    compared = {OPS[name]["name"] for name in [*map(our_name, INFOS), *OTHER_SAMPLES]}
    shared = {OPS[n]["name"] for n in OPS if any(callable(getattr(m, n, None)) for m in MODULES.values())}
    assert not shared - compared


@pytest.mark.parametrize("name", [*DIFFERENCES, *ROUNDED_CONSTANTS])
def test_a_deliberate_difference_is_in_the_notes(name):
    assert (ROUNDED_CONSTANTS.get(name) or DIFFERENCES[name][1]) in OPS[name]["notes"]
