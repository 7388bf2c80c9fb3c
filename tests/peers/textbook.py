"""The audited ops in mpmath, from their textbook definitions. They share nothing with the rules."""

import operator

import mpmath as mp
from mpmath import mpf


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x, threshold=mp.inf):
    return x if x > threshold else max(x, 0) + mp.log1p(mp.exp(-abs(x)))


def clamp(x, min, max):
    return min if x < min and min < max else max if x > max or min >= max else x


def elu(x, alpha=1):
    return x if x > 0 else alpha * mp.expm1(x)


def gelu(x, approximate="none"):
    if approximate == "none":
        return x * ndtr(x)
    return x * sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3))


def erfcx(x):
    # mpmath's erfc refuses huge arguments, where this is the confluent hypergeometric function.
    if mp.isinf(x):
        return 0 if x > 0 else mp.inf
    return mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi) if x > 1e4 else mp.exp(x * x) * erfc(x)


def erfc(x):
    return mp.erfc(x) if abs(x) <= 1e4 else 2 if x < 0 else mp.exp(-x * x) * erfcx(x)


def ndtr(x):
    return erfc(-x / mp.sqrt(2)) / 2


def erfinv(x):
    return mp.erfinv(x) if abs(x) <= 1 else mp.nan


def trunc(x):
    return mp.floor(x) if x > 0 else mp.ceil(x)


def bessel(order, scaled):
    def function(x):
        if mp.isinf(x):
            return 0 if scaled else mp.inf * mp.sign(x) ** order
        return mp.besseli(order, x) * (mp.exp(-abs(x)) if scaled else 1)

    return function


def lgamma(x):
    return mp.inf if mp.isinf(x) or (x <= 0 and mp.isint(x)) else mp.re(mp.loggamma(x))


def mvlgamma(x, p):
    if x < (p - 1) / 2:
        return mp.nan
    return p * (p - 1) * mp.log(mp.pi) / 4 + mp.fsum(lgamma(x - j / 2) for j in range(p))


def polygamma(x, n=0):
    if x <= 0 and mp.isint(x):
        raise ZeroDivisionError
    if x < 0 and not mp.isinf(x):  # by reflection, since the series would take |x| terms
        return (-1) ** n * mp.psi(n, 1 - x) - mp.pi * mp.diff(lambda t: mp.cospi(t) / mp.sinpi(t), x, n)
    return mp.psi(n, x)


def remainder(a, b, whole):
    return a if mp.isinf(b) and whole(mp.sign(a) * mp.sign(b) / 2) == 0 else a - b * whole(a / b)


def times_log(x, logarithm):
    return 0 if x == 0 else x * logarithm


def log_softmax(row):
    total = mp.log(mp.fsum(map(mp.exp, row)))
    return [x - total for x in row]


def rms_norm(row, weight, eps=2.0**-23):
    scale = mp.sqrt(mp.fsum(x * x for x in row) / len(row) + eps)
    return [x / scale * w for x, w in zip(row, weight, strict=True)]


def layer_norm(row, weight, bias):
    mean = mp.fsum(row) / len(row)
    return list(map(operator.add, rms_norm([x - mean for x in row], weight, 1e-5), bias))


def l2_normalize(row):
    length = max(mp.sqrt(mp.fsum(x * x for x in row)), 1e-12)
    return [x / length for x in row]


# Each gives the row's results: one, or one for each element.
ROWS = {
    "softmax": lambda row: list(map(mp.exp, log_softmax(row))),
    "softmin": lambda row: list(map(mp.exp, log_softmax([-x for x in row]))),
    "log_softmax": log_softmax,
    "logsumexp": lambda row: [mp.log(mp.fsum(map(mp.exp, row)))],
    "softmax_cross_entropy": lambda row, label: [0 if label[0] < 0 else -log_softmax(row)[int(label[0])]],
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "l2_normalize": l2_normalize,
}

# Those that say for themselves what a NaN gives. For the others it gives NaN.
ON_NAN = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    "fmax": lambda a, b: b if mp.isnan(a) or b > a else a,
    "fmin": lambda a, b: b if mp.isnan(a) or b < a else a,
    "where": lambda condition, a, b: a if condition else b,
    "masked_fill": lambda x, mask, value: value if mask else x,
    "nan_to_num": lambda x: 0 if mp.isnan(x) else mp.sign(x) * (2 - 2.0**-23) * 2**127 if mp.isinf(x) else x,
    "heaviside": lambda x, values: 1 if x > 0 else values if x == 0 else 0,
    "sign": lambda x: (x > 0) - (x < 0),
    "pow": lambda a, b: 1 if b == 0 or a == 1 else mp.power(a, b),
    "hypot": lambda a, b: mp.inf if mp.isinf(a) or mp.isinf(b) else mp.hypot(a, b),
    "isnan": mp.isnan,
    "isinf": mp.isinf,
    "isfinite": mp.isfinite,
    "isclose": lambda a, b: a == b or (mp.isfinite(b) and abs(a - b) <= 1e-8 + 1e-5 * abs(b)),
    "logical_and": lambda a, b: a != 0 and b != 0,
    "logical_or": lambda a, b: a != 0 or b != 0,
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "logical_not": lambda x: x == 0,
}

# Any other is mpmath's function of the same name.
ELEMENTS = ON_NAN | {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    "div": operator.truediv,
    "maximum": max,
    "minimum": min,
    "copysign": lambda a, b: -abs(a) if b < 0 else abs(a),
    "signbit": lambda x: x < 0,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "scale": lambda x, scale, bias: x * scale + bias,
    "deg2rad": mp.radians,
    "rad2deg": mp.degrees,
    "ldexp": lambda x, n: x * mp.power(2, n),
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "addcmul": lambda x, a, b: x + a * b,
    "addcdiv": lambda x, a, b: x + a / b,
    "trunc": trunc,
    "round": mp.nint,
    "frac": lambda x: x - trunc(x),
    "fmod": lambda a, b: remainder(a, b, trunc),
    "remainder": lambda a, b: remainder(a, b, mp.floor),
    "floor_divide": lambda a, b: mp.floor(a / b),
    "clamp": clamp,
    "clamp_tensor": clamp,
    "relu": lambda x: max(x, 0),
    "relu2": lambda x: max(x, 0) ** 2,
    "relu6": lambda x: clamp(x, 0, 6),
    "leaky_relu": lambda x: x if x > 0 else x * 0.01,
    "rrelu": lambda x: x if x > 0 else x * (1 / 8 + 1 / 3) / 2,
    "elu": elu,
    "celu": elu,
    "selu": lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    "hardtanh": lambda x: clamp(x, -1, 1),
    "hardsigmoid": lambda x, slope=1 / 6: clamp(x * slope + 0.5, 0, 1),
    "hardswish": lambda x: 0 if x < -3 else x * clamp(x + 3, 0, 6) / 6,
    "hardshrink": lambda x: x if abs(x) > 0.5 else 0,
    "softshrink": lambda x: x - clamp(x, -0.5, 0.5),
    "threshold": lambda x, threshold, value: x if x > threshold else value,
    "thresholded_relu": lambda x: x if x > 1 else 0,
    "sigmoid": sigmoid,
    "stanh": lambda x: 1.7159 * mp.tanh(0.67 * x),
    "tanhshrink": lambda x: x - mp.tanh(x),
    "softsign": lambda x: mp.sign(x) if mp.isinf(x) else x / (1 + abs(x)),
    "softplus": softplus,
    "log_sigmoid": lambda x: -softplus(-x),
    "swish": lambda x: x * sigmoid(x),
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "gelu": gelu,
    "swiglu": lambda gate, value: gate * sigmoid(gate) * value,
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "logit": lambda x: mp.log(x) - mp.log1p(-x),
    "logaddexp": lambda a, b: max(a, b) + (mp.log(2) if a == b else softplus(-abs(a - b))),
    "logaddexp2": lambda a, b: max(a, b) + (1 if a == b else softplus(-abs(a - b) * mp.ln2) / mp.ln2),
    "xlogy": lambda x, y: times_log(x, mp.log(y)),
    "xlog1py": lambda x, y: times_log(x, mp.log1p(y)),
    "entr": lambda x: -mp.inf if x < 0 else -times_log(x, mp.log(x)),
    "sinc": mp.sincpi,
    "erfinv": erfinv,
    "erfc": erfc,
    "erfcx": erfcx,
    "ndtr": ndtr,
    "log_ndtr": lambda x: mp.log(ndtr(x)) if x < 0 else mp.log1p(-ndtr(-x)),
    "ndtri": lambda x: mp.sqrt(2) * erfinv(2 * x - 1),
    "lgamma": lgamma,
    "digamma": polygamma,
    "polygamma": polygamma,
    "mvlgamma": mvlgamma,
    "i0": bessel(0, scaled=False),
    "i1": bessel(1, scaled=False),
    "i0e": bessel(0, scaled=True),
    "i1e": bessel(1, scaled=True),
}


def element(op, attributes):
    """The op as a real function: NaN outside its domain."""
    function = ELEMENTS.get(op) or getattr(mp, op)

    def real(*point):
        if op not in ON_NAN and any(map(mp.isnan, point)):
            return mp.nan
        value = mp.mpmathify(function(*point, **attributes))
        return mp.re(value) if mp.im(value) == 0 else mp.nan

    return real
