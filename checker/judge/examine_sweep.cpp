// Runs a sweep. The reference computes values only, a cache-sized block at a time, and the screen passes
// nearly all of them. The rest are gathered up and given a full ruling together.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "prim/backends/reference/plan.h"
#include "prim/checker/bounds/radius.h"
#include "prim/checker/judge/quick_values.h"
#include "prim/checker/judge/recorder.h"
#include "prim/checker/judge/screen.h"

namespace prim {
namespace {

constexpr int64_t suspects_per_ruling = 1 << 13;
// Where a rule overflows or cancels in doubles, MPFR judges one input in so many, up to so many in a job.
constexpr int64_t precise_share = 16;
constexpr int64_t most_precise = 1 << 14;

// Of the blocks that compiled code would pass. If the reference passes one less, compiled code is used no
// more.
constexpr int64_t audited_share = 64;

using Block = std::array<double, run_length>;
constexpr Block zeros{};

Tensor slice(const Tensor& flat, int64_t first, int64_t count) {
  return Tensor::view(flat.address(first), flat.dtype, {count});
}

ScreenLimits limits_for(const Problem& problem, const Subject& subject, DType stored) {
  if (!is_float(stored)) return {0.5, 1, HUGE_VAL, 0, false};
  const FloatFormat& format = format_of(stored);
  // An allowance is at least half an ULP of storage, plus radii_allowed radii of half an ULP of the compute
  // type.
  double ulps =
      0.5 + radii_allowed / 2 * format_of(compute_type(stored)).unit_roundoff / format.unit_roundoff;
  if (subject.under_contract && problem.order == 0) ulps = std::min(ulps, problem.op.contract.ulps);
  return {format.unit_roundoff, format.smallest_normal, format.largest + ulp(stored, format.largest) / 2,
          ulps, problem.order == 0};
}

class SweepExaminer {
 public:
  SweepExaminer(const Job& job, std::span<Party> parties)
      : job_(job),
        problem_(*job.problem),
        reference_(problem_.graph(Quantity::value), reference_bits(problem_.dtype)),
        suspect_inputs_(problem_.inputs.size()),
        got_(parties.size()) {
    for (Party& party : parties) recorders_.emplace_back(job, party);
    if (job.probe == Probe::exhaustive && reference_bits(problem_.dtype) == double_bits)
      quick_ = QuickValues::of(problem_);
  }

  void run() && {
    for (int64_t piece = 0; piece < job_.pieces; ++piece) {
      const Case made = job_.made(job_.shape, piece);
      if (made.trials.empty()) return;
      trial_ = made.trials[0];
      outputs_.clear();
      for (Recorder& recorder : recorders_) outputs_.push_back(collect(recorder, made));
      const int64_t length = made.inputs[0].count();
      for (size_t party = 0; party < recorders_.size(); ++party) {
        if (!outputs_[party].empty()) recorders_[party].party.tally.checked += length;
      }
      if (std::ranges::all_of(outputs_, [](const auto& outputs) { return outputs.empty(); })) break;
      for (int64_t first = 0; first < length; first += run_length) {
        const int64_t count = std::min(run_length, length - first);
        if (!passes_quickly(made, first, count)) screen_block(made, first, count);
        if (std::ssize(suspects_) >= suspects_per_ruling) rule_on_suspects();
      }
      if (piece == 0) audit(made);
    }
    rule_on_suspects();
  }

 private:
  struct Suspect {
    size_t party;
    Observation seen;
  };

  // The subject's results for the whole piece, or none.
  static std::vector<Tensor> collect(Recorder& recorder, const Case& made) {
    if (made.trials.size() == 1) return recorder.run(made, made.trials[0]);
    const int64_t length = made.inputs[0].count();
    std::vector<Tensor> whole;
    for (const Trial& trial : made.trials) {
      const std::vector<Tensor> parts = recorder.run(made, trial);
      if (parts.empty()) return {};
      for (size_t i = 0; i < parts.size(); ++i) {
        if (i == whole.size()) whole.push_back(Tensor::empty(parts[i].dtype, {length}));
        std::memcpy(whole[i].address(trial.phase), parts[i].data,
                    std::min(parts[i].count(), length - trial.phase) * size_of(parts[i].dtype));
      }
    }
    return whole;
  }

  // Compiled code shares its formulas with the kernels, so it finds no fault. It only spares the reference
  // the blocks in which every subject agrees with it, and the reference still takes a share of those.
  bool passes_quickly(const Case& made, int64_t first, int64_t count) {
    if (!quick_) return false;
    quick_->cover(made.inputs, first);
    const bool audited = ++quick_blocks_ % audited_share == 1;
    inputs_.clear();
    for (size_t port = 0; port < made.inputs.size(); ++port) inputs_.push_back(quick_->input(port, first));
    const double* scale = scales(count);
    for (size_t output = 0; output < problem_.outputs.size(); ++output) {
      if (!agree_with_quick(output, first, count, scale)) return false;
    }
    if (!audited) return true;
    const size_t known = suspects_.size();
    screen_block(made, first, count);
    if (suspects_.size() > known) quick_.reset();
    return true;
  }

  // Subjects often give the very same bits, and then one screening serves them. The stricter ones come first.
  bool agree_with_quick(size_t output, int64_t first, int64_t count, const double* scale) {
    const std::byte* screened_bits = nullptr;
    double screened_to = 0, worst = 0;
    for (size_t party = 0; party < recorders_.size(); ++party) {
      if (outputs_[party].empty()) continue;
      Party& who = recorders_[party].party;
      const Tensor& results = outputs_[party][output];
      const ScreenLimits limits = limits_for(problem_, who.subject, results.dtype);
      if (screened_bits == nullptr || limits.ulps < screened_to ||
          std::memcmp(screened_bits, results.address(first), count * size_of(results.dtype)) != 0) {
        widen(slice(results, first, count), got_[0].data());
        const Screened screened = loops_.screen(got_[0].data(), quick_->output(output, first), zeros.data(),
                                                scale, limits, ulps_.data(), count);
        if (screened.any_suspect) return false;
        screened_bits = results.address(first);
        screened_to = limits.ulps;
        worst = screened.worst_ulps;
      }
      who.tally.note_error(inputs_[leading_input(problem_)][0], worst);
    }
    return true;
  }

  void screen_block(const Case& made, int64_t first, int64_t count) {
    block_inputs_.resize(made.inputs.size());
    for (size_t port = 0; port < made.inputs.size(); ++port)
      block_inputs_[port] = slice(made.inputs[port], first, count);
    reference_.run(block_inputs_);
    const bool in_doubles = reference_bits(problem_.dtype) == double_bits;
    inputs_.clear();
    for (size_t port = 0; port < made.inputs.size(); ++port) {
      if (!in_doubles) widen(block_inputs_[port], widened_inputs(port).data());
      inputs_.push_back(in_doubles ? reference_.input_in_place(port) : widened_inputs(port).data());
    }
    const double* scale = scales(count);
    for (size_t output = 0; output < problem_.outputs.size(); ++output) {
      if (!in_doubles) split_exact(output);
      const double* exact = in_doubles ? reference_.output_in_place(output) : exact_.data();
      for (size_t party = 0; party < recorders_.size(); ++party) {
        if (!outputs_[party].empty())
          screen_output(party, output, first, count, exact, in_doubles ? zeros.data() : residue_.data(),
                        scale);
      }
      if (job_.probe == Probe::sweep) measure_distances(output, count, scale);
    }
  }

  Block& widened_inputs(size_t port) {
    widened_.resize(problem_.inputs.size());
    return widened_[port];
  }

  void split_exact(size_t output) {
    const std::vector<Wide> exact = reference_.output(output);
    for (size_t i = 0; i < exact.size(); ++i) {
      exact_[i] = static_cast<double>(exact[i]);
      residue_[i] = static_cast<double>(exact[i] - exact_[i]);
    }
  }

  const double* scales(int64_t count) {
    if (!measures_by_scale(problem_)) return zeros.data();
    if (problem_.inputs.size() == 2) return inputs_[1];
    for (int64_t i = 0; i < count; ++i)
      scale_[i] = elementwise_scale(problem_, [&](size_t port) { return inputs_[port][i]; });
    return scale_.data();
  }

  void screen_output(size_t party, size_t output, int64_t first, int64_t count, const double* exact,
                     const double* residue, const double* scale) {
    Party& who = recorders_[party].party;
    const Tensor& results = outputs_[party][output];
    widen(slice(results, first, count), got_[party].data());
    const Screened screened =
        loops_.screen(got_[party].data(), exact, residue, scale,
                      limits_for(problem_, who.subject, results.dtype), ulps_.data(), count);
    const double* x = inputs_[leading_input(problem_)];
    if (job_.probe == Probe::exhaustive || problem_.order > 1) {
      who.tally.note_error(job_.probe == Probe::exhaustive ? x[0] : NAN, screened.worst_ulps);
    } else {
      for (int64_t i = 0; i < count; ++i) who.tally.note_error(x[i], ulps_[i]);
    }
    for (int64_t i = 0; screened.any_suspect && i < count; ++i) {
      if (ulps_[i] >= 0) continue;
      suspects_.push_back(
          {party,
           {output, std::ssize(suspects_), first + i, got_[party][i], is_junk(results, first + i, trial_)}});
      for (size_t port = 0; port < inputs_.size(); ++port) suspect_inputs_[port].push_back(inputs_[port][i]);
    }
  }

  void measure_distances(size_t output, int64_t count, const double* scale) {
    for (size_t party = 0; party + 1 < recorders_.size(); ++party) {
      if (outputs_[party].empty() || outputs_.back().empty()) continue;
      Party& who = recorders_[party].party;
      ScreenLimits limits = limits_for(problem_, who.subject, problem_.outputs[output].dtype);
      limits.ulps = std::numeric_limits<double>::max();
      const Screened apart = loops_.screen(got_[party].data(), got_.back().data(), zeros.data(), scale,
                                           limits, ulps_.data(), count);
      who.tally.distance = std::max(who.tally.distance.value_or(0), apart.worst_ulps);
    }
  }

  void rule_on_suspects() {
    if (suspects_.empty()) return;
    std::vector<Tensor> inputs;
    for (std::vector<double>& values : suspect_inputs_) {
      inputs.push_back(Tensor::of(DType::f64, {std::ssize(values)}, values));
      values.clear();
    }
    Assessment assessment(problem_, std::move(inputs), {}, reference_bits(problem_.dtype));
    std::vector<Suspect> beyond_doubles;
    for (const Suspect& suspect : suspects_) {
      const Ruling ruling = recorders_[suspect.party].rule(assessment, suspect.seen);
      if (!ruling.judged && ruling.doubtful && precise_left_ > 0 && unjudged_++ % precise_share == 0) {
        beyond_doubles.push_back(suspect);
        --precise_left_;
      } else {
        recorders_[suspect.party].record(assessment, suspect.seen, ruling, trial_);
      }
    }
    suspects_.clear();
    if (!beyond_doubles.empty()) rule_in_mpfr(assessment, beyond_doubles);
  }

  void rule_in_mpfr(const Assessment& batch, std::span<Suspect> chosen) {
    std::vector<Tensor> inputs;
    for (size_t port = 0; port < problem_.inputs.size(); ++port) {
      std::vector<double> values;
      for (const Suspect& suspect : chosen) values.push_back(batch.input(port, suspect.seen.index));
      inputs.push_back(Tensor::of(DType::f64, {std::ssize(values)}, values));
    }
    Assessment assessment(problem_, std::move(inputs), {}, mpfr_bits, mpfr_bits);
    for (int64_t i = 0; i < std::ssize(chosen); ++i) {
      auto& [party, seen] = chosen[i];
      seen.index = i;
      // As in the screen, what is within a few ULP needs no bound.
      const Wide error = std::abs(seen.got - assessment.get(Quantity::value, seen.output, i));
      const DType stored = problem_.outputs[seen.output].dtype;
      if (error <=
          limits_for(problem_, recorders_[party].party.subject, stored).ulps * ulp(stored, seen.got) / 2)
        continue;
      recorders_[party].record(assessment, seen, recorders_[party].rule(assessment, seen), trial_);
    }
  }

  // MPFR looks again at an element that doubles may have passed.
  void audit(const Case& made) {
    const int64_t index = Random(job_.seed).below(made.inputs[0].count());
    std::vector<Tensor> inputs;
    for (const Tensor& input : made.inputs)
      inputs.push_back(Tensor::of(DType::f64, {1}, slice(input, index, 1).values()));
    Assessment assessment(problem_, std::move(inputs), {}, mpfr_bits);
    for (size_t party = 0; party < recorders_.size(); ++party) {
      if (outputs_[party].empty()) continue;
      const Tensor& results = outputs_[party][0];
      const Observation seen{0, 0, index, load_element(results.dtype, results.address(index)),
                             is_junk(results, index, trial_)};
      const Ruling ruling = recorders_[party].rule(assessment, seen, true);
      if (ruling.symptom) recorders_[party].record(assessment, seen, ruling, trial_);
    }
  }

  const Job& job_;
  const Problem& problem_;
  const ScreenLoops& loops_ = active_screen_loops();
  Reference reference_;
  std::unique_ptr<QuickValues> quick_;
  int64_t quick_blocks_ = 0;
  std::vector<Recorder> recorders_;
  Trial trial_;
  std::vector<std::vector<Tensor>> outputs_;  // by party

  std::vector<Suspect> suspects_;
  int64_t unjudged_ = 0;
  int64_t precise_left_ = most_precise;
  std::vector<std::vector<double>> suspect_inputs_;

  // For the block in hand
  std::vector<Tensor> block_inputs_;
  std::vector<const double*> inputs_;
  std::vector<Block> widened_;
  std::vector<Block> got_;  // by party
  alignas(64) Block exact_{};
  Block residue_{};
  Block scale_{};
  Block ulps_{};
};

}  // namespace

void examine_sweep(const Job& job, std::span<Party> parties) { SweepExaminer(job, parties).run(); }

}  // namespace prim
