// From file.h's structs to protobuf's messages.
#include "prim/formats/onnx/messages.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

using Renames = std::map<std::string, std::string, std::less<>>;

// As in the onnx package, smaller tensors stay in the model: they may be shapes, which its tools must see.
constexpr size_t least_external_bytes = 1024;
constexpr size_t external_alignment = 4096;

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data), byte_count(tensor.dtype, tensor.sizes)};
}

void write(const Declared& value, pb::ValueInfoProto& info) {
  info.set_name(value.name);
  if (value.element == 0) return;
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(value.element));
  if (!value.shape) return;
  auto& shape = *type.mutable_shape();
  for (const Size& size : *value.shape) {
    auto& dim = *shape.add_dim();
    if (size.value) dim.set_dim_value(*size.value);
    if (!size.name.empty()) dim.set_dim_param(size.name);
  }
}

void describe(const Constant& constant, pb::TensorProto& proto) {
  if (!constant.name.empty()) proto.set_name(constant.name);
  proto.set_data_type(static_cast<int32_t>(element_of(constant.tensor.dtype)));
  for (const int64_t size : constant.tensor.sizes) proto.add_dims(size);
}

void write(const Constant& constant, pb::TensorProto& proto) {
  describe(constant, proto);
  proto.set_raw_data(std::string(bytes_of(constant.tensor)));
}

void write(const Opsets& opsets, pb::ModelProto& model) {
  for (const auto& [domain, version] : opsets) {
    auto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
}

void write(const Subgraph& graph, pb::GraphProto& proto);

void write(const Attr& attribute, pb::AttributeProto& proto) {
  using Kind = pb::AttributeProto;
  proto.set_name(attribute.name);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    proto.set_type(Kind::INT);
    proto.set_i(*integer);
  } else if (const auto* number = std::get_if<double>(&attribute.value)) {
    proto.set_type(Kind::FLOAT);
    proto.set_f(static_cast<float>(*number));
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    proto.set_type(Kind::STRING);
    proto.set_s(*text);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.value)) {
    proto.set_type(Kind::INTS);
    for (const int64_t item : *integers) proto.add_ints(item);
  } else if (const auto* constant = std::get_if<Constant>(&attribute.value)) {
    proto.set_type(Kind::TENSOR);
    write(*constant, *proto.mutable_t());
  } else {
    proto.set_type(Kind::GRAPH);
    write(*std::get<std::shared_ptr<const Subgraph>>(attribute.value), *proto.mutable_g());
  }
}

void rename_captures(pb::NodeProto& node, const Renames& renames) {
  const auto rename = [&](std::string& name) {
    if (const auto found = renames.find(name); found != renames.end()) name = found->second;
  };
  for (auto& attribute : *node.mutable_attribute()) {
    if (!attribute.has_g()) continue;
    for (auto& inner : *attribute.mutable_g()->mutable_node()) {
      std::ranges::for_each(*inner.mutable_input(), rename);
      rename_captures(inner, renames);
    }
    for (auto& output : *attribute.mutable_g()->mutable_output()) rename(*output.mutable_name());
  }
}

void write(const Operation& op, pb::NodeProto& node) {
  if (op.packed.empty()) {
    node.set_op_type(op.type);
    for (const Attr& attribute : op.attributes) write(attribute, *node.add_attribute());
  } else {
    pb::ModelProto packed;
    parse(op.packed, packed);
    node = packed.graph().node(0);
    node.clear_input();
    node.clear_output();
    if (!op.name.empty()) node.set_name(op.name);
    Renames renames;
    for (int i = 0; i < packed.graph().input_size(); ++i)
      renames[packed.graph().input(i).name()] = op.captures.at(i);
    rename_captures(node, renames);
  }
  for (const std::string& input : op.inputs) node.add_input(input);
  for (const std::string& output : op.outputs) node.add_output(output);
}

// All but the initializers.
void write(const Subgraph& graph, pb::GraphProto& proto) {
  proto.set_name(graph.name);
  for (const Declared& input : graph.inputs) write(input, *proto.add_input());
  for (const Declared& output : graph.outputs) write(output, *proto.add_output());
  for (const Declared& value : graph.values) write(value, *proto.add_value_info());
  for (const Operation& op : graph.operations) write(op, *proto.add_node());
}

void add_entry(google::protobuf::RepeatedPtrField<pb::StringStringEntryProto>& entries,
               const std::string& key, const std::string& value) {
  auto& entry = *entries.Add();
  entry.set_key(key);
  entry.set_value(value);
}

FileContent write_initializers(const std::vector<Constant>& constants, pb::GraphProto& graph,
                               const std::string& data_name, bool external) {
  static const std::string zeros(external_alignment, '\0');
  FileContent data{data_name};
  size_t offset = 0;
  for (const Constant& constant : constants) {
    pb::TensorProto& proto = *graph.add_initializer();
    const std::string_view bytes = bytes_of(constant.tensor);
    if (!external || bytes.size() < least_external_bytes) {
      write(constant, proto);
      continue;
    }
    const size_t gap = -offset % external_alignment;
    data.pieces.insert(data.pieces.end(), {std::string_view(zeros).substr(0, gap), bytes});
    data.owners.push_back(constant.tensor.owner);
    describe(constant, proto);
    proto.set_data_location(pb::TensorProto::EXTERNAL);
    add_entry(*proto.mutable_external_data(), "location", data_name);
    add_entry(*proto.mutable_external_data(), "offset", std::to_string(offset + gap));
    add_entry(*proto.mutable_external_data(), "length", std::to_string(bytes.size()));
    offset += gap + bytes.size();
  }
  return data;
}

// Such an attribute would mean something else, or nothing, in another file.
void require_self_contained(const pb::AttributeProto& attribute) {
  const auto require_inside = [](const pb::TensorProto& tensor) {
    if (tensor.data_location() == pb::TensorProto::EXTERNAL)
      fail("it cannot be kept as it is, since its tensor {} is external data", prim::quoted(tensor.name()));
  };
  if (!attribute.ref_attr_name().empty())
    fail("it cannot be kept as it is, since its subgraph reads the attribute {}",
         prim::quoted(attribute.ref_attr_name()));
  require_inside(attribute.t());
  std::ranges::for_each(attribute.tensors(), require_inside);
  std::ranges::for_each(attribute.g().initializer(), require_inside);
  for (const auto& node : attribute.g().node())
    std::ranges::for_each(node.attribute(), require_self_contained);
}

}  // namespace

// FNV-1a. It notices edits, and is no defence against forgery.
std::string digest_of(const pb::ModelProto& model, std::string_view program) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](std::string_view bytes) {
    for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    hash = (hash ^ bytes.size()) * 0x100000001b3;
  };
  mix(program);
  for (const auto& opset : model.opset_import()) mix(opset.SerializeAsString());
  for (const auto& input : model.graph().input()) mix(input.SerializeAsString());
  for (const auto& node : model.graph().node()) mix(node.SerializeAsString());
  for (const auto& output : model.graph().output()) mix(output.SerializeAsString());
  return fmt::format("{:016x}", hash);
}

ModelFiles write_file(const File& file, const std::string& data_name, bool external) {
  pb::ModelProto model;
  model.set_ir_version(file.ir_version);
  model.set_producer_name("primcheck");
  write(file.opsets, model);
  write(file.graph, *model.mutable_graph());
  for (const auto& [key, value] : file.metadata) add_entry(*model.mutable_metadata_props(), key, value);
  add_entry(*model.mutable_metadata_props(), program_key, file.program);
  add_entry(*model.mutable_metadata_props(), digest_key, digest_of(model, file.program));

  constexpr size_t tensor_overhead = 256;
  size_t total = model.ByteSizeLong() + tensor_overhead;
  for (const Constant& constant : file.graph.constants)
    total += bytes_of(constant.tensor).size() + constant.name.size() + tensor_overhead;
  FileContent data = write_initializers(file.graph.constants, *model.mutable_graph(), data_name,
                                        external || total >= limits::program_bytes);
  if (model.ByteSizeLong() >= limits::program_bytes) fail("the nodes alone pass ONNX's limit of 2 GB");
  const auto bytes = std::make_shared<const std::string>(model.SerializeAsString());
  ModelFiles files{{"", {*bytes}, {bytes}}};
  if (!data.pieces.empty()) files.data.push_back(std::move(data));
  return files;
}

// A model of one node, whose graph's inputs are the node's captures.
std::string pack(const Packing& packing, const std::vector<const Attr*>& attributes) {
  pb::ModelProto model;
  model.set_ir_version(packing.ir_version);
  write(packing.opsets, model);
  pb::GraphProto& graph = *model.mutable_graph();
  pb::NodeProto& node = *graph.add_node() = *static_cast<const pb::NodeProto*>(packing.names.source);
  node.clear_attribute();
  node.clear_input();
  for (const std::string& input : packing.names.inputs) node.add_input(input);
  for (size_t i = 0; i < attributes.size(); ++i) {
    if (attributes[i] == nullptr) continue;
    pb::AttributeProto& copy = *node.add_attribute() =
        *static_cast<const pb::AttributeProto*>(attributes[i]->source);
    copy.set_name(packing.names.attributes[i].name);
    require_self_contained(copy);
  }
  for (const std::string& name : packing.names.captures) graph.add_input()->set_name(name);
  for (const Declared& result : packing.results) write(result, *graph.add_output());
  return model.SerializeAsString();
}

}  // namespace prim::onnx
