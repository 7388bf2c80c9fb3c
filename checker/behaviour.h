// What an op's rule does at special values and at its kinks, with its default attributes. For the op
// reference.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// An elementwise op along one of its inputs, the others being 1.
struct Profile {
  struct Point {
    double x;
    double value;
    std::optional<double> slope;  // nothing for an op that has no gradient by this input
  };
  // A place where the value or the slope jumps, between the numbers on either side of it.
  struct Kink {
    Point below, at, above;
  };

  std::vector<Point> specials;  // the infinities, the zeros, NaN, and the ends of the input's domain
  std::vector<Kink> kinks;
};

Profile profile_of(const Catalogue& catalogue, const Op& op, size_t input);

// The exact first result of an op whose first input is the vector `row`, and whose other required inputs are
// alike and all 1. Nothing if the op does not take such inputs.
std::optional<std::vector<double>> result_on_row(const Catalogue& catalogue, const Op& op,
                                                 const std::vector<double>& row);

}  // namespace prim
