#include <cstring>

#include "prim/formats/tensor_files.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
// In the order of DType.
constexpr std::array<std::string_view, 9> codes{"f2", "V2", "f4", "f8", "i1", "u1", "i4", "i8", "b1"};

// What follows the key in the header, which is a Python dict.
std::string_view field(std::string_view header, const char* key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("its header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

// What lies between the field's first character and `close`.
std::string_view enclosed(std::string_view field, char close) {
  const size_t end = field.find(close, 1);
  if (end == std::string_view::npos) fail("its header cannot be read at {}", prim::quoted(field));
  return field.substr(1, end - 1);
}

Tensor parse_npy(const FileBytes& file) {
  std::string_view rest = file.bytes;
  if (rest.size() < 12 || !rest.starts_with(magic)) fail("it is not a .npy file");
  if (rest[6] < 1 || rest[6] > 3) fail("it has version {} of .npy; 1 to 3 can be read", int{rest[6]});
  const size_t width = rest[6] == 1 ? 2 : 4;
  size_t length = 0;
  std::memcpy(&length, rest.data() + 8, width);
  rest.remove_prefix(8 + width);
  if (length > rest.size()) fail("it is cut short in its header");
  const std::string_view header = rest.substr(0, length);
  rest.remove_prefix(length);

  const std::string_view descr = field(header, "descr");
  if (!descr.starts_with('\'') && !descr.starts_with('"')) fail("it holds records, not numbers");
  const std::string_view type = enclosed(descr, descr[0]);
  const auto* code = std::ranges::find(codes, type.substr(std::min<size_t>(1, type.size())));
  if (code == codes.end())
    fail("its dtype is {}, which is none of f16, bf16, f32, f64, i8, u8, i32, i64 and bool",
         prim::quoted(type));
  const auto dtype = static_cast<DType>(code - codes.begin());
  std::vector<int64_t> listed;
  for (const std::string& size : split(enclosed(field(header, "shape"), ')'), ',')) {
    if (!trim(size).empty()) listed.push_back(parse_integer(size, "a size"));
  }
  const Extents sizes = declared_sizes(listed);
  if (rest.size() != byte_count(dtype, sizes)) {
    fail("it has {} bytes of data, but {} takes {}", rest.size(),
         to_string(TensorType{dtype, Shape::of(sizes)}), byte_count(dtype, sizes));
  }

  Tensor stored = file.tensor(rest, dtype, sizes);
  const bool by_columns =
      parse_bool(split(split(field(header, "fortran_order"), ',').at(0), '}').at(0), "fortran_order");
  const bool swapped = type[0] == '>';
  if (!by_columns && !swapped) return stored;
  for (int64_t axis = 0, stride = 1; by_columns && axis < std::ssize(sizes); stride *= sizes[axis++])
    stored.strides[axis] = stride;
  Tensor tensor = Tensor::empty(dtype, sizes);
  auto* next = static_cast<std::byte*>(tensor.data);
  for_each_offset(sizes, stored.strides, [&](int64_t offset) {
    std::byte* element = stored.address(offset);
    next = swapped ? std::reverse_copy(element, element + size_of(dtype), next)
                   : std::copy_n(element, size_of(dtype), next);
  });
  return tensor;
}

}  // namespace

Extents declared_sizes(const std::vector<int64_t>& sizes) {
  Extents extents, filled;
  for (const int64_t size : sizes) {
    if (size < 0) fail("a size cannot be {}", size);
    extents.push_back(size);
    filled.push_back(std::max<int64_t>(size, 1));
  }
  byte_count(DType::f64, filled);  // so that no stride overflows, even in an empty tensor
  return extents;
}

Tensor load_npy(const std::filesystem::path& file) {
  return reading(file, [&] { return parse_npy(read_bytes(file)); });
}

FileContent npy_content(std::string name, const Tensor& tensor) {
  std::string shape;
  for (const int64_t size : tensor.sizes) shape += fmt::format("{}, ", size);
  const std::string_view code = codes.at(static_cast<size_t>(tensor.dtype));
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   code[1] == '1' || code[0] == 'V' ? '|' : '<', code, shape);
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  FileContent file{std::move(name)};
  append(file, std::string(magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
                   static_cast<char>(header.size() / 256) + header);
  append(file, tensor);
  return file;
}

}  // namespace prim
