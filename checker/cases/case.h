// The inputs that the checker tries, and the ways in which it hands them to a subject.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "prim/checker/judge/assessment.h"
#include "prim/checker/random.h"

namespace prim {

enum class Position : uint8_t {
  aligned,   // to 512 bytes, between canaries
  shifted,   // by one element from there
  at_end,    // ending at a guard page
  at_start,  // starting at one
};

enum class Strides : uint8_t {
  contiguous,
  stepped,     // every other element
  padded,      // as half of a tensor split along its last axis
  transposed,  // column-major
  repeated,    // all zero; the operand must hold one value throughout
};

// One call. A shape larger than the case's is filled by repeating the case's elements, so that a call of any
// size is judged, in full, for the price of a small reference.
struct Trial {
  Extents shape;  // of the first input
  Position position = Position::aligned;
  std::vector<Strides> strides;         // the inputs', then the outputs'; none for contiguous
  std::optional<size_t> in_place_of;    // the input whose memory the first output takes
  bool repeats = false;                 // differs from the trial before only in what must not matter
  bool finite_junk = false;             // in the outputs, in place of a NaN
  int64_t phase = 0;                    // the element of the case that comes first
  bool plain = false;                   // as easy as can be: a fault here is about values, not about the call
  int64_t gap = 0;                      // rows of zeros put in the middle; their results are not kept
  std::optional<size_t> shifted_alone;  // the one operand that Position::shifted applies to, if not to all

  bool shifts(size_t operand) const {
    return position == Position::shifted && shifted_alone.value_or(operand) == operand;
  }
};

// Cuts `count` elements, which repeat `period` others from element `phase` on, into stretches that do not
// wrap. Calls visit(first of the count, first of the period, length) for each.
template <class Visit>
void for_each_repeat(int64_t count, int64_t period, int64_t phase, Visit visit) {
  for (int64_t done = 0; done < count; phase = 0) {
    const int64_t length = std::min(count - done, period - phase);
    visit(done, phase, length);
    done += length;
  }
}

struct Case {
  std::vector<Tensor> inputs;  // contiguous, on the host
  Circumstances circumstances;
  std::vector<Trial> trials;
  bool tests_bias = false;
  bool at_kinks = false;
};

// A share of the work that any thread can do.
struct Job {
  std::shared_ptr<const Problem> problem;
  Probe probe;
  Extents shape;
  // Makes the case; at another shape too, for shrinking. A sweep is made a piece at a time, with plain trials
  // only.
  std::function<Case(const Extents& shape, Random& random, int64_t piece)> make;
  int64_t pieces = 0;  // none, unless it is a sweep
  bool alone = false;  // large enough to want all the cores, or much memory
  std::string about;   // of a traced op's job: its inputs, in a finding's words
  std::string note;    // for the result, about what the job leaves out
  uint64_t seed = 0;

  Case made(const Extents& at, int64_t piece = 0) const;
};

// How much to generate.
struct Effort {
  bool dense = false;
  bool exhaustive = false;
  int64_t piece_length = 1 << 14;
  std::vector<Extents> shapes;  // the only ones to use, if any
  bool smoke = false;           // see CheckOptions
  uint64_t seed = 0;
  bool broadcasts = false;  // some subject takes operands of unequal shapes
  bool quick = false;
  int64_t reference_bytes = 0;
  bool optional_inputs = false;   // some subject takes other numbers of inputs than the op declares
  std::vector<DType> dtypes;      // all that are checked
  std::vector<Example> examples;  // of the op in hand

  // For the cases that are tried in one dtype only.
  DType usual_dtype() const { return std::ranges::count(dtypes, DType::f32) != 0 ? DType::f32 : dtypes[0]; }
};

// Makes the problem for a specimen of the op's input sizes and, where a case has its own, attributes.
using ProblemSource =
    std::function<std::shared_ptr<const Problem>(std::span<const Extents> sizes, const Attributes& own)>;

std::vector<Job> elementwise_sweeps(const std::shared_ptr<const Problem>& problem, const Effort& effort);
std::vector<Job> elementwise_cases(const std::shared_ptr<const Problem>& problem, const Effort& effort);
std::vector<Job> row_cases(const Op& op, const Attributes& attributes, const ProblemSource& source,
                           const Effort& effort);
// Each operand of an elementwise op broadcast in turn.
std::vector<Job> broadcast_cases(const Op& op, const ProblemSource& source);

using ExampleSource = std::function<std::shared_ptr<const Problem>(const Example&)>;
std::vector<Job> example_cases(const Op& op, const ExampleSource& source, DType dtype, int order,
                               const Effort& effort);

}  // namespace prim
