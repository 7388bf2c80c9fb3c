// The primitives that need no kernel of their own.
#include <numeric>

#include "prim/backends/block.h"
#include "prim/primitives/primitive.h"
#include "prim/primitives/structure.h"

namespace prim {

Tensor Block::view(const Node& node, Step& step) {
  const Extents& sizes = sizes_of(node.results[0]);
  if (is(*node.op, Primitive::iota)) return indices(node, sizes);
  if (node.operands.empty()) return scalar(node, step).broadcast_to(sizes);
  Tensor source = values_[node.operands[0]];
  if (is(*node.op, Primitive::transpose) || is(*node.op, Primitive::slice))
    return windowed(node, source, sizes);
  if (is(*node.op, Primitive::pad)) {
    Tensor padded = runtime_.pool.take(source.dtype, sizes);
    runtime_.copy(scalar(node, step).broadcast_to(sizes), padded);
    runtime_.copy(source, windowed(node, padded, source.sizes));
    return padded;
  }
  if (!is(*node.op, Primitive::reshape)) return source.broadcast_to(sizes);
  if (!source.is_contiguous()) {
    Tensor packed = runtime_.pool.take(source.dtype, source.sizes);
    runtime_.copy(source, packed);
    source = std::move(packed);
  }
  source.sizes = sizes;
  source.strides = row_major_strides(sizes);
  return source;
}

Tensor Block::windowed(const Node& node, const Tensor& whole, const Extents& sizes) const {
  const Window window = window_of(node, runtime_.bindings, whole.sizes, whole.strides, sizes);
  return {whole.address(window.offset), whole.dtype, runtime_.device, sizes, window.strides, whole.owner};
}

Tensor Block::indices(const Node& node, const Extents& sizes) {
  const size_t axis = normalise_axis(node.attributes.integer("dim"), sizes.size(), "iota");
  Extents line = Extents::filled(sizes.size(), 1);
  line[axis] = sizes[axis];
  std::vector<double> numbers(sizes[axis]);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  const Tensor host = Tensor::of(graph_.types[node.results[0]].dtype, line, numbers);
  const Tensor tensor = runtime_.pool.take(host.dtype, line);
  copy_bytes(tensor.data, runtime_.device, host.data, Device::cpu, byte_count(host.dtype, line));
  return tensor.broadcast_to(sizes);
}

// A constant's or a dimension's number, or the zero that a pad fills with. The step keeps it.
Tensor Block::scalar(const Node& node, Step& step) {
  const bool fixed = is(*node.op, Primitive::constant);
  if (!fixed || !step.scalar.owner) {
    double number = fixed ? node.attributes.get<Real>("value").to_double() : 0;
    if (is(*node.op, Primitive::dimension))
      number =
          static_cast<double>(element_count(node.attributes.get<Shape>("of").evaluate(runtime_.bindings)));
    if (!step.scalar.owner || step.number != number) {
      const Tensor host = Tensor::of(graph_.types[node.results[0]].dtype, {}, {&number, 1});
      step.number = number;
      step.scalar = {.dtype = host.dtype,
                     .device = runtime_.device,
                     .owner = allocate(runtime_.device, size_of(host.dtype))};
      step.scalar.data = step.scalar.owner.get();
      copy_bytes(step.scalar.data, runtime_.device, host.data, Device::cpu, size_of(host.dtype));
    }
  }
  return Tensor::view(step.scalar.data, step.scalar.dtype, {}, runtime_.device);
}

}  // namespace prim
