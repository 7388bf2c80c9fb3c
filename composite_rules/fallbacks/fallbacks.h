// The fallbacks that take more than a line. Each may use any other primitive, short of a cycle.
#pragma once

#include "prim/primitives/value.h"

namespace prim::fallback {

Value fmod(Value a, Value b);
Value expm1(Value x);
Value log1p(Value x);
Value log2(Value x);
Value pow(Value a, Value b);

Value sin(Value x);
Value cos(Value x);
Value atan2(Value a, Value b);

Value erf(Value x);
Value erfc(Value x);
Value erfinv(Value x);
Value lgamma(Value x);
Value polygamma(int64_t n, Value x);
Value bessel_i(Value x, int64_t order);

Value argsort(Value x, const Attributes& attributes);
Value linear_scan(Value factor, Value term, const Attributes& attributes);
Value running_max(Value x, const Attributes& attributes);
Value matmul(Value a, Value b);

}  // namespace prim::fallback
