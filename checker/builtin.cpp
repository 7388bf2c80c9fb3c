#include "prim/checker/builtin.h"

#include "prim/backends/compiler/compiler.h"
#include "prim/checker/in_place.h"
#include "prim/checker/problem.h"
#include "prim/checker/run/runner.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/device.h"

namespace prim {

std::vector<Subject> builtin_subjects(const Catalogue& catalogue, Device device,
                                      const KernelFinder& kernels) {
  require_device(device);
  std::vector<Subject> subjects;
  // The others are measured against the last.
  for (const Via via : {Via::fused, Via::compiled, Via::decomposed}) {
    if (via == Via::compiled && !compiler_obstacle(device).empty()) continue;
    const bool fused = via == Via::fused;
    const auto make = [=, &catalogue] {
      return backend_callable(catalogue, backend_for(via, device, kernels));
    };
    subjects.push_back({
        .name = std::string(name_of(via)),
        .device = device,
        .highest_order = highest_checked_order,
        .abilities = {.strides = true,
                      .broadcasts = true,
                      .in_place = true,
                      .attributes = true,
                      .highest_stretched_order = fused ? 1 : -1,
                      .optional_inputs = true},
        .under_contract = fused,
        .most_threads = thread_count(),
        .piece_length = device == Device::cpu ? 1 << 14 : 1 << 20,
        .arguments = "",
        .covers =
            [=](const Op& op) {
              const bool runs = !needs_kernel(op) || kernels(op.kernel_name(), device) != nullptr;
              return op.is_primitive() ? via != Via::decomposed && runs : !fused || runs;
            },
        .make = make,
        .open = [=] { return local_runner(make(), device, true); },
        .check_in_place = in_place_check(catalogue, via, kernels),
    });
  }
  return subjects;
}

}  // namespace prim
