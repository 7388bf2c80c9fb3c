// The compile-time arguments of an op.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "prim/ir/dtype.h"
#include "prim/ir/real.h"
#include "prim/ir/shape.h"

namespace prim {

using Attribute = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, DType, Real, Shape>;

std::string to_string(const Attribute& attribute);

// Copies share their entries until one is set: the many nodes that a rule is lowered to have the same few.
class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  const Attribute* find(std::string_view name) const;
  void set(std::string_view name, Attribute value);

  template <class T>
  const T& get(std::string_view name) const {
    const T* value = std::get_if<T>(find(name));
    if (value == nullptr) refuse(name);
    return *value;
  }
  double number(std::string_view name) const { return get<double>(name); }
  int64_t integer(std::string_view name) const { return get<int64_t>(name); }
  const std::string& text(std::string_view name) const { return get<std::string>(name); }

  bool empty() const { return begin() == end(); }
  const Entry* begin() const { return entries_ ? entries_->data() : nullptr; }
  const Entry* end() const { return entries_ ? entries_->data() + entries_->size() : nullptr; }
  bool operator==(const Attributes& other) const;  // tells -0 from 0

 private:
  [[noreturn]] static void refuse(std::string_view name);

  std::shared_ptr<std::vector<Entry>> entries_;
};

// "beta=2, threshold=20"
std::string to_string(const Attributes& attributes);

}  // namespace prim
