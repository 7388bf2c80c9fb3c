// A user's kernel file, as a subject that runs in a child process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prim/checker/subject.h"

namespace prim {

struct KernelSpec {
  std::string path;  // of a .c, .cpp or .cu file, or of a shared library
  std::string cflags;
  std::string ldflags;
  std::vector<std::string> symbols;  // PASS=NAME
  bool saves_result = false;
  std::optional<Device> device;  // by default cuda for a .cu file, else cpu
  double timeout = 5;            // seconds that a small call may take; a large one gets more
  // The command that runs host_kernel. It is given the two descriptors' numbers as further arguments.
  std::vector<std::string> host;
};

// Compiles the file if it is source. Refuses one that does not compile, load or export what `op` needs.
Subject kernel_subject(const KernelSpec& spec, const Op& op, const Attributes& attributes,
                       std::span<const DType> dtypes);

}  // namespace prim
