#include <cstring>
#include <fstream>

#include "prim/formats/json.h"
#include "prim/formats/tensor_files.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

// In the order of DType.
constexpr std::array<std::string_view, 9> codes{"F16", "BF16", "F32", "F64", "I8",
                                                "U8",  "I32",  "I64", "BOOL"};
constexpr uint64_t most_header_bytes = 100'000'000;
constexpr std::string_view own_start = R"({"__metadata__":{"producer":"primcheck"})";

}  // namespace

Tensors parse_safetensors(const FileBytes& file) {
  uint64_t length = 0;
  if (file.bytes.size() < sizeof length) fail("it is cut short after {} bytes", file.bytes.size());
  std::memcpy(&length, file.bytes.data(), sizeof length);
  if (length > most_header_bytes)
    fail("it is not a safetensors file: its header would have {} bytes", length);
  if (length > file.bytes.size() - sizeof length) fail("it is cut short in its header");
  const json::Document header(file.bytes.substr(sizeof length, length));
  const std::string_view data = file.bytes.substr(sizeof length + length);

  Tensors tensors;
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const auto& [name, entry] : header.root().members()) {
    if (name == "__metadata__") continue;
    const auto* code = std::ranges::find(codes, entry["dtype"].text());
    if (code == codes.end()) entry.refuse("has the unsupported dtype " + prim::quoted(entry["dtype"].text()));
    const auto dtype = static_cast<DType>(code - codes.begin());
    const Extents sizes = declared_sizes(entry["shape"].integers());
    const auto [begin, end] =
        ranges.emplace_back(entry["data_offsets"].at(0).integer(), entry["data_offsets"].at(1).integer());
    if (begin < 0 || end < begin || static_cast<size_t>(end - begin) != byte_count(dtype, sizes))
      entry.refuse("has offsets that do not fit its shape");
    if (end > std::ssize(data)) fail("it is cut short in {}", prim::quoted(name));
    tensors.emplace(name, file.tensor(data.substr(begin), dtype, sizes));
  }
  std::ranges::sort(ranges);
  int64_t covered = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != std::exchange(covered, end)) fail("its tensors overlap, or leave a gap");
  }
  if (covered != std::ssize(data)) fail("{} bytes follow its last tensor", std::ssize(data) - covered);
  return tensors;
}

FileContent safetensors_content(std::string name, const Tensors& tensors) {
  // The format allows no gaps, so the widest elements come first, and all are aligned.
  std::vector<const Tensors::value_type*> order;
  for (const size_t width : {8, 4, 2, 1}) {
    for (const auto& entry : tensors) {
      if (size_of(entry.second.dtype) == width) order.push_back(&entry);
    }
  }
  std::string header(own_start);
  size_t offset = 0;
  for (const auto* entry : order) {
    const auto& [key, tensor] = *entry;
    if (key == "__metadata__") fail("safetensors cannot hold a parameter named '__metadata__'");
    const size_t begin = std::exchange(offset, offset + byte_count(tensor.dtype, tensor.sizes));
    header += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", json::literal(key),
                          codes.at(static_cast<size_t>(tensor.dtype)), to_string(Shape::of(tensor.sizes)),
                          begin, offset);
  }
  header += '}';
  header.append(63 - (header.size() + 7) % 64, ' ');
  std::string length(sizeof(uint64_t), '\0');
  for (size_t i = 0; i < length.size(); ++i) length[i] = static_cast<char>(header.size() >> 8 * i);
  FileContent file{std::move(name)};
  append(file, length + header);
  for (const auto* entry : order) append(file, entry->second);
  return file;
}

bool is_foreign_safetensors(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file)) return false;
  std::string start(sizeof(uint64_t) + own_start.size(), '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start[sizeof(uint64_t)] == '{' && !start.ends_with(own_start);
}

}  // namespace prim
