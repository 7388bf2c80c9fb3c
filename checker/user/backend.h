// An outside backend: a shared library that has PRIM_BACKEND in it.
#pragma once

#include "prim/checker/user/library.h"
#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

struct BackendSpec {
  std::string path;
  std::string rules;  // the text of the user's own composites, which the child must know too
  std::vector<std::string> attributes;  // NAME=VALUE, as add_rules takes them
  double timeout = 60;                  // seconds that a small call may take, compilation included
  std::vector<std::string> host;        // as in KernelSpec
};

struct OutsideBackend {
  Subject subject;  // the checker calls it in a child process, so a crash is a finding
  Target target;
};

// The catalogue must outlive the result.
OutsideBackend outside_backend(const Catalogue& catalogue, const BackendSpec& spec);

// Into this process, for the rest of its life.
std::shared_ptr<const Backend> load_backend(const std::string& path);

// The child's side of outside_backend.
Library host_backend(const LibrarySpec& spec);

}  // namespace prim
