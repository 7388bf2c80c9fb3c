#include "prim/ir/error.h"

#include <algorithm>

#include "prim/ir/text.h"

namespace prim {
namespace {

// Two letters that changed places count as one slip.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = std::min(best, cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

}  // namespace

Error unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& choices) {
  if (choices.empty()) return Error(fmt::format("unknown {} {}; there are none", kind, quoted(name)));
  const std::string wanted = lowercase(name.substr(0, 64));
  const auto distance = [&](const std::string& choice) {
    const bool abbreviates = wanted.size() >= 3 && choice.starts_with(wanted);
    return std::min(2 * edit_distance(wanted, choice), abbreviates ? 1 : SIZE_MAX);
  };
  return Error(fmt::format("unknown {} {}; did you mean '{}'?", kind, quoted(name),
                           *std::ranges::min_element(choices, {}, distance)));
}

}  // namespace prim
