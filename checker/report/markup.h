// What the XML and the web pages share.
#pragma once

#include <string>
#include <string_view>

namespace prim {

// Safe in XML and HTML, as text or in a quoted attribute. Bytes that neither can hold are spelt as \x1b.
std::string escaped(std::string_view text);

// A whole page with its style sheet. `title` is text, and `body` is HTML.
std::string web_page(std::string_view title, std::string_view body);

}  // namespace prim
