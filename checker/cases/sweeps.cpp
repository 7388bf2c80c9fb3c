// The sweeps of an elementwise op: many values, each tried once.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "prim/checker/cases/values.h"

namespace prim {
namespace {

// Gives the swept input's value for element `i` of `count`.
using Sweep = std::function<double(int64_t i, int64_t count, Random& random)>;

int bit_width(DType dtype) { return static_cast<int>(8 * size_of(dtype)); }

// One from each of `count` equal stretches of the bit patterns.
Sweep over_bit_patterns(DType dtype) {
  return [dtype](int64_t i, int64_t count, Random& random) {
    const uint64_t stretch = (~uint64_t{0} >> (64 - bit_width(dtype))) / count + 1;
    return from_bits(dtype, i * stretch + random.bits() % stretch);
  };
}

// Bit patterns are sparse where fits change over, exp overflows and log cancels. This is dense there.
Sweep over_hard_places(DType dtype) {
  const double exp_range = dtype == DType::f64 ? 760 : 110;
  const double digits = format_of(dtype).digits;
  return [=](int64_t i, int64_t count, Random& random) {
    switch (i * 8 / count) {
      case 0:
      case 1: return random.uniform(-exp_range, exp_range);
      case 2: return random.sign() * exp_range * random.uniform(0.78, 1);
      case 3:
      case 4: return random.uniform(-12, 12);
      case 5: return random.sign() * (1 + random.scaled(-digits, 0));
      default: return random.scaled(-digits - 8, 41);
    }
  };
}

bool is_large(const std::vector<Trial>& trials) {
  return !trials.empty() && element_count(trials[0].shape) > 1 << 20;
}

// Typical values to go beside the swept ones. A few thousand, repeated, serve as well as fresh ones.
std::vector<Tensor> companions(const Problem& problem, int64_t length, Random& random) {
  const int64_t period = std::min<int64_t>(length, 4099);
  std::vector<Tensor> inputs =
      typical_inputs(problem, std::vector(problem.op.inputs.size(), Extents{period}), random, 2);
  for (Tensor& input : inputs) {
    const Tensor whole = Tensor::empty(input.dtype, {length});
    for_each_repeat(length, period, 0, [&](int64_t at, int64_t from, int64_t count) {
      std::memcpy(whole.address(at), input.address(from), count * size_of(input.dtype));
    });
    input = whole;
  }
  return inputs;
}

class Sweeps {
 public:
  Sweeps(std::shared_ptr<const Problem> problem, const Effort& effort)
      : problem_(std::move(problem)), effort_(effort) {
    for (size_t port = 0; port < problem_->op.inputs.size(); ++port) {
      if (is_float(problem_->inputs[port].dtype)) floats_.push_back(port);
    }
  }

  std::vector<Job> all() && {
    const DType dtype = problem_->dtype;
    const bool single = floats_.size() == 1;
    // MPFR is a thousand times slower than doubles, and each order of derivative a few times slower than the
    // last.
    int64_t count =
        dtype == DType::f64 ? (effort_.dense ? 1 << 13 : 1 << 9) : (effort_.dense ? 1 << 22 : 1 << 19);
    if (effort_.quick) count = dtype == DType::f64 ? 1 << 8 : 1 << 14;
    if (problem_->order > 1) count /= dtype == DType::f64 ? 4 : 16;
    // Each input is swept in turn, so that several share what one would get.
    if (!single) count /= 2 * static_cast<int64_t>(std::bit_ceil(floats_.size()));
    if (!effort_.shapes.empty()) {
      // A small shape makes for many calls, and a framework's are slow.
      const auto each =
          static_cast<uint64_t>(std::clamp<int64_t>(element_count(effort_.shapes[0]), 1, count));
      const auto per_call = static_cast<int64_t>(std::bit_floor(each));
      count = std::min(count, per_call * 4096);
      if (!effort_.exhaustive) count = std::min(count, std::max<int64_t>(per_call * 64, 1 << 17));
    }

    // Every 16-bit number is tried, except for the higher derivatives of a run that has many to get through.
    const bool sixteen_bits = size_of(dtype) == 2;
    const bool sampled = problem_->order > 1 && !effort_.dense && !effort_.quick;
    if (sixteen_bits && !effort_.dense && !effort_.quick) count = std::max<int64_t>(count / 4, 1);
    for (const size_t port : floats_) {
      add({port}, over_bit_patterns(dtype), sixteen_bits && !sampled ? 1 << 16 : count);
      if (!sixteen_bits) add({port}, over_hard_places(dtype), dtype == DType::f64 ? 2 * count : count / 2);
    }
    if (!single) {
      const auto anything = [dtype](int64_t, int64_t, Random& random) {
        return from_bits(dtype, random.bits() >> (64 - bit_width(dtype)));
      };
      add(floats_, anything, count);
      add(floats_, [](int64_t, int64_t, Random& random) { return random.scaled(-8, 8); }, count);
    }
    if (effort_.exhaustive && problem_->order <= 1 && floats_.size() * bit_width(dtype) == 32)
      add_exhaustive();
    return std::move(jobs_);
  }

 private:
  // The higher derivatives of an op of several inputs are products of several factors, and no one order of
  // multiplying them is safe at all magnitudes. Those are swept over the magnitudes where every order is.
  static double within_reach(const Problem& problem, double x) {
    if (problem.order < 2 || problem.op.inputs.size() == 1 || !std::isfinite(x) || x == 0) return x;
    return std::ldexp(x, std::ilogb(x) % 20 - std::ilogb(x));
  }

  void add(const std::vector<size_t>& swept, const Sweep& sweep, int64_t count) {
    const bool slow = problem_->dtype == DType::f64 && effort_.shapes.empty();
    const int64_t length = std::min(count, slow ? 1024 : effort_.piece_length);
    const int64_t pieces = slow ? 1 : std::max<int64_t>(std::min<int64_t>(count, 1 << 18) / length, 1);
    const std::vector<Trial> trials = plain_trials(*problem_, effort_.shapes, length, length);
    for (int64_t first = 0; first < count; first += length * pieces) {
      // Cotangents need not differ from piece to piece, and are the larger part of the work of generating.
      auto kept = std::make_shared<std::vector<Tensor>>();
      const auto make = [=, problem = problem_](const Extents& shape, Random& random, int64_t piece) {
        if (piece == 0) *kept = companions(*problem, shape[0], random);
        Case result{piece + 1 == pieces ? std::exchange(*kept, {}) : *kept, {}, trials};
        for (const size_t port : swept) {
          result.inputs[port] = generate(problem->inputs[port], shape, [&](int64_t i) {
            return within_reach(*problem, sweep(first + piece * length + i, count, random));
          });
        }
        return result;
      };
      jobs_.push_back({problem_, Probe::sweep, {length}, make, pieces, is_large(trials)});
    }
  }

  // Every f32, or every pair of 16-bit numbers.
  void add_exhaustive() {
    constexpr int64_t per_job = 1 << 23;
    const int64_t length = effort_.piece_length;
    const std::vector<Trial> trials = plain_trials(*problem_, effort_.shapes, length, length);
    Random random(problem_->order);
    const auto others =
        typical_inputs(*problem_, std::vector(problem_->op.inputs.size(), Extents{length}), random);
    for (int64_t first = 0; first < int64_t{1} << 32; first += per_job) {
      const auto make = [=, floats = floats_](const Extents& shape, Random&, int64_t piece) {
        Case result{others, {}, trials};
        const auto start = static_cast<uint32_t>(first + piece * length);
        for (const size_t port : floats) {
          Tensor& tensor = result.inputs[port] = Tensor::empty(others[port].dtype, shape);
          if (floats.size() == 1) {
            count_up(static_cast<uint32_t*>(tensor.data), start, 0, length);
          } else {
            count_up(static_cast<uint16_t*>(tensor.data), start, port == floats[0] ? 0 : 16, length);
          }
        }
        return result;
      };
      jobs_.push_back({problem_, Probe::exhaustive, {length}, make, per_job / length, is_large(trials)});
    }
  }

  template <class Bits>
  static void count_up(Bits* to, uint32_t start, int shift, int64_t count) {
#pragma omp simd
    for (int32_t i = 0; i < static_cast<int32_t>(count); ++i) to[i] = static_cast<Bits>((start + i) >> shift);
  }

  std::shared_ptr<const Problem> problem_;
  const Effort& effort_;
  std::vector<size_t> floats_;
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<Job> elementwise_sweeps(const std::shared_ptr<const Problem>& problem, const Effort& effort) {
  return Sweeps(problem, effort).all();
}

}  // namespace prim
