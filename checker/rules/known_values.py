"""Prints known_values.txt: each op at a few points, computed by mpmath from its textbook definition.

The definitions here share nothing with the rules, which is what lets the checker blame a rule.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from inspect import signature

from mpmath import mp, mpf

Function = Callable[..., mpf | float]

POINTS = [1.0, -1.0, 0.3, -0.3, 2.5, -4.5, -1e-9, 25.0, -25.0]
# By input. Some columns are equal, some are whole multiples of each other, and some hold halves.
COLUMNS = [
    [1.0, -1.0, 0.3, -0.3, 2.5, -2.5, 3.5, -4.5, 1e-9, -0.96, 25.0, -25.0, 0.0, 0.0, 7.0],
    [0.1, -1.0, 2.0, 0.75, -2.0, 1.25, 3.5, -0.7, 4.0, -3.0, 25.0001, 6.0, 0.5, -2.0, -7.0],
    [0.25, 3.0, 2.5, -1.0, 0.5, 1.5, 4.0, 1.0, 5.0, -0.5, 30.0, 0.75, 2.0, -1.5, 0.1],
]
ROW = [0.5, -1.25, 3.0, 0.0, 2.75]
SMALL_ROW = [0.001, -0.002, 0.0035, 0.0, 0.0005]
WEIGHT = [1.5, -0.5, 2.0, 1.0, 0.25]
BIAS = [0.1, 0.2, -0.3, 0.0, 1.0]


def sigmoid(x: mpf) -> mpf:
    return 1 / (1 + mp.exp(-x))


def trunc(x: mpf) -> mpf:
    return mpf(int(x))


def gelu_tanh(x: mpf) -> mpf:
    return x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3)))


def softplus(x: mpf, beta: float = 1, threshold: float = float("inf")) -> mpf:
    return x if beta * x > threshold else mp.log(1 + mp.exp(beta * x)) / beta


def logit(x: mpf, eps: float = 0) -> mpf:
    x = min(max(x, mpf(eps)), 1 - mpf(eps))
    return mp.log(x / (1 - x))


def lgamma(x: mpf) -> mpf:
    return mp.log(abs(mp.gamma(x)))


def mvlgamma(x: mpf, p: int) -> mpf:
    return mp.log(mp.pi ** (mpf(p * (p - 1)) / 4) * mp.fprod(mp.gamma(x - mpf(j) / 2) for j in range(p)))


# The ops that do not take the whole line, and a map from the line into their domain.
DOMAINS: dict[tuple[str, ...], Callable[[float], float]] = {
    ("log", "log2", "log10", "log1p", "entr"): lambda x: x if x > 0 else x * x / 2,
    ("asin", "acos", "atanh", "erfinv"): lambda x: x / (0.25 + abs(x)),
    ("logit", "ndtri"): lambda x: 1 / (1 + (2.0 if x > 0 else 9.0) ** (-x / 2)),
    ("acosh", "mvlgamma"): lambda x: 1.001 + abs(x),
    ("lgamma", "digamma", "polygamma"): lambda x: x * 1.125,
}


def inside(op: str, x: float) -> float:
    return next((into(x) for ops, into in DOMAINS.items() if op in ops), x)


def working_bits(op: str) -> int:
    """Enough for the textbook formula's cancellation."""
    return 2000 if op in ("gelu", "log_ndtr") else 400


# (op, attributes) -> the function of one input. The tests compare its derivatives too.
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
    ("i1", ""): lambda x: mp.besseli(1, x),
    ("i0e", ""): lambda x: mp.besseli(0, x) / mp.exp(abs(x)),
    ("i1e", ""): lambda x: mp.besseli(1, x) / mp.exp(abs(x)),
    ("tan", ""): mp.tan,
    ("asin", ""): mp.asin,
    ("acos", ""): mp.acos,
    ("atan", ""): mp.atan,
    ("sinh", ""): mp.sinh,
    ("cosh", ""): mp.cosh,
    ("asinh", ""): mp.asinh,
    ("acosh", ""): mp.acosh,
    ("atanh", ""): mp.atanh,
    ("sinc", ""): mp.sincpi,
    ("exp2", ""): lambda x: 2**x,
    ("logit", "eps=-1"): logit,
    ("logit", "eps=0.3"): lambda x: logit(x, 0.3),
    ("entr", ""): lambda x: -x * mp.log(x),
    ("erfinv", ""): mp.erfinv,
    ("erfcx", ""): lambda x: mp.exp(x * x) * mp.erfc(x),
    ("ndtr", ""): mp.ncdf,
    ("log_ndtr", ""): lambda x: mp.log(mp.ncdf(x)),
    ("ndtri", ""): lambda x: mp.sqrt(2) * mp.erfinv(2 * x - 1),
    ("lgamma", ""): lgamma,
    ("digamma", ""): mp.digamma,
    ("polygamma", "n=1"): lambda x: mp.psi(1, x),
    ("polygamma", "n=2"): lambda x: mp.psi(2, x),
    ("mvlgamma", "p=2"): lambda x: mvlgamma(x, 2),
    ("mvlgamma", "p=3"): lambda x: mvlgamma(x, 3),
}

# The same for the ops whose values alone are compared, at COLUMNS.
VALUES_ONLY: dict[tuple[str, str], Function] = {
    ("relu2", ""): lambda x: max(x, 0) ** 2,
    ("relu6", ""): lambda x: min(max(x, 0), 6),
    ("leaky_relu_tensor", ""): lambda x, slope: max(x, 0) + slope * min(x, 0),
    ("rrelu", "lower=0.1, upper=0.9"): lambda x: max(x, 0) + min(x, 0) / 2,
    ("celu", "alpha=1.7"): lambda x: max(x, 0) + min(0, 1.7 * (mp.exp(x / 1.7) - 1)),
    ("selu", "scale=1.0507009873554805, alpha=1.6732632423543772"): lambda x: (
        mpf("1.0507009873554804934") * (max(x, 0) + min(0, mpf("1.6732632423543772848") * (mp.exp(x) - 1)))
    ),
    ("hardsigmoid", "slope=0.16666666666666666, offset=0.5"): lambda x: min(max(x / 6 + 0.5, 0), 1),
    ("hardsigmoid", "slope=0.2, offset=0.3"): lambda x: min(max(x / 5 + mpf("0.3"), 0), 1),
    ("hardshrink", "lambd=1.3"): lambda x: x * (abs(x) > 1.3),
    ("softshrink", "lambd=0.5"): lambda x: max(x - 0.5, 0) + min(x + 0.5, 0),
    ("threshold", "threshold=-0.7, value=2.5"): lambda x: x if x > -0.7 else 2.5,
    ("thresholded_relu", "threshold=1, value=0"): lambda x: x * (x > 1),
    ("stanh", "scale_a=0.67, scale_b=1.7159"): lambda x: 1.7159 * mp.tanh(0.67 * x),
    ("tanhshrink", ""): lambda x: x - mp.tanh(x),
    ("softsign", ""): lambda x: x / (1 + abs(x)),
    ("quick_gelu", "alpha=1.702"): lambda x: x * sigmoid(1.702 * x),
    ("geglu", "approximate=none"): lambda gate, value: gate * mp.ncdf(gate) * value,
    ("geglu", "approximate=tanh"): lambda gate, value: gelu_tanh(gate) * value,
    ("reglu", ""): lambda gate, value: max(gate, 0) * value,
    ("sigmoid_gate", ""): lambda gate, value: sigmoid(gate) * value,
    ("square", ""): lambda x: x**2,
    ("reciprocal", ""): lambda x: 1 / x,
    ("rsqrt", ""): lambda x: x**-0.5,
    ("scale", "scale=2.5, bias=0.7, bias_after_scale=true"): lambda x: 2.5 * x + 0.7,
    ("scale", "scale=-0.3, bias=1.5, bias_after_scale=false"): lambda x: -0.3 * (x + 1.5),
    ("deg2rad", ""): lambda x: mp.radians(x),
    ("rad2deg", ""): lambda x: mp.degrees(x),
    ("ldexp", ""): lambda x, n: x * 2**n,
    ("lerp", ""): lambda start, end, weight: (1 - weight) * start + weight * end,
    ("addcmul", "value=-0.3"): lambda x, a, b: x - 0.3 * a * b,
    ("addcdiv", "value=-0.3"): lambda x, a, b: x - 0.3 * a / b,
    ("ceil", ""): lambda x: mp.ceil(x),
    ("trunc", ""): trunc,
    ("round", "decimals=0"): lambda x: round(float(x)),
    ("round", "decimals=2"): lambda x: round(float(x), 2),
    ("round", "decimals=-1"): lambda x: round(float(x), -1),
    ("frac", ""): lambda x: x - trunc(x),
    ("sign", ""): lambda x: mp.sign(x),
    ("remainder", ""): lambda a, b: a - b * mp.floor(a / b),
    ("floor_divide", ""): lambda a, b: mp.floor(a / b),
    ("clamp", "min=-0.3, max=2.5"): lambda x: sorted([-0.3, x, 2.5])[1],
    ("clamp_tensor", ""): lambda x, low, high: min(max(x, low), high),
    ("fmax", ""): lambda a, b: max(a, b),
    ("fmin", ""): lambda a, b: min(a, b),
    ("heaviside", ""): lambda x, values: (1 + mp.sign(x)) / 2 if x else values,
    ("gt", ""): operator.gt,
    ("ge", ""): operator.ge,
    ("ne", ""): operator.ne,
    ("isclose", "rtol=1e-05, atol=1e-08, equal_nan=false"): lambda a, b: abs(a - b) <= 1e-8 + 1e-5 * abs(b),
    ("logical_and", ""): lambda a, b: bool(a and b),
    ("logical_or", ""): lambda a, b: bool(a or b),
    ("logical_xor", ""): lambda a, b: bool(a) != bool(b),
    ("logical_not", ""): lambda x: not x,
    ("signbit", ""): lambda x: x < 0,
    ("swiglu", ""): lambda gate, value: gate * sigmoid(gate) * value,
    ("fmod", ""): lambda a, b: a - b * trunc(a / b),
    ("atan2", ""): lambda a, b: mp.atan2(a, b),
    ("pow", ""): lambda a, b: a**b,
    ("hypot", ""): lambda a, b: mp.sqrt(a * a + b * b),
    ("logaddexp", ""): lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    ("logaddexp2", ""): lambda a, b: mp.log(2**a + 2**b, 2),
    ("xlogy", ""): lambda x, y: x * mp.log(y),
    ("xlog1py", ""): lambda x, y: x * mp.log(1 + y),
}
# The input, if any, that such an op needs above 0.
POSITIVE_INPUT = {"reciprocal": 0, "rsqrt": 0, "pow": 0, "xlogy": 1, "xlog1py": 1}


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
    yield line("softmin", "dim=-1", row, [1 / mp.fsum(mp.exp(x - other) for other in row) for x in row])
    yield line("logsumexp", "", row, [mp.log(total)])
    yield line("l2_normalize", "", row, [x / mp.norm(row) for x in row])
    centred = normalised([x - mp.fsum(row) / len(row) for x in row], 1e-5)
    shifted = [y + bias for y, bias in zip(centred, BIAS, strict=True)]
    yield line("layer_norm", "eps=1e-05", row, WEIGHT, BIAS, shifted)
    for eps in (2.0**-52, 0.01):
        yield line("rms_norm", f"eps={eps}", row, WEIGHT, normalised(row, eps))


def elementwise_line(op: str, attributes: str, function: Function, points: Sequence[Sequence[float]]) -> str:
    with mp.workprec(working_bits(op)):
        results = [function(*map(mpf, point)) for point in points]
    return line(op, attributes, *zip(*points, strict=True), results)


def table() -> Iterator[str]:
    yield "# Made by known_values.py. op | attributes | each input | result"
    for (op, attributes), function in ONE_INPUT.items():
        yield elementwise_line(op, attributes, function, [[inside(op, x)] for x in POINTS])
    for (op, attributes), function in VALUES_ONLY.items():
        points = zip(*COLUMNS[: len(signature(function).parameters)], strict=True)
        allowed = [point for point in points if op not in POSITIVE_INPUT or point[POSITIVE_INPUT[op]] > 0]
        yield elementwise_line(op, attributes, function, allowed)
    with mp.workprec(400):
        rows = [*row_lines(ROW), *row_lines(SMALL_ROW)]
    yield from rows


if __name__ == "__main__":
    print("\n".join(table()))
