#include "prim/kernels/ops/op.h"

#include <algorithm>

#include "prim/ir/error.h"

namespace prim::ops {

std::string_view choice(const Attributes& attributes, std::string_view name,
                        std::initializer_list<std::string_view> choices) {
  const std::string& text = attributes.text(name);
  if (std::ranges::find(choices, text) == choices.end()) {
    throw unknown_name(fmt::format("value of {}", name), text, {choices.begin(), choices.end()});
  }
  return text;
}

}  // namespace prim::ops
