// The one function that a shared library exports to offer a backend: `PRIM_BACKEND(MyBackend)`.
//
// The library has its own copy of prim::rules, and the graphs that it is given point into the caller's
// catalogue. So tell ops apart by primitive_of or by name, never by address. Exceptions may cross in both
// directions.
#pragma once

#include "prim/ir/backend.h"
#include "prim/primitives/primitive.h"

namespace prim {

// Differs between two builds that would not understand each other's graphs.
inline constexpr uint64_t backend_interface = [] {
  uint64_t hash = 1;  // raised for a change that the sizes below do not show
  for (const size_t part : {sizeof(Op), sizeof(Graph), sizeof(Node), sizeof(Attribute), sizeof(Tensor),
                            sizeof(Target), sizeof(std::string), static_cast<size_t>(Primitive::amax)})
    hash = hash * 1000003 + part;
  return hash;
}();

struct BackendEntry {
  uint64_t interface;
  std::unique_ptr<Backend> (*make)();
};

}  // namespace prim

#define PRIM_BACKEND(Type)                                                                     \
  extern "C" __attribute__((visibility("default"))) const prim::BackendEntry* prim_backend() { \
    static constexpr prim::BackendEntry entry{                                                 \
        prim::backend_interface,                                                               \
        []() -> std::unique_ptr<prim::Backend> { return std::make_unique<Type>(); }};          \
    return &entry;                                                                             \
  }
