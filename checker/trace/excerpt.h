// The part of a traced op that the reference computes.
#pragma once

#include <optional>

#include "prim/ir/catalogue.h"

namespace prim {

// Where a graph treats its leading rows alike and apart, a few rows stand for all: a call repeats them to
// fill its operands, and so is judged in full for the price of a small reference.
struct Excerpt {
  Graph graph;
  std::vector<bool> by_rows;  // for each input; false for one that all rows share, such as a weight
  int64_t rows = 1;
  int64_t all_rows = 1;
  int64_t largest_shared_gradient = INT64_MAX;  // one with more elements is not computed, nor judged

  bool is_whole() const { return rows == all_rows; }
};

Excerpt whole_excerpt(const Graph& graph);

// The most rows into which the graph comes apart; 1 if it does not.
int64_t independent_rows(const Catalogue& catalogue, const Graph& graph);

// `all_rows` is what independent_rows gave, and more than `rows`.
Excerpt excerpt_of(const Catalogue& catalogue, const Graph& graph, int64_t rows, int64_t all_rows);

// The elements of one of the op's inputs that the excerpt has, with rows spread from the first to the last.
Tensor excerpt_of(const Tensor& whole, const Excerpt& excerpt, size_t input);

}  // namespace prim
