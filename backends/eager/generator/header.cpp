// Writes <prim/eager.h>, with a function for each name of each op, to the path that it is given. A file that
// is already right is left alone, so that nothing is compiled again.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <sstream>

#include "prim/backends/eager/function.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

std::string identifier(const std::string& name) {
  constexpr std::array keywords{"and", "bool", "char",   "default",  "double", "float", "int", "long", "new",
                                "not", "or",   "signed", "unsigned", "short",  "case",  "xor", "class"};
  return std::ranges::count(keywords, name) != 0 ? name + "_value" : name;
}

std::string literal(double number) {
  if (std::isinf(number)) return number < 0 ? "-HUGE_VAL" : "HUGE_VAL";
  return fmt::format("{}", number);
}

// An attribute as a parameter, and the expression that makes an Attribute of `{}`.
struct Spelling {
  std::string type;
  std::string fallback;
  std::string attribute = "{}";
};

Spelling spelling_of(const Attribute& fallback) {
  const std::string text = to_string(fallback);
  const auto braced = [&] { return "{" + text.substr(1, text.size() - 2) + "}"; };
  return std::visit(
      [&]<class T>(const T& value) -> Spelling {
        if constexpr (std::is_same_v<T, bool>) {
          return {"bool", text};
        } else if constexpr (std::is_same_v<T, int64_t>) {
          return {"int64_t", value == INT64_MIN ? "INT64_MIN" : text};
        } else if constexpr (std::is_same_v<T, double>) {
          return {"double", literal(value)};
        } else if constexpr (std::is_same_v<T, Real>) {
          return {"double", literal(value.to_double()), "Real({})"};
        } else if constexpr (std::is_same_v<T, std::string>) {
          return {"std::string", "\"" + text + "\""};
        } else if constexpr (std::is_same_v<T, DType>) {
          return {"DType", value == DType::boolean ? "DType::boolean" : "DType::" + text};
        } else if constexpr (std::is_same_v<T, Shape>) {
          return {"Extents", braced(), "Shape::of({})"};
        } else {
          return {"eager::Integers", braced(), "{}.items"};
        }
      },
      fallback);
}

// A flag that asks for further results changes the function's type, so it is no parameter: with
// return_indices, NAME is NAME_with_indices.
enum class Variant : uint8_t { plain, in_place, flagged };

std::string definition(const eager::Function& function, std::string name, Variant variant) {
  const bool in_place = variant == Variant::in_place;
  const Op& op = function.op();
  std::vector<std::string> parameters, terms;
  std::string repeated;
  for (const Input& input : op.inputs) {
    const std::string own = identifier(input.name);
    const bool takes_number = op.form == Form::elementwise && op.inputs.size() > 1 && !input.boolean &&
                              !(in_place && parameters.empty());
    const char* type = input.repeats ? "const Arrays&" : takes_number ? "eager::Term" : "const Array&";
    const char* fallback = !input.optional ? "" : input.repeats ? " = {}" : " = Array()";
    parameters.push_back(fmt::format("{} {}{}", type, own, fallback));
    if (input.repeats) {
      repeated = ", " + own;
    } else {
      terms.push_back(own);
    }
  }
  std::string settings;
  for (const AttributeSpec& spec : op.attributes) {
    if (&spec == function.results_flag()) {
      if (variant != Variant::flagged) continue;
      settings += fmt::format("  attributes_.set(\"{}\", true);\n", spec.name);
      name += "_with" + spec.name.substr(spec.name.find('_'));
      continue;
    }
    const std::string own = identifier(spec.name);
    const auto [type, fallback, attribute] = spelling_of(spec.fallback);
    const bool by_dtype = spec.fallback_for != nullptr;
    parameters.push_back(by_dtype ? fmt::format("const std::optional<{}>& {} = {{}}", type, own)
                                  : fmt::format("const {}& {} = {}", type, own, fallback));
    settings +=
        fmt::format("  {}attributes_.set(\"{}\", {});\n", by_dtype ? "if (" + own + ") " : "", spec.name,
                    fmt::format(fmt::runtime(attribute), by_dtype ? "(*" + own + ")" : own));
  }

  const std::string call = fmt::format("eager::apply{}(function_, {{{}}}, attributes_{})",
                                       in_place ? "_in_place" : "", join(terms, ", "), repeated);
  std::string type = "Array";
  std::string result = in_place ? call : call + "[0]";
  if (function.gives_list() || variant == Variant::flagged) {
    type = "Arrays";
    result = call;
  } else if (op.results.size() > 1) {
    type = fmt::format("std::array<Array, {}>", op.results.size());
    result = fmt::format("eager::fixed<{}>({})", op.results.size(), call);
  }
  return fmt::format(
      "inline {} {}{}({}) {{\n  static const eager::Function& function_ = eager::function(\"{}\");\n"
      "  Attributes attributes_;\n{}  return {};\n}}\n",
      type, identifier(name), in_place ? "_" : "", join(parameters, ", "), op.name, settings, result);
}

std::string header() {
  std::string text = R"(// Generated from the ops' declarations.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "prim/backends/eager/array.h"
#include "prim/ir/error.h"

namespace prim::eager {

template <size_t count>
std::array<Array, count> fixed(const Arrays& results) {
  std::array<Array, count> spread;
  std::copy_n(results.begin(), std::min(count, results.size()), spread.begin());
  return spread;
}

}  // namespace prim::eager

namespace prim {
)";
  for (const eager::Function& function : eager::functions()) {
    std::vector<std::string> names = function.op().aliases;
    names.insert(names.begin(), function.op().name);
    text += fmt::format("\n// {}.\n", function.op().summary);
    for (const std::string& name : names) {
      text += definition(function, name, Variant::plain);
      if (function.results_flag() != nullptr) text += definition(function, name, Variant::flagged);
      if (function.runs_in_place()) text += definition(function, name, Variant::in_place);
    }
  }
  return text + "\n}  // namespace prim\n";
}

void write_if_different(const std::string& path, const std::string& text) {
  std::ostringstream old;
  old << std::ifstream(path).rdbuf();
  if (old.str() != text && !(std::ofstream(path) << text << std::flush)) fail("cannot write {}", path);
}

}  // namespace
}  // namespace prim

int main(int count, char** arguments) try {
  if (count != 2) prim::fail("usage: {} HEADER", arguments[0]);
  prim::write_if_different(arguments[1], prim::header());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
