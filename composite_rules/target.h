// Makes targets from names, lists and files. They know ops by name, so one serves every copy of a catalogue.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

// Every other primitive has a fallback rule onto these.
bool is_core(const Op& op);

std::vector<std::string> target_names();

// A built-in target, or else a target file.
Target load_target(const Catalogue& catalogue, const std::string& name_or_path);

// One statement to a line; a later one wins over an earlier. `source` names the text in errors, and the
// target.
//
//   from core                       starts from a built-in target; without it, from no op at all
//   has erf exp f32 ulps=3          takes these ops, in these dtypes if any is named, and errs by at most 3
//   ULP has gelu approximate=tanh       takes the op with these attributes lacks sqrt f64 the reverse of
//   `has`
Target parse_target(const Catalogue& catalogue, std::string_view text, const std::string& source);

// The target, except that it takes every use of the ops in `keep`, and none of those in `force`.
Target with_lists(const Catalogue& catalogue, Target target, const std::vector<std::string>& keep,
                  const std::vector<std::string>& force);

// The dtype by which a use of an op is known: that of its first operand that is no mask.
DType dtype_of(const Op& op, std::span<const TensorType> operands, const Attributes& attributes);

}  // namespace prim
