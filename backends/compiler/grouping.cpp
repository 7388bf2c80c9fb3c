#include "prim/backends/compiler/grouping.h"

#include <set>

#include "prim/backends/compiler/fusion.h"
#include "prim/backends/compiler/translate.h"
#include "prim/backends/executor.h"
#include "prim/primitives/primitive.h"

namespace prim::compiler {
namespace {

using Axes = std::vector<int64_t>;

struct ShapeOrder {
  bool operator()(const Shape& a, const Shape& b) const {
    return std::ranges::lexicographical_compare(a.dims(), b.dims());
  }
};

class Grouper {
 public:
  Grouper(const Graph& graph, const Dialect& dialect)
      : graph_(graph), dialect_(dialect), readers_(graph.nodes.size()) {
    result_.makers.assign(graph.types.size(), -1);
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      for (const ValueId id : graph.nodes[i].results) result_.makers[id] = i;
      result_.places.push_back({role_of(graph.nodes[i])});
      for_each_source(i, [&](int source, bool direct) { readers_[source].emplace_back(i, direct); });
    }
  }

  Grouping run() && {
    const int count = static_cast<int>(graph_.nodes.size());
    for (const Role kind : {Role::row_reduction, Role::column_sum}) {
      for (int i = 0; i < count; ++i) {
        if (place(i).role == kind) claim_domain(i);
      }
    }
    for (int i = 0; i < count; ++i) inherit_domain(i);
    for (int i = count - 1; i >= 0; --i) adopt_domain(i);
    steps_.resize(result_.domains.size());
    for (int i = 0; i < count; ++i) place_early(i);
    defer_finishing();
    for (int i = count - 1; i >= 0; --i) place_late(i);
    return std::move(result_);
  }

 private:
  Placement& place(int node) { return result_.places[node]; }
  const Shape& shape_of(int node) const { return graph_.types[graph_.nodes[node].results[0]].shape; }

  Role role_of(const Node& node) const {
    const Op& op = *node.op;
    if (!op.is_primitive() || !node.regions.empty()) return Role::library;
    if (is(op, Primitive::constant) || is(op, Primitive::dimension)) return Role::number;
    if (is(op, Primitive::broadcast)) return Role::broadcast;
    if (is(op, Primitive::sum) || is(op, Primitive::amax)) return role_of_reduction(node);
    if (can_translate(graph_, node, dialect_)) return Role::map;
    return needs_kernel(op) || is(op, Primitive::pad) ? Role::library : Role::view;
  }

  Role role_of_reduction(const Node& node) const {
    const auto& [dtype, shape] = graph_.types[node.operands[0]];
    const Axes& axes = node.attributes.get<Axes>("dim");
    const auto count = std::ssize(axes), rank = static_cast<int64_t>(shape.rank());
    if ((dtype != DType::f32 && dtype != DType::f64) || count == 0 || count == rank) return Role::library;
    // The library shares one long row, or one tall column, among threads.
    if (graph_.types[node.results[0]].shape.count() == 1) return Role::library;
    if (axes.front() == rank - count) return Role::row_reduction;
    return axes.back() == count - 1 && is(*node.op, Primitive::sum) ? Role::column_sum : Role::library;
  }

  // Visits the nodes whose work this one reads. A source is direct if only broadcasts lie between.
  void for_each_source(int node, const auto& visit) {
    const Role role = place(node).role;
    if (role != Role::library && !is_fused(role)) return;
    for (const ValueId operand : graph_.nodes[node].operands) {
      bool direct = true;
      for (int maker = result_.makers[operand]; maker >= 0;) {
        const Role between = place(maker).role;
        if (between == Role::library || is_fused(between)) visit(maker, direct);
        if (between == Role::library || is_fused(between) || graph_.nodes[maker].operands.empty()) break;
        direct &= between == Role::broadcast;
        maker = result_.makers[graph_.nodes[maker].operands[0]];
      }
    }
  }

  int domain_for(const Shape& shape) {
    const auto [entry, fresh] = by_shape_.try_emplace(shape, static_cast<int>(result_.domains.size()));
    if (fresh) result_.domains.push_back({shape});
    return entry->second;
  }

  void claim_domain(int node) {
    const Shape& shape = graph_.types[graph_.nodes[node].operands[0]].shape;
    const size_t count = graph_.nodes[node].attributes.get<Axes>("dim").size();
    const size_t split = place(node).role == Role::column_sum ? count : shape.rank() - count;
    const int domain = domain_for(shape);
    std::optional<size_t>& claimed = result_.domains[domain].split;
    if (!claimed) claimed = split;
    place(node) = claimed == split ? Placement{place(node).role, 0, domain} : Placement{Role::library};
  }

  // Whether the node has one number for each of the domain's rows.
  bool follows_rows(int node, int domain) const {
    const auto& [shape, split] = result_.domains[domain];
    const Shape& own = shape_of(node);
    return split && own.rank() == shape.rank() && is_per_row(own, shape, *split) &&
           std::ranges::equal(own.dims().first(*split), shape.dims().first(*split));
  }

  // What is done to the result of a reduction stays with it.
  void inherit_domain(int node) {
    if (place(node).role != Role::map) return;
    for_each_source(node, [&](int source, bool direct) {
      const int domain = place(source).domain;
      if (direct && domain >= 0 && place(node).domain < 0 && follows_rows(node, domain))
        place(node).domain = domain;
    });
  }

  void adopt_domain(int node) {
    if (place(node).role != Role::map || place(node).domain >= 0) return;
    for (const auto& [reader, direct] : readers_[node]) {
      if (const int domain = place(reader).domain; direct && domain >= 0 && follows_rows(node, domain)) {
        place(node).domain = domain;
        return;
      }
    }
    place(node).domain = domain_for(shape_of(node));
  }

  // 0 if the two may share a kernel, else 1.
  int gap(int source, int reader, bool direct) {
    const Placement &from = place(source), &to = place(reader);
    return direct && is_fused(from.role) && from.role != Role::column_sum && from.domain == to.domain ? 0 : 1;
  }

  void place_early(int node) {
    for_each_source(node, [&](int source, bool direct) {
      place(node).step = std::max(place(node).step, place(source).step + gap(source, node, direct));
    });
    if (is_fused(place(node).role)) steps_[place(node).domain].insert(place(node).step);
  }

  // What is only done to sums over rows, such as narrowing a weight's gradient, comes after all else. It
  // would hold the sums back from the last kernel over their domain.
  void defer_finishing() {
    const int count = static_cast<int>(graph_.nodes.size());
    std::vector<bool> is_ending(count), deferred(count);
    for (int i = count - 1; i >= 0; --i) {
      is_ending[i] = place(i).role == Role::map && !result_.domains[place(i).domain].split &&
                     std::ranges::all_of(readers_[i],
                                         [&](const auto& reader) -> bool { return is_ending[reader.first]; });
    }
    for (int i = 0; i < count; ++i) {
      for_each_source(i, [&](int source, bool /*direct*/) {
        if (is_ending[i] && (deferred[source] || place(source).role == Role::column_sum)) deferred[i] = true;
      });
      if (deferred[i]) steps_[place(i).domain].insert(place(i).step += count);
    }
  }

  // Work waits for the last kernel that can do it, so that a value is not stored only to be read once more.
  void place_late(int node) {
    if (!is_fused(place(node).role)) return;
    int latest = std::numeric_limits<int>::max();
    for (const auto& [reader, direct] : readers_[node])
      latest = std::min(latest, place(reader).step - gap(node, reader, direct));
    place(node).step = *std::prev(steps_[place(node).domain].upper_bound(latest));
  }

  const Graph& graph_;
  const Dialect& dialect_;
  Grouping result_;
  std::vector<std::vector<std::pair<int, bool>>> readers_;  // by node
  std::map<Shape, int, ShapeOrder> by_shape_;
  std::vector<std::set<int>> steps_;  // by domain: those at which it has a kernel
};

}  // namespace

Grouping group(const Graph& graph, const Dialect& dialect) { return Grouper(graph, dialect).run(); }

}  // namespace prim::compiler
