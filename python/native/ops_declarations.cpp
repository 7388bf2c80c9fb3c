#include "ops_declarations.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "prim/backends/eager/function.h"
#include "prim/checker/behaviour.h"
#include "prim/vjp/derivatives.h"

namespace prim::python {
namespace {

nb::object object_of(const Attribute& attribute) {
  return std::visit(
      [&]<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, Shape>) {
          return tuple_of(value.evaluate({}));
        } else if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
          return nb::tuple(nb::cast(value));
        } else if constexpr (std::is_same_v<T, DType>) {
          return nb::cast(to_string(attribute));
        } else if constexpr (std::is_same_v<T, Real>) {
          return nb::cast(value.to_double());
        } else {
          return nb::cast(value);
        }
      },
      attribute);
}

nb::list inputs_where(const Op& op, const std::function<bool(const Input&)>& test) {
  nb::list names;
  for (const Input& input : op.inputs) {
    if (test(input)) names.append(input.name);
  }
  return names;
}

void add_attributes(const Op& op, nb::dict& declared) {
  nb::dict defaults, aliases, choices, kinds;
  for (const AttributeSpec& spec : op.attributes) {
    const char* name = spec.name.c_str();
    const nb::object fallback = object_of(spec.fallback);
    defaults[name] = spec.fallback_for != nullptr ? nb::none() : fallback;
    aliases[name] = spec.aliases;
    kinds[name] = std::holds_alternative<DType>(spec.fallback) ? nb::str("dtype") : nb::inst_name(fallback);
    if (!std::holds_alternative<std::string>(spec.fallback) || spec.trials.empty()) continue;
    std::vector<std::string> words{to_string(spec.fallback)};
    for (const Attribute& trial : spec.trials) words.push_back(to_string(trial));
    choices[name] = words;
  }
  declared["attributes"] = defaults;
  declared["attribute_aliases"] = aliases;
  declared["attribute_kinds"] = kinds;
  declared["choices"] = choices;
}

nb::dict declaration_of(const Op& op) {
  nb::dict declared;
  declared["name"] = op.name;
  declared["aliases"] = op.aliases;
  declared["summary"] = op.summary;
  declared["notes"] = op.notes;
  declared["primitive"] = op.is_primitive();
  declared["form"] = std::array{"elementwise", "rowwise", "general"}.at(static_cast<size_t>(op.form));
  declared["inputs"] = inputs_where(op, [](const Input&) { return true; });
  declared["optional"] = inputs_where(op, &Input::optional);
  declared["repeated"] = inputs_where(op, &Input::repeats);
  nb::dict dtypes, domains;
  for (const Input& input : op.inputs) {
    domains[input.name.c_str()] = nb::make_tuple(input.domain.low, input.domain.high);
    if (input.boolean || input.dtype)
      dtypes[input.name.c_str()] = std::string(name_of(input.dtype.value_or(DType::boolean)));
  }
  declared["dtypes"] = dtypes;
  declared["domains"] = domains;
  declared["results"] = op.results;
  declared["in_place"] = !op.inputs.empty() && op.runs_in_place();
  declared["fused"] = find_kernel(op.kernel_name(), Device::cpu) != nullptr;
  declared["ulps"] = op.contract.ulps;
  declared["exact_inputs"] = op.contract.exact_inputs;
  declared["floor"] = op.contract.floor != Floor::none;
  add_attributes(op, declared);
  return declared;
}

nb::tuple profile(const std::string& name, size_t input) {
  const Profile found = profile_of(builtin_catalogue(), builtin_catalogue().at(name), input);
  const auto triple = [](const Profile::Point& point) {
    return nb::make_tuple(point.x, point.value, point.slope);
  };
  nb::list specials, kinks;
  for (const Profile::Point& point : found.specials) specials.append(triple(point));
  for (const auto& [below, at, above] : found.kinks)
    kinks.append(nb::make_tuple(triple(below), triple(at), triple(above)));
  return nb::make_tuple(specials, kinks);
}

}  // namespace

void bind_declarations(nb::module_& module) {
  module.def("profile", profile);
  module.def("result_on_row", [](const std::string& name, const std::vector<double>& row) {
    return result_on_row(builtin_catalogue(), builtin_catalogue().at(name), row);
  });
  module.def("declaration",
             [](const std::string& name) { return declaration_of(builtin_catalogue().at(name)); });
  module.def("declarations", [] {
    nb::list all;
    for (const Op* op : builtin_catalogue().listed()) all.append(declaration_of(*op));
    return all;
  });
  module.def("signatures", [] {
    nb::list all;
    for (const eager::Function& function : eager::functions()) all.append(declaration_of(function.op()));
    return all;
  });
  module.def("has_results_flag",
             [](const std::string& name) { return eager::function(name).results_flag() != nullptr; });
  module.def("gives_list", [](const std::string& name) { return eager::function(name).gives_list(); });
}

}  // namespace prim::python
