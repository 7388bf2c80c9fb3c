#include <algorithm>

#include "prim/bench/table.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim {

std::string to_text(const BenchReport& report, const BenchReport* baseline) {
  const TimingTable table(report, baseline);
  std::vector<std::string> lines(table.rows.size() + 2);
  size_t column = 0;
  for (const TimingTable::Group& group : table.groups) {
    const bool names = column == 0;
    std::vector<std::string> block(lines.size());
    block[0] = group.title;
    for (const std::string& heading : group.columns) {
      size_t width = heading.size();
      for (const std::vector<std::string>& row : table.rows) width = std::max(width, row[column].size());
      for (size_t line = 1; line < lines.size(); ++line) {
        const std::string& cell = line == 1 ? heading : table.rows[line - 2][column];
        if (&heading != group.columns.data()) block[line] += "  ";
        block[line] += names ? fmt::format("{:<{}}", cell, width) : fmt::format("{:>{}}", cell, width);
      }
      ++column;
    }
    const size_t width = std::max(block[0].size(), block[1].size());
    for (size_t line = 0; line < lines.size(); ++line)
      lines[line] += fmt::format("{}{:>{}}", names ? "" : " | ", block[line], width);
  }
  return fmt::format("{}\n{}\n", join(lines, "\n"), join(table.remarks, "\n"));
}

}  // namespace prim
