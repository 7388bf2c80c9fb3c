// A function of a model as an ONNX file: its opset, its control flow, and the ops that go back as they came.
#include "prim/composite_rules/decompose.h"
#include "prim/composite_rules/target.h"
#include "prim/formats/model_passes.h"
#include "prim/formats/onnx/onnx.h"
#include "prim/formats/onnx/writer.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

constexpr int64_t oldest_opset = 11, usual_opset = 18;

int64_t ir_version_for(int64_t opset) {
  return opset <= 18 ? 8 : opset <= 20 ? 9 : opset <= 22 ? 10 : std::min<int64_t>(opset - 12, 13);
}

// Whether a node of this opset means the same in all later ones.
bool outlives(const Operation& op, int64_t opset) {
  static const Names unchanged = split(
      "Bernoulli Compress Det Multinomial NonMaxSuppression NonZero RandomNormal RandomNormalLike "
      "RandomUniform "
      "RandomUniformLike TfIdfVectorizer Unique MaxRoiPool MelWeightMatrix DeformConv",
      ' ');
  static const Names since_11 = split(
      "Abs Add Cast Concat Div Equal Exp Expand Flatten Gather GatherElements GatherND Greater Identity Less "
      "MatMul "
      "Mul Neg Not Range Relu Reshape ScatterND Shape Sigmoid Slice Sqrt Sub Tanh Transpose Where",
      ' ');
  return std::ranges::count(unchanged, op.type) != 0 ||
         (opset >= 11 && std::ranges::count(since_11, op.type) != 0);
}

std::vector<TensorType> types_in(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<TensorType> types;
  for (const ValueId id : ids) types.push_back(graph.types[id]);
  return types;
}

class Exporter {
 public:
  Exporter(const Model& model, const ModelFunction& function) : model_(model), function_(function) {}

  File run() && {
    // With the origins gone, lowering starts from the nodes as they stand.
    const Graph standing = simplify(function_.graph);
    survey(standing);
    document_.opset = file_.opsets[""] = held_opset_.value_or(wanted_opset_);
    file_.ir_version = std::max(file_.ir_version, ir_version_for(document_.opset));
    Writer w(document_);
    w.require_opset(oldest_opset, "writing ONNX");
    choose_prefix();
    const Graph graph = simplify(decompose(*model_.catalogue, standing, target()));

    Terms inputs;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const Term& input = inputs.emplace_back(Term{graph.input_names[i], graph.types[graph.inputs[i]]});
      if (const auto parameter = model_.parameters.find(input.name); parameter != model_.parameters.end()) {
        w.graph.constants.push_back({input.name, element_of(input.type.dtype), parameter->second});
      } else {
        w.graph.inputs.push_back(declared(input.name, input.type));
        w.note_symbols(input);
      }
    }
    name_outputs(w, write(w, graph, inputs));
    w.graph.name = function_.name;
    w.graph.operations.insert(w.graph.operations.begin(), document_.constants.begin(),
                              document_.constants.end());
    file_.graph = std::move(w.graph);
    for (const auto& [key, value] : model_.metadata) {
      if (key.starts_with(property_key))
        file_.metadata[key.substr(std::string_view(property_key).size())] = value;
    }
    Model alone = with_functions(model_, {function_});
    alone.metadata.erase(external_key);
    file_.program = program_text(alone);
    return std::move(file_);
  }

 private:
  void survey(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      for (const auto& region : node.regions) survey(*region);
      if (const Opaque* opaque = model_.find_opaque(*node.op)) {
        if (opaque->format != "onnx")
          fail("{}: an op of {} cannot be written as ONNX", opaque->name, opaque->format);
        note_opsets(packings_.try_emplace(node.op, unpack(opaque->bytes)).first->second, opaque->name);
      } else if (!node.op->is_primitive()) {
        wanted_opset_ = std::max(
            wanted_opset_,
            counterpart_since(*node.op, types_in(graph, node.operands), node.attributes).value_or(0));
      }
    }
  }

  void note_opsets(const Packing& packing, const std::string& name) {
    file_.ir_version = std::max(file_.ir_version, packing.ir_version);
    for (const auto& [domain, version] : packing.opsets) {
      if (domain.empty() && packing.names.domain.empty() && outlives(packing.names, version)) {
        wanted_opset_ = std::max(wanted_opset_, version);
      } else if (file_.opsets.try_emplace(domain, version).first->second != version) {
        fail("{}: the ops that are kept as they are need different versions of one opset", name);
      } else if (domain.empty()) {
        held_opset_ = version;
      }
    }
  }

  void choose_prefix() {
    document_.prefix = "prim_";
    const auto avoid = [&](std::string_view text) {
      while (text.find(document_.prefix) != std::string_view::npos) document_.prefix += '_';
    };
    std::ranges::for_each(function_.graph.input_names, avoid);
    std::ranges::for_each(function_.output_names, avoid);
    for (const auto& [op, opaque] : model_.opaque_ops) avoid(opaque.bytes);
  }

  Target target() const {
    return {.keeps =
                [this](const Op& op, std::span<const TensorType> operands, const Attributes& attributes) {
                  return packings_.contains(&op) ||
                         counterpart_since(op, operands, attributes).value_or(INT64_MAX) <= document_.opset;
                },
            .lacks =
                [](const Op& op, std::span<const TensorType> operands, const Attributes& attributes) {
                  return lacks_primitive(op, dtype_of(op, operands, attributes));
                },
            .name = "onnx"};
  }

  Declared declared(const std::string& name, const TensorType& type) const {
    Declared value{name, element_of(type.dtype), std::vector<Size>()};
    for (const Dim& dim : type.shape.dims()) {
      const auto original = model_.metadata.find(dimension_key + to_string(dim));
      value.shape->push_back(
          dim.as_constant()
              ? Size{dim.as_constant()}
              : Size{{}, original == model_.metadata.end() ? to_string(dim) : original->second});
    }
    return value;
  }

  // An opaque op's result may have a type that only its own file could give.
  Declared declared(const std::string& name, const Term& term) const {
    const auto foreign = foreign_.find(term.name);
    Declared value = foreign == foreign_.end() ? declared(name, term.type) : foreign->second;
    value.name = name;
    return value;
  }

  // A node takes an output's name where it can, so that no Identity is needed.
  void name_outputs(Writer& w, const Terms& outputs) {
    std::map<std::string, std::string> renames;
    std::set<std::string> taken(function_.graph.input_names.begin(), function_.graph.input_names.end()), free;
    for (const Operation& op : w.graph.operations) free.insert(op.outputs.begin(), op.outputs.end());
    for (const Operation& op : w.graph.operations) {
      for (const std::string& name : op.captures) free.erase(name);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::string name = function_.output_names.at(i);
      const std::string source = w.whole(outputs[i]);
      if (source != name && !taken.insert(name).second) name = document_.fresh();
      if (free.erase(source) != 0) {
        renames[source] = name;
      } else if (source != name) {
        w.graph.operations.push_back({"Identity", {source}, {name}});
      }
      w.graph.outputs.push_back(declared(name, outputs[i]));
    }
    for (Operation& op : w.graph.operations) {
      for (Names* names : {&op.inputs, &op.outputs}) {
        for (std::string& name : *names) name = renames.contains(name) ? renames[name] : name;
      }
    }
    std::erase_if(w.graph.values, [&](const Declared& value) { return renames.contains(value.name); });
  }

  Terms write(Writer& w, const Graph& graph, const Terms& inputs) {
    Terms terms(graph.types.size());
    const auto terms_of = [&](const std::vector<ValueId>& ids) {
      Terms found;
      for (const ValueId id : ids) found.push_back(terms[id]);
      return found;
    };
    for (size_t i = 0; i < inputs.size(); ++i) terms[graph.inputs[i]] = inputs[i];
    for (const Node& node : graph.nodes) {
      const Terms in = terms_of(node.operands);
      if (node.op->is_primitive() && node.regions.empty()) {
        terms[node.results[0]] = write_primitive(w, node, in, graph.types[node.results[0]]);
        continue;
      }
      const Names names = is(*node.op, Primitive::conditional) ? branch(w, node, in)
                          : is(*node.op, Primitive::loop)      ? loop(w, node, in)
                          : packings_.contains(node.op)        ? opaque(w, node, in)
                                                               : write_composite(w, node, in);
      for (size_t i = 0; i < names.size(); ++i)
        w.note_symbols(terms[node.results.at(i)] = {names[i], graph.types[node.results[i]]});
    }
    return terms_of(graph.outputs);
  }

  // A subgraph's outputs must be its own.
  Attr finished(std::string name, Writer inner, const Terms& outputs) {
    for (const Term& output : outputs)
      inner.graph.outputs.push_back(declared(inner.node("Identity", {inner.whole(output)}), output));
    return {std::move(name), std::make_shared<const Subgraph>(std::move(inner.graph))};
  }

  static Names with_subgraphs(Writer& w, std::string type, Names inputs, Attrs graphs, size_t outputs) {
    Names results = w.nodes(std::move(type), std::move(inputs), std::move(graphs), outputs);
    Subgraph alone{.operations = {w.graph.operations.back()}};
    put_in_order(alone);
    w.graph.operations.back().captures = alone.operations[0].captures;
    return results;
  }

  Names branch(Writer& w, const Node& node, const Terms& in) {
    Attrs graphs;
    for (const char* name : {"then_branch", "else_branch"}) {
      Writer inner = w.inner();
      const Terms outputs = write(inner, *node.regions[graphs.size()], {in.begin() + 1, in.end()});
      graphs.push_back(finished(name, std::move(inner), outputs));
    }
    return with_subgraphs(w, "If", {in[0].name}, std::move(graphs), node.results.size());
  }

  // The condition is written twice: before the loop, and at the end of its body.
  Names loop(Writer& w, const Node& node, const Terms& in) {
    const size_t carried = node.results.size();
    Names inputs{"", write(w, *node.regions[0], in)[0].name};
    for (size_t i = 0; i < carried; ++i) inputs.push_back(w.whole(in[i]));
    Writer inner = w.inner();
    for (const DType dtype : {DType::i64, DType::boolean})
      inner.graph.inputs.push_back(declared(document_.fresh(), TensorType{dtype, {}}));
    Terms state = in;
    for (size_t i = 0; i < carried; ++i) {
      state[i] = {document_.fresh(), in[i].type};
      inner.graph.inputs.push_back(declared(state[i].name, in[i].type));
    }
    Terms outputs = write(inner, *node.regions[1], state);
    std::ranges::copy(outputs, state.begin());
    outputs.insert(outputs.begin(), write(inner, *node.regions[0], state)[0]);
    return with_subgraphs(w, "Loop", inputs, {finished("body", std::move(inner), outputs)}, carried);
  }

  Names opaque(Writer& w, const Node& node, const Terms& in) {
    const Packing& packing = packings_.at(node.op);
    Operation op = packing.names;
    op.packed = model_.find_opaque(*node.op)->bytes;
    if (!op.name.empty() && !document_.node_names.insert(op.name).second) op.name = document_.fresh();
    size_t next = 0;
    for (Names* names : {&op.inputs, &op.captures}) {
      for (std::string& name : *names) name = name.empty() ? name : w.whole(in.at(next++));
    }
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      if (op.outputs[i].empty()) continue;
      Declared& result = foreign_[op.outputs[i] = document_.fresh()] = packing.results[i];
      result.name = op.outputs[i];
      if (result.element != 0) w.graph.values.push_back(result);
    }
    return w.graph.operations.emplace_back(std::move(op)).outputs;
  }

  const Model& model_;
  const ModelFunction& function_;
  File file_;
  Document document_{};
  int64_t wanted_opset_ = usual_opset;
  std::optional<int64_t> held_opset_;
  std::map<const Op*, Packing> packings_;
  std::map<std::string, Declared> foreign_;
};

}  // namespace
}  // namespace prim::onnx

prim::ModelFiles prim::save_onnx(const Model& model, const ModelFunction& function,
                                 const std::string& data_name) {
  return onnx::write_file(onnx::Exporter(model, function).run(), data_name,
                          model.metadata.contains(onnx::external_key));
}
