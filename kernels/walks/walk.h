// The kernels in this folder are written once for every device, as a body that is applied at each point of an
// index space. A body has `operands`, and `operator()(offsets)` with an offset for each. A Walker has:
//
//   each(axes, body, cost)   applies the body everywhere, in any order; `cost` counts one call's elements
//   workspace(bytes)         memory that lasts as long as the walker
//   convert(from, to)        the kernel of that name
//   transfer(to, from, size) copies bytes between the host and the device, after all the work so far
#pragma once

#include "prim/kernels/element.h"
#include "prim/kernels/walks/plans.h"

namespace prim::walks {

// Memory whose dtype is known only at run time, so that one body serves many.
struct Elements {
  void* data;
  DType dtype;

  static Elements of(const Tensor& tensor) { return {tensor.data, tensor.dtype}; }

  // T is a float type if the dtype is, and else int64_t.
  template <class T>
  PRIM_INLINE T load(int64_t at) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (dtype == DType::f32) return typed<float>(at);
      if (dtype == DType::f64) return static_cast<T>(typed<double>(at));
      return dtype == DType::f16 ? typed<Half>(at).widen() : typed<BFloat16>(at).widen();
    } else {
      if (dtype == DType::i64) return typed<int64_t>(at);
      if (dtype == DType::i32) return typed<int32_t>(at);
      if (dtype == DType::i8) return typed<int8_t>(at);
      return dtype == DType::u8 ? typed<uint8_t>(at) : convert_element<T>(typed<Bool>(at));
    }
  }

  template <class T>
  PRIM_INLINE void store_float(int64_t at, T x) const {
    if (dtype == DType::f32) return put<float>(at, x);
    if (dtype == DType::f64) return put<double>(at, x);
    const float odd = round_to_odd(x);
    dtype == DType::f16 ? put<Half>(at, odd) : put<BFloat16>(at, odd);
  }

  template <class T>
  PRIM_INLINE void store_integer(int64_t at, T x) const {
    if (dtype == DType::i64) return put<int64_t>(at, x);
    if (dtype == DType::i32) return put<int32_t>(at, x);
    if (dtype == DType::i8) return put<int8_t>(at, x);
    dtype == DType::u8 ? put<uint8_t>(at, x) : put<Bool>(at, x);
  }

  // For a T that load takes.
  template <class T>
  PRIM_INLINE void store(int64_t at, T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      store_float(at, x);
    } else {
      store_integer(at, x);
    }
  }

 private:
  template <class T>
  PRIM_INLINE T& typed(int64_t at) const {
    return static_cast<T*>(data)[at];
  }
  template <class To, class From>
  PRIM_INLINE void put(int64_t at, From x) const {
    typed<To>(at) = convert_element<To>(x);
  }
};

// Calls visit with a value of the type that holds every element of the dtype.
template <class Visit>
void with_wide_type(DType dtype, Visit visit) {
  is_float(dtype) ? visit(double{}) : visit(int64_t{});
}

// Integers wrap round.
template <class T>
PRIM_INLINE T multiply_add(T a, T b, T c) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b) + static_cast<Wrapping>(c));
}

// A row-major tensor in the walker's workspace.
template <class Walker>
Tensor temporary(Walker& walker, DType dtype, const Tensor& like) {
  return Tensor::view(walker.workspace(byte_count(dtype, like.sizes)), dtype, like.sizes, like.device);
}

}  // namespace prim::walks
