#include "ops_arguments.h"

#include <nanobind/stl/string_view.h>

#include "symbolic.h"

namespace prim::python {
namespace {

bool is_operand(PyObject* object) { return is_symbol(object) || is_array(object); }

bool holds_operands(PyObject* object) {
  return is_sequence(object) && std::ranges::any_of(items_of(object), is_operand);
}

bool takes_list(const AttributeSpec& spec) {
  return std::holds_alternative<std::vector<int64_t>>(spec.fallback) ||
         std::holds_alternative<Shape>(spec.fallback);
}

bool takes_bool(const AttributeSpec& spec) { return std::holds_alternative<bool>(spec.fallback); }

class Sorter {
 public:
  Sorter(Arguments& sorted, const Op& op, std::string_view name)
      : sorted_(sorted), op_(op), name_(name), repeats_(!op.inputs.empty() && op.inputs.back().repeats) {
    sorted.operands.resize(op.inputs.size() - (repeats_ ? 1 : 0));
    std::fill_n(sorted.operands.data(), sorted.operands.size(), nullptr);
  }

  void take_positional(std::span<PyObject* const> values) {
    size_t place = 0;
    size_t attribute = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (repeats_ && holds_operands(values[i])) {
        set_input(op_.inputs.size() - 1, values[i]);
      } else if (fills_input(place, values.subspan(i))) {
        set_input(std::min(place++, op_.inputs.size() - 1), values[i]);
      } else if (const AttributeSpec* later = later_attribute(attribute, values[i])) {
        set_attribute(*later, values[i]);
      } else if (attribute < op_.attributes.size()) {
        set_attribute(op_.attributes[attribute++], values[i]);
      } else {
        misuse("takes at most {} inputs and {} attributes, but got {} arguments", op_.inputs.size(),
               op_.attributes.size(), values.size());
      }
    }
  }

  void take_keyword(std::string_view keyword, PyObject* value) {
    const std::optional<size_t> place = place_of(keyword);
    place ? set_input(*place, value) : set_attribute(attribute_spec(op_, keyword), value);
  }

  void finish() {
    auto& operands = sorted_.operands;
    const auto given = [&](size_t i) {
      return i < operands.size() && operands[i] != nullptr && operands[i] != Py_None;
    };
    for (size_t i = 0; i < op_.inputs.size() && !op_.inputs[i].optional; ++i) {
      if (!given(i)) misuse("{} is missing", op_.inputs[i].name);
    }
    while (operands.size() > 0 && !given(operands.size() - 1)) operands.resize(operands.size() - 1);
    std::replace(operands.begin(), operands.end(), static_cast<PyObject*>(nullptr), Py_None);
  }

 private:
  template <class... Args>
  [[noreturn]] void misuse(fmt::format_string<Args...> format, Args&&... args) const {
    throw nb::type_error(
        fmt::format("{}: {}", name_, fmt::format(format, std::forward<Args>(args)...)).c_str());
  }

  bool fills_input(size_t place, std::span<PyObject* const> rest) const {
    if (place >= op_.inputs.size() && !repeats_) return false;
    const Input& input = op_.input(place);
    if (!input.repeats && op_.attributes.empty()) return true;
    PyObject* value = rest[0];
    if (is_operand(value)) return true;
    if (input.repeats || PyUnicode_Check(value)) return false;
    if (input.optional) return value == Py_None;
    const auto arrays = static_cast<size_t>(std::ranges::count_if(rest, is_operand));
    return !input.boolean && !input.dtype && place + arrays < op_.required_inputs();
  }

  // A list that comes where none is taken is for the next attribute that takes one: layer_norm(x, shape).
  // Likewise a bool that comes where a list is taken: var(x, False).
  const AttributeSpec* later_attribute(size_t attribute, PyObject* value) const {
    if (attribute >= op_.attributes.size()) return nullptr;
    const std::span<const AttributeSpec> rest = std::span(op_.attributes).subspan(attribute);
    auto found = rest.end();
    if (is_sequence(value)) found = std::ranges::find_if(rest, takes_list);
    if (PyBool_Check(value) && takes_list(rest[0])) found = std::ranges::find_if(rest, takes_bool);
    return found == rest.begin() || found == rest.end() ? nullptr : &*found;
  }

  // PyTorch calls the first input `input` and the second `other`. Paddle calls them `x` and `y`.
  std::optional<size_t> place_of(std::string_view keyword) const {
    const auto input = std::ranges::find(op_.inputs, keyword, &Input::name);
    if (input != op_.inputs.end()) return input - op_.inputs.begin();
    if (op_.inputs.empty() || op_.inputs[0].boolean || find_attribute(op_, keyword) != nullptr) return {};
    if (keyword == "input" || keyword == "x") return 0;
    if ((keyword == "other" || keyword == "y") && op_.required_inputs() == 2) return 1;
    return {};
  }

  void set_input(size_t place, PyObject* value) {
    if (!op_.inputs[place].repeats) {
      if (std::exchange(sorted_.operands[place], value) != nullptr)
        misuse("{} is given twice", op_.inputs[place].name);
    } else if (is_sequence(value)) {
      for (PyObject* item : items_of(value)) sorted_.operands.push_back(item);
    } else {
      sorted_.operands.push_back(value);
    }
  }

  // Text that is given for an attribute of numbers is meant for the text attribute named after it, if there
  // is one: padding="same" sets padding_algorithm.
  const AttributeSpec& meant(const AttributeSpec& named, PyObject* value) const {
    const auto is_text = [](const AttributeSpec& spec) {
      return std::holds_alternative<std::string>(spec.fallback);
    };
    if (!PyUnicode_Check(value) || is_text(named)) return named;
    const auto found = std::ranges::find_if(op_.attributes, [&](const AttributeSpec& spec) {
      return is_text(spec) && spec.name.starts_with(named.name + "_");
    });
    return found == op_.attributes.end() ? named : *found;
  }

  void set_attribute(const AttributeSpec& named, PyObject* value) {
    const AttributeSpec& spec = meant(named, value);
    if (sorted_.attributes.find(spec.name) != nullptr) misuse("{} is given twice", spec.name);
    if (PyBool_Check(value) && takes_list(spec)) misuse("{} takes integers, not a bool", spec.name);
    if (value != Py_None) sorted_.attributes.set(spec.name, attribute_from(op_, spec, value));
  }

  Arguments& sorted_;
  const Op& op_;
  std::string_view name_;
  bool repeats_;
};

}  // namespace

Arguments::Arguments(const Op& op, std::string_view name, bool takes_out,
                     std::span<PyObject* const> positional, PyObject* keywords) {
  // The commonest call of all needs no sorting.
  if (keywords == nullptr && positional.size() == 1 && op.inputs.size() == 1 && !op.inputs[0].repeats &&
      op.attributes.empty() && positional[0] != Py_None) {
    operands.push_back(positional[0]);
    return;
  }
  Sorter sorter(*this, op, name);
  sorter.take_positional(positional);
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto keyword = nb::cast<std::string_view>(nb::handle(PyTuple_GET_ITEM(keywords, i)));
    PyObject* value = positional.data()[positional.size() + i];
    if (takes_out && keyword == "out") {
      out = value == Py_None ? nullptr : value;
    } else {
      sorter.take_keyword(keyword, value);
    }
  }
  sorter.finish();
}

}  // namespace prim::python
