// The commands for a backend's author.
#include "commands.h"
#include "prim/checker/embedded.h"
#include "prim/checker/request.h"
#include "prim/vjp/specimens.h"
#include "selection.h"

namespace prim::cli {

int backend_stub(const Arguments& arguments) {
  if (!arguments.ops.empty() || !arguments.rule.empty() || !arguments.dtypes.empty() ||
      !arguments.attributes.empty() || !arguments.device.empty())
    fail("stub --backend serves every op and dtype, on the CPU, so it takes no other argument");
  fmt::print("{}", embedded::example_backend);
  return 0;
}

int needs(const Arguments& arguments) {
  const Selection selection(arguments);
  const std::optional<OutsideBackend> backend = selection.backend();
  if (!backend) fail("give --target NAME|FILE or --backend LIB");
  if (!arguments.attributes.empty() && arguments.rule.empty())
    fail("needs tries each choice of an op's attributes, so it takes --attr only with --rule");
  for (const DType dtype : selection.dtypes) format_of(dtype);
  const std::vector<Specimen> specimens =
      specimens_of(selection.catalogue, chosen_ops(selection.catalogue, selection.ops),
                   selection.dtypes.empty() ? std::vector{DType::f32} : selection.dtypes);
  fmt::print("{}", to_string(dry_run(selection.catalogue, specimens, backend->target)));
  return 0;
}

}  // namespace prim::cli
