#include "prim/formats/dims.h"

#include <algorithm>
#include <cctype>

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
    DimTree tree{.kind = kind};
    tree.operands.push_back(std::move(a));
    tree.operands.push_back(std::move(b));
    return tree;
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
         prim::quoted(whole_));
  }

  std::string_view whole_;
  std::string_view rest_;
};

// `most` limits the length of a product's text.
Dim dim_of(const DimTree& tree, const Bindings& bindings, size_t most = SIZE_MAX) {
  if (tree.kind == DimTree::number) return tree.value;
  if (tree.kind == DimTree::symbol) {
    const auto bound = bindings.find(tree.name);
    return bound == bindings.end() ? Dim::symbol(tree.name) : bound->second;
  }
  const Dim a = dim_of(tree.operands[0], bindings, most);
  const Dim b = dim_of(tree.operands[1], bindings, most);
  if (tree.kind == DimTree::sum) return a + b;
  if (tree.kind != DimTree::product) return tree.kind == DimTree::minimum ? min(a, b) : floor_div(a, b);
  Dim product = a * b;
  if (most != SIZE_MAX && to_string(product).size() > most) fail("a dimension is too complicated");
  return product;
}

void add_symbols(const DimTree& tree, std::vector<std::string>& names) {
  if (tree.kind == DimTree::symbol) names.push_back(tree.name);
  for (const DimTree& operand : tree.operands) add_symbols(operand, names);
}

class Substitution {
 public:
  explicit Substitution(const Bindings& bindings) : bindings_(bindings) {}

  void apply(Graph& graph) {
    for (TensorType& type : graph.types) type.shape = bound(type.shape);
    for (Node& node : graph.nodes) apply(node);
    for (Origin& origin : graph.origins) apply(origin.composite);
  }

 private:
  void apply(Node& node) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* shape = std::get_if<Shape>(&value)) node.attributes.set(name, bound(*shape));
    }
    for (auto& region : node.regions) {
      Graph copy = *region;
      apply(copy);
      region = std::make_shared<const Graph>(std::move(copy));
    }
  }

  Shape bound(const Shape& shape) {
    std::vector<Dim> dims;
    for (const Dim& dim : shape.dims()) {
      const auto [entry, fresh] = known_.try_emplace(dim, dim);
      if (fresh) entry->second = dim_of(tree_of(dim), bindings_);
      dims.push_back(entry->second);
    }
    return Shape(std::move(dims));
  }

  const Bindings& bindings_;
  std::map<Dim, Dim> known_;
};

}  // namespace

DimTree parse_dim(std::string_view text) { return DimReader(text).all(); }

Dim dim_from_text(std::string_view text) { return dim_of(parse_dim(text), {}, 2 * text.size() + 64); }

Graph with_sizes(Graph graph, const Bindings& bindings) {
  if (!bindings.empty()) Substitution(bindings).apply(graph);
  return graph;
}

Graph specialised(const Catalogue& catalogue, const Graph& graph, const Bindings& bindings) {
  std::vector<std::string> names;
  for (const ValueId id : graph.inputs) {
    for (const Dim& dim : graph.types[id].shape.dims()) add_symbols(tree_of(dim), names);
  }
  for (const auto& [name, size] : bindings) {
    if (size < 0) fail("dimension {} cannot be {}", prim::quoted(name), size);
    if (std::ranges::count(names, name) == 0) throw unknown_name("dimension", name, names);
  }
  const Graph sized = with_sizes(graph, bindings);
  Builder builder(catalogue);
  const Values outputs = replay(builder, sized, builder.inputs_like(sized));
  return std::move(builder).finish(outputs);
}

}  // namespace prim
