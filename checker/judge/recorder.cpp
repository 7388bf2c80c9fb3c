#include "prim/checker/judge/recorder.h"

#include <algorithm>
#include <cmath>

namespace prim {
namespace {

constexpr int most_mishaps = 3;
constexpr int most_second_opinions = 48;

// A scalar ranks after a vector, on which the length can be varied.
double size_rank(const Trial& trial) {
  return trial.shape.empty() ? 63
                             : std::log2(static_cast<double>(element_count(trial.shape) + trial.gap) + 1);
}

}  // namespace

std::vector<Tensor> Recorder::run(const Case& made, const Trial& trial) {
  if (mishaps_ >= most_mishaps || !takes(party.subject, *job_.problem, trial)) return {};
  Delivery delivery = deliver(party.runner, *job_.problem, made, trial);
  if (!delivery.note.empty()) party.tally.notes.insert(delivery.note);
  for (Trouble& trouble : delivery.troubles) {
    if (delivery.outputs.empty()) mishaps_ += trouble.symptom == Symptom::hang ? most_mishaps : 1;
    record(trouble.symptom, trial, std::move(trouble.detail));
  }
  return std::move(delivery.outputs);
}

Ruling Recorder::rule(Assessment& assessment, const Observation& seen, bool precisely) {
  const bool contract = party.subject.under_contract;
  Ruling ruling = precisely ? assessment.rule_precisely(seen.output, seen.index, seen.got, contract)
                            : assessment.rule(seen.output, seen.index, seen.got, contract);
  if (!precisely && ruling.doubtful && (ruling.symptom || !ruling.judged)) {
    // Once MPFR has agreed with doubles many times over, and never disagreed, doubles are believed.
    if (second_opinions_++ < most_second_opinions || assessment.problem().form != Form::elementwise) {
      const Ruling precise = assessment.rule_precisely(seen.output, seen.index, seen.got, contract);
      doubles_suffice_ = doubles_suffice_ && precise.symptom == ruling.symptom;
      ruling = precise;
    } else if (!doubles_suffice_) {
      ruling = {.judged = false, .doubtful = true};
    }
  }
  if (seen.junk && ruling.symptom) ruling.symptom = Symptom::unwritten;
  return ruling;
}

Witness* Recorder::enter(Symptom symptom, const Trial& trial, double strangeness) {
  Evidence& evidence = party.tally.evidence[symptom];
  ++evidence.count;
  evidence.probes.set(static_cast<size_t>(job_.probe));
  evidence.in_plain_trial |= trial.plain;
  if (element_count(trial.shape) > 0) {
    const int64_t length = length_of(*job_.problem, trial.shape);
    evidence.shortest = std::min(evidence.shortest, length);
    evidence.roundest = std::max(evidence.roundest, length & -length);
  }
  const std::pair rank(strangeness, job_.seed);
  if (!(rank < evidence.witness.rank)) return nullptr;
  evidence.witness = {rank, job_, trial};
  return &evidence.witness;
}

void Recorder::record(Symptom symptom, const Trial& trial, std::string detail) {
  const double rank =
      (element_count(trial.shape) == 0 ? 64 : size_rank(trial)) + (trial.strides.empty() ? 0 : 100);
  if (Witness* witness = enter(symptom, trial, rank)) witness->detail = std::move(detail);
}

void Recorder::record(Assessment& assessment, const Observation& seen, const Ruling& ruling,
                      const Trial& trial) {
  Tally& tally = party.tally;
  if (!ruling.judged) {
    ++tally.unjudged;
    --tally.checked;
    return;
  }
  const Problem& problem = assessment.problem();
  const bool elementwise = problem.form == Form::elementwise;
  const double x = elementwise ? assessment.input(leading_input(problem), seen.index) : NAN;
  if (!ruling.anything_goes && std::isfinite(ruling.exact) && std::isfinite(seen.got)) {
    if (ruling.exact != 0)
      tally.resolution =
          std::min(tally.resolution, static_cast<double>(ruling.allowed / std::abs(ruling.exact)));
    // ULP say nothing at a kink, nor on a row that was built to be ill-conditioned, unless the result fails.
    const Wide error = std::abs(seen.got - ruling.exact);
    const bool ordinary =
        problem.op.form == Form::general && !problem.excerpt
            ? job_.probe == Probe::ordinary
            : assessment.circumstances().independent && assessment.inputs()[0].count() >= fewest_for_ulps;
    const bool fails = ruling.symptom && verdict_of(*ruling.symptom) == Verdict::fail;
    const bool telling = elementwise ? ruling.symptom || error <= ruling.allowed : ordinary || fails;
    if (telling) {
      tally.note_error(x, static_cast<double>(error / assessment.unit(seen.output, seen.index)));
    }
  }
  if (!ruling.symptom) return;

  double rank = 1e4 * static_cast<double>(job_.probe) + size_rank(trial) + (trial.plain ? 0 : 100);
  if (elementwise && trial.plain && ruling.symptom != Symptom::unwritten) {
    rank = 0;
    for (size_t port = 0; port < problem.inputs.size(); ++port)
      rank += strangeness(assessment.input(port, seen.index));
  } else {
    rank += 1e4;
  }
  if (Witness* witness = enter(*ruling.symptom, trial, rank)) {
    witness->element = {
        assessment.inputs(), assessment.circumstances(), seen.output, seen.index, seen.in_call, seen.got};
  }
  Evidence& evidence = tally.evidence[*ruling.symptom];
  evidence.only_zeros &= seen.got == 0;
  if (!elementwise) evidence.on_finite_inputs |= assessment.is_finite();
  if (elementwise && ruling.symptom != Symptom::unwritten && (trial.plain || job_.probe == Probe::specials)) {
    // A NaN that another input brought in says nothing about this one.
    if (ruling.symptom == Symptom::swallowed_nan && !std::isnan(x) && assessment.has_nan_input(seen.index))
      return;
    const bool plain_number = std::isfinite(seen.got) || ruling.symptom == Symptom::swallowed_nan;
    evidence.cover(
        {plain_number ? Range::number : (std::isnan(seen.got) ? Range::nan : Range::infinity), x, x});
  }
}

}  // namespace prim
