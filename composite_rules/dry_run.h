// Says what a target still lacks, and converts nothing.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "prim/ir/backend.h"
#include "prim/ir/catalogue.h"

namespace prim {

// A graph that stands for an op in a dry run. Several may have one name.
struct Specimen {
  std::string op;
  Graph graph;
};

struct DryRun {
  struct Gap {
    std::string primitive;
    std::vector<std::string>
        unlocks;  // the ops that can be lowered once it and the gaps before it are filled
    std::vector<std::string> needed_by;  // all the ops that wait for it
  };

  std::vector<std::string> ready;  // the ops that can be lowered now
  std::vector<Gap> gaps;           // the fewest primitives that would do for the rest, the most useful first
  std::vector<std::string> fallbacks;  // the other primitives that it lacks, which their rules then supply
  std::vector<std::string> refusals;   // why no primitive would help, for each op of which that is so

  bool ok() const { return gaps.empty() && refusals.empty(); }
};

DryRun dry_run(const Catalogue& catalogue, std::span<const Specimen> specimens, const Target& target);
// For the ops of a graph.
DryRun dry_run(const Catalogue& catalogue, const Graph& graph, const Target& target);

std::string to_string(const DryRun& run);

}  // namespace prim
