// Replays a graph of primitives, and builds beside each float its radius, and beside each mask or integer the
// mask of where it might have come out otherwise. An absent radius is zero, and an absent doubt is false.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "prim/checker/bounds/radius.h"
#include "prim/primitives/value.h"

namespace prim {

class Propagation {
 public:
  struct Step {
    const Node* node;
    Values operands;
    Value result;
  };

  Propagation(const Catalogue& catalogue, const Graph& graph, const ErrorModel& model);

  Value radius(Value value) { return radii_[value.id()]; }
  Value radius_or_zero(Value value) { return radius(value).exists() ? radius(value) : full_like(value, 0); }
  Value doubt(Value value) { return doubts_[value.id()]; }
  // Where the step's own decision is too close to call.
  Value undecided_at(const Step& step);

  Builder builder;
  Values inputs;
  Values outputs;
  Values decisions_in_doubt;
  std::vector<Step> steps;

 private:
  Value combined(const Values& terms) const;
  Value rounding(Value result, bool underflows = true) const;
  Value narrowing(Value from, Value result) const;
  Value jump(Value size) const;
  Value unit_jump(Value result, Value doubt) const;

  Value too_close(Value a, Value b);
  Value crosses_integer(Value a);
  Value contenders(const Step& maximum);
  Value tied_for_maximum(Value x, Value other);
  Value misordered(const Step& sort);
  Value noted(Value doubt);
  Value doubt_after(const Step& step);

  Value moved(const Step& step, Value beside);
  Value chosen(Value picks_a, Value a, Value b, Value doubt, bool continuous);
  Value of_sum(const Step& step);
  Value of_scatter(const Step& step);
  Value of_scan(const Step& step);
  Value of_product(const Step& step);
  Value summed(Value total, Value n, Value terms, Value carried, const std::function<Value(Value)>& add_up);
  Value unless_misplaced(const Step& step, Value radius);
  Value beyond_first_order(const Step& step);
  Value through_partials(const Step& step);
  bool only_moves_given(const Step& step);
  bool is_decided_exactly(const Step& step) const;
  bool computes_whole_numbers(const Step& step);
  Value whole_rounding(Value result) const;
  Value radius_after(const Step& step);
  void add_declared(const Op& op, Value result);
  void add_floor(const Op& composite, const Values& operands, Value result);

  ErrorModel model_;
  std::unordered_map<ValueId, Value> radii_;
  std::unordered_map<ValueId, Value> doubts_;
  std::unordered_set<ValueId> given_;           // see only_moves_given; none in a deep graph
  std::unordered_set<ValueId> whole_;           // floats that hold whole numbers, as indices and counts do
  std::unordered_set<ValueId> quotients_;       // of two of those, which round to the right whole part
  std::unordered_map<ValueId, size_t> maxima_;  // for an amax's result, and its views: its step
};

// A zero radius times an infinite slope, or the reverse, carries no error.
inline Value or_zero(Value term) { return where(equal(term, term), term, 0); }

inline Value either(Value a, Value b) { return a.exists() && b.exists() ? a | b : (a.exists() ? a : b); }

inline Value plus(Value a, Value b) { return a.exists() && b.exists() ? a + b : (a.exists() ? a : b); }

// The elements of the step's result that read a marked element. There is one mask, or none, per operand.
Value reached(const Propagation::Step& step, const Values& marks);

}  // namespace prim
