#include "prim/formats/onnx/importer.h"

#include <cctype>

#include "prim/formats/files.h"
#include "prim/formats/model_passes.h"
#include "prim/formats/onnx/onnx.h"
#include "prim/formats/onnx/rules.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

// Inlining functions and unrolling loops may add this many nodes to a few times the file's own.
constexpr int64_t spare_nodes = 200'000;

// Counts a graph's nodes, with or without the bodies of the functions that they call.
class Census {
 public:
  explicit Census(const File& file) : file_(file) {}

  double count(const Subgraph& graph, bool expands, size_t depth = 0) {
    if (depth > limits::region_depth)
      fail("its graphs and functions are nested more than {} deep", limits::region_depth);
    double total = 0;
    for (const Operation& op : graph.operations) {
      total += 1 + (expands ? body(full_name(op), depth) : 0);
      for (const Attr& attribute : op.attributes) {
        if (const auto* inner = std::get_if<std::shared_ptr<const Subgraph>>(&attribute.value))
          total += count(**inner, expands, depth + 1);
      }
    }
    return total;
  }

 private:
  double body(const std::string& name, size_t depth) {
    const auto function = file_.functions.find(name);
    if (function == file_.functions.end()) return 0;
    const auto [size, fresh] = sizes_.try_emplace(name, -1);
    if (fresh) size->second = count(function->second.body, true, depth + 1);
    if (size->second < 0) fail("the function {} calls itself: its calls form a cycle", prim::quoted(name));
    return size->second;
  }

  const File& file_;
  std::map<std::string, double> sizes_;
};

int64_t budget_for(const File& file) {
  Census census(file);
  double own = census.count(file.graph, false);
  for (const auto& [name, function] : file.functions) own += census.count(function.body, false);
  const double expanded = census.count(file.graph, true);
  if (expanded > own + 10 * spare_nodes)
    fail("its functions expand to {:.3g} nodes, which is too many", expanded);
  return static_cast<int64_t>(4 * expanded) + spare_nodes;
}

std::string unused(std::set<std::string>& taken, const std::string& wish) {
  std::string name = wish;
  for (size_t number = taken.size(); !taken.insert(name).second; ++number)
    name = fmt::format("{}_{}", wish, number);
  return name;
}

// The graph without the nodes that no output needs, nor the inputs that no node needs if they are `optional`.
Graph pruned(const Graph& whole, const std::function<bool(size_t place)>& optional,
             std::vector<size_t>& kept) {
  Graph graph = simplify(whole);
  std::vector<bool> read(graph.types.size());
  for (const ValueId id : graph.outputs) read[id] = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.operands) read[id] = true;
  }
  const std::vector<ValueId> inputs = std::exchange(graph.inputs, {});
  graph.input_names.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!read[inputs[i]] && optional(i)) continue;
    kept.push_back(i);
    graph.inputs.push_back(inputs[i]);
    graph.input_names.push_back(whole.input_names[i]);
  }
  return simplify(graph);
}

void require_tensor(const Declared& value, std::string_view role) {
  if (!value.kind.empty())
    fail("{} {} is {}; only tensors are supported", role, prim::quoted(value.name), value.kind);
  if (value.element != 0 && !find_dtype(value.element))
    fail("{} {} has the unsupported dtype {}", role, prim::quoted(value.name), element_name(value.element));
}

Wire wire_of(Importer& importer, Scope& scope, const Constant& constant) {
  if (find_dtype(constant.element)) return {importer.constant(scope, constant.tensor, constant.name, true)};
  return {.refusal = fmt::format("has the unsupported dtype {}", element_name(constant.element))};
}

bool is_complete(const Declared* declared) {
  return declared != nullptr && find_dtype(declared->element) && declared->shape;
}

// The program that a file of primcheck's own was written from, with the file's initializers.
Model remembered(const File& file, const LoadOptions& options) {
  Tensors parameters;
  for (const Constant& constant : file.graph.constants) {
    if (find_dtype(constant.element)) parameters[constant.name] = constant.tensor;
  }
  Model model = program_from_text(file.program, parameters);
  if (model.functions.size() != 1) fail("the program in its metadata must have one function");
  return with_shapes(std::move(model), options.shapes);
}

}  // namespace

DType supported_dtype(int64_t element) {
  if (!find_dtype(element)) unsupported("the dtype {} is unsupported", element_name(element));
  return *find_dtype(element);
}

Scope::Scope(const Model& model, Scope* parent)
    : builder(*model.catalogue),
      relied_on(parent == nullptr ? std::make_shared<std::set<std::string>>() : parent->relied_on),
      known(
          model, builder, [this](ValueId id) { return known_input(id); }, *relied_on),
      parent(parent) {}

Value Scope::local(Value value) {
  if (&value.builder() == &builder) return value;
  const Value outer = parent->local(value);
  const auto [entry, fresh] = by_parent_.try_emplace(outer.id());
  if (fresh) {
    entry->second = builder.input(fmt::format("outer{}", outer.id()), outer.type());
    captured[entry->second.id()] = outer;
  }
  return entry->second;
}

Known Scope::known_input(ValueId id) {
  if (captured.contains(id)) return parent->known.peek(captured[id]);
  if (constants.contains(id)) return known_from(constants[id]);
  const Graph& graph = builder.graph();
  const size_t place = std::ranges::find(graph.inputs, id) - graph.inputs.begin();
  if (given.contains(id)) return known_from(given[id], {graph.input_names[place]});
  return {.obstacle = Known::input, .culprit = parent == nullptr ? graph.input_names[place] : ""};
}

Importer::Importer(const File& file, const LoadOptions& options)
    : file(file), options(options), root_(model, nullptr), budget_(budget_for(file)) {}

void Importer::spend() {
  if (--budget_ < 0) throw Excessive("its loops unroll to too many nodes");
}

Value Importer::constant(Scope& scope, const Tensor& tensor, const std::string& name, bool trainable) {
  // A value that replaces an initializer is an input, so that it also holds where it sets a shape or a bound.
  if (const auto given = options.values.find(name); options.to_run && trainable && &scope == &root_ &&
                                                    given != options.values.end() &&
                                                    names_.insert(name).second) {
    const TensorType type{tensor.dtype, Shape::of(tensor.sizes)};
    if (const TensorType held{given->second.dtype, Shape::of(given->second.sizes)}; held != type)
      fail("the parameter {} is {}, but the model takes it as {}", prim::quoted(name), to_string(held),
           to_string(type));
    const Value input = root_.builder.input(name, type);
    root_.given[input.id()] = given->second;
    return input;
  }
  if (tensor.count() == 0) return full(scope.builder, {tensor.dtype, Shape::of(tensor.sizes)}, 0);
  if (tensor.count() == 1 && !(trainable && is_float(tensor.dtype) && !options.to_run)) {
    const double number = load_element(tensor.dtype, tensor.data);
    if (is_float(tensor.dtype) || std::abs(number) < 0x1p53)
      return full(scope.builder, {tensor.dtype, Shape::of(tensor.sizes)}, number);
  }
  const std::string own = unused(names_, name.empty() ? "table" : name);
  const Value parameter = root_.builder.input(own, {tensor.dtype, Shape::of(tensor.sizes)});
  model.parameters[own] = root_.constants[parameter.id()] = tensor;
  return scope.local(parameter);
}

Dim Importer::symbol(const std::string& name, std::string_view fresh_name) {
  if (const auto found = symbols_.find(name); found != symbols_.end()) return found->second;
  std::string word(name.empty() ? fresh_name : name);
  std::ranges::replace_if(word, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  word = unused(symbol_names_, word.empty() || word[0] <= '9' ? "_" + word : word);
  if (name.empty()) return Dim::symbol(word);
  if (word != name) model.metadata[dimension_key + word] = name;
  return symbols_.emplace(name, Dim::symbol(word)).first->second;
}

TensorType Importer::type_of(const Declared& declared, std::string_view fresh_name) {
  Dims dims;
  for (const Size& size : *declared.shape) {
    // Exporters write "?" and the like for any size that they do not know.
    const std::string name = size.name == "?" || size.name == "-1" || size.name == "None" ? "" : size.name;
    dims.push_back(size.value ? Dim(*size.value)
                              : symbol(name, fmt::format("{}_{}", fresh_name, dims.size())));
  }
  return {*find_dtype(declared.element), Shape(std::move(dims))};
}

Value Importer::input(const Declared& declared) {
  const std::string name = prim::quoted(declared.name);
  require_tensor(declared, "input");
  if (declared.element == 0) fail("input {} has no type", name);
  const DType dtype = *find_dtype(declared.element);
  const auto value = options.values.find(declared.name);
  const auto shape = options.shapes.find(declared.name);
  if (value == options.values.end() && shape == options.shapes.end()) {
    if (!declared.shape) fail("input {} has no declared shape; pass --shape {}=2x3", name, declared.name);
    const TensorType type = type_of(declared, declared.name);
    if (shape_request_.empty() && !type.shape.count().as_constant()) {
      Extents example;
      for (const Size& size : *declared.shape) example.push_back(size.value.value_or(2));
      shape_request_ =
          fmt::format("pass --shape {}={}, with the sizes that you need", declared.name, to_string(example));
    }
    return root_.builder.input(declared.name, type);
  }

  const TensorType type = value == options.values.end()
                              ? TensorType{dtype, Shape::of(shape->second)}
                              : TensorType{value->second.dtype, Shape::of(value->second.sizes)};
  bool fits = type.dtype == dtype && (!declared.shape || declared.shape->size() == type.shape.rank());
  std::vector<std::string> sizes;
  for (const Size& size : declared.shape.value_or(std::vector<Size>())) {
    fits = fits && (!size.value || type.shape[sizes.size()] == *size.value);
    if (fits && !size.name.empty()) symbols_.emplace(size.name, type.shape[sizes.size()]);
    sizes.push_back(size.value ? std::to_string(*size.value) : size.name.empty() ? "?" : size.name);
  }
  if (!fits)
    fail("input {} is {}, but must be {}[{}]", name, to_string(type), name_of(dtype), join(sizes, ", "));
  const Value given = root_.builder.input(declared.name, type);
  if (value != options.values.end()) root_.given[given.id()] = value->second;
  return given;
}

Model Importer::run() && {
  std::set<std::string_view> initialised;
  for (const Constant& constant : file.graph.constants) initialised.insert(constant.name);
  std::vector<std::string> input_names;
  Wires inputs;
  for (const Declared& declared : file.graph.inputs) {
    const bool is_default = initialised.contains(declared.name) && !options.values.contains(declared.name);
    inputs.push_back(is_default ? Wire() : Wire{input(declared)});
    if (!is_default) names_.insert(input_names.emplace_back(declared.name));
  }
  for (const auto& [name, sizes] : options.shapes) {
    if (!names_.contains(name)) throw unknown_name("input", name, input_names);
  }
  if (file.graph.outputs.empty()) fail("its graph has no outputs");
  for (const Declared& declared : file.graph.outputs) require_tensor(declared, "output");

  const Frame frame(*this, root_);
  Values outputs;
  for (const Wire& wire : frame.inlined(file.graph, inputs)) {
    const Declared& declared = file.graph.outputs[outputs.size()];
    const Value output = outputs.emplace_back(wire.untyped ? wire.value : frame.tensor(wire, declared.name));
    if (!wire.untyped && declared.element != 0 && declared.element != element_of(output.dtype())) {
      fail("output {} is declared as {}, but comes out as {}", prim::quoted(declared.name),
           element_name(declared.element), element_name(element_of(output.dtype())));
    }
  }
  return finish(outputs);
}

Model Importer::finish(const Values& outputs) {
  const Graph whole = std::move(root_.builder).finish(outputs);
  std::vector<size_t> kept;
  ModelFunction function{
      .graph =
          pruned(whole, [&](size_t place) { return root_.constants.contains(whole.inputs[place]); }, kept)};
  for (const Declared& output : file.graph.outputs) function.output_names.push_back(output.name);
  const std::set<std::string_view> read(function.graph.input_names.begin(), function.graph.input_names.end());
  std::erase_if(model.parameters, [&](const auto& entry) { return !read.contains(entry.first); });
  std::set<const Op*> ops;
  for_each_node(function.graph, [&](const Node& node) { ops.insert(node.op); });
  std::erase_if(model.opaque_ops, [&](const auto& entry) { return !ops.contains(entry.first); });
  for (const auto& [key, value] : file.metadata) model.metadata[property_key + key] = value;
  for (const std::string& name : *root_.relied_on) note_fixed_input(model, name, options.values.at(name));
  model.functions.push_back(std::move(function));
  return std::move(model);
}

Frame::Frame(Importer& importer, Scope& scope)
    : importer(importer), scope(scope), opsets_(&importer.file.opsets) {}

Frame::Frame(const Frame& parent, Scope& scope)
    : importer(parent.importer),
      scope(scope),
      parent_(&parent),
      depth_(parent.depth_ + 1),
      opsets_(parent.opsets_),
      arguments_(parent.arguments_) {
  // A region takes two frames.
  if (depth_ > 2 * limits::region_depth + 2)
    throw Excessive("its graphs and functions are nested too deeply");
}

int64_t Frame::opset() const {
  const auto own = opsets_->find("");
  if (own == opsets_->end()) fail("the model imports no version of ONNX's own opset");
  return own->second;
}

const Wire& Frame::wire(const std::string& name) const {
  if (const auto found = wires_.find(name); found != wires_.end()) return found->second;
  if (parent_ == nullptr) fail("{} is not defined by any node, input or initializer", prim::quoted(name));
  return parent_->wire(name);
}

Value Frame::tensor(const Wire& wire, std::string_view name) const {
  if (!wire.refusal.empty()) fail("{} {}", prim::quoted(name), wire.refusal);
  if (wire.untyped)
    unsupported("{} comes from an op that is not understood, and has no declared type", prim::quoted(name));
  if (wire.items) fail("{} is a sequence, where only a tensor is supported", prim::quoted(name));
  if (!wire.value.exists()) fail("{} is left out, but is needed", prim::quoted(name));
  return scope.local(wire.value);
}

const Attr* Frame::resolved(const Attr& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  const auto found = arguments_.find(attribute.reference);
  if (found == arguments_.end())
    fail("no function has the attribute {} that it refers to", prim::quoted(attribute.reference));
  return found->second;
}

Wires Frame::inlined(const Subgraph& graph, const Wires& inputs) const {
  if (inputs.size() != graph.inputs.size())
    fail("its graph takes {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  return Frame(*this, scope).run(graph, inputs);
}

Region Frame::region(const std::vector<TensorType>& types,
                     const std::function<Values(const Frame&, const Values&)>& body) const {
  Scope inner(importer.model, &scope);
  Values inputs;
  for (const TensorType& type : types)
    inputs.push_back(inner.builder.input(fmt::format("in{}", inputs.size()), type));
  const Values outputs = body(Frame(*this, inner), inputs);
  const Graph whole = std::move(inner.builder).finish(outputs);
  std::vector<size_t> kept;
  Region region{pruned(whole, [&](size_t place) { return place >= types.size(); }, kept)};
  for (const size_t place : std::span(kept).subspan(types.size()))
    region.captures.push_back(inner.captured[whole.inputs[place]]);
  return region;
}

// What goes into an op that keeps its input's type has the type of what comes out.
void Frame::note_types(const Subgraph& graph) {
  const auto note = [&](const std::string& name, const Declared* declared) {
    if (declared != nullptr && declared->element != 0 && !is_complete(declared_[name]))
      declared_[name] = declared;
  };
  for (const auto* values : {&graph.values, &graph.outputs}) {
    for (const Declared& declared : *values) note(declared.name, &declared);
  }
  for (auto op = graph.operations.rbegin(); op != graph.operations.rend(); ++op) {
    if (op->domain.empty() && keeps_type(op->type) && !op->inputs.empty() && !op->outputs.empty())
      note(op->inputs[0], declared_[op->outputs[0]]);
  }
}

Wires Frame::run(const Subgraph& graph, const Wires& inputs) {
  note_types(graph);
  for (size_t i = 0; i < graph.inputs.size(); ++i)
    wires_[graph.inputs[i].name] = i < inputs.size() ? inputs[i] : Wire();
  for (const Constant& constant : graph.constants) {
    if (Wire& wire = wires_[constant.name]; !wire.value.exists()) wire = wire_of(importer, scope, constant);
  }
  for (const Operation& op : graph.operations) {
    importer.spend();
    try {
      const Wires results = apply(op);
      for (size_t i = 0; i < std::min(results.size(), op.outputs.size()); ++i)
        wires_[op.outputs[i]] = results[i];
    } catch (const Excessive&) {
      throw;
    } catch (const Error& error) {
      const std::string& label = op.name.empty() && !op.outputs.empty() ? op.outputs[0] : op.name;
      fail("{} (node {}): {}", full_name(op), prim::quoted(label), error.what());
    }
  }
  Wires outputs;
  for (const Declared& output : graph.outputs) outputs.push_back(wire(output.name));
  return outputs;
}

Wires Frame::apply(const Operation& op) {
  const auto function = importer.file.functions.find(full_name(op));
  if (function != importer.file.functions.end()) return call_function(op, function->second);
  try {
    const Rule* rule = op.domain.empty() ? find_rule(op.type) : nullptr;
    if (rule == nullptr) unsupported("unsupported op");
    return Call(*this, op).run(*rule);
  } catch (const Unsupported& error) {
    if (importer.options.to_run) throw;
    return keep_opaque(op, error.what());
  }
}

Wires Frame::call_function(const Operation& op, const Function& function) {
  if (op.inputs.size() > function.body.inputs.size() || op.outputs.size() > function.body.outputs.size())
    fail("the function has {} inputs and {} outputs", function.body.inputs.size(),
         function.body.outputs.size());
  Frame inner(*this, scope);
  inner.parent_ = nullptr;
  if (!function.opsets.empty()) inner.opsets_ = &function.opsets;
  inner.arguments_.clear();
  for (const Attr& attribute : function.attributes)
    inner.arguments_[attribute.name] = attribute.source == nullptr ? nullptr : &attribute;
  for (const Attr& attribute : op.attributes) {
    if (!inner.arguments_.contains(attribute.name))
      fail("the function has no attribute {}", prim::quoted(attribute.name));
    const Attr* given = resolved(attribute);
    if (given == nullptr) continue;
    if (std::holds_alternative<std::shared_ptr<const Subgraph>>(given->value))
      fail("attribute {}: a graph as a function's argument is unsupported", prim::quoted(attribute.name));
    inner.arguments_[attribute.name] = given;
  }
  for (size_t i = 0; i < op.outputs.size(); ++i)
    inner.declared_[function.body.outputs[i].name] = declared_[op.outputs[i]];
  Wires inputs;
  for (const std::string& name : op.inputs) inputs.push_back(name.empty() ? Wire() : wire(name));
  return inner.run(function.body, inputs);
}

Wires Frame::keep_opaque(const Operation& op, const std::string& reason) {
  const auto version = opsets_->find(op.domain);
  if (version == opsets_->end()) fail("{}, and the model imports no opset for its domain", reason);
  Packing packing{op.captures.empty() && std::ranges::none_of(
                                             op.attributes,
                                             [](const Attr& attribute) {
                                               return std::holds_alternative<std::shared_ptr<const Subgraph>>(
                                                   attribute.value);
                                             })
                      ? Opsets{*version}
                      : *opsets_,
                  importer.file.ir_version,
                  {},
                  op};
  Values operands;
  for (std::vector<std::string>* names : {&packing.names.inputs, &packing.names.captures}) {
    for (std::string& name : *names) {
      if (name.empty()) continue;
      const Wire& from = wire(name);
      if (!from.value.exists() && !from.items && from.refusal.empty() && names == &packing.names.inputs) {
        name.clear();
      } else {
        operands.push_back(from.untyped ? scope.local(from.value) : tensor(from, name));
      }
    }
  }
  Opaque opaque{"onnx", full_name(op), reason};
  for (const std::string& name : op.outputs) {
    const Declared* declared = declared_[name];
    packing.results.push_back(declared == nullptr ? Declared{name} : *declared);
    opaque.results.push_back(is_complete(declared) ? importer.type_of(*declared, name)
                                                   : TensorType{DType::boolean, {}});
  }
  std::vector<const Attr*> attributes;
  for (const Attr& attribute : op.attributes) attributes.push_back(resolved(attribute));
  opaque.bytes = pack(packing, attributes);
  Wires results;
  for (const Value result : scope.builder.emit(importer.model.add_opaque(std::move(opaque)), operands))
    results.push_back({.value = result, .untyped = !is_complete(&packing.results[results.size()])});
  return results;
}

}  // namespace prim::onnx

prim::Model prim::load_onnx(const std::filesystem::path& file, const LoadOptions& options) {
  return reading(file, [&] {
    const onnx::File read = onnx::read_file(file);
    return read.program.empty() ? onnx::Importer(read, options).run() : onnx::remembered(read, options);
  });
}
