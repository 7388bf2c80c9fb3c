#include "prim/bench/operands.h"

#include <numbers>
#include <numeric>

#include "prim/bench/rounds.h"
#include "prim/checker/cases/values.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

constexpr size_t page = 4096;
// A prime, so that rows differ, and too many for a branch predictor to learn.
constexpr size_t pool_length = 65521;

std::vector<std::pair<const Port*, Extents>> layout_of(const Problem& problem,
                                                       std::span<const Extents> shapes) {
  std::vector<std::pair<const Port*, Extents>> layout;
  const std::vector<Extents> inputs = problem.input_sizes(shapes);
  const std::vector<Extents> outputs = problem.output_sizes(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) layout.emplace_back(&problem.inputs[i], inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i) layout.emplace_back(&problem.outputs[i], outputs[i]);
  return layout;
}

void fill(const Tensor& tensor, size_t bytes, const Port& port, Random& random) {
  const size_t length = std::min(pool_length, bytes / size_of(port.dtype));
  const Tensor pool =
      generate(port, {static_cast<int64_t>(length)}, [&](int64_t) { return typical_value(port, random); });
  size_t filled = length * size_of(port.dtype);
  copy_bytes(tensor.data, tensor.device, pool.data, Device::cpu, filled);
  for (; filled < bytes; filled *= 2) {
    copy_bytes(tensor.address(0) + filled, tensor.device, tensor.data, tensor.device,
               std::min(filled, bytes - filled));
  }
}

}  // namespace

double Operands::bytes_of(const Problem& problem, std::span<const Extents> shapes) {
  double bytes = 0;
  for (const auto& [port, sizes] : layout_of(problem, shapes))
    bytes += static_cast<double>(byte_count(port->dtype, sizes));
  return bytes;
}

Operands::Operands(const Problem& problem, std::span<const Extents> shapes, Device device, bool cold)
    : input_count_(problem.inputs.size()) {
  const auto layout = layout_of(problem, shapes);
  for (const auto& [port, sizes] : layout)
    pitches_.push_back((byte_count(port->dtype, sizes) + page - 1) / page * page);
  if (cold) {
    // The inputs alone must overflow the cache, since outputs may be stored past it.
    const size_t beyond_cache = std::max(size_t{256} << 20, 4 * largest_cache_bytes());
    sets_ = beyond_cache / pitches_[0] + 1;
    // Leaping about the sets keeps a prefetcher from running on into the next.
    leap_ = static_cast<size_t>(static_cast<double>(sets_) / std::numbers::phi);
    while (std::gcd(leap_, sets_) != 1) ++leap_;
  }
  Random random(0);
  for (const auto& [port, sizes] : layout) {
    const size_t bytes = pitches_[tensors_.size()] * sets_;
    std::shared_ptr<void> memory = allocate(device, bytes);
    tensors_.push_back(Tensor::view(memory.get(), port->dtype, sizes, device));
    tensors_.back().owner = std::move(memory);
    // Outputs too, so that no timed call meets a page fault.
    fill(tensors_.back(), bytes, *port, random);
  }
}

void Operands::rotate() {
  if (sets_ == 1) return;
  set_ = (set_ + leap_) % sets_;
  for (size_t i = 0; i < tensors_.size(); ++i)
    tensors_[i].data = static_cast<std::byte*>(tensors_[i].owner.get()) + set_ * pitches_[i];
}

}  // namespace prim
