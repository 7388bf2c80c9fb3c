#include <cstring>

#include "prim/formats/paddle/paddle.h"
#include "prim/formats/tensor_files.h"

namespace prim::paddle {
namespace {

// Paddle's numbers for the dtypes, in the order of DType.
constexpr std::array<uint64_t, 9> codes{4, 22, 5, 6, 21, 20, 2, 3, 0};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail("it is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t fixed(size_t width) {
    uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail("a number in it has more than 64 bits");
  }

  void version() {
    if (const uint64_t found = fixed(4); found != 0) fail("a record has version {}; only 0 is known", found);
  }

 private:
  std::string_view rest_;
};

// A protobuf message: field 1 is the dtype, and field 2 the sizes, one by one or packed.
std::pair<DType, Extents> description(Cursor message) {
  uint64_t code = UINT64_MAX;
  std::vector<int64_t> sizes;
  while (!message.done() && sizes.size() <= max_rank) {
    const uint64_t tag = message.varint();
    if (tag == 0x08) {
      code = message.varint();
    } else if (tag == 0x10) {
      sizes.push_back(static_cast<int64_t>(message.varint()));
    } else if (tag == 0x12) {
      for (Cursor packed(message.take(message.varint())); !packed.done() && sizes.size() <= max_rank;)
        sizes.push_back(static_cast<int64_t>(packed.varint()));
    } else {
      fail("a tensor's description has the unknown field {}", tag >> 3);
    }
  }
  const auto* found = std::ranges::find(codes, code);
  if (found == codes.end()) fail("a tensor has Paddle's dtype number {}, which is not supported", code);
  return {static_cast<DType>(found - codes.begin()), declared_sizes(sizes)};
}

}  // namespace

std::vector<Tensor> parse_parameters(const FileBytes& file) {
  std::vector<Tensor> tensors;
  for (Cursor cursor(file.bytes); !cursor.done();) {
    cursor.version();
    if (cursor.fixed(8) != 0) fail("a tensor has offset tables (LoD), which are not supported");
    cursor.version();
    const auto [dtype, sizes] = description(Cursor(cursor.take(cursor.fixed(4))));
    tensors.push_back(file.tensor(cursor.take(byte_count(dtype, sizes)), dtype, sizes));
  }
  return tensors;
}

}  // namespace prim::paddle
