#include "prim/checker/report/markup.h"

#include <fmt/core.h>

#include "prim/checker/report/utf8.h"

namespace prim {
namespace embedded {
extern const std::string_view page_style;
}

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if ((code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0) || code == 0xfffe ||
        code == 0xffff) {
      for (const unsigned char byte : bytes) result += fmt::format("\\x{:02x}", byte);
    } else if (bytes.find_first_of("&<>\"'") != std::string_view::npos) {
      result += fmt::format("&#{};", code);
    } else {
      result += bytes;
    }
  }
  return result;
}

std::string web_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
</head>
<body>
{}</body>
</html>
)",
                     escaped(title), embedded::page_style, body);
}

}  // namespace prim
