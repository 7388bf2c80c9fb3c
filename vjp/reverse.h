// Reverse-mode differentiation. Gradients are ordinary graphs, so it applies to its own results, to any
// order.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// Appends the gradients of sum(outputs * cotangents) by each of `inputs`, taken as independent of one
// another. A gradient that is zero whatever the values is absent.
Values gradients(const Values& outputs, const Values& cotangents, const Values& inputs);

// The op's hand-written VJP if it has one, else its rule differentiated.
Values composite_vjp(const Op& op, const Values& operands, const Values& cotangents,
                     const Attributes& attributes);

// Each absent gradient replaced by zeros of its input's type.
Values or_zeros(Values gradients, const Values& inputs);

// The graph (inputs..., a cotangent per float output) -> the gradient of each float input. If `wrt_first` is
// given, only that many of the inputs are differentiated.
Graph differentiate(const Catalogue& catalogue, const Graph& graph, size_t wrt_first = SIZE_MAX);

// One more order of an op's graph, whose first `count` inputs are the op's own: the gradients of those that
// are floats and are declared differentiable.
Graph differentiate(const Catalogue& catalogue, const Graph& graph, const Op& op, size_t count);

// The declared name of the operand at this place; numbered from 0 if its input repeats.
std::string operand_name(const Op& op, size_t place);

// The op alone, as a graph over inputs of these types.
Graph graph_of(const Catalogue& catalogue, const Op& op, std::span<const TensorType> inputs,
               const Attributes& attributes = {});

// The op differentiated `order` times by its own inputs. Each order adds a cotangent for each output of the
// one before. f16 and bf16 are widened once for the whole graph, rather than op by op.
Graph derivative_of(const Catalogue& catalogue, const Op& op, std::span<const TensorType> inputs,
                    const Attributes& attributes, int order);

}  // namespace prim
