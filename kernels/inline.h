// Marks for the code that is compiled for several instruction sets and for the GPU.
#pragma once

// Always inlined, so the linker never has to choose among the copies made for different instruction sets.
#ifdef __CUDACC__
#define PRIM_INLINE __host__ __device__ __forceinline__
#else
#define PRIM_INLINE inline __attribute__((always_inline))
#endif

// Follows a lambda's parameters.
#define PRIM_LAMBDA __attribute__((always_inline))

// Precedes a loop of a few, constant, steps whose arrays must stay in registers.
#if defined(__CUDA_ARCH__)
#define PRIM_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define PRIM_UNROLL
#else
#define PRIM_UNROLL _Pragma("GCC unroll 8")
#endif

// Precedes a loop that unrolling would only bloat.
#ifdef __CUDA_ARCH__
#define PRIM_KEEP_LOOP _Pragma("unroll 1")
#else
#define PRIM_KEEP_LOOP
#endif
