#include "prim/checker/user/kernel.h"

#include <filesystem>
#include <map>

#include "prim/checker/request.h"
#include "prim/checker/user/compile.h"
#include "prim/checker/user/isolation.h"
#include "prim/checker/user/plain.h"
#include "prim/ir/text.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// For a benchmark, whose buffers keep their values: each one's forward result is computed once, so that the
// time is the gradient's alone.
Callable with_saved_results(const Callable& callable) {
  auto results = std::make_shared<std::map<const void*, Tensor>>();
  return [=](const Call& call) {
    if (call.order == 0) {
      results->clear();
      return callable(call);
    }
    const Tensor& x = call.inputs[0];
    const Tensor& dy = call.inputs[call.op.inputs.size()];
    Tensor& y = (*results)[x.data];
    if (!y.owner || y.sizes != dy.sizes) {
      const std::shared_ptr<void> memory = allocate(x.device, byte_count(dy.dtype, dy.sizes));
      y = {memory.get(), dy.dtype, x.device, dy.sizes, dy.strides, memory};
      callable({call.op, call.attributes, 0, call.inputs.first(call.op.inputs.size()), {&y, 1}});
    }
    std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
    inputs.insert(inputs.begin() + std::ssize(call.op.inputs), y);
    callable({call.op, call.attributes, call.order, inputs, call.outputs});
  };
}

std::string arguments_of(const KernelSpec& spec) {
  std::string text = (spec.path.starts_with('-') ? "--kernel=" : "--kernel ") + shell_word(spec.path);
  if (!spec.cflags.empty()) text += " --cflags=" + shell_word(spec.cflags);
  if (!spec.ldflags.empty()) text += " --ldflags=" + shell_word(spec.ldflags);
  for (const std::string& symbol : spec.symbols) text += " --symbol " + shell_word(symbol);
  if (spec.saves_result) text += " --saved y";
  return spec.timeout == KernelSpec().timeout ? text : fmt::format("{} --timeout {}", text, spec.timeout);
}

}  // namespace

Subject kernel_subject(const KernelSpec& spec, const Op& op, const Attributes& attributes,
                       std::span<const DType> dtypes) {
  if (!std::filesystem::is_regular_file(spec.path))
    fail("--kernel: there is no file {}", prim::quoted(spec.path));
  if (!(spec.timeout > 0)) fail("--timeout must be above 0, not {}", spec.timeout);
  const std::optional<Language> language = language_of(spec.path);
  Launch launch{spec.host,
                spec.timeout,
                {std::filesystem::absolute(spec.path).string(), spec.path, {}, spec.saves_result},
                {},
                spec.device.value_or(language == Language::cuda ? Device::cuda : Device::cpu)};
  for (const std::string& symbol : spec.symbols) {
    const auto [pass, name] = split_assignment(symbol, "--symbol");
    if (name.empty() || name.size() > 1000)
      fail("--symbol {} needs the name of a function", prim::quoted(symbol));
    launch.library.symbols.at(parse_pass(pass)) = name;
  }
  Subject subject{.name = spec.path, .device = launch.device, .arguments = arguments_of(spec)};
  if (language) {
    Compiled compiled = compile(spec.path, *language, spec.cflags, spec.ldflags);
    launch.compiled = std::move(compiled.library);
    launch.library.path = fmt::format("/proc/self/fd/{}", launch.compiled.get());
    subject.compile_line = std::move(compiled.line);
  } else if (!spec.cflags.empty() || !spec.ldflags.empty()) {
    fail("--cflags and --ldflags are for a .c, .cpp or .cu file, and {} is not one", prim::quoted(spec.path));
  }

  const LibraryTraits traits = traits_in_child(launch);
  if (!traits.is_plugin) require_last_axis(op, attributes);
  if (!traits.is_plugin && dtypes.size() > 1)
    fail("a plain kernel has one element type, so give one --dtype, not {}", dtypes.size());
  subject.highest_order = traits.highest_order;
  subject.abilities = traits.abilities;
  subject.make = [launch] {
    const Callable callable = load_library(launch.library).callable;
    return launch.library.saves_result ? with_saved_results(callable) : callable;
  };
  run_in_children(subject, std::move(launch));
  return subject;
}

}  // namespace prim
