// Reads a model's files, and replaces them together or not at all.
#pragma once

#include <functional>

#include "prim/formats/model.h"

namespace prim {

// A whole file, in memory that tensors may keep.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<void> owner;

  // The elements that start at `part`, which lies in the file and holds them all. They are copied only if
  // they are not aligned.
  Tensor tensor(std::string_view part, DType dtype, const Extents& sizes) const;
};

// Refuses anything but a regular file of at most `most_bytes`.
FileBytes read_bytes(const std::filesystem::path& file, size_t most_bytes = SIZE_MAX);

// The file that a model names. Refuses a name or a link that leaves the model's folder.
std::filesystem::path file_beside(const std::filesystem::path& model, std::string_view name);

// Runs `read`, and has any Error that it throws start with the file's name.
template <class Read>
decltype(auto) reading(const std::filesystem::path& file, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    const bool named = std::string_view(error.what()).starts_with(file.string() + ": ");
    throw named ? error : Error(file.string() + ": " + error.what());
  }
}

size_t size_of(const FileContent& file);
void append(FileContent& file, std::string bytes);
// The tensor is contiguous.
void append(FileContent& file, const Tensor& tensor);

// Whenever this stops, be it by an error or a crash, `main` and the data files that it names are either all
// the earlier ones or all the new ones. `make` ends each data file's name with its argument, and may be
// called twice.
void save_files(const std::filesystem::path& main, const std::function<ModelFiles(const std::string&)>& make);

// For files that do not name one another. None is replaced until all are written.
void save_files(const std::filesystem::path& folder, std::span<const FileContent> files);

// As zlib computes it. `crc` is that of the bytes before.
uint32_t crc32(std::string_view bytes, uint32_t crc = 0);

}  // namespace prim
