#include "prim/checker/run/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "prim/ir/error.h"

namespace prim {
namespace {

std::string reason() { return std::generic_category().message(errno); }

}  // namespace

size_t whole_pages(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

Mapping::Mapping(size_t bytes, size_t guard) {
  const size_t total = bytes + 2 * guard;
  void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("could not reserve {} bytes of address space: {}", total, reason());
  reserved_ = {start, [total](void* address) { munmap(address, total); }};
  bytes_ = {static_cast<std::byte*>(start) + guard, bytes};
  if (mprotect(bytes_.data(), bytes, PROT_READ | PROT_WRITE) != 0)
    fail("could not map {} bytes: {}", bytes, reason());
  madvise(bytes_.data(), bytes, MADV_HUGEPAGE);
}

void Mapping::share(size_t offset, size_t bytes, int file, size_t file_offset) const {
  if (mmap(bytes_.data() + offset, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
           static_cast<off_t>(file_offset)) == MAP_FAILED) {
    fail("could not map {} bytes of shared memory: {}", bytes, reason());
  }
}

Descriptor::Descriptor(int number, const char* what) {
  if (number < 0) fail("could not open {}: {}", what, reason());
  number_ = {new int(number), [](const int* owned) {
               close(*owned);
               delete owned;
             }};
}

Descriptor memory_file() { return {memfd_create("prim", MFD_CLOEXEC), "shared memory"}; }

void extend(const Descriptor& file, size_t bytes) {
  const auto wanted = static_cast<off_t>(bytes);
  if (lseek(file.get(), 0, SEEK_END) < wanted && ftruncate(file.get(), wanted) != 0) {
    fail("could not size shared memory: {}", reason());
  }
}

}  // namespace prim
