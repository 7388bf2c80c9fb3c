#include "prim/composite_rules/composites.h"

namespace prim {

void declare_special_functions(Catalogue& catalogue) {
  const Input positive{.name = "x", .domain = {0}};
  constexpr Contract relative{.exact_inputs = true};

  catalogue.add({.name = "log",
                 .summary = "natural logarithm",
                 .inputs = {positive},
                 .contract = relative,
                 .rule = [](Value x) { return log2(x) * constants::ln2(); }});

  catalogue.add({.name = "log10",
                 .summary = "logarithm to base 10",
                 .inputs = {positive},
                 .contract = relative,
                 .rule = [](Value x) { return log2(x) * (constants::ln2() / constants::ln10()); }});

  catalogue.add({.name = "i0",
                 .summary = "modified Bessel function of the first kind, of order 0",
                 .rule = [](Value x) { return bessel_i(x, 0); }});
}

}  // namespace prim
