#include "prim/composite_rules/row_parts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace prim::row_parts {

Axes axes_along(std::string_view op, const Attributes& attributes, const Shape& shape) {
  const auto* list = std::get_if<Axes>(attributes.find("dim"));
  Axes axes = list != nullptr ? *list : Axes{attributes.integer("dim")};
  for (int64_t& axis : axes)
    axis = static_cast<int64_t>(normalise_axis(axis, std::max<size_t>(shape.rank(), 1), op));
  std::ranges::sort(axes);
  if (const auto twice = std::ranges::adjacent_find(axes); twice != axes.end())
    fail("{}: dim names axis {} twice", op, *twice);
  return axes.empty() || shape.rank() == 0 ? axes_from(0, shape) : axes;
}

Axes axes_from(size_t first, const Shape& shape) {
  Axes axes(shape.rank() - first);
  std::iota(axes.begin(), axes.end(), static_cast<int64_t>(first));
  return axes;
}

Shape sizes_along(const Shape& shape, const Axes& axes) {
  std::vector<Dim> dims;
  dims.reserve(axes.size());
  for (const int64_t axis : axes) dims.push_back(shape[axis]);
  return Shape(std::move(dims));
}

Shape shape_without(const Shape& shape, const Axes& axes, bool keepdim) {
  std::vector<Dim> dims;
  for (const int64_t axis : axes_from(0, shape)) {
    const bool reduced = std::ranges::count(axes, axis) != 0;
    if (keepdim || !reduced) dims.push_back(reduced ? Dim(1) : shape[axis]);
  }
  return Shape(std::move(dims));
}

Label label_of(Value target, const Attributes& attributes) {
  const Value ignored = equal(target, static_cast<double>(attributes.integer("ignore_index")));
  return {where(ignored, 0, target), ignored};
}

Value at_label(Value x, const Label& label) {
  const Shape column = shape_without(x.shape(), axes_from(label.index.shape().rank(), x.shape()), true);
  return reshape(gather(x, -1, reshape(label.index, column)), label.index.shape());
}

std::function<void(const Attributes&)> not_negative(std::string op, std::vector<std::string> names) {
  return [op = std::move(op), names = std::move(names)](const Attributes& a) {
    for (const std::string& name : names) {
      if (a.number(name) < 0 || std::isinf(a.number(name)))
        fail("{}: {} is {}; it must be finite and not negative", op, name, a.number(name));
    }
  };
}

}  // namespace prim::row_parts
