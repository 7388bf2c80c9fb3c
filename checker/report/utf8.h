// File names and kernels' messages are bytes, but JSON, XML and HTML hold only Unicode.
#pragma once

#include <cstdint>
#include <string_view>

namespace prim {

struct Character {
  std::string_view bytes;
  int32_t code;  // negative for a single byte that starts no valid sequence
};

// Removes the first character from `text`, which must not be empty.
inline Character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  size_t length = lead < 0xc0 ? 1 : (lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4));
  int32_t code = length == 1 ? lead : lead & (0x7f >> length);
  bool valid = lead < 0x80 || (length > 1 && lead < 0xf8 && length <= text.size());
  for (size_t i = 1; valid && i < length; ++i) {
    valid = (text[i] & 0xc0) == 0x80;
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  valid = valid && code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  if (!valid) length = 1;
  const Character character{text.substr(0, length), valid ? code : -1};
  text.remove_prefix(length);
  return character;
}

}  // namespace prim
