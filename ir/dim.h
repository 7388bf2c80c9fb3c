// A dimension: an integer expression over named symbols.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace prim {

using Bindings = std::map<std::string, int64_t, std::less<>>;

// Kept as a polynomial in canonical form, so that n + m equals m + n and (b * s) / s equals b.
class Dim {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): sizes are written as numbers
  Dim(int64_t value) : constant_(value) {}
  static Dim symbol(std::string name);

  std::optional<int64_t> as_constant() const;
  // The name, if the expression is one symbol and nothing else.
  std::optional<std::string> as_symbol() const;
  int64_t evaluate(const Bindings& bindings) const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_div(const Dim& a, const Dim& b);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b) { return a + b - min(a, b); }
  friend std::string to_string(const Dim& dim);

  // An arbitrary total order of expressions, not of their values.
  std::strong_ordering operator<=>(const Dim& other) const;
  bool operator==(const Dim& other) const { return std::is_eq(*this <=> other); }

 private:
  struct Atom;
  struct Polynomial;

  explicit Dim(Atom atom);
  explicit Dim(Polynomial polynomial);
  Polynomial polynomial() const;

  int64_t constant_ = 0;
  std::shared_ptr<const Polynomial> terms_;  // null for a plain number
};

}  // namespace prim
