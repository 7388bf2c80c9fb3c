#include "prim/backends/compiler/launcher.h"

#include "prim/backends/buffer_pool.h"
#include "prim/kernels/axes.h"

namespace prim::compiler {
namespace {

class Launcher {
 public:
  Launcher(const Node& fusion, std::shared_ptr<const Generator> generator)
      : region_(*fusion.regions[0]),
        domain_(fusion.attributes.get<Shape>("domain")),
        split_(fusion.attributes.integer("split")),
        generator_(std::move(generator)),
        program_(translate(fusion, generator_->dialect())),
        run_(generator_->generate(program_)),
        pool_(generator_->device()),
        stand_ins_(program_.ports.size()) {
    layout_.operands.resize(program_.ports.size());
  }

  void operator()(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Bindings& bindings) {
    const auto tensor = [&](size_t port) -> const Tensor& {
      return port < inputs.size() ? inputs[port] : outputs[port - inputs.size()];
    };
    bool planned = planned_ && bindings == bindings_;
    for (size_t port = 0; planned && port < strides_.size(); ++port)
      planned = tensor(port).strides == strides_[port];
    if (!planned) plan(tensor, bindings);

    for (size_t port = 0; port < stand_ins_.size(); ++port) {
      const Tensor& stand_in = stand_ins_[port];
      layout_.operands[port].data = (stand_in.owner ? stand_in : tensor(port)).address(0);
      if (stand_in.owner && port < inputs.size()) copy(inputs[port].broadcast_to(stand_in.sizes), stand_in);
      if (program_.ports[port].kind == Port::column_sum) copy(zero(stand_in), stand_in);
    }
    if (layout_.rows > 0) run_(layout_);
    for (size_t port = inputs.size(); port < stand_ins_.size(); ++port) {
      if (program_.ports[port].kind == Port::column_sum) {
        add_up(stand_ins_[port], tensor(port));
      } else if (stand_ins_[port].owner) {
        copy(stand_ins_[port], tensor(port));
      }
    }
  }

 private:
  void plan(const auto& tensor, const Bindings& bindings) {
    planned_ = false;
    bindings_ = bindings;
    sizes_ = domain_.evaluate(bindings);
    layout_.rows = layout_.columns = 1;
    for (size_t axis = 0; axis < sizes_.size(); ++axis)
      (axis < split_ ? layout_.rows : layout_.columns) *= sizes_[axis];
    strides_.clear();
    std::ranges::fill(stand_ins_, Tensor());
    std::vector<Extents> steps;
    for (size_t port = 0; port < stand_ins_.size(); ++port) {
      strides_.push_back(tensor(port).strides);
      steps.push_back(steps_for(port, tensor(port)));
    }
    merge_axes(steps);
    layout_.parameters.clear();
    for (const Node* node : program_.parameters) layout_.parameters.push_back(parameter(*node));
    planned_ = true;
  }

  // The port's strides over the domain, once it has any stand-in that it needs.
  Extents steps_for(size_t port, const Tensor& tensor) {
    Tensor& stand_in = stand_ins_[port];
    if (program_.ports[port].kind == Port::column_sum) {
      layout_.sum_rows = generator_->sum_rows(layout_.rows, layout_.columns);
      const int64_t room = divide_up(layout_.columns, row_padding) * row_padding;
      layout_.sum_pitch = room * static_cast<int64_t>(sizeof(double));
      stand_in = pool_.take(
          tensor.dtype, {layout_.sum_rows, layout_.sum_pitch / static_cast<int64_t>(size_of(tensor.dtype))});
      stand_in.sizes[1] = room;
      return Extents::filled(sizes_.size(), 0);
    }
    const Extents steps = broadcast_strides(tensor.sizes, tensor.strides, sizes_);
    if (program_.ports[port].kind == Port::per_row || has_dense_rows(steps)) return steps;
    Extents packed = sizes_;
    for (size_t axis = 0; axis < split_; ++axis) {
      if (steps[axis] == 0) packed[axis] = std::min<int64_t>(packed[axis], 1);
    }
    // Rows that an input repeats are packed once.
    const size_t missing = sizes_.size() - tensor.sizes.size();
    for (size_t axis = missing; axis < split_; ++axis)
      packed[axis] = std::max(packed[axis], tensor.sizes[axis - missing]);
    stand_in = pool_.take(tensor.dtype, packed);
    return broadcast_strides(packed, stand_in.strides, sizes_);
  }

  bool has_dense_rows(const Extents& steps) const {
    if (layout_.rows == 0 || layout_.columns == 0) return true;
    int64_t expected = 1;
    for (size_t axis = sizes_.size(); axis-- > split_; expected *= sizes_[axis]) {
      if (sizes_[axis] > 1 && steps[axis] != expected) return false;
    }
    return true;
  }

  // An outer axis joins the next wherever every operand steps evenly across both. The last may join the row.
  void merge_axes(const std::vector<Extents>& steps) {
    const auto all = [&](const auto& test) {
      for (size_t port = 0; port < steps.size(); ++port) {
        if (!test(port)) return false;
      }
      return true;
    };
    size_t end = split_;
    for (; program_.is_map && end > 0; --end) {
      const auto continues = [&](size_t port) {
        return steps[port][end - 1] == (program_.ports[port].kind == Port::per_row ? 0 : layout_.columns);
      };
      if (sizes_[end - 1] == 0 || (sizes_[end - 1] > 1 && !all(continues))) break;
      layout_.columns *= sizes_[end - 1];
      layout_.rows /= sizes_[end - 1];
    }
    layout_.outer = {1};
    for (Layout::Operand& operand : layout_.operands) operand.strides = {0};
    for (size_t axis = 0; axis < end; ++axis) {
      if (sizes_[axis] == 1) continue;
      const auto bytes = [&](size_t port) {
        return steps[port][axis] * static_cast<int64_t>(size_of(program_.ports[port].stored));
      };
      const bool joins = layout_.outer.back() == 1 || all([&](size_t port) {
                           return layout_.operands[port].strides.back() == bytes(port) * sizes_[axis];
                         });
      if (!joins) layout_.outer.push_back(1);
      layout_.outer.back() *= sizes_[axis];
      for (size_t port = 0; port < steps.size(); ++port) {
        if (!joins) layout_.operands[port].strides.push_back(0);
        layout_.operands[port].strides.back() = bytes(port);
      }
    }
  }

  uint64_t parameter(const Node& node) const {
    const auto* value = std::get_if<Real>(node.attributes.find("value"));
    if (value == nullptr) return element_count(node.attributes.get<Shape>("of").evaluate(bindings_));
    uint64_t word = 0;
    store_element(compute_type(region_.types[node.results[0]].dtype), &word, value->to_double());
    return word;
  }

  Tensor zero(const Tensor& like) {
    if (!zero_) {
      constexpr double nothing = 0;
      zero_ = allocate(like.device, sizeof nothing);
      copy_bytes(zero_.get(), like.device, &nothing, Device::cpu, sizeof nothing);
    }
    return Tensor::view(zero_.get(), like.dtype, {}, like.device).broadcast_to(like.sizes);
  }

  void add_up(Tensor parts, const Tensor& total) const {
    const int64_t pitch = parts.strides[0];
    parts.sizes = total.sizes;
    parts.strides = row_major_strides(total.sizes);
    parts.sizes[0] = layout_.sum_rows;
    parts.strides[0] = pitch;
    sum_({{&parts, 1}, {&total, 1}, over_rows_});
  }

  void copy(const Tensor& from, const Tensor& to) const { copy_({{&from, 1}, {&to, 1}, {}}); }

  const Graph& region_;
  const Shape& domain_;
  size_t split_;
  std::shared_ptr<const Generator> generator_;
  Program program_;
  Runner run_;
  Kernel copy_ = find_kernel("convert", generator_->device());
  Kernel sum_ = find_kernel("sum", generator_->device());
  const Attributes over_rows_{{"dim", std::vector<int64_t>{0}}};
  std::shared_ptr<void> zero_;

  // For the last sizes and strides
  bool planned_ = false;
  Bindings bindings_;
  Extents sizes_;
  std::vector<Extents> strides_;
  BufferPool pool_;
  std::vector<Tensor> stand_ins_;  // by port; with no owner where the caller's tensor serves
  Layout layout_;
};

}  // namespace

Launch launcher(const Node& fusion, std::shared_ptr<const Generator> generator) {
  return [launcher = std::make_shared<Launcher>(fusion, std::move(generator))](auto&&... arguments) {
    (*launcher)(arguments...);
  };
}

}  // namespace prim::compiler
