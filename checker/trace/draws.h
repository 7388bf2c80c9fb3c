// Inputs for a traced op, drawn after the manner of its examples.
#pragma once

#include "prim/checker/cases/hard_rows.h"
#include "prim/checker/trace/survey.h"

namespace prim {

// What an input's example, and the graph, say of the values that it may take.
struct Habit {
  bool kept = false;  // only the example's own values are known to make sense
  double scale = 1;   // of a float, its root mean square; of a mask, the share that is true
  Domain domain;
  std::optional<IndexUse> index;
  std::optional<Line> line;
};

// The op's own inputs, as it was traced on them.
std::vector<Tensor> example_inputs(const Problem& problem);

// Each float input gets the widest domain on which the reference stays finite.
std::vector<Habit> habits_of(const Problem& problem, const std::vector<Tensor>& examples, Random& random);

Tensor redrawn(const Tensor& example, const Habit& habit, Random& random);

// Lines of one kind, with varieties counted from `first_variety`.
Tensor hardened(const Tensor& example, const Habit& habit, const RowKind& kind, int64_t first_variety,
                Random& random);

// How many elements of the op's results, on these inputs of its own, are NaN or, if asked, infinite.
int64_t spoilt_results(const Problem& problem, std::span<const Tensor> inputs, bool count_infinities);

// Appends the cotangents: random, or all 1. The first are 0 for the results that hang on an undecided
// comparison, where that leaves enough to judge by.
void add_cotangents(const Problem& problem, std::vector<Tensor>& inputs, Random& random, bool ones);

}  // namespace prim
