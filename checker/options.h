// What to check, and how hard.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "prim/ir/dtype.h"
#include "prim/ir/extents.h"

namespace prim {

struct Target;

struct CheckOptions {
  std::vector<std::string> ops;         // none for every op, with a thinner sweep of each
  std::vector<DType> dtypes;            // none for all four float types
  std::vector<std::string> attributes;  // NAME=VALUE
  std::vector<Extents> shapes;          // of the first input; none to let the checker choose
  std::optional<int> grad;              // the highest order; the subject must offer it
  std::vector<std::string> assume;      // see Assumptions
  bool exhaustive = false;
  bool strict = false;
  uint64_t seed = 0;
  int shard = 1;  // run part `shard` of `shards`
  int shards = 1;
  bool smoke = false;  // one ordinary call of each pass at each of the shapes, and no more
  bool quick = false;  // every probe, but sweeps of thousands of values rather than millions
  // The most memory that the reference may take for one case of a traced op, beside the subject's operands.
  int64_t reference_bytes = int64_t{2} << 30;

  // Of a backend that declares its accuracy, by which the bounds are widened. check_backend sets it.
  std::shared_ptr<const Target> target;

  // Called on the caller's thread with the op in hand and the share of the work done. It is called between
  // calls of a subject too, some twenty times a second, and may throw to stop the run.
  std::function<void(const std::string& op, double done)> progress;
};

}  // namespace prim
