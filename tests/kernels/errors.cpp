#include "prim/ir/error.h"
#include "prim/kernels/device.h"
#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

TEST_CASE("an op without a kernel finds none", "[kernels]") {
  CHECK(find_kernel("no_such_op", Device::cpu) == nullptr);
  CHECK(find_kernel("exp_backward", Device::cpu) == nullptr);
  CHECK(find_kernel("exp_backward", Device::cuda) == nullptr);
}

TEST_CASE("a kernel refuses operands and attributes that do not fit", "[kernels]") {
  const Tensor x = blank(DType::f32, {2, 3}), whole = blank(DType::i32, {2, 3});
  CHECK_THROWS_WITH(run_on_cpu("add", {x}, {x}), mentions("add: the kernel takes 2 inputs"));
  CHECK_THROWS_WITH(run_on_cpu("add", {x, blank(DType::f32, {3})}, {x}),
                    mentions("is f32 3, but must be f32 2x3"));
  CHECK_THROWS_WITH(run_on_cpu("lt", {x, x}, {x}), mentions("must be bool"));
  CHECK_THROWS_WITH(run_on_cpu("relu", {whole}, {whole}), mentions("float type, not i32"));
  CHECK_THROWS_WITH(run_on_cpu("rms_norm", {x, blank(DType::f32, {2})}, {x}), mentions("must be f32 3"));
  CHECK_THROWS_AS(run_on_cpu("softmax", {x}, {x}, {{"dim", int64_t{2}}}), Error);
  CHECK_THROWS_WITH(run_on_cpu("elu", {x}, {x}, {}), mentions("alpha"));
  CHECK_THROWS_WITH(run_on_cpu("gelu", {x}, {x}, {{"approximate", std::string("tan")}}), mentions("'tanh'"));
  CHECK_THROWS_WITH(use_threads(0), mentions("at least 1"));
}

TEST_CASE("a device either holds memory or says why it is missing", "[kernels]") {
  for (const Device device : {Device::cpu, Device::cuda}) {
    try {
      require_device(device);
    } catch (const Error& error) {
      REQUIRE(device == Device::cuda);
      CHECK_THAT(error.what(), mentions("device 'cuda' is not available"));
      CHECK_THROWS_WITH(allocate(device, 8), error.what());
      if (const Kernel relu = find_kernel("relu", device)) {
        const Tensors x{blank(DType::f32, {2})};
        CHECK_THROWS_WITH(relu({x, x, {}}), error.what());
      }
      continue;
    }
    const auto memory = allocate(device, sizeof(double));
    const double sent = 2.5;
    double received = 0;
    copy_bytes(memory.get(), device, &sent, Device::cpu, sizeof sent);
    copy_bytes(&received, Device::cpu, memory.get(), device, sizeof sent);
    CHECK(received == sent);
    CHECK(!device_name(device).empty());
  }
}

}  // namespace
}  // namespace prim::kernel_tests
