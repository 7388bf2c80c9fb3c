// Adds a composite, differentiates it, and lowers the gradient to primitives.
#include <prim/composite_rules/composites.h>
#include <prim/composite_rules/decompose.h>
#include <prim/ir/print.h>
#include <prim/ir/simplify.h>
#include <prim/vjp/derivatives.h>
#include <prim/vjp/reverse.h>

int main() {
  prim::Catalogue ops = prim::builtin_catalogue();
  ops.add({.name = "lisht", .rule = [](prim::Value x) { return x * tanh(x); }});

  prim::Builder builder(ops);
  const prim::Value x = builder.input("x", {prim::DType::bf16, {prim::Dim::symbol("batch"), 768}});
  const prim::Values results{prim::call("lisht", {x})};
  const prim::Graph gradient = prim::differentiate(ops, std::move(builder).finish(results));
  fmt::print("{}", to_string(prim::simplify(prim::decompose(ops, gradient))));
}
