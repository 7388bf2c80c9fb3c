"""Prints known_values.txt: each op at a few points, computed by mpmath from its textbook definition.

The definitions here share nothing with the rules, which is what lets the checker blame a rule.
"""

from collections.abc import Callable, Iterator, Sequence

from mpmath import mp, mpf

Function = Callable[..., mpf]

POINTS = [1.0, -1.0, 0.3, -0.3, 2.5, -2.5, 4.5, -4.5, 1e-9, -1e-9, 25.0, -25.0]
POSITIVE = [2.0, 0.3, 1.0009765625, 4.5, 1e-9, 1e30]
ROW = [0.5, -1.25, 3.0, 0.0, 2.75]
SMALL_ROW = [0.001, -0.002, 0.0035, 0.0, 0.0005]
WEIGHT = [1.5, -0.5, 2.0, 1.0, 0.25]
BIAS = [0.1, 0.2, -0.3, 0.0, 1.0]


def sigmoid(x: mpf) -> mpf:
    return 1 / (1 + mp.exp(-x))


def softplus(x: mpf, beta: float = 1, threshold: float = float("inf")) -> mpf:
    return x if beta * x > threshold else mp.log(1 + mp.exp(beta * x)) / beta


def gelu_tanh(x: mpf) -> mpf:
    return x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3)))


# (op, attributes as the checker prints them) -> the function of one input
ONE_INPUT: dict[tuple[str, str], Function] = {
    ("relu", ""): lambda x: max(x, 0),
    ("leaky_relu", "negative_slope=0.01"): lambda x: max(x, 0) + 0.01 * min(x, 0),
    ("leaky_relu", "negative_slope=2.5"): lambda x: max(x, 0) + 2.5 * min(x, 0),
    ("elu", "alpha=1"): lambda x: x if x > 0 else mp.exp(x) - 1,
    ("elu", "alpha=1.7"): lambda x: x if x > 0 else 1.7 * (mp.exp(x) - 1),
    ("hardswish", ""): lambda x: x * min(max(x + 3, 0), 6) / 6,
    ("hardtanh", "min_val=-1, max_val=1"): lambda x: min(max(x, -1), 1),
    ("hardtanh", "min_val=0, max_val=6"): lambda x: min(max(x, 0), 6),
    ("sigmoid", ""): sigmoid,
    ("tanh", ""): mp.tanh,
    ("softplus", "beta=1, threshold=inf"): softplus,
    ("softplus", "beta=2.5, threshold=3"): lambda x: softplus(x, 2.5, 3),
    ("log_sigmoid", ""): lambda x: mp.log(sigmoid(x)),
    ("swish", ""): lambda x: x * sigmoid(x),
    ("mish", ""): lambda x: x * mp.tanh(softplus(x)),
    ("gelu", "approximate=none"): lambda x: x * mp.ncdf(x),
    ("gelu", "approximate=tanh"): gelu_tanh,
    ("log", ""): mp.log,
    ("log10", ""): mp.log10,
    ("i0", ""): lambda x: mp.besseli(0, x),
    ("exp", ""): mp.exp,
    ("expm1", ""): lambda x: mp.exp(x) - 1,
    ("log2", ""): lambda x: mp.log(x, 2),
    ("log1p", ""): lambda x: mp.log(1 + x),
    ("erf", ""): mp.erf,
    ("erfc", ""): mp.erfc,
    ("sin", ""): mp.sin,
    ("cos", ""): mp.cos,
    ("bessel_i", "order=1"): lambda x: mp.besseli(1, x),
    ("bessel_i", "order=2"): lambda x: mp.besseli(2, x),
}


def line(op: str, attributes: str, *columns: Sequence[float | mpf]) -> str:
    texts = [" ".join(repr(float(value)) for value in column) for column in columns]
    return " | ".join([op, attributes, *texts])


def normalised(row: Sequence[mpf], eps: float) -> list[mpf]:
    root = mp.sqrt(mp.fsum(x * x for x in row) / len(row) + eps)
    return [x / root * weight for x, weight in zip(row, WEIGHT, strict=True)]


def row_lines(values: Sequence[float]) -> Iterator[str]:
    row = [mpf(x) for x in values]
    total = mp.fsum(mp.exp(x) for x in row)
    yield line("softmax", "dim=-1", row, [mp.exp(x) / total for x in row])
    yield line("log_softmax", "dim=-1", row, [x - mp.log(total) for x in row])
    centred = normalised([x - mp.fsum(row) / len(row) for x in row], 1e-5)
    shifted = [y + bias for y, bias in zip(centred, BIAS, strict=True)]
    yield line("layer_norm", "eps=1e-05", row, WEIGHT, BIAS, shifted)
    for eps in (2.0**-52, 0.01):
        yield line("rms_norm", f"eps={eps}", row, WEIGHT, normalised(row, eps))


def table() -> Iterator[str]:
    mp.prec = 4096
    yield "# Made by known_values.py. op | attributes | each input | result"
    for (op, attributes), function in ONE_INPUT.items():
        points = POSITIVE if op.startswith("log") and op != "log_sigmoid" else POINTS
        yield line(op, attributes, points, [function(mpf(x)) for x in points])
    yield line("swiglu", "", ROW, WEIGHT, [x * sigmoid(mpf(x)) * w for x, w in zip(ROW, WEIGHT, strict=True)])
    yield from row_lines(ROW)
    yield from row_lines(SMALL_ROW)


if __name__ == "__main__":
    print("\n".join(table()))
