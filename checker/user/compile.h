// Builds a user's source file as the user would, into a shared library.
#pragma once

#include <optional>
#include <string>

#include "prim/checker/run/mapping.h"

namespace prim {

enum class Language : uint8_t { c, cpp, cuda };

// By the file's extension. Nothing for any other file, which is taken to be a shared library.
std::optional<Language> language_of(const std::string& path);

struct Compiled {
  Descriptor library;  // an open file that has no name, so nothing is left behind
  std::string line;
};

// The compiler is $CC, $CXX or $NVCC, or else cc, c++ or nvcc. The flags are split as a shell would, and
// follow -O2, so they override it. A failure is refused with the compiler's own message.
Compiled compile(const std::string& source, Language language, const std::string& cflags,
                 const std::string& ldflags);

}  // namespace prim
