// An ONNX file as plain structs. Only read.cpp and write.cpp see the protobuf library, which is slow to
// compile.
#pragma once

#include <optional>
#include <variant>

#include "prim/formats/model.h"

namespace prim::onnx {

inline constexpr int64_t newest_opset = 29;

// Between ONNX's numbers for element types and ours. Nothing for a type that primcheck lacks.
std::optional<DType> find_dtype(int64_t element);
int64_t element_of(DType dtype);
std::string element_name(int64_t element);

struct Constant {
  std::string name;
  int64_t element = 0;
  Tensor tensor;  // only if primcheck has the element type
};

// A number, a name, or neither.
struct Size {
  std::optional<int64_t> value;
  std::string name;
};

struct Declared {
  std::string name;
  int64_t element = 0;
  std::optional<std::vector<Size>> shape;
  std::string kind;  // of what is no tensor, such as "a sequence"
};

struct Subgraph;

struct Attr {
  std::string name;
  std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
               std::vector<std::string>, Constant, std::shared_ptr<const Subgraph>>
      value;
  std::string reference;         // in a function: the function's attribute that gives the value
  const void* source = nullptr;  // the message that it was read from
};

struct Operation {
  std::string type;
  std::vector<std::string> inputs, outputs;  // an empty name leaves one out
  std::vector<Attr> attributes;
  std::string domain, overload, name;
  std::vector<std::string> captures;  // what its subgraphs read from around them
  const void* source = nullptr;
  std::string packed;  // if not empty it is written in place of all but the inputs, outputs and captures
};

struct Subgraph {
  std::string name;
  std::vector<Declared> inputs, outputs, values;
  std::vector<Constant> constants;
  std::vector<Operation> operations;  // each after those that it reads
};

using Opsets = std::map<std::string, int64_t, std::less<>>;  // by domain; ONNX's own is ""

struct Function {
  Subgraph body;
  std::vector<Attr> attributes;  // with their defaults, if any
  Opsets opsets;
};

struct File {
  int64_t ir_version = 0;
  Opsets opsets;
  Subgraph graph;
  std::map<std::string, Function, std::less<>> functions;  // by full_name
  Metadata metadata;
  // The program that the nodes were written from. It is read only while they are unchanged.
  std::string program;
  std::shared_ptr<const void> messages;  // keeps each `source` alive
};

// "Relu", or "com.example.Blend".
std::string full_name(std::string_view domain, std::string_view type, std::string_view overload);
inline std::string full_name(const Operation& op) { return full_name(op.domain, op.type, op.overload); }

// Puts the operations in order and fills in their captures. Refuses a cycle, and a name that is given twice.
void put_in_order(Subgraph& graph);

File read_file(const std::filesystem::path& path);
// The initializers go in a file named `data_name` if `external`, or if they would not fit in the model's.
ModelFiles write_file(const File& file, const std::string& data_name, bool external);

// What writing an operation back needs besides its own message.
struct Packing {
  Opsets opsets;
  int64_t ir_version = 0;
  std::vector<Declared> results;  // by output
  Operation names;                // its type, domain, inputs, outputs and captures
};
std::string pack(const Packing& packing, const std::vector<const Attr*>& attributes);
Packing unpack(const std::string& packed);

}  // namespace prim::onnx
