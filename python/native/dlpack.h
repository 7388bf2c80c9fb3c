// The parts of DLPack's ABI that are newer than the header which distributions ship.
#pragma once

#include <nanobind/ndarray.h>

namespace prim::python::dlpack {

using View = nanobind::dlpack::dltensor;

enum Code : uint8_t { signed_integer = 0, unsigned_integer = 1, floating = 2, bfloat = 4, boolean = 6 };
enum Place : int32_t { cpu = 1, cuda = 2, cuda_host = 3 };

inline constexpr uint32_t major_version = 1;
inline constexpr uint64_t read_only = 1;

struct Legacy {
  static constexpr const char* capsule = "dltensor";

  View view;
  void* context;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char* capsule = "dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  View view;
};

// What an array type offers as __dlpack_c_exchange_api__. Each function gives 0, or sets a Python exception.
struct Exchange {
  uint32_t major;
  uint32_t minor;
  const void* older;
  const void* allocator;
  int (*from_object)(void* object, Versioned** result);
  int (*to_object)(Versioned* tensor, void** result);
  int (*view_of_object)(void* object, View* result);  // may be null
  const void* current_stream;
};

}  // namespace prim::python::dlpack
