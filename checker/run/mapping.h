// Address space, with nothing readable on either side.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace prim {

size_t whole_pages(size_t bytes);

class Mapping {
 public:
  Mapping() = default;
  // Zeroed private memory; `bytes` and `guard` are whole pages. None is committed until it is touched.
  Mapping(size_t bytes, size_t guard);

  // Lays a stretch of a file over part of it, shared with every other mapping of that stretch.
  void share(size_t offset, size_t bytes, int file, size_t file_offset) const;

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> reserved_;
  std::span<std::byte> bytes_;
};

// A file descriptor that closes itself.
class Descriptor {
 public:
  Descriptor() = default;
  // Refuses -1, saying what was being opened and why that failed.
  Descriptor(int number, const char* what);

  int get() const { return number_ ? *number_ : -1; }

 private:
  std::shared_ptr<const int> number_;
};

// An empty file in memory, which is not inherited across exec.
Descriptor memory_file();

// Makes the file at least this long. Its holes take no memory.
void extend(const Descriptor& file, size_t bytes);

}  // namespace prim
