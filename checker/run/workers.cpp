#include "prim/checker/run/workers.h"

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace prim {

void share_work(size_t count, int workers, const std::function<void(int worker, size_t index)>& work) {
  std::atomic<size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto serve = [&](int worker) {
    try {
      for (size_t index = next++; index < count; index = next++) work(worker, index);
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int worker = 1; worker < workers && static_cast<size_t>(worker) < count; ++worker)
      threads.emplace_back(serve, worker);
    serve(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace prim
