# Made by `python -m primcheck generate`.
# fmt: off
# ruff: noqa: E501, F401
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

def pad(x: _Array, start: int | Sequence[int] | None = (), step: int | Sequence[int] | None = (), shape: int | Sequence[int] | None = (), *, out: _Array | None = None) -> _Array:
    """zeros, with x at start, start + step, and so on."""

def gather(x: _Array, index: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """the elements of x at the given indices along dim."""
take_along_axis = gather

def scatter_add(x: _Array, index: _Array, source: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x, with source added at the given indices along dim."""

def scatter_add_(x: _Array, index: _Array, source: _Array, dim: int = -1) -> _Array:
    """x, with source added at the given indices along dim. Written over x."""

def argsort(x: _Array, dim: int = -1, descending: bool = False, *, out: _Array | None = None) -> _Array:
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

def leaky_relu(x: _Array, negative_slope: float = 0.01, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else negative_slope * x."""

def leaky_relu_(x: _Array, negative_slope: float = 0.01) -> _Array:
    """x if x > 0, else negative_slope * x. Written over x."""

def elu(x: _Array, alpha: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x if x > 0, else alpha * (e^x - 1)."""

def elu_(x: _Array, alpha: float = 1.0) -> _Array:
    """x if x > 0, else alpha * (e^x - 1). Written over x."""

def hardswish(x: _Array, *, out: _Array | None = None) -> _Array:
    """x * clamp(x + 3, 0, 6) / 6."""
hard_swish = hardswish

def hardswish_(x: _Array) -> _Array:
    """x * clamp(x + 3, 0, 6) / 6. Written over x."""
hard_swish_ = hardswish_

def hardtanh(x: _Array, min_val: float = -1.0, max_val: float = 1.0, *, out: _Array | None = None) -> _Array:
    """x clamped to [min_val, max_val]."""

def hardtanh_(x: _Array, min_val: float = -1.0, max_val: float = 1.0) -> _Array:
    """x clamped to [min_val, max_val]. Written over x."""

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

def log_softmax(x: _Array, dim: int = -1, *, out: _Array | None = None) -> _Array:
    """x - log(sum(e^x)) along dim."""
logsoftmax = log_softmax

def log_softmax_(x: _Array, dim: int = -1) -> _Array:
    """x - log(sum(e^x)) along dim. Written over x."""
logsoftmax_ = log_softmax_

def layer_norm(x: _Array, weight: _Array, bias: _Array, eps: float = 1e-05, *, out: _Array | None = None) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias over the last axis."""
layernorm = layer_norm

def layer_norm_(x: _Array, weight: _Array, bias: _Array, eps: float = 1e-05) -> _Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias over the last axis. Written over x."""
layernorm_ = layer_norm_

def rms_norm(x: _Array, weight: _Array, eps: float | None = None, *, out: _Array | None = None) -> _Array:
    """x / sqrt(mean(x^2) + eps) * weight over the last axis."""
rmsnorm = rms_norm

def rms_norm_(x: _Array, weight: _Array, eps: float | None = None) -> _Array:
    """x / sqrt(mean(x^2) + eps) * weight over the last axis. Written over x."""
rmsnorm_ = rms_norm_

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
