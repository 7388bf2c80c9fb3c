#include "prim/checker/user/library.h"

#include <dlfcn.h>

#include <cmath>
#include <deque>

#include "prim/checker/user/files.h"
#include "prim/checker/user/plain.h"
#include "prim/ir/text.h"
#include "prim/plugin.h"

namespace prim {
namespace {

// Enough for the third derivative of an op of eight inputs.
constexpr size_t most_arguments = 40;

// Pointers and int64_t travel alike in every 64-bit ABI that Linux has, and a callee ignores surplus
// arguments. So one call serves every signature.
template <size_t... I>
void call_with_words(void* function, const std::array<uintptr_t, most_arguments>& words,
                     std::index_sequence<I...> /*places*/) {
  reinterpret_cast<void (*)(decltype(I, uintptr_t())...)>(function)(words[I]...);
}

PlainFunction plain_function(void* function) {
  return [function](std::span<void* const> pointers, std::span<const int64_t> sizes) {
    std::array<uintptr_t, most_arguments> words{};
    size_t count = 0;
    for (void* pointer : pointers) words.at(count++) = reinterpret_cast<uintptr_t>(pointer);
    for (const int64_t size : sizes) words.at(count++) = size;
    call_with_words(function, words, std::make_index_sequence<most_arguments>());
  };
}

DLTensor to_dlpack(Tensor& tensor) {
  // DLPack names the code for bool only from version 0.8 on.
  constexpr std::array<uint8_t, 9> codes{kDLFloat, kDLBfloat, kDLFloat, kDLFloat, kDLInt,
                                         kDLUInt,  kDLInt,    kDLInt,   6};
  return {tensor.data,
          {tensor.device == Device::cpu ? kDLCPU : kDLCUDA, 0},
          static_cast<int>(tensor.sizes.size()),
          {codes.at(static_cast<size_t>(tensor.dtype)), static_cast<uint8_t>(8 * size_of(tensor.dtype)), 1},
          tensor.sizes.begin(),
          tensor.strides.begin(),
          0};
}

void call_plugin(const PrimPlugin& plugin, const Call& call) {
  std::vector<Tensor> tensors(call.inputs.begin(), call.inputs.end());
  tensors.insert(tensors.end(), call.outputs.begin(), call.outputs.end());
  std::vector<DLTensor> views;
  views.reserve(tensors.size());
  for (Tensor& tensor : tensors) views.push_back(to_dlpack(tensor));
  std::deque<std::string> texts;
  std::vector<PrimAttribute> attributes;
  for (const auto& [name, value] : call.attributes) {
    const double number = std::visit(
        []<class T>(const T& held) -> double {
          if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(held);
          return NAN;
        },
        value);
    attributes.push_back({name.c_str(), number, texts.emplace_back(to_string(value)).c_str()});
  }
  const PrimCall described{call.op.name.c_str(),
                           call.order,
                           static_cast<int32_t>(call.inputs.size()),
                           static_cast<int32_t>(call.outputs.size()),
                           static_cast<int32_t>(attributes.size()),
                           views.data(),
                           views.data() + call.inputs.size(),
                           attributes.data(),
                           nullptr,
                           static_cast<int32_t>(call.op.inputs.size())};
  if (const char* message = plugin.run(&described)) throw Error(message);
}

Library plugin_library(const PrimPlugin* plugin, const LibrarySpec& spec) {
  if (plugin == nullptr || plugin->version != PRIM_PLUGIN_VERSION || plugin->run == nullptr) {
    fail("{}: prim_plugin must return a PrimPlugin with version {} and a run function", spec.shown_as,
         PRIM_PLUGIN_VERSION);
  }
  if (plugin->highest_order < 0 || plugin->highest_order > highest_checked_order) {
    fail("{}: the plugin's highest_order is {}; it must be 0 to {}", spec.shown_as, plugin->highest_order,
         highest_checked_order);
  }
  if (spec.saves_result)
    fail("{}: --saved is for the plain convention; a plugin's gradient can call its own forward pass",
         spec.shown_as);
  const auto has = [&](uint32_t ability) { return (plugin->abilities & ability) != 0; };
  return {{true,
           plugin->highest_order,
           {.strides = has(PRIM_STRIDES),
            .broadcasts = has(PRIM_BROADCASTS),
            .in_place = has(PRIM_IN_PLACE),
            .attributes = has(PRIM_ATTRIBUTES),
            .optional_inputs = has(PRIM_OPTIONAL_INPUTS)}},
          [plugin](const Call& call) { call_plugin(*plugin, call); }};
}

// Refuses a function that is there, but under a C++ name: going on would silently leave it unchecked.
void* find_function(void* handle, const std::string& name, const LibrarySpec& spec) {
  void* function = dlsym(handle, name.c_str());
  if (function != nullptr) return function;
  // How the name is mangled, before a first parameter that is a pointer: at file scope, and in a namespace.
  const std::string bytes = read_file(spec.path, SIZE_MAX);
  if (bytes.find(fmt::format("_Z{}{}P", name.size(), name)) != std::string::npos ||
      bytes.find(fmt::format("{}{}EPK", name.size(), name)) != std::string::npos) {
    fail("{}: {} has a C++ name; export it as extern \"C\" void {}(...)", spec.shown_as, name, name);
  }
  return nullptr;
}

}  // namespace

Library load_library(const LibrarySpec& spec) {
  void* handle = dlopen(spec.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    std::string_view reason = dlerror();
    if (reason.starts_with(spec.path + ": ")) reason.remove_prefix(spec.path.size() + 2);
    fail("{}: cannot be loaded as a shared library: {}", spec.shown_as, reason);
  }
  void* entry = spec.symbols == decltype(spec.symbols){} ? dlsym(handle, "prim_plugin") : nullptr;
  if (entry != nullptr) return plugin_library(reinterpret_cast<decltype(&prim_plugin)>(entry)(), spec);

  std::vector<PlainFunction> passes;
  for (int order = 0; order <= highest_checked_order; ++order) {
    const bool named = !spec.symbols.at(order).empty();
    const std::string name = named ? spec.symbols.at(order) : std::string(pass_name(order));
    void* function = find_function(handle, name, spec);
    if (function == nullptr && (named || order == 0)) {
      fail(
          "{}: exports no function {}; define it, not static or hidden and in C++ as extern \"C\", or name "
          "another with --symbol {}=NAME",
          spec.shown_as, quoted(name), pass_name(order));
    }
    if (function == nullptr) continue;
    if (std::ssize(passes) < order)
      fail("{}: exports {} but not {}", spec.shown_as, name, pass_name(order - 1));
    passes.push_back(plain_function(function));
  }
  return {{false, static_cast<int>(passes.size()) - 1}, plain_callable(passes)};
}

}  // namespace prim
