// From protobuf's messages to file.h's structs.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/unknown_field_set.h>

#include <cstring>
#include <fstream>
#include <set>

#include "prim/formats/files.h"
#include "prim/formats/onnx/messages.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

using google::protobuf::Message;
using google::protobuf::UnknownField;
using google::protobuf::io::CodedInputStream;

// Fields that ONNX added after release 1.12, by their numbers. The library may be that old.
constexpr int value_metadata = 4, node_overload = 8, node_metadata = 9, node_devices = 10, model_devices = 26,
              graph_metadata = 16, tensor_metadata = 16, function_defaults = 11, function_values = 12,
              function_overload = 13, function_metadata = 14;

void refuse_unknown_fields(const Message& message, std::initializer_list<int> expected = {}) {
  const auto& fields = message.GetReflection()->GetUnknownFields(message);
  for (int i = 0; i < fields.field_count(); ++i) {
    if (std::ranges::count(expected, fields.field(i).number()) == 0) {
      fail("field number {} of {} is mistyped, or is of a newer ONNX and unsupported",
           fields.field(i).number(), std::string(message.GetDescriptor()->name()));
    }
  }
}

// A text field or a repeated message, whether or not the library knows it.
std::vector<std::string> field_bytes(const Message& message, int number) {
  const auto* reflection = message.GetReflection();
  std::vector<std::string> found;
  if (const auto* field = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!field->is_repeated()) return {reflection->GetString(message, field)};
    for (int i = 0; i < reflection->FieldSize(message, field); ++i)
      found.push_back(reflection->GetRepeatedMessage(message, field, i).SerializeAsString());
  }
  const auto& fields = reflection->GetUnknownFields(message);
  for (int i = 0; i < fields.field_count(); ++i) {
    if (fields.field(i).number() == number && fields.field(i).type() == UnknownField::TYPE_LENGTH_DELIMITED)
      found.emplace_back(fields.field(i).length_delimited());
  }
  return found;
}

std::string domain_of(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Opsets opsets_of(const google::protobuf::RepeatedPtrField<pb::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& opset : imports) opsets[domain_of(opset.domain())] = opset.version();
  if (const auto own = opsets.find("");
      own != opsets.end() && (own->second < 1 || own->second > newest_opset))
    fail("opset {} is unsupported; primcheck reads 1 to {}", own->second, newest_opset);
  return opsets;
}

Declared declared(const pb::ValueInfoProto& info) {
  refuse_unknown_fields(info, {value_metadata});
  Declared value{info.name()};
  const pb::TypeProto& type = info.type();
  refuse_unknown_fields(type);
  if (type.has_sequence_type()) value.kind = "a sequence";
  if (type.has_map_type()) value.kind = "a map";
  if (type.has_optional_type()) value.kind = "an optional";
  if (type.has_sparse_tensor_type()) value.kind = "a sparse tensor";
  if (type.has_opaque_type()) value.kind = "an opaque value";
  value.element = type.tensor_type().elem_type();
  if (type.tensor_type().has_shape()) {
    value.shape.emplace();
    for (const auto& dim : type.tensor_type().shape().dim()) {
      // Some exporters write -1 for a size that they do not know.
      const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
      value.shape->push_back({fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
    }
  }
  return value;
}

Extents sizes_of(const google::protobuf::RepeatedField<int64_t>& dims) {
  Extents sizes;
  for (const int64_t size : dims) {
    if (size < 0) fail("it has the negative size {}", size);
    sizes.push_back(size);
  }
  return sizes;
}

// Types narrower than the field lie in its low bytes.
template <class Field>
Tensor from_field(const Field& field, DType dtype, const Extents& sizes) {
  if (field.size() != element_count(sizes))
    fail("it holds {} elements, but its shape {} takes {}", field.size(), to_string(sizes),
         element_count(sizes));
  Tensor tensor = Tensor::empty(dtype, sizes);
  for (int i = 0; i < field.size(); ++i) std::memcpy(tensor.address(i), &field[i], size_of(dtype));
  return tensor;
}

bool parse_stream(CodedInputStream& stream, pb::ModelProto& model) {
  // A graph lies in an attribute, which lies in a node.
  stream.SetRecursionLimit(3 * static_cast<int>(limits::region_depth) + 16);
  return model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

// A block at a time, so that the weights are in memory only once.
bool parse_file(const std::filesystem::path& path, pb::ModelProto& model) {
  std::error_code irregular;
  const uintmax_t size = std::filesystem::file_size(path, irregular);
  if (irregular || size == 0 || size >= limits::program_bytes) return false;
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream blocks(&file, 1 << 17);
  CodedInputStream stream(&blocks);
  return file.is_open() && parse_stream(stream, model) && !file.bad();
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(path) {}

  File read() && {
    pb::ModelProto& model = messages_->model;
    if (!parse_file(path_, model)) refuse_unparsed(read_bytes(path_, limits::program_bytes - 1).bytes);
    if (!model.has_graph()) fail("it holds no graph: it is truncated, or is no ONNX model");
    refuse_unknown_fields(model, {model_devices});
    if (model.training_info_size() > 0) fail("training_info is unsupported");
    if (model.opset_import_size() == 0) fail("it imports no opset: it is truncated, or is no ONNX model");
    File file{model.ir_version(), opsets_of(model.opset_import()), graph(model.graph(), 0)};
    for (const auto& function : model.functions()) add_function(file, function);
    for (const auto& entry : model.metadata_props()) file.metadata[entry.key()] = entry.value();
    auto program = file.metadata.extract(program_key);
    const auto digest = file.metadata.extract(digest_key);
    if (program && digest && digest.mapped() == digest_of(model, program.mapped()))
      file.program = std::move(program.mapped());
    file.messages = messages_;
    return file;
  }

 private:
  struct Messages {
    pb::ModelProto model;
    std::deque<pb::AttributeProto> defaults;
  };

  [[noreturn]] static void refuse_unparsed(std::string_view bytes) {
    if (bytes.empty()) fail("the file is empty");
    CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
    if (stream.ReadTag() != 8) fail("it is no ONNX model");  // each starts with its ir_version
    for (uint32_t tag = 8; tag != 0; tag = stream.ReadTag()) {
      uint64_t length = 0;
      if (tag % 8 != 0 && tag % 8 != 2) break;
      if (!stream.ReadVarint64(&length) ||
          (tag % 8 == 2 && (length > bytes.size() || !stream.Skip(static_cast<int>(length)))))
        fail("it is truncated: a field runs past the end of its {} bytes", bytes.size());
    }
    fail("it is damaged, or its graphs are nested more than {} deep", limits::region_depth);
  }

  Tensor external(const pb::TensorProto& proto, DType dtype, const Extents& sizes) {
    const size_t bytes = byte_count(dtype, sizes);
    std::string location;
    int64_t offset = 0;
    for (const auto& entry : proto.external_data()) {
      if (entry.key() == "location") {
        location = entry.value();
      } else if (entry.key() == "offset") {
        offset = parse_integer(entry.value(), "the offset of its external data");
      } else if (entry.key() == "length") {
        if (parse_integer(entry.value(), "the length of its external data") != static_cast<int64_t>(bytes))
          fail("its external data has length {}, but its shape takes {} bytes", entry.value(), bytes);
      } else if (entry.key() != "checksum" && entry.key() != "basepath") {
        fail("its external data has the unsupported key {}", prim::quoted(entry.key()));
      }
    }
    if (location.empty()) fail("its external data names no file");
    const std::filesystem::path path = file_beside(path_, location);
    if (!files_.contains(path)) files_[path] = reading(path, [&] { return read_bytes(path); });
    const FileBytes& file = files_[path];
    const size_t size = file.bytes.size();
    if (offset < 0 || static_cast<size_t>(offset) > size || bytes > size - offset) {
      fail("its external data, {} bytes at offset {}, does not fit in the {} bytes of {}", bytes, offset,
           size, prim::quoted(location));
    }
    return file.tensor(file.bytes.substr(offset, bytes), dtype, sizes);
  }

  Tensor stored(const pb::TensorProto& proto, DType dtype, const Extents& sizes) {
    if (proto.data_location() == pb::TensorProto::EXTERNAL) return external(proto, dtype, sizes);
    if (proto.has_raw_data()) {
      const std::string& raw = proto.raw_data();
      if (raw.size() != byte_count(dtype, sizes))
        fail("it holds {} bytes, but its shape {} takes {}", raw.size(), to_string(sizes),
             byte_count(dtype, sizes));
      Tensor tensor =
          Tensor::view(const_cast<char*>(raw.data()), dtype, sizes);  // NOLINT: the message is ours
      tensor.owner = messages_;
      return tensor;
    }
    if (dtype == DType::f32) return from_field(proto.float_data(), dtype, sizes);
    if (dtype == DType::f64) return from_field(proto.double_data(), dtype, sizes);
    if (dtype == DType::i64) return from_field(proto.int64_data(), dtype, sizes);
    return from_field(proto.int32_data(), dtype, sizes);
  }

  Constant constant(const pb::TensorProto& proto) try {
    refuse_unknown_fields(proto, {tensor_metadata});
    if (proto.has_segment()) fail("segments are unsupported");
    Constant result{proto.name(), proto.data_type()};
    const auto dtype = find_dtype(result.element);
    if (!dtype) return result;
    result.tensor = stored(proto, *dtype, sizes_of(proto.dims()));
    if (dtype == DType::boolean) {
      const std::span bytes(static_cast<const uint8_t*>(result.tensor.data), result.tensor.count());
      if (std::ranges::any_of(bytes, [](uint8_t byte) { return byte > 1; }))
        fail("it holds a bool that is neither 0 nor 1");
    }
    return result;
  } catch (const Error& error) {
    fail("tensor {}: {}", prim::quoted(proto.name()), error.what());
  }

  Attr attribute(const pb::AttributeProto& proto, size_t depth) {
    refuse_unknown_fields(proto);
    Attr result{.name = proto.name(), .reference = proto.ref_attr_name(), .source = &proto};
    if (!result.reference.empty()) return result;
    using Kind = pb::AttributeProto;
    switch (proto.type()) {
      case Kind::INT: result.value = proto.i(); break;
      case Kind::FLOAT: result.value = double{proto.f()}; break;
      case Kind::STRING: result.value = proto.s(); break;
      case Kind::INTS: result.value = std::vector<int64_t>(proto.ints().begin(), proto.ints().end()); break;
      case Kind::FLOATS:
        result.value = std::vector<double>(proto.floats().begin(), proto.floats().end());
        break;
      case Kind::STRINGS:
        result.value = std::vector<std::string>(proto.strings().begin(), proto.strings().end());
        break;
      case Kind::TENSOR: result.value = constant(proto.t()); break;
      case Kind::GRAPH: result.value = std::make_shared<const Subgraph>(graph(proto.g(), depth + 1)); break;
      case Kind::GRAPHS: fail("attribute {}: a list of graphs is unsupported", prim::quoted(proto.name()));
      case Kind::UNDEFINED: fail("attribute {} has no type", prim::quoted(proto.name()));
      default: break;
    }
    return result;
  }

  Operation operation(const pb::NodeProto& node, size_t depth) {
    refuse_unknown_fields(node, {node_overload, node_metadata, node_devices});
    Operation op{.type = node.op_type(),
                 .inputs = {node.input().begin(), node.input().end()},
                 .outputs = {node.output().begin(), node.output().end()},
                 .domain = domain_of(node.domain()),
                 .overload = join(field_bytes(node, node_overload), ""),
                 .name = node.name(),
                 .source = &node};
    std::set<std::string_view> names;
    for (const auto& proto : node.attribute()) {
      if (!names.insert(proto.name()).second)
        fail("{} has the attribute {} twice", prim::quoted(op.type), prim::quoted(proto.name()));
      op.attributes.push_back(attribute(proto, depth));
    }
    return op;
  }

  Subgraph graph(const pb::GraphProto& proto, size_t depth) {
    if (depth > limits::region_depth) fail("its graphs are nested more than {} deep", limits::region_depth);
    refuse_unknown_fields(proto, {graph_metadata});
    if (proto.sparse_initializer_size() > 0)
      fail("the sparse initializer {} is unsupported",
           prim::quoted(proto.sparse_initializer(0).values().name()));
    Subgraph result{proto.name()};
    for (const auto& info : proto.input()) result.inputs.push_back(declared(info));
    for (const auto& info : proto.output()) result.outputs.push_back(declared(info));
    for (const auto& info : proto.value_info()) result.values.push_back(declared(info));
    for (const auto& tensor : proto.initializer()) result.constants.push_back(constant(tensor));
    for (const auto& node : proto.node()) result.operations.push_back(operation(node, depth));
    put_in_order(result);
    return result;
  }

  void add_function(File& file, const pb::FunctionProto& proto) {
    refuse_unknown_fields(proto, {function_defaults, function_values, function_overload, function_metadata});
    const std::string name =
        full_name(domain_of(proto.domain()), proto.name(), join(field_bytes(proto, function_overload), ""));
    Function function{.opsets = opsets_of(proto.opset_import())};
    for (const std::string& input : proto.input()) function.body.inputs.push_back({input});
    for (const std::string& output : proto.output()) function.body.outputs.push_back({output});
    for (const std::string& attribute : proto.attribute()) function.attributes.push_back({attribute});
    for (const std::string& bytes : field_bytes(proto, function_defaults)) {
      pb::AttributeProto& fallback = messages_->defaults.emplace_back();
      if (!fallback.ParseFromString(bytes)) fail("a default of function {} is damaged", prim::quoted(name));
      function.attributes.push_back(attribute(fallback, 0));
    }
    for (const std::string& bytes : field_bytes(proto, function_values)) {
      pb::ValueInfoProto info;
      if (!info.ParseFromString(bytes)) fail("a value of function {} is damaged", prim::quoted(name));
      function.body.values.push_back(declared(info));
    }
    for (const auto& node : proto.node()) function.body.operations.push_back(operation(node, 0));
    put_in_order(function.body);
    if (!file.functions.emplace(name, std::move(function)).second)
      fail("the function {} is defined twice", prim::quoted(name));
  }

  std::shared_ptr<Messages> messages_ = std::make_shared<Messages>();
  const std::filesystem::path& path_;
  std::map<std::filesystem::path, FileBytes> files_;
};

}  // namespace

bool parse(std::string_view bytes, pb::ModelProto& model) {
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
  return parse_stream(stream, model);
}

File read_file(const std::filesystem::path& path) { return Reader(path).read(); }

Packing unpack(const std::string& packed) {
  pb::ModelProto model;
  if (!parse(packed, model) || model.graph().node_size() != 1 ||
      model.graph().output_size() != model.graph().node(0).output_size())
    fail("an opaque op does not hold an ONNX node");
  const pb::NodeProto& node = model.graph().node(0);
  Packing packing{.opsets = opsets_of(model.opset_import()),
                  .ir_version = model.ir_version(),
                  .names = {.type = node.op_type(),
                            .inputs = {node.input().begin(), node.input().end()},
                            .outputs = {node.output().begin(), node.output().end()},
                            .domain = domain_of(node.domain()),
                            .name = node.name()}};
  for (const auto& info : model.graph().input()) packing.names.captures.push_back(info.name());
  for (const auto& info : model.graph().output()) packing.results.push_back(declared(info));
  return packing;
}

}  // namespace prim::onnx
