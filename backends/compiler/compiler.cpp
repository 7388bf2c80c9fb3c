#include "prim/backends/compiler/compiler.h"

#include "prim/backends/compiler/cpu/generator.h"
#include "prim/backends/compiler/cuda/generator.h"
#include "prim/backends/compiler/fold.h"
#include "prim/backends/compiler/fusion.h"
#include "prim/backends/compiler/kernel_cache.h"
#include "prim/backends/compiler/launcher.h"
#include "prim/primitives/in_place.h"

namespace prim {
namespace {

std::shared_ptr<const compiler::Generator> generator_for(Device device) {
  if (device == Device::cpu) return std::make_shared<compiler::CpuGenerator>();
  return std::make_shared<compiler::CudaGenerator>();
}

}  // namespace

std::string compiler_obstacle(Device device) { return generator_for(device)->obstacle(); }

Compiler::Compiler(Device device) : generator_(generator_for(device)) {
  if (const std::string obstacle = generator_->obstacle(); !obstacle.empty())
    fail("the compiled form is not available: {}; use 'fused' or 'decomposed'", obstacle);
}

Device Compiler::device() const { return generator_->device(); }

// A composite that does a product's work in a kernel of its own gains nothing from being taken apart.
Target compiler_target(Device device) {
  return {.keeps =
              [device](const Op& op, std::span<const TensorType>, const Attributes&) {
                return op.form == Form::general && !op.in_place && find_kernel(op.name, device) != nullptr;
              },
          .name = "compiled"};
}

Target Compiler::target() const { return compiler_target(device()); }

std::unique_ptr<Executable> Compiler::compile(Graph graph) const {
  return in_order(in_place(compiler::fuse(compiler::fold(graph), generator_->dialect())), device(),
                  find_kernel, [&](const Node& node) {
                    return node.op == &compiler::fusion_op() ? compiler::launcher(node, generator_) : nullptr;
                  });
}

Graph fusion_plan(const Graph& graph, Device device) {
  return compiler::fuse(compiler::fold(graph), generator_for(device)->dialect());
}

std::string generated_source(const Graph& graph, Device device) {
  return generator_for(device)->source(fusion_plan(graph, device));
}

int64_t compiled_kernel_count() { return compiler::kernels_compiled; }

}  // namespace prim
