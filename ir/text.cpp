#include "prim/ir/text.h"

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>

#include "prim/ir/error.h"

namespace prim {

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string quoted(std::string_view text) {
  constexpr size_t longest = 200;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

std::pair<std::string, std::string> split_assignment(std::string_view text, std::string_view what) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) fail("{} takes NAME=VALUE, not {}", what, quoted(text));
  return {std::string(trim(text.substr(0, equals))), std::string(trim(text.substr(equals + 1)))};
}

double parse_number(std::string_view text, std::string_view what) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string digits(trim(text));
  char* end = nullptr;
  const double value = strtod_l(digits.c_str(), &end, plain);
  if (digits.empty() || end != digits.c_str() + digits.size()) {
    fail("{} must be a number such as 1.5, 1e-5, 0x1p-3 or inf, not {}", what, quoted(text));
  }
  return value;
}

int64_t parse_integer(std::string_view text, std::string_view what) {
  const std::string_view digits = trim(text);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    fail("{} must be a whole number below 2^63, not {}", what, quoted(text));
  }
  return value;
}

bool parse_bool(std::string_view text, std::string_view what) {
  const std::string word = lowercase(trim(text));
  if (word == "true" || word == "1" || word == "yes") return true;
  if (word == "false" || word == "0" || word == "no") return false;
  fail("{} must be true or false, not {}", what, quoted(text));
}

}  // namespace prim
