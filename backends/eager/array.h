// The arrays of the eager API, and their gradients. <prim/eager.h> adds a function for each op.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <vector>

#include "prim/ir/attribute.h"
#include "prim/ir/tensor.h"

namespace prim {

namespace eager {
class Function;
struct State;
}  // namespace eager

// A tensor that remembers how it was computed. A copy is another handle on the same array. Any number of
// threads may compute from one array, as long as none writes to it.
class Array {
 public:
  // Absent: an optional input that is left out.
  Array() = default;
  // Shares the memory. Wrap a stretch of memory once and take views from there, so that they share a version.
  explicit Array(Tensor tensor);
  explicit Array(std::shared_ptr<eager::State> state) : state_(std::move(state)) {}

  static Array of(const Extents& sizes, const std::vector<double>& values, DType dtype = DType::f32,
                  Device device = Device::cpu);
  static Array full(const Extents& sizes, double value, DType dtype = DType::f32,
                    Device device = Device::cpu);

  bool exists() const { return state_ != nullptr; }
  const Tensor& tensor() const;
  DType dtype() const { return tensor().dtype; }
  Device device() const { return tensor().device; }
  const Extents& sizes() const { return tensor().sizes; }
  // In row-major order, from any device.
  std::vector<double> values() const;
  // The number of in-place writes to its memory so far, through any view.
  uint64_t version() const;

  // The same memory and version, with no history.
  Array detached() const;
  // These two refuse an array that needs a gradient, since none would flow back through them. A view shares
  // the memory and the version; its offset and strides count elements.
  Array view(const Extents& sizes, const Extents& strides, int64_t offset = 0) const;
  Array copied_to(Device device) const;

  // Makes it a leaf, to which `backward` adds a gradient.
  Array require_gradient() const;
  bool needs_gradient() const;
  // Absent until `backward` reaches the leaf.
  Array gradient() const;
  void clear_gradient() const;

  eager::State& state() const;

 private:
  std::shared_ptr<eager::State> state_;
};

using Arrays = std::vector<Array>;

// While one lives, this thread records nothing, and may write to leaves.
class NoGradients {
 public:
  NoGradients();
  NoGradients(const NoGradients&) = delete;
  NoGradients& operator=(const NoGradients&) = delete;
  ~NoGradients();

 private:
  bool recorded_;
};

// Adds to each leaf's gradient that of sum(y * dy). If y has one element, dy may be left out. It may be
// called again: the record lasts as long as y does.
void backward(const Array& y, const Array& dy = {});

// The gradients of sum(y * dy) by the inputs, which need not be leaves. They are recorded like any other
// result, so higher orders follow.
Arrays grad(const Array& y, const Arrays& inputs, const Array& dy = {});

namespace eager {

// An operand: an array or a number.
struct Term {
  // NOLINTBEGIN(google-explicit-constructor): calls mix arrays and numbers freely
  Term(const Array& array) : array(&array) {}
  Term(double number) : number(number) {}
  Term(std::integral auto number) : number(static_cast<double>(number)), is_integer(true) {}
  // NOLINTEND(google-explicit-constructor)

  const Array* array = nullptr;
  double number = 0;
  bool is_integer = false;
};

// An attribute that lists axes or sizes, of which one may stand alone.
struct Integers {
  // NOLINTBEGIN(google-explicit-constructor): written as 1, {0, 2} or x.sizes()
  Integers(int64_t only) : items{only} {}
  Integers(std::same_as<bool> auto) = delete;  // var(x, false) would name axis 0
  Integers(std::initializer_list<int64_t> items) : items(items) {}
  Integers(std::vector<int64_t> items) : items(std::move(items)) {}
  Integers(const Extents& items) : items(items.begin(), items.end()) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<int64_t> items;
};

// By name or alias.
const Function& function(std::string_view name);

// The operands are `terms` and then `repeated`. Absent arrays at their end are left out.
Arrays apply(const Function& function, std::initializer_list<Term> terms, const Attributes& attributes = {},
             std::span<const Array> repeated = {});
// Writes the result over the first operand, and returns that.
Array apply_in_place(const Function& function, std::initializer_list<Term> terms,
                     const Attributes& attributes = {}, std::span<const Array> repeated = {});

}  // namespace eager

Array operator+(eager::Term a, eager::Term b);
Array operator-(eager::Term a, eager::Term b);
Array operator*(eager::Term a, eager::Term b);
Array operator/(eager::Term a, eager::Term b);
Array operator-(const Array& x);
Array operator<(eager::Term a, eager::Term b);
Array operator<=(eager::Term a, eager::Term b);
inline Array operator>(eager::Term a, eager::Term b) { return b < a; }
inline Array operator>=(eager::Term a, eager::Term b) { return b <= a; }

// In place.
Array operator+=(const Array& a, eager::Term b);
Array operator-=(const Array& a, eager::Term b);
Array operator*=(const Array& a, eager::Term b);
Array operator/=(const Array& a, eager::Term b);

}  // namespace prim
