// An op as users call it, from C++ and from Python.
#pragma once

#include <deque>
#include <unordered_map>

#include "prim/backends/eager/array.h"
#include "prim/backends/eager/program.h"
#include "prim/backends/eager/promotion.h"

namespace prim::eager {

// Any number of threads may use one at once.
class Function {
 public:
  enum class Signature : uint8_t { users, declared };

  // The catalogue must outlive the function, and the function all that it has computed.
  Function(const Catalogue& catalogue, const Op& op, Signature signature = Signature::users,
           KernelFinder kernels = find_kernel);

  // The inputs and attributes that it takes.
  const Op& op() const { return signature_ ? *signature_ : declared_; }
  bool runs_in_place() const;
  // The number of its results depends on the sizes or the operands, as a split's does.
  bool gives_list() const;
  // The attribute, such as return_indices, that asks for further results. Null if it has none.
  const AttributeSpec* results_flag() const;

  // The number that stands for an optional input which is left out before one that is given. Only a weight
  // has one.
  double stand_in(size_t place) const;

  // Appends the op to the graph that is being built. `numbers` describes the operands that are no values.
  Values trace(Builder& builder, std::vector<Operand> operands, std::span<const Number> numbers,
               const Attributes& attributes) const;

  // Ready for operands of these types, and kept for the next call that has them. In place, the result has
  // the first operand's type or the call is refused.
  std::shared_ptr<const Program> program(std::span<const Tensor> tensors, std::span<const Number> numbers,
                                         const Attributes& attributes, bool in_place) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Programs = std::unordered_map<std::string, std::shared_ptr<const Program>, Hash, std::equal_to<>>;

  std::shared_ptr<const Program> build(std::span<const Tensor> tensors, std::span<const Number> numbers,
                                       const Attributes& attributes, bool in_place) const;

  const Catalogue& catalogue_;
  const Op& declared_;
  std::optional<Op> signature_;
  bool gives_floats_;
  KernelFinder kernels_;

  mutable std::once_flag counted_;
  mutable bool gives_list_ = false;
  mutable std::mutex mutex_;
  mutable Programs programs_;
  mutable const Programs::value_type* latest_ = nullptr;
};

// The built-in ops that users can call, in the order of their declarations.
const std::deque<Function>& functions();

}  // namespace prim::eager
