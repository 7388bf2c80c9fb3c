#include "prim/formats/onnx/file.h"

#include <queue>
#include <set>
#include <unordered_map>

#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

constexpr std::array<int64_t, 9> elements{10, 16, 1, 11, 3, 2, 6, 7, 9};  // in the order of DType

void add_free_names(const Subgraph& graph, std::set<std::string>& names) {
  std::set<std::string_view> own{""};
  for (const Declared& input : graph.inputs) own.insert(input.name);
  for (const Constant& constant : graph.constants) own.insert(constant.name);
  for (const Operation& op : graph.operations) own.insert(op.outputs.begin(), op.outputs.end());
  const auto read = [&](const std::string& name) {
    if (!own.contains(name)) names.insert(name);
  };
  for (const Operation& op : graph.operations) {
    std::ranges::for_each(op.inputs, read);
    std::ranges::for_each(op.captures, read);
  }
  for (const Declared& output : graph.outputs) read(output.name);
}

}  // namespace

std::optional<DType> find_dtype(int64_t element) {
  const auto found = std::ranges::find(elements, element);
  return found == elements.end() ? std::nullopt : std::optional(static_cast<DType>(found - elements.begin()));
}

int64_t element_of(DType dtype) { return elements[static_cast<size_t>(dtype)]; }

std::string element_name(int64_t element) {
  static const std::vector<std::string> names = split(
      "UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE UINT32 UINT64 "
      "COMPLEX64 "
      "COMPLEX128 BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ UINT4 INT4 FLOAT4E2M1 "
      "FLOAT8E8M0 UINT2 INT2 FLOAT6E2M3 FLOAT6E3M2",
      ' ');
  return element >= 0 && element < std::ssize(names) ? names[element] : fmt::format("number {}", element);
}

std::string full_name(std::string_view domain, std::string_view type, std::string_view overload) {
  return fmt::format("{}{}{}{}{}", domain, domain.empty() ? "" : ".", type, overload.empty() ? "" : ":",
                     overload);
}

void put_in_order(Subgraph& graph) {
  std::vector<Operation>& ops = graph.operations;
  std::unordered_map<std::string_view, size_t> makers;  // ops.size() for what no operation makes
  const auto define = [&](const std::string& name, size_t maker) {
    if (!name.empty() && !makers.emplace(name, maker).second)
      fail("the value {} is defined twice", prim::quoted(name));
  };
  for (const Declared& input : graph.inputs) define(input.name, ops.size());
  // An initializer may be an input's default.
  std::set<std::string_view> initialised;
  for (const Constant& constant : graph.constants) {
    if (!initialised.insert(constant.name).second || !makers.contains(constant.name))
      define(constant.name, ops.size());
  }
  for (size_t i = 0; i < ops.size(); ++i) {
    for (const std::string& output : ops[i].outputs) define(output, i);
    std::set<std::string> captures;
    for (const Attr& attribute : ops[i].attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<const Subgraph>>(&attribute.value))
        add_free_names(**inner, captures);
    }
    ops[i].captures.assign(captures.begin(), captures.end());
  }

  std::vector<size_t> waits(ops.size());
  std::vector<std::vector<size_t>> readers(ops.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < ops.size(); ++i) {
    for (const auto* names : {&ops[i].inputs, &ops[i].captures}) {
      for (const std::string& name : *names) {
        const auto maker = makers.find(name);
        if (maker == makers.end() || maker->second == ops.size()) continue;
        readers[maker->second].push_back(i);
        ++waits[i];
      }
    }
    if (waits[i] == 0) ready.push(i);
  }
  std::vector<Operation> ordered;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    ordered.push_back(std::move(ops[next]));
    for (const size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < ops.size(); ++i) {
    if (waits[i] != 0) {
      fail("the nodes form a cycle, on which the {} that gives {} depends", prim::quoted(ops[i].type),
           prim::quoted(join(ops[i].outputs, ", ")));
    }
  }
  ops = std::move(ordered);
}

}  // namespace prim::onnx
