// What has been seen so far of one pass of one subject. Tallies merge to the same total in any order.
#pragma once

#include <bitset>
#include <map>
#include <set>

#include "prim/checker/cases/case.h"
#include "prim/checker/report.h"

namespace prim {

// An output element, with all that is needed to judge it again.
struct Element {
  std::vector<Tensor> inputs;
  Circumstances circumstances;
  size_t output;
  int64_t index;    // in `inputs`
  int64_t in_call;  // in the call, which may have repeated them
  double got;
};

struct Witness {
  std::pair<double, uint64_t> rank{HUGE_VAL,
                                   0};  // the lowest is the most ordinary; the job's seed breaks ties
  Job job;
  Trial trial;
  std::string detail;
  std::optional<Element> element;
};

using Probes = std::bitset<32>;

inline bool among(const Probes& probes, Probe probe) { return probes.test(static_cast<size_t>(probe)); }

struct Evidence {
  static constexpr int64_t no_length = INT64_MAX;

  int64_t count = 0;
  Probes probes;
  bool in_plain_trial = false;
  bool on_finite_inputs = false;  // in a case with no infinity and no NaN in its first input
  bool only_zeros = true;         // were given at the failing elements
  // Of the lengths that failed, 0 aside: the least, and the largest power of two that divides any.
  int64_t shortest = no_length;
  int64_t roundest = 1;
  std::map<std::pair<Range::Got, int>, Range> ranges;  // by what was got, and by the input's bin
  Witness witness;

  void cover(const Range& range);
  void merge(Evidence&& other);
};

struct Tally {
  int64_t checked = 0;
  int64_t unjudged = 0;
  double worst_ulps = 0;
  double resolution = HUGE_VAL;
  std::optional<double> distance;
  std::vector<double> profile;  // worst ULP error by bin; negative where there is none
  std::set<std::string> notes;
  Probes probes;  // that ran
  std::map<Symptom, Evidence> evidence;

  void note_error(double input, double ulps);
  void merge(Tally&& other);
};

// Bins number the line in order, a quarter of a binade wide near 1 and ever wider away from it. NaN's is the
// last.
inline constexpr int bin_count = 262;
int bin_of(double x);
// Ranges that are this many bins apart or fewer are told as one.
inline constexpr int nearby_bins = 2;
// A number in the bin.
double bin_value(int bin);

// 0 for 1, and the larger the further a number is from 1 or from one that a person would type.
double strangeness(double x);

}  // namespace prim
