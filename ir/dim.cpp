#include "prim/ir/dim.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

int64_t checked_sum(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) fail("a dimension does not fit in 64 bits");
  return a;
}

int64_t checked_product(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) fail("a dimension does not fit in 64 bits");
  return a;
}

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) fail("a dimension is divided by zero");
  if (b == -1) return checked_product(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace

// A factor that does not simplify: a symbol, or a quotient or minimum of two expressions.
struct Dim::Atom {
  enum Kind { symbol, quotient, minimum } kind;
  std::string name;
  Dim left = 0;
  Dim right = 0;

  std::strong_ordering operator<=>(const Atom&) const = default;

  int64_t evaluate(const Bindings& bindings) const {
    if (kind == quotient) return floor_quotient(left.evaluate(bindings), right.evaluate(bindings));
    if (kind == minimum) return std::min(left.evaluate(bindings), right.evaluate(bindings));
    const auto found = bindings.find(name);
    if (found == bindings.end()) fail("no input gives the size of dimension '{}'", name);
    return found->second;
  }

  std::string text() const {
    if (kind == symbol) return name;
    return fmt::format("{}({}, {})", kind == quotient ? "floor_div" : "min", to_string(left),
                       to_string(right));
  }
};

struct Dim::Polynomial {
  using Monomial = std::vector<Atom>;  // sorted; empty for the constant term
  std::map<Monomial, int64_t> coefficients;

  void add(const Monomial& monomial, int64_t coefficient) {
    int64_t& total = coefficients[monomial];
    total = checked_sum(total, coefficient);
    if (total == 0) coefficients.erase(monomial);
  }

  std::optional<Polynomial> divided_exactly(const Monomial& factors, int64_t divisor) const {
    Polynomial quotient;
    for (const auto& [monomial, coefficient] : coefficients) {
      const int64_t share = floor_quotient(coefficient, divisor);
      if (share * divisor != coefficient || !std::ranges::includes(monomial, factors)) return std::nullopt;
      Monomial rest;
      std::ranges::set_difference(monomial, factors, std::back_inserter(rest));
      quotient.add(rest, share);
    }
    return quotient;
  }
};

Dim::Dim(Atom atom) : Dim(Polynomial{{{{std::move(atom)}, 1}}}) {}

Dim::Dim(Polynomial polynomial) {
  const auto& terms = polynomial.coefficients;
  if (terms.empty()) return;
  if (terms.rbegin()->first.empty()) {
    constant_ = terms.begin()->second;
  } else {
    terms_ = std::make_shared<const Polynomial>(std::move(polynomial));
  }
}

Dim Dim::symbol(std::string name) { return Dim(Atom{Atom::symbol, std::move(name)}); }

Dim::Polynomial Dim::polynomial() const {
  if (terms_) return *terms_;
  Polynomial result;
  result.add({}, constant_);
  return result;
}

std::optional<int64_t> Dim::as_constant() const { return terms_ ? std::nullopt : std::optional(constant_); }

std::optional<std::string> Dim::as_symbol() const {
  if (!terms_ || terms_->coefficients.size() != 1) return std::nullopt;
  const auto& [monomial, coefficient] = *terms_->coefficients.begin();
  if (coefficient != 1 || monomial.size() != 1 || monomial[0].kind != Atom::symbol) return std::nullopt;
  return monomial[0].name;
}

int64_t Dim::evaluate(const Bindings& bindings) const {
  if (!terms_) return constant_;
  int64_t total = 0;
  for (const auto& [monomial, coefficient] : terms_->coefficients) {
    int64_t term = coefficient;
    for (const Atom& atom : monomial) term = checked_product(term, atom.evaluate(bindings));
    total = checked_sum(total, term);
  }
  return total;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (!a.terms_ && !b.terms_) return checked_sum(a.constant_, b.constant_);
  Dim::Polynomial sum = a.polynomial();
  for (const auto& [monomial, coefficient] : b.polynomial().coefficients) sum.add(monomial, coefficient);
  return Dim(std::move(sum));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (!a.terms_ && !b.terms_) return checked_product(a.constant_, b.constant_);
  Dim::Polynomial product;
  const Dim::Polynomial right = b.polynomial();
  for (const auto& [first, p] : a.polynomial().coefficients) {
    for (const auto& [second, q] : right.coefficients) {
      Dim::Polynomial::Monomial merged;
      std::ranges::merge(first, second, std::back_inserter(merged));
      product.add(merged, checked_product(p, q));
    }
  }
  return Dim(std::move(product));
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0 || (!a.terms_ && !b.terms_)) return floor_quotient(a.constant_, b.constant_);
  if (a == b) return 1;
  if (const Dim::Polynomial divisor = b.polynomial(); divisor.coefficients.size() == 1) {
    const auto& [factors, coefficient] = *divisor.coefficients.begin();
    if (auto quotient = a.polynomial().divided_exactly(factors, coefficient))
      return Dim(std::move(*quotient));
  }
  return Dim(Dim::Atom{Dim::Atom::quotient, "", a, b});
}

Dim min(const Dim& a, const Dim& b) {
  if (const auto difference = (a - b).as_constant()) return *difference < 0 ? a : b;
  return Dim(Dim::Atom{Dim::Atom::minimum, "", std::min(a, b), std::max(a, b)});
}

std::strong_ordering Dim::operator<=>(const Dim& other) const {
  if (terms_ == other.terms_) return constant_ <=> other.constant_;
  if (!terms_ || !other.terms_) return terms_ ? std::strong_ordering::greater : std::strong_ordering::less;
  return terms_->coefficients <=> other.terms_->coefficients;
}

std::string to_string(const Dim& dim) {
  if (!dim.terms_) return std::to_string(dim.constant_);
  std::string text;
  for (const auto& [monomial, coefficient] : dim.terms_->coefficients) {
    std::vector<std::string> factors;
    if (std::abs(coefficient) != 1 || monomial.empty())
      factors.push_back(std::to_string(std::abs(coefficient)));
    for (const Dim::Atom& atom : monomial) factors.push_back(atom.text());
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += '-';
    text += join(factors, "*");
  }
  return text;
}

}  // namespace prim
