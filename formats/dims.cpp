#include "prim/formats/dims.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "prim/ir/text.h"

namespace prim {
namespace {

class DimReader {
 public:
  explicit DimReader(std::string_view text) : whole_(text), rest_(text) {}

  DimTree all() {
    DimTree tree = sum(0);
    if (!rest_.empty()) refuse();
    return tree;
  }

 private:
  static constexpr int deepest = 200;

  static DimTree joined(DimTree::Kind kind, DimTree a, DimTree b) {
    return {.kind = kind, .operands = {std::move(a), std::move(b)}};
  }
  static DimTree negated(DimTree tree) { return joined(DimTree::product, {.value = -1}, std::move(tree)); }

  bool take(std::string_view word) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  DimTree sum(int depth) {
    DimTree tree = take("-") ? negated(product(depth)) : product(depth);
    for (bool adds = take("+"); adds || take("-"); adds = take("+"))
      tree = joined(DimTree::sum, std::move(tree), adds ? product(++depth) : negated(product(++depth)));
    return tree;
  }

  DimTree product(int depth) {
    DimTree tree = factor(depth);
    while (take("*")) tree = joined(DimTree::product, std::move(tree), factor(++depth));
    return tree;
  }

  DimTree factor(int depth) {
    if (depth > deepest) refuse();
    if (const bool divides = take("floor_div("); divides || take("min(")) {
      DimTree a = sum(depth + 1);
      if (!take(",")) refuse();
      DimTree b = sum(depth + 1);
      if (!take(")")) refuse();
      return joined(divides ? DimTree::floor_quotient : DimTree::minimum, std::move(a), std::move(b));
    }
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    if (word.empty()) refuse();
    rest_.remove_prefix(word.size());
    if (word[0] <= '9') return {.value = parse_integer(word, "a dimension")};
    return {.kind = DimTree::symbol, .name = word};
  }

  [[noreturn]] void refuse() const {
    fail("the dimension {} cannot be read; name symbols with letters, digits and underscores",
         quoted(whole_));
  }

  std::string_view whole_;
  std::string_view rest_;
};

class Substitution {
 public:
  explicit Substitution(const Bindings& bindings) : bindings_(bindings) {}

  Shape operator()(const Shape& shape) {
    std::vector<Dim> dims;
    for (const Dim& dim : shape.dims()) dims.push_back(dim.as_constant() ? dim : dim_of(tree_of(dim)));
    return Shape(std::move(dims));
  }

  void require_all_used() const {
    for (const auto& [name, size] : bindings_) {
      if (!met_.contains(name)) throw unknown_name("dimension", name, {met_.begin(), met_.end()});
    }
  }

 private:
  Dim dim_of(const DimTree& tree) {
    if (tree.kind == DimTree::number) return tree.value;
    if (tree.kind == DimTree::symbol) {
      met_.insert(tree.name);
      const auto bound = bindings_.find(tree.name);
      return bound == bindings_.end() ? Dim::symbol(tree.name) : bound->second;
    }
    const Dim a = dim_of(tree.operands[0]);
    const Dim b = dim_of(tree.operands[1]);
    if (tree.kind == DimTree::sum) return a + b;
    if (tree.kind == DimTree::product) return a * b;
    return tree.kind == DimTree::minimum ? min(a, b) : floor_div(a, b);
  }

  const Bindings& bindings_;
  std::set<std::string> met_;
};

}  // namespace

DimTree parse_dim(std::string_view text) { return DimReader(text).all(); }

Graph specialised(const Catalogue& catalogue, const Graph& graph, const Bindings& bindings) {
  for (const auto& [name, size] : bindings) {
    if (size < 0) fail("dimension {} cannot be {}", quoted(name), size);
  }
  Builder raising(catalogue);
  const Values raised_outputs = replay(raising, graph, raising.inputs_like(graph));
  Graph raised = std::move(raising).finish(raised_outputs);
  if (bindings.empty()) return raised;

  Substitution bound(bindings);
  for (const ValueId id : raised.inputs) raised.types[id].shape = bound(raised.types[id].shape);
  bound.require_all_used();
  Builder builder(catalogue);
  const Values outputs =
      replay(builder, raised, builder.inputs_like(raised), [&](const Node& node, const Values& operands) {
        if (!node.regions.empty()) fail("{}: an op with regions cannot be given sizes", node.op->name);
        Attributes attributes = node.attributes;
        for (const auto& [name, value] : node.attributes) {
          if (const auto* shape = std::get_if<Shape>(&value)) attributes.set(name, bound(*shape));
        }
        return builder.emit(*node.op, operands, attributes);
      });
  return std::move(builder).finish(outputs);
}

}  // namespace prim
