// A function of the eager API's arrays, decomposed and then fused.
#pragma once

#include <map>
#include <mutex>

#include "prim/backends/eager/array.h"
#include "prim/backends/eager/program.h"
#include "prim/vjp/derivatives.h"

namespace prim {

// The function is written on Values, as a rule is, and traced once for each set of input types. Its gradients
// are compiled too. Any number of threads may call it at once.
class Compiled {
 public:
  // The catalogue must outlive it, and all that it has computed.
  explicit Compiled(Formula function, const Catalogue& catalogue = builtin_catalogue())
      : function_(std::move(function)), catalogue_(catalogue) {}

  Arrays call(std::span<const Array> inputs) const;

  // For a function with one result.
  template <class... Rest>
  Array operator()(const Array& first, const Rest&... rest) const {
    return only(call(std::array{first, rest...}));
  }

 private:
  static Array only(Arrays results);
  std::shared_ptr<const eager::Program> program_for(std::span<const Tensor> inputs) const;

  Formula function_;
  const Catalogue& catalogue_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const eager::Program>> programs_;  // the latest first
};

inline Compiled compile(Formula function) { return Compiled(std::move(function)); }

}  // namespace prim
