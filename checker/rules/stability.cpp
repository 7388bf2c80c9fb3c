#include <cmath>

#include "prim/checker/cases/values.h"
#include "prim/checker/rules/rules.h"

namespace prim {

void check_stability(Result& result, const Problem& problem, Random random) {
  constexpr int64_t count = 2048;
  const Extents shape{count};
  std::vector<Tensor> inputs =
      typical_inputs(problem, std::vector(problem.op.inputs.size(), shape), random, 3);
  for (size_t port = 0; port < problem.op.inputs.size(); ++port) {
    if (!is_float(inputs[port].dtype)) continue;
    const std::vector<double> values = inputs[port].values();
    inputs[port] = generate(problem.inputs[port], shape,
                            [&](int64_t i) { return i % 2 == 0 ? values[i] : random.scaled(-20, 7); });
  }
  Assessment assessment(problem, inputs, {}, double_bits);
  const Wide u = format_of(problem.dtype).unit_roundoff;
  Finding finding{problem.op.listed ? Symptom::unstable_rule : Symptom::unstable_reference, "stability"};
  Wide worst = 0;
  for (size_t output = 0; output < problem.outputs.size(); ++output) {
    for (int64_t i = 0; i < count && is_float(problem.outputs[output].dtype); ++i) {
      const auto get = [&](Quantity quantity) { return assessment.get(quantity, output, i); };
      const Wide inherent = u * (std::abs(get(Quantity::value)) + get(Quantity::conditioning));
      const Wide multiple = (get(Quantity::radius) - 2 * get(Quantity::underflow)) / inherent;
      if (!std::isfinite(multiple) || multiple <= problem.op.contract.stability) continue;
      ++finding.count;
      if (multiple <= worst) continue;
      worst = multiple;
      finding.detail =
          fmt::format("at {} = {} its rounding errors may reach {:.2g} times what the conditioning explains",
                      problem.inputs[0].name, format_number(problem.dtype, assessment.input(0, i)),
                      static_cast<double>(multiple));
    }
  }
  result.inputs_checked += count;
  if (finding.count == 0) return;
  finding.cause = "a difference of nearly equal terms; expm1, log1p, erfc, sigmoid and softplus have none";
  result.findings.push_back(std::move(finding));
}

}  // namespace prim
