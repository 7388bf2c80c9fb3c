#include "prim/backends/reference/reference.h"

#include "prim/backends/reference/machine.h"
#include "prim/composite_rules/decompose.h"
#include "prim/ir/simplify.h"

namespace prim {
namespace {

template <class Number>
std::vector<Number> read_output(const Machine& machine, size_t index, Number (Machine::*at)(int64_t) const) {
  std::vector<Number> numbers(machine.plan.output_counts.at(index));
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = (machine.*at)(machine.plan.outputs[index] + i);
  return numbers;
}

}  // namespace

std::shared_ptr<const Graph> lowered(const Catalogue& catalogue, const Graph& graph) {
  return std::make_shared<const Graph>(simplify(decompose(catalogue, graph)));
}

Reference::Reference(std::shared_ptr<const Graph> graph, int bits) : graph_(std::move(graph)), bits_(bits) {}
Reference::Reference(Reference&&) noexcept = default;
Reference::~Reference() = default;

void Reference::run(std::span<const Tensor> inputs) {
  if (!machine_ || !std::ranges::equal(inputs, machine_->plan.input_sizes, {}, &Tensor::sizes)) {
    std::vector<Extents> sizes;
    for (const Tensor& input : inputs) sizes.push_back(input.sizes);
    machine_.reset();
    machine_ = bits_ == double_bits ? double_machine(*graph_, std::move(sizes))
                                    : mpfr_machine(*graph_, std::move(sizes), bits_);
  }
  machine_->run(inputs);
}

std::vector<Wide> Reference::output(size_t index) const {
  return read_output(*machine_, index, &Machine::wide_at);
}

std::vector<double> Reference::rounded_output(size_t index) const {
  return read_output(*machine_, index, &Machine::double_at);
}

const double* Reference::input_in_place(size_t index) const {
  return machine_->doubles() + machine_->plan.inputs[index];
}

const double* Reference::output_in_place(size_t index) const {
  return machine_->doubles() + machine_->plan.outputs[index];
}

bool Reference::overflowed() const { return machine_->overflowed(); }

}  // namespace prim
