"""Where a framework's function of an op's name is not that op, or is not called with just the op's inputs."""

Call = tuple[str, dict[str, object]]  # with the attributes that it computes

# In the order in which a name is looked up.
MODULES = {
    "torch": {"F": "torch.nn.functional", "special": "torch.special", "torch": "torch"},
    "jax": {
        "nn": "jax.nn",
        "jnp": "jax.numpy",
        "special": "jax.scipy.special",
        "lax": "jax.lax",
        "jax": "jax",
    },
    "paddle": {"F": "paddle.nn.functional", "paddle": "paddle"},
}

# Beside the op's aliases.
OTHER_NAMES = {"neg": "negative", "hardtanh": "hard_tanh", "softsign": "soft_sign"}

# What these give elsewhere is a convention, on which the frameworks differ.
ASSUMED = {op: ["finite=true"] for op in ("lerp", "sign", "heaviside", "floor_divide", "polygamma")}
ASSUMED |= {"xlogy": ["y.range=0:3e38"], "xlog1py": ["y.range=-1:3e38"]}
ASSUMED["mvlgamma"] = ["finite=true", "range=0.75:1e30"]


def _plain(call: str, **attributes: object) -> list[Call]:
    return [(call, attributes)]


_TANH_FORM: dict[str, object] = {"approximate": "tanh"}
# Copies and constants have no arithmetic to audit.
_TRIVIAL: dict[str, list[Call]] = {
    op: [] for op in ("clone", "full_like", "zeros_like", "ones_like", "add_n")
}

CALLS: dict[str, dict[str, list[Call]]] = {
    "torch": _TRIVIAL
    | {
        "clamp": _plain("torch.clamp(x, -1, 2)", min=-1, max=2),
        "clamp_tensor": _plain("torch.clamp(x, min, max)"),
        "gelu": [("F.gelu(x)", {}), ("F.gelu(x, approximate='tanh')", _TANH_FORM)],
        "l2_normalize": _plain("F.normalize(x, dim=-1)"),
        "layer_norm": _plain("F.layer_norm(x, x.shape[-1:], weight, bias)"),
        "masked_fill": _plain("x.masked_fill(mask, 2)", value=2),
        "mvlgamma": _plain("torch.mvlgamma(x, 2)", p=2),
        "polygamma": [(f"torch.polygamma({n}, x)", {"n": n}) for n in (1, 2)],
        "rms_norm": _plain("F.rms_norm(x, x.shape[-1:], weight)"),
        "softmax_cross_entropy": _plain(
            "F.cross_entropy(x.reshape(target.numel(), x.shape[-1]), target.flatten(), reduction='none')"
            ".view(target.shape)"
        ),
        "softplus": _plain("F.softplus(x)", threshold=20),
        "threshold": _plain("F.threshold(x, 0.5, 2)", threshold=0.5, value=2),
    },
    "jax": _TRIVIAL
    | {
        "clamp": _plain("jnp.clip(x, -1, 2)", min=-1, max=2),
        "clamp_tensor": _plain("jnp.clip(x, min, max)"),
        "gelu": [("nn.gelu(x, False)", {}), ("nn.gelu(x, True)", _TANH_FORM)],
        "ldexp": [],  # its exponent is an integer array
        "mvlgamma": _plain("special.multigammaln(x, 2)", p=2),
        "polygamma": [(f"special.polygamma({n}, x)", {"n": n}) for n in (1, 2)],
    },
    "paddle": _TRIVIAL
    | {
        "clamp": _plain("paddle.clip(x, -1, 2)", min=-1, max=2),
        "softmax_cross_entropy": _plain("F.softmax_with_cross_entropy(x, target.unsqueeze(-1)).squeeze(-1)"),
        "clamp_tensor": [],
        "gelu": [("F.gelu(x)", {}), ("F.gelu(x, True)", _TANH_FORM)],
        "hardsigmoid": _plain("F.hardsigmoid(x, 0.25)", slope=0.25),
        "l2_normalize": _plain("F.normalize(x, axis=-1)"),
        "layer_norm": _plain("F.layer_norm(x, x.shape[-1:], weight, bias)"),
        "masked_fill": _plain("paddle.masked_fill(x, mask, 2)", value=2),
        "mvlgamma": _plain("paddle.multigammaln(x, 2)", p=2),
        "polygamma": [(f"paddle.polygamma(x, {n})", {"n": n}) for n in (1, 2)],
        "rms_norm": [],
        "rrelu": _plain("F.rrelu(x, training=False)"),
        "scale": _plain("paddle.scale(x, 2.5, 1)", scale=2.5, bias=1),
        "softplus": _plain("F.softplus(x)", threshold=20),
        "swish": [("F.silu(x)", {}), ("F.swish(x)", {})],
        "threshold": [],
    },
}
