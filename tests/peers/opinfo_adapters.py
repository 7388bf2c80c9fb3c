"""How PyTorch's calls are said in primcheck.ops, where the name or the signature is not the same."""

import torch
import torch.nn.functional as F
from torch.testing._utils import wrapper_set_seed

from primcheck import ops


class Unexpressed(Exception):
    """The sample asks for something that the op does not offer."""


def refuse(condition, reason):
    if condition:
        raise Unexpressed(reason)


def leaf(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


# By an OpInfo's name, or its name and variant. None for one that is not our op of that name.
RENAMED = {
    "equal": None,  # one answer for two whole tensors; ours is Paddle's, which is torch.eq
    "nn.functional.silu.complex": None,  # complex numbers only
    "nn.functional.batch_norm.without_cudnn": None,  # CUDA only
    "max.binary": "maximum",
    "min.binary": "minimum",
    "unfold": "unfold_axis",
    "true_divide": "div",
    "constant_pad_nd": "pad",
    "split_with_sizes": "split",
}


def with_alpha(op):
    return lambda a, b, alpha=1: op(a, b if alpha == 1 else ops.mul(b, alpha))


def with_dtype(op):
    def call(x, *args, dtype=None, **kwargs):
        return op(x if dtype is None else ops.convert(x, dtype), *args, **kwargs)

    return call


def like(op):
    return lambda *args, device=None, requires_grad=False, **kwargs: with_dtype(op)(*args, **kwargs)


def div(a, b, rounding_mode=None):
    quotient = ops.floor_divide(a, b) if rounding_mode == "floor" else ops.div(a, b)
    return ops.trunc(quotient) if rounding_mode == "trunc" else quotient


def clamp(x, low=None, high=None):
    if not any(isinstance(bound, torch.Tensor) for bound in (low, high)):
        return ops.clamp(x, low, high)
    return ops.clamp_tensor(x, -torch.inf if low is None else low, torch.inf if high is None else high)


def masked_fill(x, mask, value):
    return ops.where(mask, value, x) if isinstance(value, torch.Tensor) else ops.masked_fill(x, mask, value)


def rrelu(x, lower=1 / 8, upper=1 / 3, training=False):
    refuse(training, "slopes drawn by PyTorch's generator")
    return ops.rrelu(x, lower, upper)


def batch_norm(x, mean, variance, weight=None, bias=None, training=False, momentum=0.1, eps=1e-5):
    if mean is None:
        mean, variance = x.new_zeros(x.shape[1]), x.new_ones(x.shape[1])
    return ops.batch_norm(x, mean, variance, weight, bias, training, momentum, eps)


def instance_norm(
    x,
    running_mean=None,
    running_var=None,
    weight=None,
    bias=None,
    use_input_stats=True,
    momentum=0.1,
    eps=1e-5,
):
    if use_input_stats:
        return ops.instance_norm(x, weight, bias, eps)
    return ops.batch_norm(x, running_mean, running_var, weight, bias, False, momentum, eps)


def dropout(x, p=0.5, training=True):
    kept = wrapper_set_seed(F.dropout, torch.ones_like(x), p, training) != 0
    return ops.dropout(x, kept, p, training)


def attention(*args, dropout_p=0.0, **kwargs):
    refuse(dropout_p > 0, "dropout by PyTorch's generator")
    return ops.scaled_dot_product_attention(*args, **kwargs)


def interpolate(x, size=None, scale_factor=None, antialias=False, **kwargs):
    refuse(antialias, "antialias")
    refuse(kwargs.get("mode") == "inter-area", "no such mode")
    if isinstance(scale_factor, tuple | list):
        refuse(len(set(scale_factor)) > 1, "a scale_factor for each axis")
        scale_factor = scale_factor[0]
    return ops.interpolate(x, size, scale_factor, **kwargs)


def tensordot(a, b, dims):
    return ops.tensordot(a, b, dims) if isinstance(dims, int) else ops.tensordot(a, b, 0, *dims)


def embedding(weight, index, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False, **kwargs):
    refuse(max_norm is not None, "max_norm, which writes to the weight")
    refuse(scale_grad_by_freq, "scale_grad_by_freq")
    refuse(sparse, "a sparse gradient")
    return ops.embedding(index, weight, **kwargs)


def one_hot(index, num_classes=-1):
    refuse(num_classes == -1, "a shape that depends on data")
    return ops.one_hot(index, num_classes)


def repeat_interleave(x, repeats, **kwargs):
    refuse(isinstance(repeats, torch.Tensor), "a shape that depends on data")
    return ops.repeat_interleave(x, repeats, **kwargs)


def diff(x, n=1, dim=-1, prepend=None, append=None):
    parts = [part for part in (prepend, x, append) if part is not None] if n > 0 else [x]
    return ops.diff(ops.concat(parts, dim), n, dim)


def scatter(x, dim, index, source, reduce=None):
    if not isinstance(source, torch.Tensor):
        source = x.new_full(index.shape, source)
    if reduce is None:
        return ops.scatter(x, dim, index, source)
    return ops.scatter_reduce(x, dim, index, source, {"add": "sum", "multiply": "prod"}[reduce])


def index_fill(x, dim, index, value):
    if not isinstance(value, torch.Tensor):
        return ops.index_fill(x, dim, index, value)
    return ops.where(ops.gt(ops.index_fill(torch.zeros_like(x), dim, index, 1), 0), value, x)


def index_put(x, indices, values, accumulate=False):
    if indices[0].dtype == torch.bool:
        indices = indices[0].nonzero(as_tuple=True)
    return ops.index_put(x, indices, values, accumulate)


def searchsorted(sequence, values, sorter=None, **kwargs):
    if sorter is not None:
        sequence = ops.gather(sequence, -1, sorter)
    return ops.searchsorted(sequence, torch.as_tensor(values, dtype=sequence.dtype), **kwargs)


def eye(n, m=None, dtype=None, **placement):
    return ops.eye(torch.empty(n, n if m is None else m, dtype=dtype))


def median(x, *args, **kwargs):
    results = ops.median(x, *args, **kwargs)
    return results if args or kwargs else results[0]


def multi_margin_loss(x, target, **kwargs):
    return ops.multi_margin_loss(x, target.reshape(()) if x.ndim == 1 else target, **kwargs)


def sum_to_size(x, *size):
    return ops.sum_to_size(x, size[0] if size and not isinstance(size[0], int) else size)


# By an OpInfo's name and variant, or else by our name. Each takes what the OpInfo's own function takes.
ADAPTERS = {
    "add": with_alpha(ops.add),
    "sub": with_alpha(ops.sub),
    "div": div,
    "clamp": clamp,
    "masked_fill": masked_fill,
    "where": lambda a, condition, b: ops.where(condition, a, b),
    "rrelu": rrelu,
    "batch_norm": batch_norm,
    "instance_norm": instance_norm,
    "dropout": dropout,
    "scaled_dot_product_attention": attention,
    "interpolate": interpolate,
    "tensordot": tensordot,
    "linalg.cross": lambda a, b, dim=-1: ops.cross(a, b, dim),
    "constant_pad_nd": lambda x, pad, value=0: ops.pad(x, pad, value=value),
    "embedding": embedding,
    "one_hot": one_hot,
    "repeat_interleave": repeat_interleave,
    "diff": diff,
    "scatter": scatter,
    "index_fill": index_fill,
    "index_put": index_put,
    "searchsorted": searchsorted,
    "eye": eye,
    "multi_margin_loss": multi_margin_loss,
    "sum_to_size": sum_to_size,
    "median": median,
    "max.reduction_no_dim": lambda x: ops.max(x)[0],
    "min.reduction_no_dim": lambda x: ops.min(x)[0],
    **{name: like(getattr(ops, name)) for name in ("zeros_like", "ones_like", "full_like")},
    **{
        name: with_dtype(getattr(ops, name))
        for name in ("softmax", "softmin", "log_softmax", "sum", "mean", "prod", "cumsum", "cumprod")
    },
}

# By our name: the samples on which the two differ on purpose, and the words of the op's notes that say so.
NEGATIVE_EPS = (lambda *args, eps=0, **kwargs: eps is not None and eps < 0, "A negative eps is refused")
DIFFERENCES = {
    **dict.fromkeys(["layer_norm", "rms_norm", "group_norm"], NEGATIVE_EPS),
    "batch_norm": (lambda x, *args, **kwargs: x.ndim == 1, "An x of one axis is refused"),
    "multi_margin_loss": (lambda x, *args, **kwargs: x.ndim == 0, "A scalar x is refused"),
    "hardshrink": (lambda x, lambd=0.5: lambd < 0, "A negative lambd is refused"),
    "squeeze": (lambda x, dim=None: dim == (), "An empty dim means all the axes"),
}

# The same, for ops whose gradient PyTorch computes with a constant in f32. They agree to that precision.
ROUNDED_CONSTANTS = {"hardsigmoid": "PyTorch rounds the slope to f32"}

# By our name, for what PyTorch has with no OpInfo: its function, and one that gives each call's arguments.
OTHER_SAMPLES = {
    "stop_gradient": (torch.detach, lambda: [(leaf(3),)]),
    "numel": (lambda x: torch.tensor(torch.numel(x)), lambda: [(leaf(2, 3),), (leaf(0),), (leaf(),)]),
    "swapaxes": (torch.swapaxes, lambda: [(leaf(2, 3, 4), 0, -1), (leaf(), 0, -1)]),
    "fold": (F.fold, lambda: [(leaf(2, 8, 6), (3, 4), 2), (leaf(4, 4), (3, 4), 2, 2, 1, 2)]),
    **{
        f"lp_pool{axes}d": (
            getattr(F, f"lp_pool{axes}d"),
            lambda shape=(2, 2, *[5] * axes): [(leaf(*shape), 2, 2), (leaf(*shape), 4, 2, 2, True)],
        )
        for axes in (1, 2, 3)
    },
}
