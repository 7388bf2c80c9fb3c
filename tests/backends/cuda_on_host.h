// Lets generated CUDA source compile as C++, and runs a block with a host thread for each of its threads.
#pragma once

#include <math.h>    // NOLINT(modernize-deprecated-headers): CUDA's names are global
#include <string.h>  // NOLINT(modernize-deprecated-headers)

#include <pthread.h>

#define __device__
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static

struct Index {
  unsigned x, y;
};

static thread_local Index threadIdx, blockIdx;
static Index blockDim, gridDim;
// The teams of a block take turns. A barrier for each warp of the team, and then one for all of it.
static pthread_barrier_t barriers[17];

static void __syncthreads() { pthread_barrier_wait(&barriers[16]); }
static void __syncwarp(unsigned /*members*/) { pthread_barrier_wait(&barriers[threadIdx.x / 32]); }

template <class T>
static T __shfl_xor_sync(unsigned members, T x, int bit) {
  static T offered[512];
  const unsigned lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
  if ((members >> lane & members >> (lane ^ bit) & 1) == 0 || __builtin_popcount(members) > blockDim.x)
    __builtin_trap();
  offered[threadIdx.x] = x;
  pthread_barrier_wait(&barriers[threadIdx.x / 32]);
  x = offered[threadIdx.x ^ bit];
  pthread_barrier_wait(&barriers[threadIdx.x / 32]);
  return x;
}

template <class Arguments>
static void launch(void (*kernel)(Arguments), const unsigned* grid, const unsigned* block,
                   const void* words) {
  static void (*running)(Arguments);
  static Arguments arguments;
  running = kernel;
  memcpy(&arguments, words, sizeof arguments);
  gridDim = {grid[0], grid[1]};
  blockDim = {block[0], block[1]};
  for (int k = 0; k < 17; ++k)
    pthread_barrier_init(&barriers[k], nullptr, k == 16 || block[0] < 32 ? block[0] : 32);
  const auto member = [](void* place) -> void* {
    threadIdx.x = *static_cast<unsigned*>(place);
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
      for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
        for (threadIdx.y = 0; threadIdx.y < blockDim.y; ++threadIdx.y) running(arguments);
      }
    }
    return nullptr;
  };
  pthread_t threads[512];
  unsigned places[512];
  for (unsigned k = 0; k < block[0]; ++k) pthread_create(&threads[k], nullptr, member, &(places[k] = k));
  for (unsigned k = 0; k < block[0]; ++k) pthread_join(threads[k], nullptr);
}
