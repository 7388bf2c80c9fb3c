// Judges output elements against the exact result for one set of inputs.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "prim/backends/reference/reference.h"
#include "prim/checker/problem.h"
#include "prim/checker/symptom.h"

namespace prim {

// The precision of the reference for f64, and of the second opinion for narrower types.
inline constexpr int mpfr_bits = 128;

inline Wide wide_ulp(DType dtype, Wide value) { return ulp(dtype, static_cast<double>(value)); }

inline int reference_bits(DType dtype) { return dtype == DType::f64 ? mpfr_bits : double_bits; }

// What is known of a set of inputs as a whole.
struct Circumstances {
  bool independent = false;  // random with mean 0, and summed at most 4096 at a time
  bool extreme = false;      // so large or small that an honest kernel may overflow or underflow
  double slack = 1;          // the subject's sums are longer than the reference's, by this factor in radius
  bool hard = false;         // made to be hard on an excerpt, whose own intermediates may overflow on them
  bool has_nan = false;      // an excerpt's input has a NaN, put there to be passed on
};

struct Ruling {
  std::optional<Symptom> symptom;
  bool judged = true;
  bool anything_goes = false;  // a gradient where the op has none
  bool doubtful = false;       // the reference may itself be too coarse here
  Wide exact = 0;
  Wide allowed = 0;
};

class Assessment {
 public:
  // Values are computed to `bits`, and bounds to `bound_bits`. Nothing is computed until it is needed.
  Assessment(const Problem& problem, std::vector<Tensor> inputs, Circumstances circumstances, int bits,
             int bound_bits = double_bits);

  const Problem& problem() const { return problem_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  const Circumstances& circumstances() const { return circumstances_; }
  double input(size_t port, int64_t index) const;
  Wide get(Quantity quantity, size_t output, int64_t index);

  Ruling rule(size_t output, int64_t index, double got, bool under_contract);
  // The same in MPFR, with the precision raised until the reference is beyond doubt.
  Ruling rule_precisely(size_t output, int64_t index, double got, bool under_contract);

  // The ULP in which errors are reported: of the exact result or, if the result may cancel, of its scale.
  Wide unit(size_t output, int64_t index);
  // The largest error that passes, and the largest that rounded intermediates explain.
  Wide allowance(size_t output, int64_t index);
  Wide rounding_radius(size_t output, int64_t index);
  // The same inputs, moved a little to each side of any kink that they are at.
  std::vector<Assessment>& neighbours();
  // At a kink: the least and the greatest of the values on all sides.
  std::pair<Wide, Wide> sides(size_t output, int64_t index);

  // Of the whole first input.
  bool is_finite();
  // At this element of an elementwise problem.
  bool has_nan_input(int64_t index) const;

 private:
  Wide radius(size_t output, int64_t index);
  bool is_undecided(size_t output, int64_t index);
  std::pair<Wide, Wide> one_sided_slopes(size_t output, int64_t index);
  Wide scale(size_t output, int64_t index);
  template <class Test>
  bool any_input(int64_t index, int highest_level, Test test) const;
  bool spoilt_by_infinity(size_t output, int64_t index);
  bool forward_has_nan();
  bool excuses_nan_in_excerpt(double got, Ruling& ruling);
  bool excuses_nan(size_t output, int64_t index, double got, Ruling& ruling);
  std::optional<Symptom> explain(size_t output, int64_t index, double got, const Ruling& ruling);
  bool is_flush(size_t output, int64_t index, double got, const Ruling& ruling);

  const Problem& problem_;
  std::vector<Tensor> inputs_;
  Circumstances circumstances_;
  int bits_;
  int bound_bits_;
  bool overflowed_ = false;
  std::array<std::vector<std::vector<Wide>>, quantity_count> quantities_;
  std::vector<std::vector<Wide>> row_peaks_;  // by output and element
  std::vector<Wide> spoilt_;                  // by element of the first input
  std::optional<bool> finite_;
  std::optional<bool> forward_has_nan_;
  std::vector<Assessment> neighbours_;
  std::unique_ptr<Assessment> flushed_;
  std::unique_ptr<Assessment> precise_;
};

// Whether the problem's results cross zero by cancellation, so that ULP of the result itself would mean
// little.
bool measures_by_scale(const Problem& problem);

// The size against which an elementwise result's absolute error counts as small: 1, times the cotangents,
// times the inputs in which the op is linear.
template <class InputAt>
double elementwise_scale(const Problem& problem, InputAt input_at) {
  std::array<double, highest_checked_order + 1> by_level{1};
  for (size_t port = 0; port < problem.inputs.size(); ++port) {
    const Port& about = problem.inputs[port];
    if (about.linear) by_level[0] *= std::max(std::abs(input_at(port)), 1.0);
    if (about.level > 0) by_level[about.level] = std::max(by_level[about.level], std::abs(input_at(port)));
  }
  for (int level = 1; level <= problem.order; ++level) by_level[0] *= by_level[level];
  return by_level[0];
}

// How far `got` is from `exact`. An infinity stands for every number that rounds to it.
Wide error_of(DType dtype, double got, Wide exact);

}  // namespace prim
