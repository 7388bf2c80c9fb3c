#include <fmt/core.h>
#include "prim/checker/builtin.h"
#include "prim/checker/check.h"
#include "prim/checker/report/text.h"
#include "prim/vjp/derivatives.h"
int main(int argc, char** argv) {
  prim::CheckOptions o;
  for (int i = 1; i < argc; ++i) {
    std::string a = argv[i];
    if (a == "-x")
      o.exhaustive = true;
    else if (a == "-d")
      o.dtypes.push_back(prim::parse_dtype(argv[++i]));
    else if (a == "-g")
      o.grad = atoi(argv[++i]);
    else if (a == "-s")
      o.seed = atoi(argv[++i]);
    else
      o.ops.push_back(a);
  }
  auto& c = prim::builtin_catalogue();
  fmt::print("{}", prim::to_text(prim::check(c, prim::builtin_subjects(c, prim::Device::cpu), o)));
}
