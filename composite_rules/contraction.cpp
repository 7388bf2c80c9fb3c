#include "prim/composite_rules/contraction.h"

#include <algorithm>
#include <map>

#include "prim/ir/text.h"

namespace prim::networks {
namespace {

// With batch axes that are equal. The primitive takes only floats, and a product of depth 1 has no sum.
Value multiply(Value a, Value b) {
  if (size(a, -1) == 1) return a * b;
  if (is_float(a.dtype())) return matmul(a, b);
  const Value terms = reshape_last(a, 0, {1}) * reshape_last(b, 2, {1, size(b, -2), size(b, -1)});
  return reshape_last(sum(terms, {-2}), 2, {size(b, -1)});
}

bool has(const Integers& labels, int64_t label) { return std::ranges::count(labels, label) != 0; }

Integers operator+(Integers a, const Integers& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}
Integers operator-(Integers a, const Integers& b) {
  std::erase_if(a, [&](int64_t label) { return has(b, label); });
  return a;
}
Integers operator&(const Integers& a, const Integers& b) { return a - (a - b); }

Integers axes_of(const Term& term, const Integers& labels) {
  Integers axes;
  for (const int64_t label : labels)
    axes.push_back(std::ranges::find(term.labels, label) - term.labels.begin());
  return axes;
}

Dims sizes_of(const Term& term, const Integers& labels) {
  Dims dims;
  for (const int64_t axis : axes_of(term, labels)) dims.push_back(term.x.shape()[axis]);
  return dims;
}

Value arranged(const Term& term, const Integers& labels) {
  return labels == term.labels ? term.x : transpose(term.x, axes_of(term, labels));
}

// The labels that go must have size 1 in x.
Term relabelled(Value x, const Term& term, const Integers& kept) {
  return {reshape(x, Shape(sizes_of(term, kept))), kept};
}

Term summed_to(const Term& term, const Integers& needed) {
  return relabelled(sum(term.x, axes_of(term, term.labels - needed)), term, term.labels & needed);
}

// Takes diagonals until no label is repeated.
Term without_repeats(std::string_view op, Term term) {
  for (size_t axis = term.labels.size(); axis-- > 0;) {
    const auto first = static_cast<size_t>(axes_of(term, {term.labels[axis]})[0]);
    if (first == axis) continue;
    const Shape shape = term.x.shape();
    if (shape[first] != shape[axis]) {
      fail("{}: axes {} and {} of shape {} have one subscript, but not one size", op, first, axis,
           to_string(shape));
    }
    Dims dims(shape.dims().begin(), shape.dims().end());
    dims[axis] = 1;
    const Value index = iota(term.x.builder(), {DType::i64, Shape(dims)}, static_cast<int64_t>(first));
    dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis));
    term.x = reshape(gather(term.x, static_cast<int64_t>(axis), index), Shape(dims));
    term.labels.erase(term.labels.begin() + static_cast<ptrdiff_t>(axis));
  }
  return term;
}

// An axis that would be stretched is dropped: the term does not vary with its label.
void drop_stretched_axes(std::string_view op, std::vector<Term>& terms) {
  std::map<int64_t, Dim> sizes;
  for (const Term& term : terms) {
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      const Dim own = term.x.shape()[axis];
      Dim& shared = sizes.emplace(term.labels[axis], own).first->second;
      if (shared == 1) shared = own;
      if (own != 1 && own != shared) {
        fail("{}: axis {} of shape {} has {} elements, but goes with an axis of {}", op, axis,
             to_string(term.x.shape()), to_string(own), to_string(shared));
      }
    }
  }
  for (Term& term : terms) {
    Integers kept = term.labels;
    std::erase_if(kept, [&](int64_t label) { return sizes_of(term, {label})[0] != sizes.at(label); });
    term = relabelled(term.x, term, kept);
  }
}

Term contract_pair(const Term& a, const Term& b, const Integers& needed) {
  const Integers batch = a.labels & b.labels & needed, inner = (a.labels & b.labels) - needed;
  const Integers rows = a.labels - b.labels, columns = b.labels - a.labels;
  const auto matrices = [&](const Term& term, const Integers& down, const Integers& across) {
    return reshape_last(arranged(term, batch + down + across), down.size() + across.size(),
                        {product_of(sizes_of(term, down)), product_of(sizes_of(term, across))});
  };
  const Value product = multiply(matrices(a, rows, inner), matrices(b, inner, columns));
  return {reshape(product, joined(sizes_of(a, batch + rows), sizes_of(b, columns))), batch + rows + columns};
}

constexpr std::string_view ellipsis = "...";

// A letter is its own label. The `hidden` axes under an ellipsis are -hidden to -1, so that they line up from
// the right.
Integers labels_of(std::string_view subscripts, int64_t hidden) {
  Integers labels;
  const size_t dots = subscripts.find(ellipsis);
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const char letter = subscripts[i];
    if (i == dots) {
      for (int64_t label = -hidden; label < 0; ++label) labels.push_back(label);
      i += ellipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      fail("einsum: the subscripts {} may hold only letters and one '...'", quoted(subscripts));
    }
  }
  return labels;
}

// The ellipsis, then the letters that appear once, in order.
Integers implied_result(const Integers& all, int64_t hidden) {
  Integers once = all;
  std::erase_if(once, [&](int64_t label) { return label < 0 || std::ranges::count(all, label) > 1; });
  std::ranges::sort(once);
  return labels_of(ellipsis, hidden) + once;
}

}  // namespace

Value broadcast_matmul(std::string_view op, Value a, Value b) {
  require_one_dtype(op, {a, b});
  if (rank(a) == 0 || rank(b) == 0 || size(a, -1) != size(b, rank(b) == 1 ? -1 : -2)) {
    fail("{}: shapes {} and {} cannot be multiplied; they must be [..., m, k] or [k], and [..., k, n] or [k]",
         op, to_string(a.shape()), to_string(b.shape()));
  }
  const Dim depth = size(a, -1);
  if (rank(b) == 1) return reshape(broadcast_matmul(op, a, reshape(b, {depth, 1})), Shape(leading(a, 1)));
  if (rank(b) == 2) {  // one tall product, not many
    const Value rows = reshape(a, {product_of(leading(a, 1)), depth});
    return reshape(multiply(rows, b), joined(leading(a, 1), {size(b, -1)}));
  }
  if (rank(a) == 1) return reshape_last(broadcast_matmul(op, reshape(a, {1, depth}), b), 2, {size(b, -1)});
  const Shape batch = broadcast_shapes(Shape(leading(a, 2)), Shape(leading(b, 2)), op);
  const auto batched = [&](Value x) {
    return broadcast(x, joined({batch.dims().begin(), batch.dims().end()}, trailing(x, 2)));
  };
  return multiply(batched(a), batched(b));
}

Value contract(std::string_view op, std::vector<Term> terms, const Integers& result) {
  for (Term& term : terms) {
    require_one_dtype(op, {terms[0].x, term.x});
    term = without_repeats(op, term);
  }
  drop_stretched_axes(op, terms);
  const auto needed_after = [&](size_t place) {
    Integers needed = result;
    while (++place < terms.size()) needed = needed + terms[place].labels;
    return needed;
  };
  Term total = summed_to(terms[0], needed_after(0));
  for (size_t next = 1; next < terms.size(); ++next) {
    const Integers needed = needed_after(next);
    total = contract_pair(total, summed_to(terms[next], needed + total.labels), needed);
  }
  return arranged(total, result);
}

Value einsum(std::string_view equation, const Values& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view rest = std::string_view(text).substr(0, arrow);
  if (const auto count = std::ranges::count(rest, ',') + 1; count != std::ssize(operands))
    fail("einsum: the equation {} is for {} operands, but {} were given", quoted(equation), count,
         operands.size());
  std::vector<Term> terms;
  Integers all;
  int64_t most_hidden = 0;
  for (const Value x : operands) {
    const std::string_view subscripts = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(subscripts.size() + 1, rest.size()));
    const int64_t hidden = static_cast<int64_t>(rank(x)) - std::ssize(labels_of(subscripts, 0));
    terms.push_back({x, labels_of(subscripts, hidden)});
    if (terms.back().labels.size() != rank(x))
      fail("einsum: the subscripts {} do not fit shape {}", quoted(subscripts), to_string(x.shape()));
    most_hidden = std::max(most_hidden, hidden);
    all = all + terms.back().labels;
  }
  if (arrow == std::string::npos) return contract("einsum", terms, implied_result(all, most_hidden));
  const Integers result = labels_of(text.substr(arrow + 2), most_hidden);
  for (const int64_t label : result) {
    if (!has(all, label) || std::ranges::count(result, label) > 1) {
      fail("einsum: the result's subscript '{}' must appear there once, and in some operand",
           static_cast<char>(label));
    }
  }
  return contract("einsum", terms, result);
}

}  // namespace prim::networks
