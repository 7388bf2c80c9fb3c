// Where a command's results and progress go.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands.h"

namespace prim::cli {

// The files that a report goes to, and the terminal.
class Outputs {
 public:
  explicit Outputs(const Arguments& arguments) : sources_(arguments.ops) {
    sources_.insert(sources_.end(), {arguments.kernel, arguments.rule});
  }

  // An empty path is no file, and - is standard output. Refuses a path that cannot be written.
  void add(const std::string& path, std::function<std::string()> text);

  // Prints for_people(in colour), unless a file has taken standard output, and writes the files.
  void write(const std::function<std::string(bool colour)>& for_people) const;

 private:
  Words sources_;  // the user's own work, which no report may replace
  std::vector<std::pair<std::string, std::function<std::string()>>> files_;
};

// One line on standard error that is drawn again and again, if that is a terminal.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void operator()(const std::string& op, double done);

 private:
  std::string shown_;
};

}  // namespace prim::cli
