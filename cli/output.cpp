#include "output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "prim/checker/user/files.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim::cli {

void Outputs::add(const std::string& path, std::function<std::string()> text) {
  if (path.empty()) return;
  if (std::ranges::any_of(files_, [&](const auto& file) { return file.first == path; })) {
    fail("two reports cannot both be written to {}", prim::quoted(path));
  }
  for (const std::string& source : sources_) {
    std::error_code no_such_file;
    if (std::filesystem::equivalent(source, path, no_such_file))
      fail("a report would overwrite {}", prim::quoted(source));
  }
  if (path != "-") require_writable(path);
  files_.emplace_back(path, std::move(text));
}

void Outputs::write(const std::function<std::string(bool colour)>& for_people) const {
  const auto piped = std::ranges::find_if(files_, [](const auto& file) { return file.first == "-"; });
  const bool colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  // The files come first, since a closed pipe ends the process; the terminal is not denied its report if they
  // fail.
  const auto print = [&] { fmt::print("{}", piped == files_.end() ? for_people(colour) : piped->second()); };
  try {
    for (const auto& [path, text] : files_) {
      if (path != "-") write_file(path, text());
    }
  } catch (const Error&) {
    print();
    throw;
  }
  print();
}

ProgressLine::~ProgressLine() {
  if (!shown_.empty()) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::operator()(const std::string& op, double done) {
  constexpr int width = 30;
  static const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (!on_terminal) return;
  std::string line = fmt::format("\r[{:<{}}] {:3.0f}%  {}\x1b[K",
                                 std::string(static_cast<size_t>(done * width), '#'), width, 100 * done, op);
  if (line != shown_) std::fputs(line.c_str(), stderr);
  shown_ = std::move(line);
}

}  // namespace prim::cli
