// A library that is loaded at run time, and stays loaded.
#pragma once

#include <dlfcn.h>

#include <string>

#include "prim/ir/error.h"

namespace prim::compiler {

class SharedLibrary {
 public:
  // By its name first, so that the loader's usual search decides, and then where the build found it.
  explicit SharedLibrary(const std::string& path) {
    for (const std::string& name : {path.substr(path.rfind('/') + 1), path}) {
      handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (failure_.empty()) failure_ = dlerror();
    }
  }

  // Empty if it was loaded.
  std::string failure() const { return handle_ != nullptr ? "" : failure_; }

  template <class Function>
  Function* find(const char* name) const {
    void* address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (address == nullptr) fail("{} cannot be called: {}", name, handle_ != nullptr ? dlerror() : failure_);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
  std::string failure_;
};

}  // namespace prim::compiler

// The function that a header declares, from the library. The name may be a macro for a versioned one.
#define PRIM_SPELLING(name) #name
#define PRIM_FROM(library, name)                                                   \
  ([]() {                                                                          \
    static const auto found = (library).find<decltype(name)>(PRIM_SPELLING(name)); \
    return found;                                                                  \
  }())
