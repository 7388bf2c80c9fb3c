// Which shapes and attributes a general op is checked at.
#pragma once

#include "prim/ir/catalogue.h"

namespace prim {

// The op's declared examples, as far as they go with the given attributes. With `varied` each keeps its other
// attributes, and the declared trial values are tried too; without, all have the same.
//
// `shapes` replace the examples'. They are one per input if the op takes them as such. Otherwise each is the
// first input's, and the other inputs follow it as they do in an example.
//
// Refuses a request that no example fits.
std::vector<Example> chosen_examples(const Catalogue& catalogue, const Op& op, const Attributes& given,
                                     std::span<const Extents> shapes = {}, bool varied = true);

// Of its largest input.
int64_t element_count(const Example& example);

// The numbers of inputs, other than the declared one, at which an elementwise or a rowwise op is checked.
std::vector<size_t> other_input_counts(const Op& op);

}  // namespace prim
