# Made by `python -m primcheck generate`.
# fmt: off
# ruff: noqa: E501
from collections.abc import Sequence
from typing import Any, TypeVar

_Array = TypeVar("_Array")

def add(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a + b."""

def add_(a: _Array, b: _Array | float) -> _Array:
    """a + b. Written over a."""

def sub(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a - b."""
subtract = sub

def sub_(a: _Array, b: _Array | float) -> _Array:
    """a - b. Written over a."""
subtract_ = sub_

def mul(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a * b."""
multiply = mul

def mul_(a: _Array, b: _Array | float) -> _Array:
    """a * b. Written over a."""
multiply_ = mul_

def div(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a / b."""
divide = div

def div_(a: _Array, b: _Array | float) -> _Array:
    """a / b. Written over a."""
divide_ = div_

def neg(x: _Array, *, out: _Array | None = None) -> _Array:
    """-x."""
negative = neg

def neg_(x: _Array) -> _Array:
    """-x. Written over x."""
negative_ = neg_

def abs(x: _Array, *, out: _Array | None = None) -> _Array:
    """|x|."""

def abs_(x: _Array) -> _Array:
    """|x|. Written over x."""

def floor(x: _Array, *, out: _Array | None = None) -> _Array:
    """the greatest integer not above x."""

def floor_(x: _Array) -> _Array:
    """the greatest integer not above x. Written over x."""

def sqrt(x: _Array, *, out: _Array | None = None) -> _Array:
    """square root."""

def sqrt_(x: _Array) -> _Array:
    """square root. Written over x."""

def copysign(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """|a| with the sign of b."""

def copysign_(a: _Array, b: _Array | float) -> _Array:
    """|a| with the sign of b. Written over a."""

def fmod(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a - b * trunc(a / b), exactly."""

def fmod_(a: _Array, b: _Array | float) -> _Array:
    """a - b * trunc(a / b), exactly. Written over a."""

def maximum(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """the larger; NaN if either is."""

def maximum_(a: _Array, b: _Array | float) -> _Array:
    """the larger; NaN if either is. Written over a."""

def minimum(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """the smaller; NaN if either is."""

def minimum_(a: _Array, b: _Array | float) -> _Array:
    """the smaller; NaN if either is. Written over a."""

def exp(x: _Array, *, out: _Array | None = None) -> _Array:
    """e^x."""

def exp_(x: _Array) -> _Array:
    """e^x. Written over x."""

def expm1(x: _Array, *, out: _Array | None = None) -> _Array:
    """e^x - 1, accurate near 0."""

def expm1_(x: _Array) -> _Array:
    """e^x - 1, accurate near 0. Written over x."""

def log2(x: _Array, *, out: _Array | None = None) -> _Array:
    """logarithm to base 2."""

def log2_(x: _Array) -> _Array:
    """logarithm to base 2. Written over x."""

def log1p(x: _Array, *, out: _Array | None = None) -> _Array:
    """log(1 + x), accurate near 0."""

def log1p_(x: _Array) -> _Array:
    """log(1 + x), accurate near 0. Written over x."""

def erf(x: _Array, *, out: _Array | None = None) -> _Array:
    """the error function."""

def erf_(x: _Array) -> _Array:
    """the error function. Written over x."""

def erfc(x: _Array, *, out: _Array | None = None) -> _Array:
    """1 - erf(x), accurate for large x."""

def erfc_(x: _Array) -> _Array:
    """1 - erf(x), accurate for large x. Written over x."""

def sin(x: _Array, *, out: _Array | None = None) -> _Array:
    """sine."""

def sin_(x: _Array) -> _Array:
    """sine. Written over x."""

def cos(x: _Array, *, out: _Array | None = None) -> _Array:
    """cosine."""

def cos_(x: _Array) -> _Array:
    """cosine. Written over x."""

def atan2(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """the angle of the point (b, a)."""
arctan2 = atan2

def atan2_(a: _Array, b: _Array | float) -> _Array:
    """the angle of the point (b, a). Written over a."""
arctan2_ = atan2_

def pow(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a^b."""

def pow_(a: _Array, b: _Array | float) -> _Array:
    """a^b. Written over a."""

def erfinv(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of erf."""

def erfinv_(x: _Array) -> _Array:
    """the inverse of erf. Written over x."""

def lgamma(x: _Array, *, out: _Array | None = None) -> _Array:
    """log |gamma(x)|."""
gammaln = lgamma

def lgamma_(x: _Array) -> _Array:
    """log |gamma(x)|. Written over x."""
gammaln_ = lgamma_

def polygamma(x: _Array, n: int = 1, *, out: _Array | None = None) -> _Array:
    """derivative number n + 1 of lgamma."""

def polygamma_(x: _Array, n: int = 1) -> _Array:
    """derivative number n + 1 of lgamma. Written over x."""

def bessel_i(x: _Array, order: int = 0, *, out: _Array | None = None) -> _Array:
    """modified Bessel function of the first kind, of whole order."""

def bessel_i_(x: _Array, order: int = 0) -> _Array:
    """modified Bessel function of the first kind, of whole order. Written over x."""

def lt(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a < b."""
less_than = lt

def le(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a <= b."""
less_equal = le

def eq(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a == b."""
equal = eq

def where(condition: _Array | float, a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a where the condition holds, else b."""

def convert(x: _Array, dtype: object = "f32", *, out: _Array | None = None) -> _Array:
    """x in another dtype, rounded to nearest even."""
cast = convert

def stop_gradient(x: _Array, cancels: bool = False, *, out: _Array | None = None) -> _Array:
    """x, taken as a constant by reverse mode."""
detach = stop_gradient

def broadcast(x: _Array, shape: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x repeated along new leading axes and axes of size 1; -1 keeps a size."""
broadcast_to = broadcast

def reshape(x: _Array, shape: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """the same elements in row-major order, in another shape; one size may be -1."""

def transpose(x: _Array, dims: int | Sequence[int] | None = (), dim1: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x with its axes in the order dims or, given two axes, with those exchanged."""
permute = transpose

def slice(x: _Array, dim: int | Sequence[int] | None = (0,), start: int | Sequence[int] | None = (), end: int | Sequence[int] | None = (), step: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x[start:end:step] along each of the axes dim."""

def pad(x: _Array, pad: int | Sequence[int] | None = (), mode: str = "constant", value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """x extended by pad: before and after on the last axis, then on the one before it, and so on."""

def gather(x: _Array, index: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the elements of x at the given indices along dim."""

def scatter_add(x: _Array, index: _Array, source: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x, with source added at the given indices along dim."""

def scatter_add_(x: _Array, index: _Array, source: _Array, dim: int = -1) -> _Array:
    """x, with source added at the given indices along dim. Written over x."""

def argsort(x: _Array, dim: int = -1, descending: bool = False, stable: bool = True, *, out: _Array | None = None) -> _Array:
    """the indices that sort x along dim."""

def linear_scan(factor: _Array, term: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """along dim, y[0] = term[0] and y[i] = factor[i] * y[i - 1] + term[i]."""

def running_max(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the maximum so far along dim; NaN from the first NaN on."""

def matmul(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the matrix product, of vectors and of batches that broadcast too."""

def sum(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the sum over the axes dim, or over all."""

def amax(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the maximum over the axes dim, or over all."""

def relu(x: _Array, *, out: _Array | None = None) -> _Array:
    """max(x, 0)."""

def relu_(x: _Array) -> _Array:
    """max(x, 0). Written over x."""

def relu2(x: _Array, *, out: _Array | None = None) -> _Array:
    """relu(x)^2."""
squared_relu = relu2

def relu2_(x: _Array) -> _Array:
    """relu(x)^2. Written over x."""
squared_relu_ = relu2_

def leaky_relu(x: _Array, negative_slope: float = 0.01, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else negative_slope * x."""

def leaky_relu_(x: _Array, negative_slope: float = 0.01) -> _Array:
    """x if x > 0, else negative_slope * x. Written over x."""

def leaky_relu_tensor(x: _Array | float, slope: _Array | float, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else slope * x."""

def leaky_relu_tensor_(x: _Array, slope: _Array | float) -> _Array:
    """x if x > 0, else slope * x. Written over x."""

def prelu(x: _Array, weight: _Array, dim: int = 1, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else weight * x, with one weight or one for each channel."""

def prelu_(x: _Array, weight: _Array, dim: int = 1) -> _Array:
    """x if x > 0, else weight * x, with one weight or one for each channel. Written over x."""

def rrelu(x: _Array, lower: float = 0.125, upper: float = 0.3333333333333333, *, out: _Array | None = None) -> _Array:
    """leaky_relu with the slope (lower + upper) / 2."""

def rrelu_(x: _Array, lower: float = 0.125, upper: float = 0.3333333333333333) -> _Array:
    """leaky_relu with the slope (lower + upper) / 2. Written over x."""

def maxout(x: _Array, groups: int = 2, dim: int = 1, *, out: _Array | None = None) -> _Array:
    """the maximum of each run of `groups` elements along dim."""

def elu(x: _Array, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else alpha * (e^x - 1)."""

def elu_(x: _Array, alpha: float = 1.0) -> _Array:
    """x if x > 0, else alpha * (e^x - 1). Written over x."""

def celu(x: _Array, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else alpha * (e^(x / alpha) - 1)."""

def celu_(x: _Array, alpha: float = 1.0) -> _Array:
    """x if x > 0, else alpha * (e^(x / alpha) - 1). Written over x."""

def selu(x: _Array, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, *, out: _Array | None = None) -> _Array:
    """scale * elu(x, alpha)."""

def selu_(x: _Array, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772) -> _Array:
    """scale * elu(x, alpha). Written over x."""

def hardtanh(x: _Array, min_val: float = -1.0, max_val: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x clamped to [min_val, max_val]."""

def hardtanh_(x: _Array, min_val: float = -1.0, max_val: float = 1.0) -> _Array:
    """x clamped to [min_val, max_val]. Written over x."""

def relu6(x: _Array, *, out: _Array | None = None) -> _Array:
    """x clamped to [0, 6]."""

def relu6_(x: _Array) -> _Array:
    """x clamped to [0, 6]. Written over x."""

def hardsigmoid(x: _Array, slope: float = 0.16666666666666666, offset: float = 0.5, *, out: _Array | None = None) -> _Array:
    """slope * x + offset, clamped to [0, 1]."""
hard_sigmoid = hardsigmoid

def hardsigmoid_(x: _Array, slope: float = 0.16666666666666666, offset: float = 0.5) -> _Array:
    """slope * x + offset, clamped to [0, 1]. Written over x."""
hard_sigmoid_ = hardsigmoid_

def hardswish(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * clamp(x + 3, 0, 6) / 6."""
hard_swish = hardswish

def hardswish_(x: _Array) -> _Array:
    """x * clamp(x + 3, 0, 6) / 6. Written over x."""
hard_swish_ = hardswish_

def hardshrink(x: _Array, lambd: float = 0.5, *, out: _Array | None = None) -> _Array:
    """0 if |x| <= lambd, else x."""
hard_shrink = hardshrink

def hardshrink_(x: _Array, lambd: float = 0.5) -> _Array:
    """0 if |x| <= lambd, else x. Written over x."""
hard_shrink_ = hardshrink_

def softshrink(x: _Array, lambd: float = 0.5, *, out: _Array | None = None) -> _Array:
    """x moved towards 0 by lambd, and no further."""
soft_shrink = softshrink

def softshrink_(x: _Array, lambd: float = 0.5) -> _Array:
    """x moved towards 0 by lambd, and no further. Written over x."""
soft_shrink_ = softshrink_

def threshold(x: _Array, threshold: float = 0.0, value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """value if x <= threshold, else x."""

def threshold_(x: _Array, threshold: float = 0.0, value: float = 0.0) -> _Array:
    """value if x <= threshold, else x. Written over x."""

def thresholded_relu(x: _Array, threshold: float = 1.0, value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """value if x <= threshold, else x."""

def thresholded_relu_(x: _Array, threshold: float = 1.0, value: float = 0.0) -> _Array:
    """value if x <= threshold, else x. Written over x."""

def sigmoid(x: _Array, *, out: _Array | None = None) -> _Array:
    """1 / (1 + e^-x)."""
expit = sigmoid

def sigmoid_(x: _Array) -> _Array:
    """1 / (1 + e^-x). Written over x."""
expit_ = sigmoid_

def tanh(x: _Array, *, out: _Array | None = None) -> _Array:
    """hyperbolic tangent."""

def tanh_(x: _Array) -> _Array:
    """hyperbolic tangent. Written over x."""

def stanh(x: _Array, scale_a: float = 0.67, scale_b: float = 1.7159, *, out: _Array | None = None) -> _Array:
    """scale_b * tanh(scale_a * x)."""

def stanh_(x: _Array, scale_a: float = 0.67, scale_b: float = 1.7159) -> _Array:
    """scale_b * tanh(scale_a * x). Written over x."""

def tanhshrink(x: _Array, *, out: _Array | None = None) -> _Array:
    """x - tanh(x)."""
tanh_shrink = tanhshrink

def tanhshrink_(x: _Array) -> _Array:
    """x - tanh(x). Written over x."""
tanh_shrink_ = tanhshrink_

def softsign(x: _Array, *, out: _Array | None = None) -> _Array:
    """x / (1 + |x|)."""

def softsign_(x: _Array) -> _Array:
    """x / (1 + |x|). Written over x."""

def softplus(x: _Array, beta: float = 1.0, threshold: float = ..., *, out: _Array | None = None) -> _Array:
    """log(1 + e^(beta x)) / beta; x where beta x > threshold."""

def softplus_(x: _Array, beta: float = 1.0, threshold: float = ...) -> _Array:
    """log(1 + e^(beta x)) / beta; x where beta x > threshold. Written over x."""

def log_sigmoid(x: _Array, *, out: _Array | None = None) -> _Array:
    """log(sigmoid(x))."""
logsigmoid = log_sigmoid

def log_sigmoid_(x: _Array) -> _Array:
    """log(sigmoid(x)). Written over x."""
logsigmoid_ = log_sigmoid_

def swish(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * sigmoid(x)."""
silu = swish

def swish_(x: _Array) -> _Array:
    """x * sigmoid(x). Written over x."""
silu_ = swish_

def quick_gelu(x: _Array, alpha: float = 1.702, *, out: _Array | None = None) -> _Array:
    """x * sigmoid(alpha * x)."""

def quick_gelu_(x: _Array, alpha: float = 1.702) -> _Array:
    """x * sigmoid(alpha * x). Written over x."""

def mish(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * tanh(softplus(x))."""

def mish_(x: _Array) -> _Array:
    """x * tanh(softplus(x)). Written over x."""

def gelu(x: _Array, approximate: str = "none", *, out: _Array | None = None) -> _Array:
    """x * P(N(0, 1) < x), or its tanh approximation."""

def gelu_(x: _Array, approximate: str = "none") -> _Array:
    """x * P(N(0, 1) < x), or its tanh approximation. Written over x."""

def swiglu(gate: _Array | float, value: _Array | float, *, out: _Array | None = None) -> _Array:
    """swish(gate) * value."""

def swiglu_(gate: _Array, value: _Array | float) -> _Array:
    """swish(gate) * value. Written over gate."""

def geglu(gate: _Array | float, value: _Array | float, approximate: str = "none", *, out: _Array | None = None) -> _Array:
    """gelu(gate) * value."""

def geglu_(gate: _Array, value: _Array | float, approximate: str = "none") -> _Array:
    """gelu(gate) * value. Written over gate."""

def reglu(gate: _Array | float, value: _Array | float, *, out: _Array | None = None) -> _Array:
    """relu(gate) * value."""

def reglu_(gate: _Array, value: _Array | float) -> _Array:
    """relu(gate) * value. Written over gate."""

def sigmoid_gate(gate: _Array | float, value: _Array | float, *, out: _Array | None = None) -> _Array:
    """sigmoid(gate) * value."""

def sigmoid_gate_(gate: _Array, value: _Array | float) -> _Array:
    """sigmoid(gate) * value. Written over gate."""

def glu(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the first half of x along dim, times the sigmoid of the second."""

def log(x: _Array, *, out: _Array | None = None) -> _Array:
    """natural logarithm."""

def log_(x: _Array) -> _Array:
    """natural logarithm. Written over x."""

def log10(x: _Array, *, out: _Array | None = None) -> _Array:
    """logarithm to base 10."""

def log10_(x: _Array) -> _Array:
    """logarithm to base 10. Written over x."""

def exp2(x: _Array, *, out: _Array | None = None) -> _Array:
    """2^x."""

def exp2_(x: _Array) -> _Array:
    """2^x. Written over x."""

def logit(x: _Array, eps: float = -1.0, *, out: _Array | None = None) -> _Array:
    """log(x / (1 - x)), with x first clamped to [eps, 1 - eps] unless eps is negative."""

def logit_(x: _Array, eps: float = -1.0) -> _Array:
    """log(x / (1 - x)), with x first clamped to [eps, 1 - eps] unless eps is negative. Written over x."""

def logaddexp(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """log(e^a + e^b)."""

def logaddexp_(a: _Array, b: _Array | float) -> _Array:
    """log(e^a + e^b). Written over a."""

def logaddexp2(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """log2(2^a + 2^b)."""

def logaddexp2_(a: _Array, b: _Array | float) -> _Array:
    """log2(2^a + 2^b). Written over a."""

def xlogy(x: _Array | float, y: _Array | float, *, out: _Array | None = None) -> _Array:
    """x * log(y), and 0 where x is 0 and y is not NaN."""

def xlogy_(x: _Array, y: _Array | float) -> _Array:
    """x * log(y), and 0 where x is 0 and y is not NaN. Written over x."""

def xlog1py(x: _Array | float, y: _Array | float, *, out: _Array | None = None) -> _Array:
    """x * log1p(y), and 0 where x is 0 and y is not NaN."""

def xlog1py_(x: _Array, y: _Array | float) -> _Array:
    """x * log1p(y), and 0 where x is 0 and y is not NaN. Written over x."""

def entr(x: _Array, *, out: _Array | None = None) -> _Array:
    """-x * log(x); 0 at 0, and -inf below."""

def entr_(x: _Array) -> _Array:
    """-x * log(x); 0 at 0, and -inf below. Written over x."""

def digamma(x: _Array, *, out: _Array | None = None) -> _Array:
    """the derivative of lgamma."""
psi = digamma

def digamma_(x: _Array) -> _Array:
    """the derivative of lgamma. Written over x."""
psi_ = digamma_

def mvlgamma(x: _Array, p: int = 2, *, out: _Array | None = None) -> _Array:
    """p (p - 1) / 4 * log(pi), plus the sum of lgamma(x - j / 2) for j from 0 to p - 1."""
multigammaln = mvlgamma

def mvlgamma_(x: _Array, p: int = 2) -> _Array:
    """p (p - 1) / 4 * log(pi), plus the sum of lgamma(x - j / 2) for j from 0 to p - 1. Written over x."""
multigammaln_ = mvlgamma_

def i0(x: _Array, *, out: _Array | None = None) -> _Array:
    """modified Bessel function of the first kind, of order 0."""

def i0_(x: _Array) -> _Array:
    """modified Bessel function of the first kind, of order 0. Written over x."""

def i1(x: _Array, *, out: _Array | None = None) -> _Array:
    """modified Bessel function of the first kind, of order 1."""

def i1_(x: _Array) -> _Array:
    """modified Bessel function of the first kind, of order 1. Written over x."""

def i0e(x: _Array, *, out: _Array | None = None) -> _Array:
    """e^-|x| * i0(x), which does not overflow."""

def i0e_(x: _Array) -> _Array:
    """e^-|x| * i0(x), which does not overflow. Written over x."""

def i1e(x: _Array, *, out: _Array | None = None) -> _Array:
    """e^-|x| * i1(x), which does not overflow."""

def i1e_(x: _Array) -> _Array:
    """e^-|x| * i1(x), which does not overflow. Written over x."""

def erfcx(x: _Array, *, out: _Array | None = None) -> _Array:
    """e^(x^2) * erfc(x), which neither overflows nor vanishes for large x."""

def erfcx_(x: _Array) -> _Array:
    """e^(x^2) * erfc(x), which neither overflows nor vanishes for large x. Written over x."""

def ndtr(x: _Array, *, out: _Array | None = None) -> _Array:
    """P(N(0, 1) < x)."""

def ndtr_(x: _Array) -> _Array:
    """P(N(0, 1) < x). Written over x."""

def log_ndtr(x: _Array, *, out: _Array | None = None) -> _Array:
    """log(ndtr(x)), accurate in both tails."""

def log_ndtr_(x: _Array) -> _Array:
    """log(ndtr(x)), accurate in both tails. Written over x."""

def ndtri(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of ndtr."""

def ndtri_(x: _Array) -> _Array:
    """the inverse of ndtr. Written over x."""

def softmax(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """e^x / sum(e^x) along dim."""

def softmax_(x: _Array, dim: int = -1) -> _Array:
    """e^x / sum(e^x) along dim. Written over x."""

def softmin(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """softmax(-x) along dim."""

def softmin_(x: _Array, dim: int = -1) -> _Array:
    """softmax(-x) along dim. Written over x."""

def log_softmax(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x - log(sum(e^x)) along dim."""
logsoftmax = log_softmax

def log_softmax_(x: _Array, dim: int = -1) -> _Array:
    """x - log(sum(e^x)) along dim. Written over x."""
logsoftmax_ = log_softmax_

def logsumexp(x: _Array, dim: int | Sequence[int] | None = (-1,), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """log(sum(e^x)) over the axes dim."""

def softmax_cross_entropy(x: _Array, target: _Array, ignore_index: int = -100, *, out: _Array | None = None) -> _Array:
    """-log_softmax(x)[target] for each row of the last axis."""
softmax_with_cross_entropy = softmax_cross_entropy

def layer_norm(x: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-05, normalized_shape: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias over the last axis."""
layernorm = layer_norm

def layer_norm_(x: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-05, normalized_shape: int | Sequence[int] | None = ()) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias over the last axis. Written over x."""
layernorm_ = layer_norm_

def rms_norm(x: _Array, weight: _Array | None = None, eps: float | None = None, normalized_shape: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x / sqrt(mean(x^2) + eps) * weight over the last axis."""
rmsnorm = rms_norm

def rms_norm_(x: _Array, weight: _Array | None = None, eps: float | None = None, normalized_shape: int | Sequence[int] | None = ()) -> _Array:
    """x / sqrt(mean(x^2) + eps) * weight over the last axis. Written over x."""
rmsnorm_ = rms_norm_

def l2_normalize(x: _Array, dim: int = -1, eps: float = 1e-12, *, out: _Array | None = None) -> _Array:
    """x / max(sqrt(sum(x^2)), eps) along dim."""

def l2_normalize_(x: _Array, dim: int = -1, eps: float = 1e-12) -> _Array:
    """x / max(sqrt(sum(x^2)), eps) along dim. Written over x."""

def square(x: _Array, *, out: _Array | None = None) -> _Array:
    """x^2."""

def square_(x: _Array) -> _Array:
    """x^2. Written over x."""

def reciprocal(x: _Array, *, out: _Array | None = None) -> _Array:
    """1 / x."""

def reciprocal_(x: _Array) -> _Array:
    """1 / x. Written over x."""

def rsqrt(x: _Array, *, out: _Array | None = None) -> _Array:
    """1 / sqrt(x)."""

def rsqrt_(x: _Array) -> _Array:
    """1 / sqrt(x). Written over x."""

def scale(x: _Array, scale: float = 1.0, bias: float = 0.0, bias_after_scale: bool = True, *, out: _Array | None = None) -> _Array:
    """x * scale + bias, or (x + bias) * scale."""

def scale_(x: _Array, scale: float = 1.0, bias: float = 0.0, bias_after_scale: bool = True) -> _Array:
    """x * scale + bias, or (x + bias) * scale. Written over x."""

def deg2rad(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * pi / 180."""

def deg2rad_(x: _Array) -> _Array:
    """x * pi / 180. Written over x."""

def rad2deg(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * 180 / pi."""

def rad2deg_(x: _Array) -> _Array:
    """x * 180 / pi. Written over x."""

def ldexp(x: _Array | float, n: _Array | float, *, out: _Array | None = None) -> _Array:
    """x * 2^n."""

def ldexp_(x: _Array, n: _Array | float) -> _Array:
    """x * 2^n. Written over x."""

def lerp(start: _Array | float, end: _Array | float, weight: _Array | float, *, out: _Array | None = None) -> _Array:
    """start + weight * (end - start)."""

def lerp_(start: _Array, end: _Array | float, weight: _Array | float) -> _Array:
    """start + weight * (end - start). Written over start."""

def addcmul(x: _Array | float, tensor1: _Array | float, tensor2: _Array | float, value: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x + value * tensor1 * tensor2."""

def addcmul_(x: _Array, tensor1: _Array | float, tensor2: _Array | float, value: float = 1.0) -> _Array:
    """x + value * tensor1 * tensor2. Written over x."""

def addcdiv(x: _Array | float, tensor1: _Array | float, tensor2: _Array | float, value: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x + value * tensor1 / tensor2."""

def addcdiv_(x: _Array, tensor1: _Array | float, tensor2: _Array | float, value: float = 1.0) -> _Array:
    """x + value * tensor1 / tensor2. Written over x."""

def add_n(x: Sequence[_Array], *, out: _Array | None = None) -> _Array:
    """the sum of any number of tensors of one type."""

def add_n_(x: Sequence[_Array]) -> _Array:
    """the sum of any number of tensors of one type. Written over x."""

def ceil(x: _Array, *, out: _Array | None = None) -> _Array:
    """the least integer not below x."""

def ceil_(x: _Array) -> _Array:
    """the least integer not below x. Written over x."""

def trunc(x: _Array, *, out: _Array | None = None) -> _Array:
    """x rounded towards 0."""
fix = trunc

def trunc_(x: _Array) -> _Array:
    """x rounded towards 0. Written over x."""
fix_ = trunc_

def round(x: _Array, decimals: int = 0, *, out: _Array | None = None) -> _Array:
    """x rounded to `decimals` places, a half to even."""

def round_(x: _Array, decimals: int = 0) -> _Array:
    """x rounded to `decimals` places, a half to even. Written over x."""

def frac(x: _Array, *, out: _Array | None = None) -> _Array:
    """x - trunc(x)."""

def frac_(x: _Array) -> _Array:
    """x - trunc(x). Written over x."""

def sign(x: _Array, *, out: _Array | None = None) -> _Array:
    """1 if x > 0, -1 if x < 0, else 0."""
sgn = sign

def sign_(x: _Array) -> _Array:
    """1 if x > 0, -1 if x < 0, else 0. Written over x."""
sgn_ = sign_

def remainder(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a - b * floor(a / b), which has the sign of b."""
mod = remainder
floor_mod = remainder

def remainder_(a: _Array, b: _Array | float) -> _Array:
    """a - b * floor(a / b), which has the sign of b. Written over a."""
mod_ = remainder_
floor_mod_ = remainder_

def floor_divide(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """floor(a / b), of the exact quotient."""

def floor_divide_(a: _Array, b: _Array | float) -> _Array:
    """floor(a / b), of the exact quotient. Written over a."""

def clamp(x: _Array, min: float = ..., max: float = ..., *, out: _Array | None = None) -> _Array:
    """min(max(x, min), max)."""
clip = clamp

def clamp_(x: _Array, min: float = ..., max: float = ...) -> _Array:
    """min(max(x, min), max). Written over x."""
clip_ = clamp_

def clamp_tensor(x: _Array | float, min: _Array | float, max: _Array | float, *, out: _Array | None = None) -> _Array:
    """minimum(maximum(x, min), max)."""
clip_tensor = clamp_tensor

def clamp_tensor_(x: _Array, min: _Array | float, max: _Array | float) -> _Array:
    """minimum(maximum(x, min), max). Written over x."""
clip_tensor_ = clamp_tensor_

def fmax(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """the larger; NaN only if both are."""

def fmax_(a: _Array, b: _Array | float) -> _Array:
    """the larger; NaN only if both are. Written over a."""

def fmin(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """the smaller; NaN only if both are."""

def fmin_(a: _Array, b: _Array | float) -> _Array:
    """the smaller; NaN only if both are. Written over a."""

def heaviside(x: _Array | float, values: _Array | float, *, out: _Array | None = None) -> _Array:
    """1 if x > 0, `values` if x is 0, else 0."""

def heaviside_(x: _Array, values: _Array | float) -> _Array:
    """1 if x > 0, `values` if x is 0, else 0. Written over x."""

def nan_to_num(x: _Array, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, *, out: _Array | None = None) -> _Array:
    """x, with NaN, inf and -inf replaced."""

def nan_to_num_(x: _Array, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> _Array:
    """x, with NaN, inf and -inf replaced. Written over x."""

def masked_fill(x: _Array | float, mask: _Array | float, value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """`value` where the mask holds, else x."""

def masked_fill_(x: _Array, mask: _Array | float, value: float = 0.0) -> _Array:
    """`value` where the mask holds, else x. Written over x."""

def clone(x: _Array, *, out: _Array | None = None) -> _Array:
    """a copy of x."""
assign = clone

def clone_(x: _Array) -> _Array:
    """a copy of x. Written over x."""
assign_ = clone_

def full_like(x: _Array, fill_value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """fill_value, in x's shape and dtype."""

def full_like_(x: _Array, fill_value: float = 0.0) -> _Array:
    """fill_value, in x's shape and dtype. Written over x."""

def zeros_like(x: _Array, *, out: _Array | None = None) -> _Array:
    """0, in x's shape and dtype."""

def zeros_like_(x: _Array) -> _Array:
    """0, in x's shape and dtype. Written over x."""

def ones_like(x: _Array, *, out: _Array | None = None) -> _Array:
    """1, in x's shape and dtype."""

def ones_like_(x: _Array) -> _Array:
    """1, in x's shape and dtype. Written over x."""

def gt(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a > b."""
greater = gt
greater_than = gt

def ge(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a >= b."""
greater_equal = ge

def ne(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a != b."""
not_equal = ne

def isclose(a: _Array | float, b: _Array | float, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, *, out: _Array | None = None) -> _Array:
    """|a - b| <= atol + rtol * |b|."""

def logical_and(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a and b."""

def logical_or(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a or b."""

def logical_xor(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """a or b, but not both."""

def logical_not(x: _Array, *, out: _Array | None = None) -> _Array:
    """not x."""

def isnan(x: _Array, *, out: _Array | None = None) -> _Array:
    """whether x is NaN."""

def isinf(x: _Array, *, out: _Array | None = None) -> _Array:
    """whether x is inf or -inf."""

def isfinite(x: _Array, *, out: _Array | None = None) -> _Array:
    """whether x is neither infinite nor NaN."""

def signbit(x: _Array, *, out: _Array | None = None) -> _Array:
    """whether x has its sign bit set."""

def tan(x: _Array, *, out: _Array | None = None) -> _Array:
    """tangent."""

def tan_(x: _Array) -> _Array:
    """tangent. Written over x."""

def asin(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of sin, in [-pi/2, pi/2]."""
arcsin = asin

def asin_(x: _Array) -> _Array:
    """the inverse of sin, in [-pi/2, pi/2]. Written over x."""
arcsin_ = asin_

def acos(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of cos, in [0, pi]."""
arccos = acos

def acos_(x: _Array) -> _Array:
    """the inverse of cos, in [0, pi]. Written over x."""
arccos_ = acos_

def atan(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of tan, in [-pi/2, pi/2]."""
arctan = atan

def atan_(x: _Array) -> _Array:
    """the inverse of tan, in [-pi/2, pi/2]. Written over x."""
arctan_ = atan_

def sinc(x: _Array, *, out: _Array | None = None) -> _Array:
    """sin(pi x) / (pi x), and 1 at 0."""

def sinc_(x: _Array) -> _Array:
    """sin(pi x) / (pi x), and 1 at 0. Written over x."""

def hypot(a: _Array | float, b: _Array | float, *, out: _Array | None = None) -> _Array:
    """sqrt(a^2 + b^2), without overflow or underflow on the way."""

def hypot_(a: _Array, b: _Array | float) -> _Array:
    """sqrt(a^2 + b^2), without overflow or underflow on the way. Written over a."""

def sinh(x: _Array, *, out: _Array | None = None) -> _Array:
    """hyperbolic sine."""

def sinh_(x: _Array) -> _Array:
    """hyperbolic sine. Written over x."""

def cosh(x: _Array, *, out: _Array | None = None) -> _Array:
    """hyperbolic cosine."""

def cosh_(x: _Array) -> _Array:
    """hyperbolic cosine. Written over x."""

def asinh(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of sinh."""
arcsinh = asinh

def asinh_(x: _Array) -> _Array:
    """the inverse of sinh. Written over x."""
arcsinh_ = asinh_

def acosh(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of cosh, from 0 up."""
arccosh = acosh

def acosh_(x: _Array) -> _Array:
    """the inverse of cosh, from 0 up. Written over x."""
arccosh_ = acosh_

def atanh(x: _Array, *, out: _Array | None = None) -> _Array:
    """the inverse of tanh."""
arctanh = atanh

def atanh_(x: _Array) -> _Array:
    """the inverse of tanh. Written over x."""
arctanh_ = atanh_

def batch_norm(x: _Array, running_mean: _Array | None = None, running_var: _Array | None = None, weight: _Array | None = None, bias: _Array | None = None, training: bool = False, momentum: float = 0.1, eps: float = 1e-05, *, out: _Array | None = None) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias for each channel of [N, C, ...]."""

def batch_norm_(x: _Array, running_mean: _Array | None = None, running_var: _Array | None = None, weight: _Array | None = None, bias: _Array | None = None, training: bool = False, momentum: float = 0.1, eps: float = 1e-05) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias for each channel of [N, C, ...]. Written over x."""

def batch_norm_with_update(x: _Array, running_mean: _Array, running_var: _Array, weight: _Array | None = None, bias: _Array | None = None, momentum: float = 0.1, eps: float = 1e-05, *, out: tuple[_Array, _Array, _Array] | None = None) -> tuple[_Array, _Array, _Array]:
    """batch_norm in training, and the running statistics moved towards the batch's."""

def instance_norm(x: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-05, *, out: _Array | None = None) -> _Array:
    """each channel of each sample of [N, C, d...] standardised, * weight + bias."""

def instance_norm_(x: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-05) -> _Array:
    """each channel of each sample of [N, C, d...] standardised, * weight + bias. Written over x."""

def group_norm(x: _Array, weight: _Array | None = None, bias: _Array | None = None, num_groups: int = 1, eps: float = 1e-05, *, out: _Array | None = None) -> _Array:
    """each group of channels of each sample of [N, C, ...] standardised, * weight + bias."""

def group_norm_(x: _Array, weight: _Array | None = None, bias: _Array | None = None, num_groups: int = 1, eps: float = 1e-05) -> _Array:
    """each group of channels of each sample of [N, C, ...] standardised, * weight + bias. Written over x."""

def local_response_norm(x: _Array, size: int = 5, alpha: float = 0.0001, beta: float = 0.75, k: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x / (k + alpha * mean(x^2))^beta, over `size` neighbouring channels of [N, C, ...]."""
lrn = local_response_norm

def local_response_norm_(x: _Array, size: int = 5, alpha: float = 0.0001, beta: float = 0.75, k: float = 1.0) -> _Array:
    """x / (k + alpha * mean(x^2))^beta, over `size` neighbouring channels of [N, C, ...]. Written over x."""
lrn_ = local_response_norm_

def normalize(x: _Array, p: float = 2.0, dim: int = 1, eps: float = 1e-12, *, out: _Array | None = None) -> _Array:
    """x / max(the p-norm of x along dim, eps)."""

def normalize_(x: _Array, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> _Array:
    """x / max(the p-norm of x along dim, eps). Written over x."""

def weight_norm(v: _Array, g: _Array, dim: int = 0, *, out: _Array | None = None) -> _Array:
    """g * v / |v|, with the norm taken over every axis but dim."""

def weight_norm_(v: _Array, g: _Array, dim: int = 0) -> _Array:
    """g * v / |v|, with the norm taken over every axis but dim. Written over v."""

def add_layer_norm(x: _Array, residual: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-05, normalized_shape: int | Sequence[int] | None = (), *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """layer_norm(x + residual), and the sum itself."""
fused_add_layer_norm = add_layer_norm

def add_rms_norm(x: _Array, residual: _Array, weight: _Array | None = None, eps: float | None = None, normalized_shape: int | Sequence[int] | None = (), *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """rms_norm(x + residual), and the sum itself."""
fused_add_rms_norm = add_rms_norm

def mse_loss(x: _Array, target: _Array, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """(x - target)^2."""

def l1_loss(x: _Array, target: _Array, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """|x - target|."""

def smooth_l1_loss(x: _Array, target: _Array, reduction: str = "mean", beta: float = 1.0, *, out: _Array | None = None) -> _Array:
    """e^2 / (2 beta) if |e| < beta, else |e| - beta / 2, with e = x - target."""

def huber_loss(x: _Array, target: _Array, reduction: str = "mean", delta: float = 1.0, *, out: _Array | None = None) -> _Array:
    """e^2 / 2 if |e| < delta, else delta * (|e| - delta / 2), with e = x - target."""

def poisson_nll_loss(x: _Array, target: _Array, log_input: bool = True, full: bool = False, eps: float = 1e-08, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """e^x - target * x if log_input, else x - target * log(x + eps)."""

def gaussian_nll_loss(x: _Array, target: _Array, var: _Array, full: bool = False, eps: float = 1e-06, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """(log(v) + (x - target)^2 / v) / 2, with v = max(var, eps)."""

def kl_div(x: _Array, target: _Array, reduction: str = "mean", log_target: bool = False, *, out: _Array | None = None) -> _Array:
    """target * (log(target) - x), for log-probabilities x."""
kldiv_loss = kl_div

def binary_cross_entropy(x: _Array, target: _Array, weight: _Array | None = None, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """-weight * (target * log(x) + (1 - target) * log(1 - x))."""
bce_loss = binary_cross_entropy

def binary_cross_entropy_with_logits(x: _Array, target: _Array, weight: _Array | None = None, pos_weight: _Array | None = None, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """weight * (pos_weight * target * softplus(-x) + (1 - target) * softplus(x))."""

def sigmoid_cross_entropy_with_logits(x: _Array, target: _Array, pos_weight: _Array | None = None, normalize: bool = False, ignore_index: int = -100, *, out: _Array | None = None) -> _Array:
    """binary_cross_entropy_with_logits of each element, and 0 where target is ignore_index."""

def log_loss(x: _Array, target: _Array, eps: float = 0.0001, *, out: _Array | None = None) -> _Array:
    """-target * log(x + eps) - (1 - target) * log(1 - x + eps)."""

def sigmoid_focal_loss(x: _Array, target: _Array, alpha: float = 0.25, gamma: float = 2.0, reduction: str = "none", *, out: _Array | None = None) -> _Array:
    """binary_cross_entropy_with_logits * (1 - p)^gamma, where p is the target's probability."""

def soft_margin_loss(x: _Array, target: _Array, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """softplus(-target * x), for targets of 1 or -1."""

def multilabel_soft_margin_loss(x: _Array, target: _Array, weight: _Array | None = None, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """the mean over the last axis of weight * binary_cross_entropy_with_logits."""
multi_label_soft_margin_loss = multilabel_soft_margin_loss

def nll_loss(x: _Array, target: _Array, weight: _Array | None = None, ignore_index: int = -100, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """-weight[target] * x[target], for log-probabilities x."""

def cross_entropy(x: _Array, target: _Array, weight: _Array | None = None, ignore_index: int = -100, reduction: str = "mean", label_smoothing: float = 0.0, *, out: _Array | None = None) -> _Array:
    """-weight[target] * log_softmax(x)[target]."""

def multi_margin_loss(x: _Array, target: _Array, weight: _Array | None = None, p: int = 1, margin: float = 1.0, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """weight[target] * the sum over other classes of max(margin - x[target] + x, 0)^p / C."""

def cosine_similarity(x1: _Array, x2: _Array, dim: int = 1, eps: float = 1e-08, *, out: _Array | None = None) -> _Array:
    """sum(x1 * x2) / (max(|x1|, eps) * max(|x2|, eps)) along dim."""

def pairwise_distance(x1: _Array, x2: _Array, p: float = 2.0, eps: float = 1e-06, keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the p-norm of x1 - x2 + eps over the last axis."""

def hinge_embedding_loss(x: _Array, target: _Array, margin: float = 1.0, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """x where target is 1, and max(margin - x, 0) where it is -1."""

def margin_ranking_loss(x1: _Array, x2: _Array, target: _Array, margin: float = 0.0, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """max(margin - target * (x1 - x2), 0), for targets of 1 or -1."""

def cosine_embedding_loss(x1: _Array, x2: _Array, target: _Array, margin: float = 0.0, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """1 - cos(x1, x2) where target is 1, and max(cos(x1, x2) - margin, 0) where it is -1."""

def triplet_margin_loss(anchor: _Array, positive: _Array, negative: _Array, margin: float = 1.0, p: float = 2.0, eps: float = 1e-06, swap: bool = False, reduction: str = "mean", *, out: _Array | None = None) -> _Array:
    """max(d(anchor, positive) - d(anchor, negative) + margin, 0), with pairwise_distance d."""

def mean(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the mean over the axes dim, or over all."""

def mean_all(x: _Array, *, out: _Array | None = None) -> _Array:
    """the mean of all the elements."""

def nansum(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the sum of what is not NaN, over the axes dim or over all."""

def nanmean(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the mean of what is not NaN, over the axes dim or over all."""

def prod(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the product over the axes dim, or over all."""

def sum_to_size(x: _Array, size: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x summed to a shape that broadcasts to its own."""

def reduce_as(x: _Array, target: _Array, *, out: _Array | None = None) -> _Array:
    """x summed to the shape of target, which broadcasts to its own."""

def trace(x: _Array, offset: int = 0, dim1: int = 0, dim2: int = 1, *, out: _Array | None = None) -> _Array:
    """the sum of a diagonal."""

def count_nonzero(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """how many elements are not 0, over the axes dim or over all."""

def any(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """whether some element is not 0, over the axes dim or over all."""

def all(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """whether no element is 0, over the axes dim or over all."""

def numel(x: _Array, *, out: _Array | None = None) -> _Array:
    """the number of elements, as an i64."""

def var(x: _Array, dim: int | Sequence[int] | None = (), unbiased: bool = True, keepdim: bool = False, correction: float = 1.0, *, out: _Array | None = None) -> _Array:
    """the variance over the axes dim, or over all."""

def std(x: _Array, dim: int | Sequence[int] | None = (), unbiased: bool = True, keepdim: bool = False, correction: float = 1.0, *, out: _Array | None = None) -> _Array:
    """the standard deviation over the axes dim, or over all."""

def var_mean(x: _Array, dim: int | Sequence[int] | None = (), unbiased: bool = True, keepdim: bool = False, correction: float = 1.0, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the variance and the mean over the axes dim, or over all."""

def std_mean(x: _Array, dim: int | Sequence[int] | None = (), unbiased: bool = True, keepdim: bool = False, correction: float = 1.0, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the standard deviation and the mean over the axes dim, or over all."""

def vector_norm(x: _Array, ord: float = 2.0, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """sum(|x|^ord)^(1 / ord) over the axes dim, or over all."""
p_norm = vector_norm

def squared_l2_norm(x: _Array, *, out: _Array | None = None) -> _Array:
    """the sum of all the squares, with shape [1]."""

def amin(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the minimum over the axes dim, or over all."""

def argmax(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the index of the largest element along dim, or of all in row-major order."""

def max(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the largest element along dim or of all, and its index."""

def argmin(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: _Array | None = None) -> _Array:
    """the index of the least element along dim, or of all in row-major order."""

def min(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the least element along dim or of all, and its index."""

def sort(x: _Array, dim: int = -1, descending: bool = False, stable: bool = True, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the elements in order along dim, and their indices."""

def topk(x: _Array, k: int = 1, dim: int = -1, largest: bool = True, sorted: bool = True, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the k largest or least elements along dim, and their indices."""

def kthvalue(x: _Array, k: int = 1, dim: int = -1, keepdim: bool = False, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the k-th least element along dim, counting from 1, and its index."""

def median(x: _Array, dim: int | Sequence[int] | None = (), keepdim: bool = False, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the middle element along dim or of all, and its index."""

def cumsum(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the sums so far along dim."""

def cumsum_(x: _Array, dim: int = -1) -> _Array:
    """the sums so far along dim. Written over x."""

def cumprod(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the products so far along dim."""

def cumprod_(x: _Array, dim: int = -1) -> _Array:
    """the products so far along dim. Written over x."""

def cummax(x: _Array, dim: int = -1, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the maxima so far along dim, and their indices."""

def cummin(x: _Array, dim: int = -1, *, out: tuple[_Array, _Array] | None = None) -> tuple[_Array, _Array]:
    """the minima so far along dim, and their indices."""

def logcumsumexp(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """log(cumsum(e^x)) along dim, without overflow."""

def diff(x: _Array, n: int = 1, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the differences of neighbours along dim, taken n times."""

def index_select(x: _Array, index: _Array, dim: int = 0, *, out: _Array | None = None) -> _Array:
    """the slices along dim that a vector of indices names."""

def index_sample(x: _Array, index: _Array, *, out: _Array | None = None) -> _Array:
    """from each row of a matrix, the elements that the same row of index names."""

def take_along_axis(x: _Array, index: _Array, dim: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """gather, with x and index broadcast along the other axes; without dim, of both flattened."""
take_along_dim = take_along_axis

def take(x: _Array, index: _Array, *, out: _Array | None = None) -> _Array:
    """the elements of x, in row-major order, that index names."""

def gather_nd(x: _Array, index: _Array, *, out: _Array | None = None) -> _Array:
    """the slices of x that the vectors along the last axis of index name."""

def embedding(input: _Array, weight: _Array, padding_idx: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """the rows of weight that input names."""

def one_hot(input: _Array, num_classes: int = -1, *, out: _Array | None = None) -> _Array:
    """a new last axis of num_classes elements, which is 1 at each index and 0 elsewhere."""

def searchsorted(sorted_sequence: _Array, values: _Array, out_int32: bool = False, right: bool = False, side: str = "left", *, out: _Array | None = None) -> _Array:
    """how many elements of the sorted sequence lie below each value or, if right, not above it."""

def scatter(x: _Array, index: _Array, src: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x, with the elements of src at the given indices along dim."""
put_along_axis = scatter

def scatter_(x: _Array, index: _Array, src: _Array, dim: int = -1) -> _Array:
    """x, with the elements of src at the given indices along dim. Written over x."""
put_along_axis_ = scatter_

def scatter_reduce(x: _Array, index: _Array, src: _Array, dim: int = -1, reduce: str = "sum", include_self: bool = True, *, out: _Array | None = None) -> _Array:
    """x, with the elements of src reduced into it at the given indices along dim."""

def scatter_reduce_(x: _Array, index: _Array, src: _Array, dim: int = -1, reduce: str = "sum", include_self: bool = True) -> _Array:
    """x, with the elements of src reduced into it at the given indices along dim. Written over x."""

def index_add(x: _Array, index: _Array, source: _Array, dim: int = 0, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x, with alpha times the slices of source added at the given indices along dim."""

def index_add_(x: _Array, index: _Array, source: _Array, dim: int = 0, alpha: float = 1.0) -> _Array:
    """x, with alpha times the slices of source added at the given indices along dim. Written over x."""

def index_copy(x: _Array, index: _Array, source: _Array, dim: int = 0, *, out: _Array | None = None) -> _Array:
    """x, with the slices of source at the given indices along dim."""

def index_copy_(x: _Array, index: _Array, source: _Array, dim: int = 0) -> _Array:
    """x, with the slices of source at the given indices along dim. Written over x."""

def index_fill(x: _Array, index: _Array, dim: int = 0, value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """x, with value throughout the slices at the given indices along dim."""

def index_fill_(x: _Array, index: _Array, dim: int = 0, value: float = 0.0) -> _Array:
    """x, with value throughout the slices at the given indices along dim. Written over x."""

def index_put(x: _Array, values: _Array, indices: Sequence[_Array], accumulate: bool = False, *, out: _Array | None = None) -> _Array:
    """x after x[indices...] = values or, with accumulate, += values."""

def index_put_(x: _Array, values: _Array, indices: Sequence[_Array], accumulate: bool = False) -> _Array:
    """x after x[indices...] = values or, with accumulate, += values. Written over x."""

def scatter_nd_add(x: _Array, index: _Array, updates: _Array, *, out: _Array | None = None) -> _Array:
    """x, with updates added to the slices that the vectors along the last axis of index name."""

def scatter_nd_add_(x: _Array, index: _Array, updates: _Array) -> _Array:
    """x, with updates added to the slices that the vectors along the last axis of index name. Written over x."""

def flatten(x: _Array, start_dim: int = 0, end_dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x with the axes from start_dim to end_dim as one."""

def unflatten(x: _Array, dim: int = 0, sizes: int | Sequence[int] | None = (-1,), *, out: _Array | None = None) -> _Array:
    """x with the axis dim as several, of which one may have the size -1."""

def squeeze(x: _Array, dim: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x without its axes of size 1, or without those of them that dim names."""

def unsqueeze(x: _Array, dim: int | Sequence[int] | None = (0,), *, out: _Array | None = None) -> _Array:
    """x with a new axis of size 1 at dim."""

def expand(x: _Array, size: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x broadcast to size, in which -1 keeps a size."""

def expand_as(x: _Array, other: _Array, *, out: _Array | None = None) -> _Array:
    """x broadcast to the shape of other."""

def movedim(x: _Array, source: int | Sequence[int] | None = (), destination: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x with the axes source at the places destination, and the others in their order."""
moveaxis = movedim

def swapaxes(x: _Array, dim0: int = 0, dim1: int = 1, *, out: _Array | None = None) -> _Array:
    """x with two axes exchanged."""
swapdims = swapaxes

def pixel_shuffle(x: _Array, upscale_factor: int = 1, *, out: _Array | None = None) -> _Array:
    """[..., c * r * r, h, w] as [..., c, h * r, w * r]."""

def pixel_unshuffle(x: _Array, downscale_factor: int = 1, *, out: _Array | None = None) -> _Array:
    """[..., c, h * r, w * r] as [..., c * r * r, h, w]."""

def narrow(x: _Array, dim: int = 0, start: int = 0, length: int = 1, *, out: _Array | None = None) -> _Array:
    """length elements along dim, from start."""

def select(x: _Array, dim: int = 0, index: int = 0, *, out: _Array | None = None) -> _Array:
    """the slice at index along dim, without that axis."""

def concat(x: Sequence[_Array], dim: int = 0, *, out: _Array | None = None) -> _Array:
    """the inputs one after another along dim."""
cat = concat
concatenate = concat

def stack(x: Sequence[_Array], dim: int = 0, *, out: _Array | None = None) -> _Array:
    """the inputs along a new axis dim."""

def split(x: _Array, split_size_or_sections: int | Sequence[int] | None = (1,), dim: int = 0, *, out: tuple[_Array, ...] | None = None) -> tuple[_Array, ...]:
    """x cut along dim into parts of one length, or of the listed lengths."""

def chunk(x: _Array, chunks: int = 1, dim: int = 0, *, out: tuple[_Array, ...] | None = None) -> tuple[_Array, ...]:
    """x cut along dim into parts of length ceil(size / chunks)."""

def unbind(x: _Array, dim: int = 0, *, out: tuple[_Array, ...] | None = None) -> tuple[_Array, ...]:
    """each slice along dim, without that axis."""
unstack = unbind

def meshgrid(x: Sequence[_Array], indexing: str = "ij", *, out: tuple[_Array, ...] | None = None) -> tuple[_Array, ...]:
    """each vector along an axis of its own, broadcast along those of the others."""

def flip(x: _Array, dims: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x in reverse order along the axes dims."""

def roll(x: _Array, shifts: int | Sequence[int] | None = (0,), dims: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """x moved round by shifts along the axes dims, or in row-major order."""

def tile(x: _Array, dims: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """the whole of x, repeated dims times along its last axes."""
repeat = tile

def repeat_interleave(x: _Array, repeats: int = 1, dim: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """each element, repeats times in a row, along dim or in row-major order."""

def unfold_axis(x: _Array, dimension: int = 0, size: int = 1, step: int = 1, *, out: _Array | None = None) -> _Array:
    """the windows of size elements, step apart along dimension, each along a new last axis."""

def pad_nd(x: _Array, pad: int | Sequence[int] | None = (), mode: str = "constant", value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """x extended by pad: before and after on the last axis, then on the one before it, and so on."""

def tril(x: _Array, diagonal: int = 0, *, out: _Array | None = None) -> _Array:
    """x with zeros above a diagonal of its last two axes."""

def tril_(x: _Array, diagonal: int = 0) -> _Array:
    """x with zeros above a diagonal of its last two axes. Written over x."""

def triu(x: _Array, diagonal: int = 0, *, out: _Array | None = None) -> _Array:
    """x with zeros below a diagonal of its last two axes."""

def triu_(x: _Array, diagonal: int = 0) -> _Array:
    """x with zeros below a diagonal of its last two axes. Written over x."""

def diagonal(x: _Array, offset: int = 0, dim1: int = 0, dim2: int = 1, *, out: _Array | None = None) -> _Array:
    """a diagonal of the axes dim1 and dim2, along a new last axis."""

def diag_embed(x: _Array, offset: int = 0, dim1: int = -2, dim2: int = -1, *, out: _Array | None = None) -> _Array:
    """zeros, with the last axis of x on a diagonal of the new axes dim1 and dim2."""

def diag(x: _Array, diagonal: int = 0, padding_value: float = 0.0, *, out: _Array | None = None) -> _Array:
    """a vector on a diagonal of a matrix of padding_value, or a matrix's diagonal."""

def eye(x: _Array, diagonal: int = 0, *, out: _Array | None = None) -> _Array:
    """ones on a diagonal of the last two axes and zeros elsewhere, in the shape and dtype of x."""
eye_like = eye

def broadcast_matmul(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the matrix product of NumPy and PyTorch: vectors are allowed, and batch axes broadcast."""
linalg_matmul = broadcast_matmul

def mm(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the product of two matrices."""

def addmm(x: _Array, a: _Array, b: _Array, beta: float = 1.0, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """beta * x + alpha * mm(a, b)."""

def addmm_(x: _Array, a: _Array, b: _Array, beta: float = 1.0, alpha: float = 1.0) -> _Array:
    """beta * x + alpha * mm(a, b). Written over x."""

def bmm(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the products of two batches of matrices."""

def baddbmm(x: _Array, a: _Array, b: _Array, beta: float = 1.0, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """beta * x + alpha * bmm(a, b)."""

def baddbmm_(x: _Array, a: _Array, b: _Array, beta: float = 1.0, alpha: float = 1.0) -> _Array:
    """beta * x + alpha * bmm(a, b). Written over x."""

def mv(matrix: _Array, vector: _Array, *, out: _Array | None = None) -> _Array:
    """a matrix times a vector."""

def addmv(x: _Array, matrix: _Array, vector: _Array, beta: float = 1.0, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """beta * x + alpha * mv(matrix, vector)."""

def addmv_(x: _Array, matrix: _Array, vector: _Array, beta: float = 1.0, alpha: float = 1.0) -> _Array:
    """beta * x + alpha * mv(matrix, vector). Written over x."""

def linear(x: _Array, weight: _Array, bias: _Array | None = None, *, out: _Array | None = None) -> _Array:
    """x @ transpose(weight) + bias."""

def bilinear(x1: _Array, x2: _Array, weight: _Array, bias: _Array | None = None, *, out: _Array | None = None) -> _Array:
    """y[..., o] = x1 @ weight[o] @ x2 + bias[o]."""

def dot(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the sum of a * b."""
vdot = dot

def outer(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """y[i, j] = a[i] * b[j]."""
ger = outer

def kron(a: _Array, b: _Array, *, out: _Array | None = None) -> _Array:
    """the Kronecker product: a block a[i, j] * b for each element of a."""

def tensordot(a: _Array, b: _Array, dims: int = 2, dims_a: int | Sequence[int] | None = (), dims_b: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """the sum of products over a's last and b's first `dims` axes, or over dims_a and dims_b."""

def cross(a: _Array, b: _Array, dim: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """the cross product of the vectors along dim."""

def einsum(operands: Sequence[_Array], equation: str = "...", *, out: _Array | None = None) -> _Array:
    """the sum of products that the equation spells, such as 'bij,bjk->bik'."""

def conv1d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), groups: int = 1, padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the cross-correlation of x with weight [out, channels / groups, kernel...], plus bias."""

def conv_transpose1d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), output_padding: int | Sequence[int] | None = (0,), groups: int = 1, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the adjoint of conv1d, with weight [channels, out / groups, kernel...], plus bias."""
conv1d_transpose = conv_transpose1d

def conv2d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), groups: int = 1, padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the cross-correlation of x with weight [out, channels / groups, kernel...], plus bias."""

def conv_transpose2d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), output_padding: int | Sequence[int] | None = (0,), groups: int = 1, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the adjoint of conv2d, with weight [channels, out / groups, kernel...], plus bias."""
conv2d_transpose = conv_transpose2d

def conv3d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), groups: int = 1, padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the cross-correlation of x with weight [out, channels / groups, kernel...], plus bias."""

def conv_transpose3d(x: _Array, weight: _Array, bias: _Array | None = None, stride: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), output_padding: int | Sequence[int] | None = (0,), groups: int = 1, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the adjoint of conv3d, with weight [channels, out / groups, kernel...], plus bias."""
conv3d_transpose = conv_transpose3d

def unfold(x: _Array, kernel_size: int | Sequence[int] | None = (2,), dilation: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), stride: int | Sequence[int] | None = (1,), *, out: _Array | None = None) -> _Array:
    """the windows of [batch, channels, height, width], as [batch, channels * taps, windows]."""
im2col = unfold

def fold(x: _Array, output_size: int | Sequence[int] | None = (2,), kernel_size: int | Sequence[int] | None = (2,), dilation: int | Sequence[int] | None = (1,), padding: int | Sequence[int] | None = (0,), stride: int | Sequence[int] | None = (1,), *, out: _Array | None = None) -> _Array:
    """the adjoint of unfold: windows added into an image of output_size."""
col2im = fold

def max_pool1d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), ceil_mode: bool = False, return_indices: bool = False, padding_algorithm: str = "explicit", *, out: Any | None = None) -> Any:
    """the maximum of each window."""

def avg_pool1d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int = 0, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the mean of each window."""

def lp_pool1d(x: _Array, norm_type: float = 2.0, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), ceil_mode: bool = False, *, out: _Array | None = None) -> _Array:
    """(the sum of x^norm_type over each window)^(1 / norm_type)."""

def adaptive_avg_pool1d(x: _Array, output_size: int | Sequence[int] | None = (1,), *, out: _Array | None = None) -> _Array:
    """the means of output_size windows that cover each axis."""

def adaptive_max_pool1d(x: _Array, output_size: int | Sequence[int] | None = (1,), return_indices: bool = False, *, out: Any | None = None) -> Any:
    """the maxima of output_size windows that cover each axis."""

def max_pool2d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), ceil_mode: bool = False, return_indices: bool = False, padding_algorithm: str = "explicit", *, out: Any | None = None) -> Any:
    """the maximum of each window."""

def avg_pool2d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int = 0, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the mean of each window."""

def lp_pool2d(x: _Array, norm_type: float = 2.0, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), ceil_mode: bool = False, *, out: _Array | None = None) -> _Array:
    """(the sum of x^norm_type over each window)^(1 / norm_type)."""

def adaptive_avg_pool2d(x: _Array, output_size: int | Sequence[int] | None = (1,), *, out: _Array | None = None) -> _Array:
    """the means of output_size windows that cover each axis."""

def adaptive_max_pool2d(x: _Array, output_size: int | Sequence[int] | None = (1,), return_indices: bool = False, *, out: Any | None = None) -> Any:
    """the maxima of output_size windows that cover each axis."""

def max_pool3d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), dilation: int | Sequence[int] | None = (1,), ceil_mode: bool = False, return_indices: bool = False, padding_algorithm: str = "explicit", *, out: Any | None = None) -> Any:
    """the maximum of each window."""

def avg_pool3d(x: _Array, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), padding: int | Sequence[int] | None = (0,), ceil_mode: bool = False, count_include_pad: bool = True, divisor_override: int = 0, dilation: int | Sequence[int] | None = (1,), padding_algorithm: str = "explicit", *, out: _Array | None = None) -> _Array:
    """the mean of each window."""

def lp_pool3d(x: _Array, norm_type: float = 2.0, kernel_size: int | Sequence[int] | None = (2,), stride: int | Sequence[int] | None = (), ceil_mode: bool = False, *, out: _Array | None = None) -> _Array:
    """(the sum of x^norm_type over each window)^(1 / norm_type)."""

def adaptive_avg_pool3d(x: _Array, output_size: int | Sequence[int] | None = (1,), *, out: _Array | None = None) -> _Array:
    """the means of output_size windows that cover each axis."""

def adaptive_max_pool3d(x: _Array, output_size: int | Sequence[int] | None = (1,), return_indices: bool = False, *, out: Any | None = None) -> Any:
    """the maxima of output_size windows that cover each axis."""

def interpolate(x: _Array, size: int | Sequence[int] | None = (), scale_factor: float = 0.0, mode: str = "nearest", align_corners: bool = False, recompute_scale_factor: bool = False, *, out: _Array | None = None) -> _Array:
    """[batch, channels, ...] resampled to `size`, or by scale_factor."""
upsample = interpolate

def scaled_dot_product_attention(query: _Array, key: _Array, value: _Array, attn_mask: _Array | None = None, dropout_p: float = 0.0, is_causal: bool = False, scale: float = ..., enable_gqa: bool = False, seed: int = -1, *, out: _Array | None = None) -> _Array:
    """softmax(query @ transpose(key) * scale + attn_mask) @ value."""
sdpa = scaled_dot_product_attention
attention = scaled_dot_product_attention

def rotary_embedding(x: _Array, cos: _Array, sin: _Array, interleaved: bool = False, *, out: _Array | None = None) -> _Array:
    """each pair (p, q) of x's features turned to (p * cos - q * sin, q * cos + p * sin)."""
rope = rotary_embedding

def rotary_embedding_(x: _Array, cos: _Array, sin: _Array, interleaved: bool = False) -> _Array:
    """each pair (p, q) of x's features turned to (p * cos - q * sin, q * cos + p * sin). Written over x."""
rope_ = rotary_embedding_

def dropout(x: _Array, mask: _Array | None = None, p: float = 0.5, training: bool = True, seed: int = -1, mode: str = "upscale_in_train", *, out: _Array | None = None) -> _Array:
    """x / (1 - p) where the mask is true, else 0."""

def dropout_(x: _Array, mask: _Array | None = None, p: float = 0.5, training: bool = True, seed: int = -1, mode: str = "upscale_in_train") -> _Array:
    """x / (1 - p) where the mask is true, else 0. Written over x."""
