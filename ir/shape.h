// Symbolic shapes, and the types of a graph's values.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "prim/ir/dim.h"
#include "prim/ir/dtype.h"
#include "prim/ir/extents.h"

namespace prim {

// Immutable, so the many values of one shape share one list.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Dim> dims) : Shape(std::vector<Dim>(dims)) {}
  explicit Shape(std::vector<Dim> dims);
  static Shape of(const Extents& sizes);

  std::span<const Dim> dims() const { return dims_ ? std::span<const Dim>(*dims_) : std::span<const Dim>(); }
  size_t rank() const { return dims().size(); }
  const Dim& operator[](size_t axis) const { return (*dims_)[axis]; }
  Dim count() const;
  Extents evaluate(const Bindings& bindings) const;

  bool operator==(const Shape& other) const;

 private:
  std::shared_ptr<const std::vector<Dim>> dims_;
};

// NumPy's rule, except that only a literal 1 stretches: a symbol never does. `op` names the caller in the
// error.
Shape broadcast_shapes(const Shape& a, const Shape& b, std::string_view op);

struct TensorType {
  DType dtype;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

std::string to_string(const Shape& shape);
std::string to_string(const TensorType& type);

}  // namespace prim
