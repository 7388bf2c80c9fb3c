#include "prim/ir/error.h"

#include <algorithm>
#include <numeric>

#include "prim/ir/text.h"

namespace prim {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j + 1] + 1, row[j] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

Error unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& choices) {
  if (choices.empty()) return Error(fmt::format("unknown {} {}; there are none", kind, quoted(name)));
  const std::string wanted = lowercase(name.substr(0, 64));
  const auto distance = [&](const std::string& choice) {
    const bool abbreviates = wanted.size() >= 3 && choice.find(wanted) != std::string::npos;
    return std::min(2 * edit_distance(wanted, choice), abbreviates ? 3 : SIZE_MAX);
  };
  return Error(fmt::format("unknown {} {}; did you mean '{}'?", kind, quoted(name),
                           *std::ranges::min_element(choices, {}, distance)));
}

}  // namespace prim
