// Carries out a plan. The two kinds of number differ only in their arithmetic.
#pragma once

#include <algorithm>
#include <memory>

#include "prim/backends/reference/plan.h"
#include "prim/backends/reference/reference.h"

namespace prim {

class Machine {
 public:
  explicit Machine(Plan plan) : plan(std::move(plan)) {}
  virtual ~Machine() = default;

  virtual void run(std::span<const Tensor> inputs) = 0;
  virtual Wide wide_at(int64_t offset) const = 0;
  virtual double double_at(int64_t offset) const = 0;
  virtual const double* doubles() const { throw InternalError("these numbers are not doubles"); }
  virtual bool overflowed() const { return false; }

  const Plan plan;

 protected:
  // Numbers has: constant(real, to), copy(from, to), accumulate(primitive, from, to), and
  // map(step, a, b, c, to, count), all on offsets.
  template <class Numbers>
  static void perform(Numbers& numbers, const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.result.uniform) {
        fill(numbers, step);
      } else if (step.primitive == Primitive::broadcast) {
        int64_t to = step.result.offset;
        for_each_offset(step.to, broadcast_strides(step.from, strides_of(step), step.to),
                        [&](int64_t from) { numbers.copy(step.operands[0].offset + from, to++); });
      } else if (step.primitive == Primitive::sum || step.primitive == Primitive::amax) {
        reduce(numbers, step);
      } else {
        for (int64_t done = 0; done < step.count; done += run_length) {
          const auto at = [&](const Place& place) { return place.offset + (place.uniform ? 0 : done); };
          numbers.map(step, at(step.operands[0]), at(step.operands[1]), at(step.operands[2]), at(step.result),
                      std::min(run_length, step.count - done));
        }
      }
    }
  }

 private:
  static Extents strides_of(const Step& step) {
    return step.operands[0].uniform ? Extents::filled(step.from.size(), 0) : row_major_strides(step.from);
  }

  template <class Numbers>
  static void fill(Numbers& numbers, const Step& step) {
    const int64_t first = step.result.offset;
    const auto& [a, b, c] = step.operands;
    switch (step.primitive) {
      case Primitive::constant: numbers.constant(step.node->attributes.get<Real>("value"), first); break;
      case Primitive::dimension:
        numbers.constant(static_cast<double>(element_count(step.from)), first);
        break;
      case Primitive::broadcast: numbers.copy(a.offset, first); break;
      default: numbers.map(step, a.offset, b.offset, c.offset, first, 1);
    }
    for (int64_t i = 1; i < step.count; ++i) numbers.copy(first, first + i);
  }

  template <class Numbers>
  static void reduce(Numbers& numbers, const Step& step) {
    const int64_t first = step.result.offset;
    numbers.constant(step.primitive == Primitive::sum ? 0 : -std::numeric_limits<double>::infinity(), first);
    for (int64_t i = 1; i < step.count; ++i) numbers.copy(first, first + i);
    int64_t from = step.operands[0].offset;
    const int64_t advance = step.operands[0].uniform ? 0 : 1;
    for_each_offset(step.from, broadcast_strides(step.to, row_major_strides(step.to), step.from),
                    [&](int64_t to) {
                      numbers.accumulate(step.primitive, from, first + to);
                      from += advance;
                    });
  }
};

std::unique_ptr<Machine> double_machine(const Graph& graph, std::vector<Extents> input_sizes);
std::unique_ptr<Machine> mpfr_machine(const Graph& graph, std::vector<Extents> input_sizes, int bits);

}  // namespace prim
