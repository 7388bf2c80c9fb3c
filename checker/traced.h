// Makes an op of a graph that was traced from a reference function, so that subjects can be checked by it.
#pragma once

#include "prim/ir/catalogue.h"
#include "prim/ir/tensor.h"

namespace prim {

// Adds the op, which check() then takes by name. Its shapes and dtypes are the graph's, so
// CheckOptions::shapes and CheckOptions::dtypes stay empty.
//
// The graph is concrete in its shapes, and built on `catalogue` or on the one that it is a copy of.
// `examples` holds one host tensor per input, of any strides, and for a float input of any float dtype. They
// are read during checks and not copied.
// `differentiable` says, for each input, whether the subject gives its gradient; only a float input's counts.
//
// A subject's Call has, at order 0, the graph's inputs and outputs. Each higher order adds one cotangent per
// float output of the order below, and its outputs are the gradients of the differentiable inputs. Each
// tensor has the dtype of the value that it belongs to.
const Op& add_traced(Catalogue& catalogue, std::string name, Graph graph, std::vector<Tensor> examples,
                     std::vector<bool> differentiable);

}  // namespace prim
