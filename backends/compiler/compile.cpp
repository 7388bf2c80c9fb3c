#include "prim/backends/compiler/compile.h"

#include "prim/backends/eager/tape.h"

namespace prim {

Arrays Compiled::call(std::span<const Array> inputs) const {
  if (inputs.empty()) fail("compile: the function needs at least one array");
  std::vector<const Array*> arrays;
  std::vector<Tensor> tensors;
  for (const Array& input : inputs) {
    arrays.push_back(&input);
    tensors.push_back(input.tensor());
    if (input.device() != inputs[0].device()) fail("compile: the arrays are on different devices");
  }
  return eager::run_recorded(program_for(tensors), arrays, tensors);
}

Array Compiled::only(Arrays results) {
  if (results.size() != 1) fail("compile: the function has {} results; get them with call()", results.size());
  return std::move(results[0]);
}

// Kernels outlive programs, so tracing again at a size that was dropped compiles nothing.
std::shared_ptr<const eager::Program> Compiled::program_for(std::span<const Tensor> inputs) const {
  constexpr size_t most_programs = 32;
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(programs_, [&](const auto& program) { return program->takes(inputs); });
  if (found != programs_.end()) {
    std::rotate(programs_.begin(), found, found + 1);
    return programs_[0];
  }
  Builder builder(catalogue_);
  Values values;
  for (const Tensor& input : inputs)
    values.push_back(builder.input(fmt::format("x{}", values.size()), {input.dtype, Shape::of(input.sizes)}));
  const Values results = function_(values, {});
  auto program =
      std::make_shared<const eager::Program>("compile", catalogue_, std::move(builder).finish(results),
                                             inputs[0].device, find_kernel, Via::compiled);
  if (programs_.size() == most_programs) programs_.pop_back();
  return *programs_.insert(programs_.begin(), std::move(program));
}

}  // namespace prim
