// Carries out a plan. The two kinds of number differ only in their arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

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
  // Numbers has: constant(real, to), copy(from, to), accumulate(primitive, from, to),
  // map(step, a, b, c, to, count) and multiply(a, b, to, rows, depth, columns), all on offsets.
  template <class Numbers>
  static void perform(Numbers& numbers, const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.result.uniform) {
        fill(numbers, step);
      } else if (step.count > 0) {
        perform(numbers, step);
      }
    }
  }

 private:
  template <class Numbers>
  static void perform(Numbers& numbers, const Step& step) {
    int64_t from = step.operands[0].offset;
    int64_t to = step.result.offset;
    const Window& window = step.window;
    switch (step.primitive) {
      case Primitive::broadcast:
      case Primitive::transpose:
      case Primitive::slice:
        return for_each_offset(step.to, window.strides,
                               [&](int64_t at) { numbers.copy(from + window.offset + at, to++); });
      case Primitive::pad:
        start_from(numbers, step, 0);
        return for_each_offset(step.from, window.strides,
                               [&](int64_t at) { numbers.copy(from++, to + window.offset + at); });
      case Primitive::iota:
        return for_each_offset(step.to, window.strides,
                               [&](int64_t index) { numbers.constant(static_cast<double>(index), to++); });
      case Primitive::gather:
      case Primitive::scatter_add: return move_by_index(numbers, step);
      case Primitive::argsort: return sort(numbers, step);
      case Primitive::linear_scan:
      case Primitive::running_max: return scan(numbers, step);
      case Primitive::matmul: return multiply(numbers, step);
      case Primitive::sum:
      case Primitive::amax: return reduce(numbers, step);
      default:
        for (int64_t done = 0; done < step.count; done += run_length) {
          const auto at = [&](const Place& place) { return place.offset + (place.uniform ? 0 : done); };
          numbers.map(step, at(step.operands[0]), at(step.operands[1]), at(step.operands[2]), at(step.result),
                      std::min(run_length, step.count - done));
        }
    }
  }

  template <class Numbers>
  static void start_from(Numbers& numbers, const Step& step, double value) {
    numbers.constant(value, step.result.offset);
    for (int64_t i = 1; i < step.count; ++i) numbers.copy(step.result.offset, step.result.offset + i);
  }

  // An index that is out of range spoils the element that it gathers, or all that it might scatter to.
  template <class Numbers>
  static void move_by_index(Numbers& numbers, const Step& step) {
    const bool gathers = step.primitive == Primitive::gather;
    const auto& [x, index, source] = step.operands;
    const int64_t first = step.result.offset;
    for (int64_t i = 0; i < step.count && !gathers; ++i) numbers.copy(x.offset + i, first + i);
    Extents strides = row_major_strides(step.from);
    const int64_t stride = std::exchange(strides[step.axis], 0);
    const int64_t length = step.from[step.axis];
    int64_t i = 0;
    for_each_offset(step.index_sizes, strides, [&](int64_t line) {
      const double place = numbers.double_at(index.offset + i);
      if (!(place >= 0 && place < static_cast<double>(length))) {
        for (int64_t k = 0; k < (gathers ? 1 : length); ++k)
          numbers.constant(std::numeric_limits<double>::quiet_NaN(),
                           first + (gathers ? i : line + k * stride));
      } else if (const int64_t at = line + static_cast<int64_t>(place) * stride; gathers) {
        numbers.copy(x.offset + at, first + i);
      } else {
        numbers.accumulate(Primitive::sum, source.offset + i, first + at);
      }
      ++i;
    });
  }

  // Calls visit(offset of the first element, stride, length) for each line along the step's axis.
  template <class Visit>
  static void for_each_line(const Step& step, Visit visit) {
    const Extents strides = row_major_strides(step.to);
    Extents lines = step.to;
    const int64_t length = std::exchange(lines[step.axis], 1);
    for_each_offset(lines, strides, [&](int64_t first) { visit(first, strides[step.axis], length); });
  }

  // Comparisons are made in the numbers' own precision, which may tell apart what doubles do not.
  template <class Numbers>
  static void sort(Numbers& numbers, const Step& step) {
    const bool descending = step.node->attributes.get<bool>("descending");
    Step less = step;
    less.primitive = Primitive::lt;
    const auto is_below = [&](int64_t a, int64_t b) {
      const double x = numbers.double_at(a);
      const double y = numbers.double_at(b);
      if (x != y) return x < y || (std::isnan(y) && !std::isnan(x));
      numbers.copy(a, step.scratch[0]);
      numbers.copy(b, step.scratch[1]);
      numbers.map(less, step.scratch[0], step.scratch[1], step.scratch[1], step.scratch[0], 1);
      return numbers.double_at(step.scratch[0]) != 0;
    };
    std::vector<int64_t> order(step.to[step.axis]);
    for_each_line(step, [&](int64_t first, int64_t stride, int64_t length) {
      const int64_t from = step.operands[0].offset + first;
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
        return is_below(from + (descending ? j : i) * stride, from + (descending ? i : j) * stride);
      });
      for (int64_t i = 0; i < length; ++i)
        numbers.constant(static_cast<double>(order[i]), step.result.offset + first + i * stride);
    });
  }

  template <class Numbers>
  static void scan(Numbers& numbers, const Step& step) {
    const bool linear = step.primitive == Primitive::linear_scan;
    const int64_t term = step.operands[linear ? 1 : 0].offset;
    const int64_t y = step.result.offset;
    const int64_t held = step.scratch[0];
    const int64_t factor = step.scratch[1];
    Step times = step;
    times.primitive = Primitive::mul;
    for_each_line(step, [&](int64_t at, int64_t stride, int64_t length) {
      numbers.copy(term + at, held);
      numbers.copy(held, y + at);
      for (int64_t i = 1; i < length; ++i) {
        at += stride;
        if (linear) {
          numbers.copy(step.operands[0].offset + at, factor);
          numbers.map(times, factor, held, held, held, 1);
        }
        numbers.accumulate(linear ? Primitive::sum : Primitive::amax, term + at, held);
        numbers.copy(held, y + at);
      }
    });
  }

  template <class Numbers>
  static void multiply(Numbers& numbers, const Step& step) {
    const int64_t rows = step.to[step.to.size() - 2];
    const int64_t depth = step.from.back();
    const int64_t columns = step.to.back();
    for (int64_t batch = 0; batch < step.count / (rows * columns); ++batch) {
      numbers.multiply(step.operands[0].offset + batch * rows * depth,
                       step.operands[1].offset + batch * depth * columns,
                       step.result.offset + batch * rows * columns, rows, depth, columns);
    }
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
      case Primitive::broadcast:
      case Primitive::transpose:
      case Primitive::slice: numbers.copy(a.offset, first); break;
      default: numbers.map(step, a.offset, b.offset, c.offset, first, 1);
    }
    for (int64_t i = 1; i < step.count; ++i) numbers.copy(first, first + i);
  }

  template <class Numbers>
  static void reduce(Numbers& numbers, const Step& step) {
    const int64_t first = step.result.offset;
    start_from(numbers, step,
               step.primitive == Primitive::sum ? 0 : -std::numeric_limits<double>::infinity());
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
