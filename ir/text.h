// Reading and writing the small pieces of text that users type: names, numbers, K=V pairs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace prim {

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The text in single quotes, on one line, and cut short if it is long. For messages.
std::string quoted(std::string_view text);

// "eps=1e-5" as its two sides. `what` names the option in the error.
std::pair<std::string, std::string> split_assignment(std::string_view text, std::string_view what);

// Decimal, hex float, nan or inf, whatever the locale. `what` names the value in the error.
double parse_number(std::string_view text, std::string_view what);
int64_t parse_integer(std::string_view text, std::string_view what);
bool parse_bool(std::string_view text, std::string_view what);

}  // namespace prim
