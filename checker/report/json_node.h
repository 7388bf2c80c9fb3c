// Ties fields to places in a JSON document. The same calls read and write, so a format is stated once, and
// the JSON library is compiled once.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prim/ir/error.h"
#include "prim/ir/tensor.h"

namespace prim {

// Valid while its parent is, and until a sibling is added.
class JsonNode {
 public:
  struct Format {
    std::string_view name;
    int version;
  };
  using Binder = std::function<void(const JsonNode&)>;

  static std::string write(Format format, const Binder& bind);
  static void read(Format format, std::string_view text, const Binder& bind);

  bool reading() const { return reading_; }
  JsonNode operator[](std::string_view key) const;
  JsonNode at(size_t index) const;
  // Reading, the length of this list. Writing, makes it a list of `length` nulls.
  size_t list(size_t length) const;
  [[noreturn]] void refuse(std::string_view problem) const;

  void bind(bool& value) const;
  void bind(int& value) const;
  void bind(int64_t& value) const;
  void bind(uint64_t& value) const;
  void bind(double& value) const;
  void bind(std::string& value) const;
  void bind(Extents& value) const;
  void bind(DType& value) const;
  void bind(Device& value) const;

  // Any other type has a function `bind_json(const JsonNode&, T&)` in namespace prim.
  template <class T>
  void bind(T& value) const {
    bind_json(*this, value);
  }
  template <class T>
  void bind(std::optional<T>& value) const {
    if (reading_ && !is_null()) value.emplace();
    if (value) bind(*value);
  }
  template <class T>
  void bind(std::vector<T>& values) const {
    for (size_t i = 0, length = list(values.size()); i < length; ++i)
      at(i).bind(reading_ ? values.emplace_back() : values[i]);
  }

  // A value that is stored as its name.
  template <class T>
  void bind(T& value, std::string_view (*name)(T), T (*parse)(std::string_view)) const {
    std::string text(reading_ ? "" : name(value));
    bind(text);
    try {
      if (reading_) value = parse(text);
    } catch (const Error& error) {
      refuse(fmt::format("has an {}", error.what()));
    }
  }

 private:
  JsonNode(void* value, bool reading, const JsonNode* parent = nullptr, std::string_view key = {},
           size_t index = 0)
      : value_(value), reading_(reading), parent_(parent), key_(key), index_(index) {}

  bool is_null() const;
  std::string path() const;

  void* value_;
  bool reading_;
  const JsonNode* parent_;
  std::string_view key_;  // empty for an element of a list
  size_t index_;
};

}  // namespace prim
