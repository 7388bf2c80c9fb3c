#include "prim/backends/eager/overlap.h"

#include <random>
#include <set>

#include "tests/catch.h"

using namespace prim;
using eager::Overlap;

namespace {

std::multiset<const std::byte*> bytes_of(const Tensor& tensor) {
  std::multiset<const std::byte*> bytes;
  for_each_offset(tensor.sizes, tensor.strides, [&](int64_t offset) {
    for (size_t i = 0; i < size_of(tensor.dtype); ++i) bytes.insert(tensor.address(offset) + i);
  });
  return bytes;
}

}  // namespace

TEST_CASE("overlap is decided exactly for views of any strides") {
  std::mt19937 random(0);
  std::vector<double> memory(400);
  const auto draw = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  const auto view = [&] {
    Tensor tensor{&memory[200], draw(0, 3) == 0 ? DType::f16 : DType::f32};
    tensor.data = tensor.address(draw(-9, 9));
    for (int axis = draw(0, 3); axis > 0; --axis) {
      tensor.sizes.push_back(draw(0, 20) == 0 ? 0 : draw(1, 4));
      tensor.strides.push_back(draw(-9, 9));
    }
    return tensor;
  };
  for (int trial = 0; trial < 3000; ++trial) {
    const Tensor a = view();
    const Tensor b = view();
    const auto first = bytes_of(a);
    const bool shared =
        std::ranges::any_of(bytes_of(b), [&](const std::byte* at) { return first.contains(at); });
    REQUIRE(eager::overlap(a, b) != Overlap::unknown);
    REQUIRE((eager::overlap(a, b) != Overlap::none) == shared);
    REQUIRE(eager::overlaps_itself(a) == (std::set(first.begin(), first.end()).size() < first.size()));
    REQUIRE(eager::overlap(a, a) == (first.empty() ? Overlap::none : Overlap::same));
  }
}

TEST_CASE("the halves of a large matrix are told apart at once") {
  std::vector<float> memory(1 << 20);
  const Tensor left{memory.data(), DType::f32, Device::cpu, {1 << 17, 4}, {8, 1}};
  Tensor right = left;
  right.data = left.address(4);
  CHECK(eager::overlap(left, right) == Overlap::none);
  right.data = left.address(3);
  CHECK(eager::overlap(left, right) == Overlap::partial);
}
