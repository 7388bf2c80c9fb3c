#include <cstdio>
#include <map>
#include <sstream>
#include <string>

#include "tests/catch.h"

namespace {

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  REQUIRE(pipe != nullptr);
  std::string output;
  char buffer[4096];
  while (const size_t count = std::fread(buffer, 1, sizeof buffer, pipe)) output.append(buffer, count);
  REQUIRE(pclose(pipe) == 0);
  return output;
}

// A function that two objects both export is taken from either, whatever instructions it uses.
TEST_CASE("every function that an instruction set's objects export is named for it", "[kernels]") {
  const std::map<std::string, std::string> objects{
#include "prim_isa_objects.inc"
  };
  for (const auto& [isa, paths] : objects) {
    std::istringstream symbols(output_of("nm --defined-only --extern-only '" + paths + "'"));
    int functions = 0;
    for (std::string line; std::getline(symbols, line);) {
      const bool is_code = line.find(" T ") != std::string::npos || line.find(" W ") != std::string::npos;
      // The compiler's own helper only calls std::terminate.
      if (!is_code || line.ends_with("__clang_call_terminate")) continue;
      ++functions;
      CHECK_THAT(line, mentions(isa));
    }
    CHECK(functions > 0);
  }
}

}  // namespace
