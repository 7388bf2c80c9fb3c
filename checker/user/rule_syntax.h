// Reads the text of a user's rule into a flat list of terms.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace prim {

inline constexpr size_t most_rule_bytes = 1 << 16;
inline constexpr int deepest_rule_nesting = 100;

struct Term {
  enum Kind : uint8_t { number, name, text, call } kind;
  std::string word;  // the name, the text, or the function or operator that is called
  double value = 0;
  std::vector<size_t> arguments;      // earlier terms of the same line
  std::vector<std::string> keywords;  // by argument; empty for a positional one
  size_t column = 0;
};

struct Parameter {
  std::string name;
  bool per_column = false;
  std::optional<double> fallback;  // makes it an attribute
};

// `EXPRESSION`, `NAME = EXPRESSION` or `NAME(PARAMETERS) = EXPRESSION`
struct Line {
  size_t number;
  std::string name;
  std::optional<std::vector<Parameter>> parameters;
  std::vector<Term> terms;  // the last is the result
};

// `source` names the text in errors, which also give the line and the column.
std::vector<Line> parse_rule(std::string_view text, std::string_view source);

[[noreturn]] void refuse_at(std::string_view source, size_t line, size_t column, std::string_view message);

}  // namespace prim
