// Ops and operators on arrays.
#include "prim/backends/eager/function.h"
#include "prim/backends/eager/tape.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace eager {
namespace {

struct Operands {
  Operands(const Function& function, std::initializer_list<Term> terms, std::span<const Array> repeated) {
    const auto is_absent = [](const Term& term) { return term.array != nullptr && !term.array->exists(); };
    size_t count = terms.size() + repeated.size();
    const Op& op = function.op();
    if (op.inputs.empty() && count > 0) fail("{}: takes no inputs", op.name);
    const auto term_at = [&](size_t i) {
      return i < terms.size() ? terms.begin()[i] : repeated[i - terms.size()];
    };
    while (count > 0 && count <= terms.size() && is_absent(term_at(count - 1)) &&
           op.input(count - 1).optional)
      --count;
    arrays.reserve(count);
    tensors.reserve(count);
    for (size_t place = 0; place < count; ++place) {
      const Term term = term_at(place);
      if (term.array == nullptr || is_absent(term)) {
        numbers.push_back(
            {place, term.array == nullptr ? term.number : function.stand_in(place), term.is_integer});
      } else {
        arrays.push_back(term.array);
        tensors.push_back(term.array->tensor());
      }
    }
  }

  std::vector<const Array*> arrays;
  std::vector<Tensor> tensors;
  std::vector<Number> numbers;
};

}  // namespace

Arrays apply(const Function& function, std::initializer_list<Term> terms, const Attributes& attributes,
             std::span<const Array> repeated) {
  const auto [arrays, tensors, numbers] = Operands(function, terms, repeated);
  return run_recorded(function.program(tensors, numbers, attributes, false), arrays, tensors);
}

Array apply_in_place(const Function& function, std::initializer_list<Term> terms,
                     const Attributes& attributes, std::span<const Array> repeated) {
  const auto [arrays, tensors, numbers] = Operands(function, terms, repeated);
  overwrite_recorded(function.op(), function.program(tensors, numbers, attributes, true), arrays, tensors);
  return *arrays[0];
}

}  // namespace eager

namespace {

template <Primitive primitive>
const eager::Function& function_of() {
  static const eager::Function& found =
      eager::function(builtin_catalogue().primitive(static_cast<int>(primitive)).name);
  return found;
}

}  // namespace

using eager::Term;

Array operator+(Term a, Term b) { return eager::apply(function_of<Primitive::add>(), {a, b})[0]; }
Array operator-(Term a, Term b) { return eager::apply(function_of<Primitive::sub>(), {a, b})[0]; }
Array operator*(Term a, Term b) { return eager::apply(function_of<Primitive::mul>(), {a, b})[0]; }
Array operator/(Term a, Term b) { return eager::apply(function_of<Primitive::div>(), {a, b})[0]; }
Array operator-(const Array& x) { return eager::apply(function_of<Primitive::neg>(), {x})[0]; }
Array operator<(Term a, Term b) { return eager::apply(function_of<Primitive::lt>(), {a, b})[0]; }
Array operator<=(Term a, Term b) { return eager::apply(function_of<Primitive::le>(), {a, b})[0]; }

Array operator+=(const Array& a, Term b) { return apply_in_place(function_of<Primitive::add>(), {a, b}); }
Array operator-=(const Array& a, Term b) { return apply_in_place(function_of<Primitive::sub>(), {a, b}); }
Array operator*=(const Array& a, Term b) { return apply_in_place(function_of<Primitive::mul>(), {a, b}); }
Array operator/=(const Array& a, Term b) { return apply_in_place(function_of<Primitive::div>(), {a, b}); }

}  // namespace prim
