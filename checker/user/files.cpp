#include "prim/checker/user/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "prim/checker/user/process.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(std::string_view verb, const std::string& path, int error) {
  fail("cannot {} {}: {}", verb, prim::quoted(path), std::generic_category().message(error));
}

}  // namespace

std::string read_file(const std::string& path, size_t most_bytes) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) refuse("read", path, errno);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    text.append(buffer.data(), count);
    if (text.size() > most_bytes)
      fail("{} is larger than the limit of {} bytes", prim::quoted(path), most_bytes);
  }
  if (std::ferror(file.get()) != 0) refuse("read", path, errno);
  return text;
}

void write_file(const std::string& path, std::string_view text) {
  // A device or a pipe is written to, not replaced; a link's target is replaced, not the link.
  const bool direct = fs::exists(path) && !fs::is_regular_file(path);
  const std::string target = direct ? path : fs::weakly_canonical(path).string();
  const std::string draft = direct ? path : fmt::format("{}.{}.tmp", target, getpid());
  const DeferredSignals deferred;
  FILE* file = std::fopen(draft.c_str(), "wbe");
  if (file == nullptr) refuse("write", path, errno);
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) == 0 && written && (direct || std::rename(draft.c_str(), target.c_str()) == 0))
    return;
  const int error = errno;
  if (!direct) std::remove(draft.c_str());
  refuse("write", path, error);
}

void require_writable(const std::string& path) {
  if (fs::is_directory(path)) refuse("write", path, EISDIR);
  const fs::path needed = fs::exists(path) ? fs::path(path) : fs::absolute(path).parent_path();
  if (access(needed.c_str(), W_OK) != 0) refuse("write", path, errno);
}

}  // namespace prim
