#include <algorithm>
#include <cmath>

#include "prim/checker/embedded.h"
#include "prim/checker/rules/rules.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

Tensor parse_tensor(std::string_view text, bool as_row) {
  std::vector<double> values;
  for (const std::string& word : split(text, ' ')) values.push_back(parse_number(word, "a known value"));
  return Tensor::of(DType::f64, as_row ? Extents{1, std::ssize(values)} : Extents{std::ssize(values)},
                    values);
}

// "beta=2, threshold=20", completed with the defaults.
Attributes parse_attributes(const Op& op, std::string_view text) {
  Attributes attributes;
  for (const std::string& assignment : split(text, ' ')) {
    if (assignment.empty()) continue;
    auto [name, value] = split_assignment(assignment, "a known value's attribute");
    if (value.ends_with(',')) value.pop_back();
    attributes.set(name, parse_attribute(op, attribute_spec(op, name), value));
  }
  return complete_attributes(op, attributes, DType::f64);
}

}  // namespace

// A line of the table is: op | attributes | each input | the result.
void check_known_values(Result& result, const Problem& forward) {
  constexpr double agreement = 0x1p-51;
  for (const std::string& line : split(embedded::known_values, '\n')) {
    if (!line.starts_with(forward.op.name + " |")) continue;
    const std::vector<std::string> fields = split(line, '|');
    if (!(parse_attributes(forward.op, fields[1]) == forward.attributes)) continue;
    std::vector<Tensor> inputs;
    for (const Port& port : forward.inputs) {
      inputs.push_back(
          parse_tensor(fields.at(2 + inputs.size()), forward.form == Form::rowwise && !port.per_column));
    }
    Reference reference(forward.graph(Quantity::value), 4 * mpfr_bits);
    reference.run(inputs);
    const std::vector<double> got = reference.rounded_output(0);
    const std::vector<double> known = parse_tensor(fields.back(), false).values();
    for (size_t i = 0; i < known.size(); ++i) {
      ++result.inputs_checked;
      if (got[i] == known[i] || std::abs(got[i] - known[i]) <= agreement * std::abs(known[i])) continue;
      if (result.findings.empty()) {
        Sample sample{{}, "y", {}, got[i], known[i], agreement * std::abs(known[i])};
        for (size_t port = 0; port < inputs.size(); ++port)
          sample.inputs.emplace_back(forward.inputs[port].name, inputs[port].values()[i]);
        result.findings.push_back(
            {.symptom = Symptom::wrong_rule, .probe = "known_values", .sample = std::move(sample)});
      }
      ++result.findings[0].count;
    }
  }
}

}  // namespace prim
