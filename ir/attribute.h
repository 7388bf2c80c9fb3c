// The compile-time arguments of an op.
#pragma once

#include <initializer_list>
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

class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries) : entries_(entries) {}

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

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Attributes& other) const;  // tells -0 from 0

 private:
  [[noreturn]] static void refuse(std::string_view name);

  std::vector<Entry> entries_;
};

// "beta=2, threshold=20"
std::string to_string(const Attributes& attributes);

}  // namespace prim
