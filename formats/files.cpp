#include "prim/formats/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "prim/ir/text.h"

namespace prim {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little,
              "the files are little-endian, and are not converted");

[[noreturn]] void refuse(std::string_view verb, const fs::path& file, int error = errno) {
  fail("cannot {} {}: {}", verb, prim::quoted(file.string()), std::generic_category().message(error));
}

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

std::string unique_suffix() {
  static std::atomic<int> count;
  return fmt::format(".{}-{}.tmp", getpid(), count++);
}

// A complete file under a passing name. It is removed unless it is placed or kept.
class Draft {
 public:
  Draft(fs::path target, const std::string& suffix)
      : target_(std::move(target)), path_(target_.string() + suffix) {}
  Draft(Draft&& other) noexcept : target_(std::move(other.target_)), path_(std::exchange(other.path_, {})) {}
  ~Draft() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  void write(const FileContent& content) const {
    struct stat old{};
    const bool replaces = stat(target_.c_str(), &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
      fail("cannot write {}: it is not a regular file", prim::quoted(target_.string()));
    if (replaces && access(target_.c_str(), W_OK) != 0) refuse("write", target_);
    unlink(path_.c_str());
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number < 0) refuse("write", target_);
    if (replaces) fchmod(file.number, old.st_mode & 0777);
    for (std::string_view piece : content.pieces) {
      while (!piece.empty()) {
        const ssize_t count = ::write(file.number, piece.data(), piece.size());
        if (count < 0 && errno != EINTR) refuse("write", target_);
        piece.remove_prefix(std::max<ssize_t>(count, 0));
      }
    }
    if (fsync(file.number) != 0) refuse("write", target_);
  }

  // With no second copy, where the file system has links.
  void write_like(const Draft& other, const FileContent& content) const {
    if (link(other.path_.c_str(), path_.c_str()) != 0) write(content);
  }

  void place() {
    if (rename(path_.c_str(), target_.c_str()) != 0) refuse("write", target_);
    path_.clear();
    // The renames must reach the disk in order.
    const Descriptor folder(open(fs::absolute(target_).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    fsync(folder.number);
  }

  fs::path keep() { return std::exchange(path_, {}); }

 private:
  fs::path target_;
  fs::path path_;
};

Draft drafted(const fs::path& target, const FileContent& content,
              const std::string& suffix = unique_suffix()) {
  Draft draft(target, suffix);
  draft.write(content);
  return draft;
}

// A link's target is replaced, not the link.
fs::path followed(const fs::path& file) {
  std::error_code error;
  return fs::is_symlink(file, error) ? fs::weakly_canonical(file) : file;
}

}  // namespace

Tensor FileBytes::tensor(std::string_view part, DType dtype, const Extents& sizes) const {
  const size_t length = byte_count(dtype, sizes);
  if (dtype == DType::boolean && part.substr(0, length).find_first_not_of({"\0\1", 2}) != std::string::npos)
    fail("a bool tensor holds a byte that is neither 0 nor 1");
  if (std::bit_cast<uintptr_t>(part.data()) % size_of(dtype) != 0) {
    Tensor copy = Tensor::empty(dtype, sizes);
    std::copy_n(part.data(), length, static_cast<char*>(copy.data));
    return copy;
  }
  Tensor view = Tensor::view(static_cast<char*>(owner.get()) + (part.data() - bytes.data()), dtype, sizes);
  view.owner = owner;
  return view;
}

FileBytes read_bytes(const fs::path& file, size_t most_bytes) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (opened.number < 0 || fstat(opened.number, &status) != 0)
    fail("it cannot be read: {}", std::generic_category().message(errno));
  if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
  const auto length = static_cast<size_t>(status.st_size);
  if (length > most_bytes) fail("it has {} bytes, and the limit is {}", length, most_bytes);
  const std::shared_ptr<void> memory = allocate_host(length);
  auto* start = static_cast<char*>(memory.get());
  for (size_t done = 0; done < length;) {
    const ssize_t count = read(opened.number, start + done, length - done);
    if (count == 0) fail("it shrank while it was read");
    if (count < 0 && errno != EINTR) fail("it cannot be read: {}", std::generic_category().message(errno));
    done += std::max<ssize_t>(count, 0);
  }
  return {{start, length}, memory};
}

// The model may itself be a link, as it is in a download cache, with its data beside the link or beside its
// target.
fs::path file_beside(const fs::path& model, std::string_view name) {
  const fs::path relative(name);
  const bool plain = !name.empty() && name.find_first_of({"\\\0", 2}) == std::string::npos &&
                     relative.is_relative() && std::ranges::count(relative, fs::path("..")) == 0;
  std::error_code error;
  const fs::path folders[] = {followed(model).parent_path(), model.parent_path()};
  fs::path file = folders[fs::exists(folders[0] / relative, error) ? 0 : 1] / relative;
  const auto real = [&](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path), error); };
  const auto holds_it = [&](const fs::path& folder) {
    const fs::path way = real(file).lexically_relative(real(folder / "-").parent_path());
    return !way.empty() && *way.begin() != "..";
  };
  if (!plain || std::ranges::none_of(folders, holds_it))
    fail("the file {} that it names does not lie in its folder", prim::quoted(name));
  return file;
}

size_t size_of(const FileContent& file) {
  size_t bytes = 0;
  for (const std::string_view piece : file.pieces) bytes += piece.size();
  return bytes;
}

void append(FileContent& file, std::string bytes) {
  const auto held = std::make_shared<const std::string>(std::move(bytes));
  file.pieces.emplace_back(*held);
  file.owners.push_back(held);
}

void append(FileContent& file, const Tensor& tensor) {
  if (!tensor.is_contiguous() || tensor.device != Device::cpu)
    fail("a tensor must be contiguous and on the host to be saved");
  file.pieces.emplace_back(static_cast<const char*>(tensor.data), byte_count(tensor.dtype, tensor.sizes));
  file.owners.push_back(tensor.owner);
}

// One rename replaces one file. So while the data files are exchanged, a passing main file names copies of
// them.
void save_files(const fs::path& given, const std::function<ModelFiles(const std::string&)>& make) {
  const fs::path main = followed(given);
  const fs::path folder = main.parent_path();
  const ModelFiles files = make("");
  Draft last = drafted(main, files.main);
  std::vector<Draft> data, copies;
  for (const FileContent& file : files.data) data.push_back(drafted(folder / file.name, file));

  std::vector<fs::path> passing;
  const auto exists = [&](const FileContent& file) { return fs::exists(folder / file.name); };
  if (fs::exists(main) && std::ranges::any_of(files.data, exists)) {
    const std::string suffix = unique_suffix();
    for (size_t i = 0; i < data.size(); ++i)
      copies.emplace_back(folder / files.data[i].name, suffix).write_like(data[i], files.data[i]);
    drafted(main, make(suffix).main).place();
    for (Draft& copy : copies) passing.push_back(copy.keep());
  }
  for (Draft& draft : data) draft.place();
  last.place();
  for (const fs::path& file : passing) unlink(file.c_str());
}

void save_files(const fs::path& folder, std::span<const FileContent> files) {
  std::vector<Draft> drafts;
  for (const FileContent& file : files) drafts.push_back(drafted(followed(folder / file.name), file));
  for (Draft& draft : drafts) draft.place();
}

// Sixteen bytes a step: table k gives the effect of a byte that k others follow.
uint32_t crc32(std::string_view bytes, uint32_t crc) {
  static const auto tables = [] {
    std::array<std::array<uint32_t, 256>, 16> made{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t value = byte;
      for (auto& table : made) {
        for (int bit = 0; bit < 8; ++bit) value = value >> 1 ^ ((value & 1) != 0 ? 0xedb88320 : 0);
        table[byte] = value;
      }
    }
    return made;
  }();
  crc = ~crc;
  for (std::array<uint32_t, 4> words{}; bytes.size() >= 16; bytes.remove_prefix(16)) {
    std::memcpy(words.data(), bytes.data(), 16);
    words[0] ^= std::exchange(crc, 0);
#pragma GCC unroll 16
    for (size_t k = 0; k < 16; ++k) crc ^= tables[15 - k][words[k / 4] >> 8 * (k % 4) & 0xff];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ static_cast<uint8_t>(byte)) & 0xff];
  return ~crc;
}

}  // namespace prim
