// A composite that the user writes as text.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// After all its functions are expanded.
inline constexpr size_t most_rule_nodes = 1000;
inline constexpr size_t most_rule_inputs = 8;

// Adds the composites that `text` defines, and returns the last. `source` names the text in errors. A name
// that one of the `assignments` (NAME=VALUE) sets is an attribute and not an input.
const Op& add_rules(Catalogue& catalogue, std::string_view text, std::string_view source,
                    const std::vector<std::string>& assignments = {});

}  // namespace prim
