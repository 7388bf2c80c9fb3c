#include "prim/checker/in_place.h"

#include <cstring>

#include "prim/backends/eager/function.h"
#include "prim/checker/cases/example_choice.h"
#include "prim/checker/cases/values.h"
#include "prim/checker/report.h"

namespace prim {
namespace {

// Rows that are no multiple of any vector's length.
const Extents usual_shape{3, 67};

Example example_for(const Catalogue& catalogue, const Op& op, const Attributes& attributes) {
  if (op.form == Form::general) return chosen_examples(catalogue, op, attributes).at(0);
  Extents shape = usual_shape;
  const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
  while (dim != nullptr && (*dim < 0 ? -(*dim + 1) : *dim) >= std::ssize(shape)) shape.push_back(2);
  return {input_shapes(op, attributes, shape), attributes};
}

struct Outcome {
  std::string name;
  Tensor tensor;  // contiguous, on the host
};

class Forms {
 public:
  Forms(const Result& result, const Catalogue& catalogue, const Op& op, const Attributes& attributes,
        const KernelFinder& kernels, Random random)
      : function_(catalogue, op, eager::Function::Signature::declared, kernels),
        example_(example_for(catalogue, op, attributes)),
        device_(result.device),
        order_(result.order) {
    const Problem problem(catalogue, op, example_.attributes, result.dtype, 0, example_.shapes, {},
                          example_.values);
    inputs_ = inputs_of(problem, example_, random);
    const std::vector<double> specials = special_values(result.dtype);
    for (int64_t i = 0;
         op.form == Form::elementwise && is_float(inputs_[0].dtype) && i < std::ssize(specials); ++i)
      store_element(inputs_[0].dtype, inputs_[0].address(i), specials[i]);
    cotangent_ = generate(problem.inputs[0], inputs_[0].sizes, [&](int64_t) { return random.scaled(0, 1); });
  }

  // The result, or the gradient of each input that has one.
  std::vector<Outcome> run(bool in_place) const {
    Arrays operands, leaves;
    std::vector<std::string> names;
    for (const Tensor& input : inputs_) {
      const Input& declared = function_.op().input(operands.size());
      Array operand = Array(input).copied_to(device_);
      if (order_ == 1 && is_float(input.dtype) && declared.differentiable) {
        leaves.push_back(operand.require_gradient());
        names.push_back("d" + declared.name);
        // A leaf may not be written.
        operand = -(-operand);
      }
      operands.push_back(operand);
    }
    const Array y = in_place ? eager::apply_in_place(function_, {}, example_.attributes, operands)
                             : eager::apply(function_, {}, example_.attributes, operands)[0];
    if (order_ == 0) return {{"y", (in_place ? operands[0] : y).copied_to(Device::cpu).tensor()}};
    if (!y.needs_gradient()) return {};
    backward(y, Array(cotangent_).copied_to(device_));
    std::vector<Outcome> gradients;
    for (size_t i = 0; i < leaves.size(); ++i)
      gradients.push_back({names[i], leaves[i].gradient().copied_to(Device::cpu).tensor()});
    return gradients;
  }

 private:
  eager::Function function_;
  Example example_;
  Device device_;
  int order_;
  std::vector<Tensor> inputs_;
  Tensor cotangent_;
};

std::optional<Finding> difference(const Op& op, const Outcome& wanted, const Outcome& got) {
  const Tensor& a = wanted.tensor;
  const Tensor& b = got.tensor;
  Finding finding{.symptom = Symptom::aliasing, .probe = std::string(name_of(Probe::aliases))};
  for (int64_t i = 0; i < a.count(); ++i) {
    if (std::memcmp(a.address(i), b.address(i), size_of(a.dtype)) == 0 || finding.count++ > 0) continue;
    finding.detail = fmt::format("element {} of {} is {} from {}_, but {} from {}", i, wanted.name,
                                 load_element(b.dtype, b.address(i)), op.name,
                                 load_element(a.dtype, a.address(i)), op.name);
  }
  return finding.count > 0 ? std::optional(finding) : std::nullopt;
}

void compare_forms(Result& result, const Catalogue& catalogue, const Op& op, const Attributes& attributes,
                   const KernelFinder& kernels, uint64_t seed) {
  if (op.inputs.empty() || !op.runs_in_place() || op.traced || result.order > 1) return;
  if (std::ranges::count(result.findings, Symptom::aliasing, &Finding::symptom) != 0) return;
  try {
    const Forms forms(result, catalogue, op, attributes, kernels, Random(seed).fork(op.name));
    const std::vector<Outcome> wanted = forms.run(false);
    const std::vector<Outcome> got = forms.run(true);
    for (size_t i = 0; i < wanted.size(); ++i) {
      result.inputs_checked += wanted[i].tensor.count();
      if (const std::optional<Finding> finding = difference(op, wanted[i], got.at(i)))
        return result.findings.push_back(*finding);
    }
  } catch (const Error& error) {
    result.findings.push_back({.symptom = Symptom::error,
                               .probe = std::string(name_of(Probe::aliases)),
                               .count = 1,
                               .detail = error.what()});
  }
}

}  // namespace

decltype(Subject::check_in_place) in_place_check(const Catalogue& catalogue, Via via, KernelFinder kernels) {
  return [&catalogue, via, kernels = std::move(kernels)](Result& result, const Op& op,
                                                         const Attributes& attributes, uint64_t seed) {
    const bool fused = op.is_primitive() || kernels(op.kernel_name(), result.device) != nullptr;
    if (via == (fused ? Via::fused : Via::decomposed))
      compare_forms(result, catalogue, op, attributes, kernels, seed);
  };
}

}  // namespace prim
