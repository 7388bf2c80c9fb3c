// A starter file for a user's kernel.
#pragma once

#include <string>

#include "prim/ir/catalogue.h"
#include "prim/ir/tensor.h"

namespace prim {

// C or CUDA source in the plain convention, forward and backward. It is the op's rule, computed in double:
// slow, and right wherever the rule does not overflow a double.
std::string stub(const Catalogue& catalogue, const Op& op, const Attributes& attributes, DType dtype,
                 Device device);

}  // namespace prim
