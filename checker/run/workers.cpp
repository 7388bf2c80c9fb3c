#include "prim/checker/run/workers.h"

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace prim {

void share_work(size_t count, int workers, const std::function<void(int worker, size_t index)>& work) {
  std::vector<std::atomic_flag> taken(count);
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto serve = [&](int worker) {
    try {
      // Neighbouring items share what a worker has prepared or compiled, so workers start far apart, and
      // pairs of them work towards each other.
      const size_t pairs = (workers + 1) / 2, start = count * ((worker + 1) / 2) / pairs;
      for (size_t step = 0; step < count && !failed.test(); ++step) {
        const size_t index = (worker % 2 == 0 ? start + step : start + count - 1 - step) % count;
        if (!taken[index].test_and_set()) work(worker, index);
      }
    } catch (...) {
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
