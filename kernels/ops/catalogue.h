// Every family of ops. Each is compiled on its own, as kernels/CMakeLists.txt lists them.
#pragma once

#include <string>

#include "prim/kernels/ops/arithmetic.h"
#include "prim/kernels/ops/elementary.h"
#include "prim/kernels/ops/functions.h"
#include "prim/kernels/ops/gated.h"
#include "prim/kernels/ops/logistic.h"
#include "prim/kernels/ops/norms.h"
#include "prim/kernels/ops/piecewise.h"
#include "prim/kernels/ops/softmaxes.h"

namespace prim::ops {

using Families = List<Arithmetic, Elementary, Functions, Gated, Logistic, Norms, Piecewise, Softmaxes>;

}  // namespace prim::ops
