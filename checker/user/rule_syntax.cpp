#include "prim/checker/user/rule_syntax.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_name(char letter) { return letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'); }

// From the loosest to the tightest. Longer spellings come before their prefixes.
const std::array<std::vector<std::string_view>, 5> binary_operators{
    {{"||", "|"}, {"&&", "&"}, {"<=", ">=", "==", "!=", "<", ">"}, {"+", "-"}, {"*", "/"}}};

constexpr size_t comparisons = 2;

class LineParser {
 public:
  LineParser(std::string_view text, std::string_view source, size_t number)
      : text_(text), source_(source), line_{number} {}

  Line parse() && {
    if (is_definition()) {
      line_.name = name();
      if (takes("(")) line_.parameters = parameters();
      expect("=");
    }
    expression();
    takes(";");
    if (skip_blanks() < text_.size()) refuse("expected an operator or the end of the line");
    return std::move(line_);
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    refuse_at(source_, line_.number, at_ + 1,
              fmt::format("{}, but found {}", expected,
                          at_ < text_.size() ? quoted(text_.substr(at_, 12)) : "the end of the line"));
  }

  size_t skip_blanks() { return at_ = std::min(text_.find_first_not_of(" \t\r", at_), text_.size()); }
  char next() { return skip_blanks() < text_.size() ? text_[at_] : '\0'; }

  bool takes(std::string_view symbol) {
    if (!text_.substr(skip_blanks()).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!takes(symbol)) refuse(fmt::format("expected '{}'", symbol));
  }

  bool is_assignment_at(size_t place) const {
    return text_[place] == '=' && !text_.substr(place).starts_with("==") && place > 0 &&
           std::string_view("<>=!").find(text_[place - 1]) == std::string_view::npos;
  }

  // Whether there is a lone = outside all brackets.
  bool is_definition() const {
    int depth = 0;
    for (size_t place = 0; place < text_.size(); ++place) {
      depth += text_[place] == '(' ? 1 : (text_[place] == ')' ? -1 : 0);
      if (depth == 0 && is_assignment_at(place)) return true;
    }
    return false;
  }

  // A module in front, as in torch.sigmoid, is passed over.
  std::string name() {
    if (!starts_name(next())) refuse("expected a name");
    size_t start = at_;
    while (at_ < text_.size() && (starts_name(text_[at_]) || is_digit(text_[at_]))) {
      const std::string_view word = text_.substr(start, ++at_ - start);
      constexpr std::array<std::string_view, 8> modules{"torch", "nn",  "functional", "F",
                                                        "np",    "jnp", "math",       "special"};
      if (text_.substr(at_).starts_with('.') && std::ranges::count(modules, word) != 0) start = ++at_;
    }
    if (start == at_) refuse("expected a name");
    return std::string(text_.substr(start, at_ - start));
  }

  double number() {
    double value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + skip_blanks(), text_.data() + text_.size(), value);
    if (error != std::errc() || std::isnan(value)) refuse("expected a number within the range of f64");
    at_ = end - text_.data();
    if (at_ < text_.size() && text_[at_] == 'f') ++at_;  // as in C
    return value;
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> list;
    do {
      Parameter& parameter = list.emplace_back(Parameter{name()});
      if (takes("[")) {
        expect("cols");
        expect("]");
        parameter.per_column = true;
      } else if (takes("=")) {
        parameter.fallback = number();
      }
    } while (takes(","));
    expect(")");
    return list;
  }

  size_t add(Term term, size_t start) {
    term.column = start + 1;
    term.keywords.resize(term.arguments.size());
    line_.terms.push_back(std::move(term));
    return line_.terms.size() - 1;
  }

  size_t expression(size_t level = 0) {
    if (level == binary_operators.size()) return unary();
    size_t left = expression(level + 1);
    for (int joined = 0;; ++joined) {
      const size_t start = skip_blanks();
      const auto& symbols = binary_operators.at(level);
      const auto symbol =
          std::ranges::find_if(symbols, [&](std::string_view candidate) { return takes(candidate); });
      if (symbol == symbols.end()) return left;
      if (level == comparisons && joined > 0) {
        refuse_at(source_, line_.number, start + 1, "comparisons do not chain; write a < b & b < c");
      }
      left = add({Term::call,
                  std::string(level < comparisons ? symbols[1] : *symbol),
                  0,
                  {left, expression(level + 1)}},
                 start);
    }
  }

  size_t unary() {
    const size_t start = skip_blanks();
    if (++depth_ > deepest_rule_nesting) {
      refuse_at(source_, line_.number, start + 1,
                fmt::format("nested more than {} deep", deepest_rule_nesting));
    }
    size_t result = 0;
    if (takes("-")) {
      result = unary();
      if (Term& operand = line_.terms[result]; operand.kind == Term::number) {
        operand.value = -operand.value;
      } else {
        result = add({Term::call, "neg", 0, {result}}, start);
      }
    } else if (takes("+")) {
      result = unary();
    } else {
      result = primary();
      if (const size_t place = skip_blanks(); takes("**") || takes("^"))
        result = add({Term::call, "pow", 0, {result, unary()}}, place);
    }
    --depth_;
    return result;
  }

  size_t primary() {
    const size_t start = skip_blanks();
    const char first = next();
    if (takes("(")) {
      const size_t inner = expression();
      expect(")");
      return inner;
    }
    if (is_digit(first) || first == '.') return add({Term::number, "", number()}, start);
    if (first == '"' || first == '\'') {
      const size_t end = text_.find(first, start + 1);
      if (end == std::string_view::npos) refuse("expected a closing quote");
      at_ = end + 1;
      return add({Term::text, std::string(text_.substr(start + 1, end - start - 1))}, start);
    }
    if (!starts_name(first)) refuse("expected a number, a name or '('");
    Term term{Term::name, name()};
    if (takes("(")) {
      term.kind = Term::call;
      do {
        term.keywords.push_back(keyword());
        term.arguments.push_back(expression());
      } while (takes(","));
      expect(")");
    }
    return add(std::move(term), start);
  }

  std::string keyword() {
    const size_t start = skip_blanks();
    if (starts_name(next())) {
      std::string word = name();
      if (skip_blanks() < text_.size() && is_assignment_at(at_) && takes("=")) return word;
    }
    at_ = start;
    return "";
  }

  std::string_view text_;
  std::string_view source_;
  Line line_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

void refuse_at(std::string_view source, size_t line, size_t column, std::string_view message) {
  fail("{}, line {}, column {}: {}", source, line, column, message);
}

std::vector<Line> parse_rule(std::string_view text, std::string_view source) {
  if (text.size() > most_rule_bytes) fail("{}: a rule may have at most {} bytes", source, most_rule_bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) fail("{}: is not plain text; save it as UTF-8", source);
  std::vector<Line> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view code = text.substr(0, std::min(text.find('#'), end));
    if (!trim(code).empty()) lines.push_back(LineParser(code, source, number).parse());
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  if (lines.empty()) fail("{}: there is no rule in it; write one such as x * sigmoid(1.702 * x)", source);
  return lines;
}

}  // namespace prim
