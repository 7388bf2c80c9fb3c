// Faults that only the in-place forms of the eager API would show.
#include "prim/checker/in_place.h"

#include "prim/checker/report.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

void off_by_an_ulp_in_place(const KernelCall& call) {
  find_kernel("swish", Device::cpu)(call);
  const Tensor& y = call.outputs[0];
  void* last = y.address(y.count() - 1);
  if (y.data == call.inputs[0].data)
    store_element(y.dtype, last, neighbour(y.dtype, load_element(y.dtype, last), 1));
}

// The in-place form's gradient is the second to be computed.
void off_by_an_ulp_when_called_again(const KernelCall& call) {
  static int calls = 0;
  find_kernel("swish_backward", Device::cpu)(call);
  const Tensor& dx = call.outputs[0];
  void* last = dx.address(dx.count() - 1);
  store_element(dx.dtype, last, neighbour(dx.dtype, load_element(dx.dtype, last), calls++));
}

Result checked(int order, std::string_view faulty = "", Kernel stand_in = nullptr) {
  Result result{.order = order};
  const auto kernels = [=](std::string_view op, Device device) {
    return op == faulty ? stand_in : find_kernel(op, device);
  };
  in_place_check(builtin_catalogue(), Via::fused, kernels)(result, builtin_catalogue().at("swish"), {}, 0);
  return result;
}

}  // namespace

TEST_CASE("a sound in-place form passes") {
  const Result result = checked(GENERATE(0, 1));
  CHECK(result.inputs_checked > 0);
  CHECK(result.findings.empty());
}

TEST_CASE("one bit of difference in place is a failure") {
  CHECK_THAT(checked(0, "swish", off_by_an_ulp_in_place).findings.at(0).detail, mentions("200 of y"));
  CHECK_THAT(checked(1, "swish_backward", off_by_an_ulp_when_called_again).findings.at(0).detail,
             mentions("200 of dx"));
}
