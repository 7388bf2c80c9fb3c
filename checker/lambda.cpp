#include "prim/checker/lambda.h"

#include <algorithm>
#include <ostream>

#include "prim/checker/check.h"
#include "prim/checker/report/text.h"
#include "prim/checker/request.h"
#include "prim/checker/user/rule.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim {

Report check_passes(std::string_view op, const std::vector<PlainPass>& passes, CheckOptions options,
                    Device device) {
  if (passes.empty() || passes.size() > highest_checked_order + 1)
    fail("a kernel has 1 to {} passes", highest_checked_order + 1);
  Catalogue catalogue = builtin_catalogue();
  const bool is_rule = op.find_first_of(" (*/+-^") != std::string_view::npos;
  const Op& checked = is_rule ? add_rules(catalogue, op, "the rule", options.attributes) : catalogue.at(op);
  options.ops = {checked.name};
  require_last_axis(checked, given_attributes({&checked}, options.attributes)[0]);

  const size_t element_bytes = passes[0].element_bytes;
  if (options.dtypes.empty() && element_bytes >= 4)
    options.dtypes = {element_bytes == 4 ? DType::f32 : DType::f64};
  std::vector<PlainFunction> functions;
  for (const PlainPass& pass : passes) {
    const std::string_view name = pass_name(static_cast<int>(functions.size()));
    const PlainParameters expected = plain_parameters(checked, static_cast<int>(functions.size()));
    if (pass.sizes != expected.sizes || pass.pointers + pass.sizes != expected.names.size()) {
      fail("{}: the {} function must take ({})", checked.name, name, join(expected.names, ", "));
    }
    if (options.dtypes.size() != 1 || size_of(options.dtypes[0]) != pass.element_bytes) {
      fail("{}: the {} function's elements have {} bytes; name one dtype of that size in the options",
           checked.name, name, pass.element_bytes);
    }
    functions.push_back(pass.function);
  }
  const Subject subject = local_subject("kernel", device, static_cast<int>(passes.size()) - 1,
                                        [&] { return plain_callable(functions); });
  return check(catalogue, {&subject, 1}, options);
}

void require_ok(const Report& report) {
  if (!report.ok()) throw CheckFailure(to_text(report));
}

std::ostream& operator<<(std::ostream& out, const Report& report) { return out << to_text(report); }

}  // namespace prim
