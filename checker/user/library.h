// A user's shared library, loaded into this process.
#pragma once

#include <array>

#include "prim/checker/subject.h"
#include "prim/checker/symptom.h"

namespace prim {

struct LibrarySpec {
  std::string path;
  std::string shown_as;                                        // in messages
  std::array<std::string, highest_checked_order + 1> symbols;  // by order; empty for the pass's own name
  bool saves_result = false;
  // For an outside backend; see BackendSpec
  bool is_backend = false;
  std::string rules;
  std::string rule_attributes;  // one to a line
};

struct LibraryTraits {
  bool is_plugin = false;
  int highest_order = 0;
  Abilities abilities;
};

struct Library {
  LibraryTraits traits;
  Callable callable;
};

// Runs the library's initialisers. It stays loaded for the life of the process, since it may own threads.
Library load_library(const LibrarySpec& spec);

}  // namespace prim
