#include <charconv>
#include <cmath>
#include <unordered_map>

#include "prim/formats/dims.h"
#include "prim/formats/program/format.h"
#include "prim/ir/text.h"
#include "prim/primitives/control_flow.h"

namespace prim {
namespace program {
namespace {

using json::View;

// Runs `read`, and has any Error that it throws say where in the document it arose.
template <class Read>
decltype(auto) at(View place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    const std::string path = place.path();
    throw std::string_view(error.what()).starts_with(path) ? error : Error(path + ": " + error.what());
  }
}

std::string bytes_of(View view) {
  if (!view.is_object()) return std::string(view.text());
  view.allow_only({"hex"});
  const std::string_view hex = view["hex"].text();
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    uint8_t byte = 0;
    if (i + 1 == hex.size() || std::from_chars(&hex[i], &hex[i] + 2, byte, 16).ptr != &hex[i] + 2)
      view.refuse("must be pairs of hexadecimal digits");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

double number_of(View view) { return view.is_text() ? parse_number(view.text(), "it") : view.number(); }

Real real_of(View view) {
  if (!view.is_object()) return number_of(view);
  view.allow_only({"numerator", "denominator", "two", "pi", "ln2", "ln10"});
  Real real = number_of(view["numerator"]);
  if (const auto denominator = view.find("denominator")) real = real / number_of(*denominator);
  for (size_t base = 0; base < base_names.size(); ++base) {
    const auto exponent = view.find(base_names[base]);
    if (!exponent) continue;
    const double halves = 2 * exponent->number();
    if (halves != std::floor(halves) || std::abs(halves) > 4096)
      exponent->refuse("must be a multiple of 0.5, and at most 2048 in size");
    real = real * Real::power(static_cast<Real::Base>(base), static_cast<int>(halves));
  }
  return real;
}

Attribute attribute_of(View view, const Attribute& like) {
  return std::visit(
      [&]<class T>(const T& /*like*/) -> Attribute {
        if constexpr (std::is_same_v<T, bool>) return view.boolean();
        if constexpr (std::is_same_v<T, int64_t>) return view.integer();
        if constexpr (std::is_same_v<T, double>) return number_of(view);
        if constexpr (std::is_same_v<T, std::string>) return bytes_of(view);
        if constexpr (std::is_same_v<T, std::vector<int64_t>>) return view.integers();
        if constexpr (std::is_same_v<T, DType>) return parse_dtype(view.text());
        if constexpr (std::is_same_v<T, Real>) return real_of(view);
        std::vector<Dim> dims;
        for (const View dim : view.list())
          dims.push_back(dim.is_text() ? dim_from_text(dim.text()) : dim.integer());
        return Shape(std::move(dims));
      },
      like);
}

// "f32[n, min(m, 4)]"
TensorType parse_type(std::string_view text) {
  const size_t open = text.find('[');
  if (open == std::string_view::npos || !text.ends_with(']'))
    fail("{} is not a type such as 'f32[n,4]'", prim::quoted(text));
  std::vector<Dim> dims;
  int depth = 0;
  for (size_t i = open + 1, start = i; i < text.size() && open + 2 < text.size(); ++i) {
    depth += (text[i] == '(' ? 1 : 0) - (text[i] == ')' ? 1 : 0);
    if (i + 1 < text.size() && (text[i] != ',' || depth != 0)) continue;
    if (dims.size() == max_rank) fail("a tensor may have at most {} axes", max_rank);
    dims.push_back(dim_from_text(text.substr(start, i - start)));
    start = i + 1;
  }
  TensorType type{parse_dtype(text.substr(0, open)), Shape(std::move(dims))};
  if (const auto count = type.shape.count().as_constant()) byte_count(type.dtype, {*count});
  return type;
}

class Reader {
 public:
  explicit Reader(const Tensors& parameters) : parameters_(parameters) {}

  Model run(View document) && {
    document.allow_only({"format", "version", "metadata", "parameter_files", "functions", "opaque_ops"});
    if (const auto metadata = document.find("metadata")) {
      for (const auto& [key, value] : metadata->members()) model_.metadata.emplace(key, bytes_of(value));
    }
    if (const auto listed = document.find("opaque_ops")) {
      for (const View op : listed->list()) add_opaque(op);
    }
    for (const View view : document["functions"].list()) model_.functions.push_back(function(view));
    for (const std::string& name : given_) {
      if (model_.parameters.contains(name)) fail("{} is both an input and a parameter", prim::quoted(name));
    }
    verify_names(model_);
    return std::move(model_);
  }

 private:
  // The values that a node may read, by their ids in the file.
  using Scope = std::unordered_map<int64_t, Value>;

  void add_opaque(View view) {
    view.allow_only({"format", "name", "reason", "bytes", "types"});
    Opaque op{bytes_of(view["format"]), bytes_of(view["name"]), bytes_of(view["reason"]),
              bytes_of(view["bytes"])};
    for (const View result : view["types"].list()) op.results.push_back(type(result));
    opaque_.push_back(&model_.add_opaque(std::move(op)));
  }

  ModelFunction function(View view) {
    view.allow_only({"name", "inputs", "nodes", "outputs", "output_names"});
    ModelFunction function{bytes_of(view["name"]), graph(view, 0)};
    for (const View name : view["output_names"].list()) function.output_names.push_back(bytes_of(name));
    for (const View input : view["inputs"].list()) {
      std::string name = bytes_of(input["name"]);
      if (const auto marked = input.find("parameter"); !marked || !marked->boolean()) {
        given_.push_back(std::move(name));
        continue;
      }
      const auto held = parameters_.find(name);
      if (held == parameters_.end()) fail("no parameter file has the parameter {}", prim::quoted(name));
      model_.parameters.insert(*held);
    }
    return function;
  }

  const TensorType& type(View view) {
    auto known = types_.find(view.text());
    if (known == types_.end())
      known = types_.emplace(view.text(), at(view, [&] { return parse_type(view.text()); })).first;
    return known->second;
  }

  static void define(Scope& scope, View id, Value value) {
    if (!scope.emplace(id.integer(), value).second)
      id.refuse(fmt::format("defines the value {} a second time", id.integer()));
  }

  static Values lookup(const Scope& scope, View ids) {
    Values values;
    for (const View id : ids.list()) {
      const auto found = scope.find(id.integer());
      if (found == scope.end()) {
        id.refuse(fmt::format(
            "is the value {}, which nothing in reach has defined before it; a program may have no cycle",
            id.integer()));
      }
      values.push_back(found->second);
    }
    return values;
  }

  Graph graph(View view, size_t depth) {
    if (depth > limits::region_depth) fail("its regions are nested more than {} deep", limits::region_depth);
    Builder builder(*model_.catalogue);
    Scope scope;
    for (const View input : view["inputs"].list()) {
      depth == 0 ? input.allow_only({"id", "name", "type", "parameter"})
                 : input.allow_only({"id", "name", "type"});
      define(scope, input["id"], builder.input(bytes_of(input["name"]), type(input["type"])));
    }
    for (const View each : view["nodes"].list()) node(each, builder, scope, depth, true);
    return std::move(builder).finish(lookup(scope, view["outputs"]));
  }

  const Op& op_of(View view) const {
    const auto opaque = view.find("opaque");
    if (!opaque) return model_.catalogue->at(view["op"].text());
    if (view.find("op") || opaque->integer() < 0 || opaque->integer() >= std::ssize(opaque_))
      view.refuse("must have either 'op', or in 'opaque' a place in opaque_ops");
    return *opaque_[opaque->integer()];
  }

  void node(View view, Builder& builder, Scope& scope, size_t depth, bool may_be_lowered) {
    view.allow_only({"op", "opaque", "in", "out", "types", "attributes", "regions", "lowered"});
    Node made{at(view, [&] { return &op_of(view); })};
    if (const auto attributes = view.find("attributes")) {
      for (const auto& member : attributes->members()) {
        at(member.second, [&] {
          const AttributeSpec& spec = attribute_spec(*made.op, member.first);
          if (made.attributes.find(spec.name) != nullptr) fail("{} is given twice", spec.name);
          made.attributes.set(spec.name, attribute_of(member.second, spec.fallback));
        });
      }
    }
    const auto lowered = view.find("lowered");
    if (lowered && (!may_be_lowered || is_control_flow(*made.op))) view.refuse("cannot have 'lowered'");
    if (const auto regions = view.find("regions")) {
      if (!is_control_flow(*made.op)) view.refuse("has regions, which only 'if' and 'while' take");
      for (const View region : regions->list()) {
        region.allow_only({"inputs", "nodes", "outputs"});
        made.regions.push_back(std::make_shared<const Graph>(graph(region, depth + 1)));
      }
    }
    const Values operands = lookup(scope, view["in"]);
    const Values results = lowered ? origin(view, std::move(made), builder, operands, depth) : at(view, [&] {
      return builder.emit(*made.op, operands, made.attributes, std::move(made.regions));
    });
    const std::vector<View> ids = view["out"].list(), types = view["types"].list();
    if (ids.size() != results.size() || types.size() != results.size())
      view.refuse(fmt::format("must have {} each in 'out' and 'types'", results.size()));
    for (size_t i = 0; i < ids.size(); ++i) {
      if (type(types[i]) != builder.graph().types[results[i].id()])
        types[i].refuse(
            fmt::format("is {}, but the op gives {}", types[i].text(), to_string(results[i].type())));
      define(scope, ids[i], results[i]);
    }
  }

  // The lowering sees the composite's operands alone, and the rest of the graph its results alone.
  Values origin(View view, Node composite, Builder& builder, const Values& operands, size_t depth) {
    Scope inner;
    std::vector<TensorType> types;
    for (const View id : view["in"].list()) {
      inner.emplace(id.integer(), operands[types.size()]);
      types.push_back(operands[types.size()].type());
    }
    const size_t first = builder.graph().nodes.size(), first_value = builder.graph().types.size();
    for (const View part : view["lowered"].list()) node(part, builder, inner, depth, false);
    const Values results = lookup(inner, view["out"]);
    const std::vector<TensorType> expected = at(view, [&] {
      composite.attributes = complete_attributes(*composite.op, composite.attributes,
                                                 types.empty() ? DType::f32 : types[0].dtype);
      return result_types({*model_.catalogue, *composite.op, types, composite.attributes, {}});
    });
    const auto is_old = [&](Value result) { return result.id() < first_value; };
    if (results.empty() || std::ranges::any_of(results, is_old) ||
        !std::ranges::equal(results, expected, {}, &Value::type))
      view.refuse("has a lowering that does not give results of the op's types");
    builder.note_origin(composite, operands, results, first);
    return results;
  }

  const Tensors& parameters_;
  Model model_;
  std::vector<const Op*> opaque_;
  std::vector<std::string> given_;  // the inputs that are not parameters
  std::unordered_map<std::string_view, TensorType> types_;
};

void require_format(View document) {
  if (document["format"].text() != format_name)
    fail("its format is {}, not '{}'", prim::quoted(document["format"].text()), format_name);
  const int64_t found = document["version"].integer();
  if (found < 1) fail("its version must be at least 1");
  if (found > version)
    fail("it has version {}, and this primcheck reads up to {}; use a newer one", found, version);
}

}  // namespace

std::vector<ParameterFile> parameter_files(View document) {
  require_format(document);
  std::vector<ParameterFile> files;
  const auto listed = document.find("parameter_files");
  for (const View file : listed ? listed->list() : std::vector<View>()) {
    file.allow_only({"name", "crc32"});
    files.push_back({bytes_of(file["name"])});
    if (const auto crc = file.find("crc32")) {
      if (crc->integer() < 0 || crc->integer() > UINT32_MAX) crc->refuse("must fit in 32 bits");
      files.back().crc32 = crc->integer();
    }
  }
  return files;
}

Model read(View document, const Tensors& parameters) {
  require_format(document);
  return Reader(parameters).run(document);
}

}  // namespace program

Model program_from_text(std::string_view text, const Tensors& parameters) {
  return program::read(json::Document(text).root(), parameters);
}

}  // namespace prim
