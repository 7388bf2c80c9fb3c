"""What the peers that hold their data in PyTorch share."""

import types
from typing import Any

import torch
import torch.nn.functional as F

from .cases import Case

ops = types.SimpleNamespace(
    gelu=F.gelu,
    silu=F.silu,
    relu=F.relu,
    mish=F.mish,
    softplus=F.softplus,
    sigmoid=torch.sigmoid,
    tanh=torch.tanh,
    log=torch.log,
    where=torch.where,
    softmax=lambda x: F.softmax(x, -1),
    rms_norm=lambda x, w: F.rms_norm(x, w.shape, w),
    layer_norm=lambda x, w, b: F.layer_norm(x, w.shape, w, b),
)


def tensors(case: Case) -> list[Any]:
    arrays = [torch.from_numpy(array) for array in case.inputs()]
    return [
        a.to(getattr(torch, case.dtype), copy=True) if a.is_floating_point() else a.clone() for a in arrays
    ]
