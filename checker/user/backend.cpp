#include "prim/checker/user/backend.h"

#include <dlfcn.h>

#include <filesystem>

#include "prim/checker/conformance.h"
#include "prim/checker/request.h"
#include "prim/checker/user/isolation.h"
#include "prim/checker/user/rule.h"
#include "prim/composite_rules/backend_entry.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim {

OutsideBackend outside_backend(const Catalogue& catalogue, const BackendSpec& spec) {
  if (!std::filesystem::is_regular_file(spec.path))
    fail("--backend: there is no file {}", prim::quoted(spec.path));
  if (!(spec.timeout > 0)) fail("--timeout must be above 0, not {}", spec.timeout);
  Launch launch{.host = spec.host,
                .timeout = spec.timeout,
                .library = {.path = spec.path,
                            .shown_as = spec.path,
                            .is_backend = true,
                            .rules = spec.rules,
                            .rule_attributes = join(spec.attributes, "\n")}};
  // A library that crashes as it loads does so in the child first.
  traits_in_child(launch);
  const std::shared_ptr<const Backend> backend = load_backend(spec.path);
  launch.device = backend->device();

  OutsideBackend outside{backend_subject(catalogue, spec.path, backend), backend->target()};
  Subject& subject = outside.subject;
  subject.arguments = (spec.path.starts_with('-') ? "--backend=" : "--backend ") + shell_word(spec.path);
  if (spec.timeout != BackendSpec().timeout) *subject.arguments += fmt::format(" --timeout {}", spec.timeout);
  run_in_children(subject, std::move(launch));
  return outside;
}

std::shared_ptr<const Backend> load_backend(const std::string& path) {
  void* handle = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("{}: cannot be loaded as a shared library: {}", path, dlerror());
  void* function = dlsym(handle, "prim_backend");
  if (function == nullptr)
    fail("{}: exports no prim_backend; end its source with PRIM_BACKEND(YourBackend)", path);
  const BackendEntry* entry = reinterpret_cast<const BackendEntry* (*)()>(function)();
  if (entry == nullptr || entry->interface != backend_interface)
    fail("{}: was built against another version of prim::rules, or another C++ library; build it again",
         path);
  return entry->make();
}

Library host_backend(const LibrarySpec& spec) {
  const auto catalogue = std::make_shared<Catalogue>(builtin_catalogue());
  std::vector<std::string> attributes = split(spec.rule_attributes, '\n');
  std::erase(attributes, "");
  if (!spec.rules.empty()) add_rules(*catalogue, spec.rules, "--rule", attributes);
  const std::shared_ptr<const Backend> backend = load_backend(spec.path);
  backend->target();
  const Subject subject = backend_subject(*catalogue, spec.shown_as, backend);
  return {{.highest_order = subject.highest_order, .abilities = subject.abilities},
          [catalogue, callable = subject.make()](const Call& call) { callable(call); }};
}

}  // namespace prim
