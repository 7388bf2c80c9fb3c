// Compiled kernels, by their source.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace prim::compiler {

inline std::atomic<int64_t> kernels_compiled = 0;

// Threads compile side by side. A kernel that the cache drops lives on while an executable has it.
template <class Kernel>
class KernelCache {
 public:
  std::shared_ptr<const Kernel> get(const std::string& source, const auto& compile) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    const std::lock_guard lock(entry->mutex);
    if (!entry->kernel) {
      entry->kernel = compile();
      ++kernels_compiled;
    }
    return entry->kernel;
  }

 private:
  static constexpr size_t most_bytes = size_t{32} << 20;  // of source

  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Kernel> kernel;
  };

  std::shared_ptr<Entry> entry_for(const std::string& source) {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(source); found != entries_.end()) return found->second;
    if ((bytes_ += source.size()) > most_bytes) {
      entries_.clear();
      bytes_ = source.size();
    }
    return entries_[source] = std::make_shared<Entry>();
  }

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;
  size_t bytes_ = 0;
};

}  // namespace prim::compiler
