// Derives, from a graph of primitives, graphs that say how far an honest evaluation of it may stray. They
// read the same partial derivatives as reverse mode, and the reference runs them like any other graph.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// An element passes when its error is within this many radii.
inline constexpr double radii_allowed = 16;
// Rounded intermediates explain an error within this many of their own radii.
inline constexpr double rounding_radii_allowed = 2.5;
// The size of a floor, in roundoffs of its scale.
inline constexpr double floor_roundoffs = 16;

struct ErrorModel {
  double roundoff = 0;          // relative, added by each primitive that rounds
  double underflow = 0;         // absolute, added likewise
  double sum_roundoff = 0;      // relative, of each addition inside a sum
  double input_roundoff = 0;    // relative, already on the inputs
  bool quadrature = false;      // errors are independent: they add as squares
  bool ties_undecided = false;  // a comparison of equal values may go either way, as at a gradient's kink
  bool jumps = false;           // an undecided comparison widens the radius to cover both outcomes
  // The graph is long: a radius may outgrow first order, and a maximum is taken over computed values.
  bool deep = false;
  double allowed = radii_allowed;    // how many radii the true error may reach
  double matmul_roundoff = 0;        // relative, of a product's operands
  double activation_floor = 0;       // absolute, added by each activation among the graph's origins
  std::vector<size_t> exact_inputs;  // those that input_roundoff spares
  // Added to the result of each op, and of each composite among the graph's origins.
  std::function<double(const Op& op, DType dtype)> declared_ulps;
};

// The same inputs; for each output, its radius. For a mask or an integer, non-zero where it is in doubt.
Graph radius_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model);

// For an elementwise graph: one output, which is 1 where some comparison is too close to call.
Graph undecided_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model);

// Two masks for each float output: where it hangs on any decision that is too close to call, and where it
// hangs on which of several elements is a maximum.
Graph tainted_graph(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model);

// For an elementwise graph: one output per decision in it, which changes sign where the decision does.
Graph decisions_graph(const Catalogue& catalogue, const Graph& graph);

// For an elementwise graph, which may hold composites: for each output f, the sum over the inputs of |x
// df/dx|.
Graph conditioning_graph(const Catalogue& catalogue, const Graph& graph);

}  // namespace prim
