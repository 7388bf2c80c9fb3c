// Sharing work among threads.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <exception>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "prim/kernels/cpu/machine.h"

namespace prim::cpu {

// Fewer elements than this do not repay waking a thread.
inline constexpr int64_t elements_per_thread = 16384;

// An output this large would push its own inputs out of the cache, so it is stored past it.
inline bool worth_streaming(int64_t elements, size_t element_size) {
  return elements * static_cast<int64_t>(element_size) >= int64_t{12} << 20;
}

// Streaming stores are not ordered with the others, so a thread that made any ends with this.
inline void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

// Calls run(first, last) on ranges that cover the tasks. `elements` measures the work of them all.
template <class Run>
void in_parallel(int64_t tasks, int64_t elements, Run run) {
  const int64_t worthwhile = std::min(tasks, elements / elements_per_thread);
  if (worthwhile <= 1 || thread_count() == 1) return run(int64_t{0}, tasks);
  std::exception_ptr failure;
#pragma omp parallel num_threads(static_cast<int>(std::min<int64_t>(worthwhile, thread_count())))
  {
    const int64_t threads = omp_get_num_threads(), thread = omp_get_thread_num();
    try {
      run(tasks * thread / threads, tasks * (thread + 1) / threads);
    } catch (...) {
#pragma omp critical(prim_kernel_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace prim::cpu
