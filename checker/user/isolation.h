// Runs a user's library in child processes, where a crash or a hang is only a finding.
#pragma once

#include "prim/checker/run/mapping.h"
#include "prim/checker/user/library.h"

namespace prim {

struct Launch {
  std::vector<std::string> host;  // the command that runs host_kernel
  double timeout;                 // seconds that a small call may take
  LibrarySpec library;
  Descriptor compiled;  // the library's file, if it has no name
  Device device = Device::cpu;
};

// Refuses a library that does not load.
LibraryTraits traits_in_child(const Launch& launch);

// Has the checker's calls of the subject made in children.
void run_in_children(Subject& subject, Launch launch);

}  // namespace prim
