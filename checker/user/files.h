// Whole files.
#pragma once

#include <string>
#include <string_view>

namespace prim {

// Refuses a file that cannot be read, or that has more than `most_bytes`.
std::string read_file(const std::string& path, size_t most_bytes);

// A regular file is replaced whole or not at all.
void write_file(const std::string& path, std::string_view text);

// Refuses a path that write_file would, so that a long run is not lost at its end.
void require_writable(const std::string& path);

}  // namespace prim
