// What a check found. Plain data: the text, JSON, JUnit and HTML forms are all made from it.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "prim/checker/symptom.h"
#include "prim/ir/tensor.h"

namespace prim {

// Values of an elementwise op's first input at which a symptom was seen. An end that reached the last number
// of the dtype is infinite. Both ends are NaN for the input NaN.
struct Range {
  enum Got : uint8_t { number, nan, infinity } got = number;  // what the subject gave there
  double low;
  double high;
};

// One output element that shows the symptom.
struct Sample {
  std::vector<std::pair<std::string, double>> inputs;  // at that element
  std::string output;
  Extents index;  // empty where the place does not matter
  double got = 0;
  double exact = 0;
  double allowed = 0;  // the largest error that would have passed
};

struct Finding {
  Symptom symptom;
  std::string probe;
  int64_t count = 0;  // of elements or calls
  std::vector<Range> ranges;
  std::optional<Sample> sample;
  std::optional<Extents> smallest_shape;
  std::string detail;      // what else was seen, such as where a stray write landed
  std::string cause;       // the likely one, if the pattern shows one
  std::string assumption;  // the --assume that would excuse it, if one would
  std::string replay;
  bool accepted = false;
};

// One pass of one subject on one op. The subjects "rule" and "vjp" are the op's own definition.
struct Result {
  std::string op;
  std::string attributes;
  DType dtype = DType::f32;
  Device device = Device::cpu;
  std::string subject;
  int order = 0;

  Verdict verdict = Verdict::skipped;
  int64_t inputs_checked = 0;
  int64_t inputs_unjudged = 0;
  double worst_ulps = 0;
  // The smallest relative error that would have been seen.
  double resolution = std::numeric_limits<double>::infinity();
  // From the decomposed form in working precision, in ULP, where that ran beside the subject.
  std::optional<double> distance_to_decomposed;
  std::string input;                 // the name of the input that ranges and the profile are about
  std::map<double, double> profile;  // worst ULP error near each of a few hundred values of that input
  std::vector<std::string> notes;
  std::vector<Finding> findings;
};

struct Report {
  uint64_t seed = 0;
  bool strict = false;
  int shard = 1;  // this is part `shard` of `shards`
  int shards = 1;
  double seconds = 0;
  std::string machine;
  std::vector<std::string> compile_lines;
  std::vector<Result> rules;
  std::vector<Result> results;

  // The worst of all results; skipped if no subject was checked at all.
  Verdict verdict() const;
  bool ok() const { return verdict() == Verdict::pass || verdict() == Verdict::warn; }

  explicit operator bool() const { return ok(); }

  // Sets each result's verdict from its findings that are not accepted.
  void settle();
};

}  // namespace prim
