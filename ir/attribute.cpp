#include "prim/ir/attribute.h"

#include <algorithm>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {

std::string to_string(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, DType>) {
          return std::string(name_of(value));
        } else if constexpr (std::is_same_v<T, Real> || std::is_same_v<T, Shape>) {
          return to_string(value);
        } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          std::vector<std::string> parts;
          for (const int64_t item : value) parts.push_back(std::to_string(item));
          return fmt::format("[{}]", join(parts, ","));
        } else {
          return fmt::format("{}", value);
        }
      },
      attribute);
}

Attributes::Attributes(std::initializer_list<Entry> entries) {
  if (entries.size() > 0) entries_ = std::make_shared<std::vector<Entry>>(entries);
}

const Attribute* Attributes::find(std::string_view name) const {
  const Entry* found = std::ranges::find(begin(), end(), name, &Entry::first);
  return found == end() ? nullptr : &found->second;
}

void Attributes::set(std::string_view name, Attribute value) {
  // The name may be one of the old entries'.
  const auto old = entries_.use_count() == 1
                       ? nullptr
                       : std::exchange(entries_, std::make_shared<std::vector<Entry>>(begin(), end()));
  const auto found = std::ranges::find(*entries_, name, &Entry::first);
  if (found == entries_->end()) {
    entries_->emplace_back(name, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

bool Attributes::operator==(const Attributes& other) const {
  return entries_ == other.entries_ || std::ranges::equal(*this, other, [](const Entry& a, const Entry& b) {
           const auto* x = std::get_if<double>(&a.second);
           const auto* y = std::get_if<double>(&b.second);
           return x != nullptr && y != nullptr ? a.first == b.first && Real(*x) == Real(*y) : a == b;
         });
}

void Attributes::refuse(std::string_view name) {
  fail("attribute '{}' is missing or has the wrong type", name);
}

std::string to_string(const Attributes& attributes) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : attributes) parts.push_back(fmt::format("{}={}", name, to_string(value)));
  return join(parts, ", ");
}

}  // namespace prim
