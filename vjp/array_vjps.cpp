#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"

namespace prim {

void define_array_vjps(Catalogue& ops) {
  // Each is its own adjoint, and has a fused backward kernel.
  for (const char* name : {"tril", "triu"}) {
    ops.edit(name).vjp = [name](Value, Value dy, const Attributes& a) { return call(name, {dy}, a); };
    declare_backward(ops, name);
  }

  // The rule picks one of equal maxima, but they share the gradient.
  ops.edit("scatter_max").vjp = [](Value x, Value index, Value source, Value dy, const Attributes& a) {
    const int64_t dim = a.integer("dim");
    const Value y = call("scatter_max", {x, index, source}, a);
    const Value source_wins = equal(source, gather(y, dim, index));
    const Value winners = scatter_add(full_like(x, 0), dim, index, convert(source_wins, x.dtype()));
    const Value x_wins = a.get<bool>("include_self") ? equal(x, y) : equal(x, y) & equal(winners, 0);
    const Value share = dy / max(winners + x_wins, 1);
    return Values{where(x_wins, share, 0), {}, where(source_wins, gather(share, dim, index), 0)};
  };
}

}  // namespace prim
