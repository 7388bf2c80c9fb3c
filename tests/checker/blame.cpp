// A fault is planted in each of the three parties in turn, and must be laid at that party's door alone.
#include <set>

#include "prim/checker/builtin.h"
#include "prim/checker/check.h"
#include "prim/checker/report/text.h"
#include "prim/composite_rules/composites.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Names = std::set<std::string>;

Report checked(const Catalogue& catalogue, const char* op, const KernelFinder& kernels = find_kernel,
               int grad = 1) {
  return check(catalogue, builtin_subjects(catalogue, Device::cpu, kernels),
               {.ops = {op}, .dtypes = {DType::f32}, .shapes = {{4, 8}}, .grad = grad});
}

Names blamed(const Report& report) {
  Names names;
  for (const std::vector<Result>* results : {&report.rules, &report.results}) {
    for (const Result& result : *results) {
      if (result.verdict == Verdict::fail)
        names.insert(result.subject + " " + std::string(pass_name(result.order)));
    }
  }
  return names;
}

}  // namespace

TEST_CASE("with nothing planted, no one is blamed") {
  const Report report = checked(builtin_catalogue(), "swish");
  CHECK(report.verdict() == Verdict::pass);
  CHECK(report.rules.size() == 2);
  for (const Result& rule : report.rules) CHECK(rule.inputs_checked > 20);
}

TEST_CASE("a wrong rule is blamed, and not the kernel or the VJP that disagree with it") {
  Catalogue catalogue = builtin_catalogue();
  catalogue.edit("swish").rule = [](Value x) { return x * sigmoid(x * 1.000001); };
  const Report report = checked(catalogue, "swish");
  CHECK(blamed(report) == Names{"rule forward"});
  CHECK(report.verdict() == Verdict::fail);
  CHECK_THAT(to_text(report), mentions("FAIL  swish forward  the op's rule"));
  CHECK_THAT(to_text(report), mentions("not judged, because the op's rule is at fault"));
}

TEST_CASE("a wrong row rule is blamed") {
  Catalogue catalogue = builtin_catalogue();
  catalogue.edit("rms_norm").rule = [](const Values& inputs, const Attributes& a) {
    const Value y = inputs[0] / (sqrt(mean(square(inputs[0]), {-1})) + a.number("eps"));
    return inputs.size() > 1 ? y * inputs[1] : y;
  };
  CHECK(blamed(checked(catalogue, "rms_norm")) == Names{"rule forward"});
}

TEST_CASE("a wrong VJP is blamed, and not the kernel that disagrees with it") {
  Catalogue catalogue = builtin_catalogue();
  SECTION("a missing term") {
    catalogue.edit("swish").vjp = [](Value x, Value dy) { return dy * sigmoid(x); };
    const Report report = checked(catalogue, "swish");
    CHECK(blamed(report) == Names{"vjp backward"});
    CHECK(report.results[0].verdict == Verdict::pass);
  }
  SECTION("a slope of 0 where the true one is below what doubles can resolve") {
    catalogue.edit("tanh").vjp = [](Value x, Value dy) {
      return where(abs(x) > 100, 0, 4 * dy * sigmoid(2 * x) * sigmoid(-2 * x));
    };
    CHECK(blamed(checked(catalogue, "tanh")) == Names{"vjp backward"});
  }
  SECTION("a slope outside a kink's interval") {
    catalogue.edit("relu").vjp = [](Value x, Value dy) { return where(x < 0, 0, where(x > 0, dy, 2 * dy)); };
    CHECK(blamed(checked(catalogue, "relu")) == Names{"vjp backward"});
  }
  SECTION("right at first order, and wrong at second") {
    catalogue.edit("sigmoid").vjp = [](Value x, Value dy) {
      return dy * stop_gradient(call("sigmoid_slope", {x}));
    };
    CHECK(blamed(checked(catalogue, "sigmoid", find_kernel, 3)) == Names{"vjp backward2"});
  }
  SECTION("of a row op") {
    catalogue.edit("softmax").vjp = [](Value x, Value dy, const Attributes& a) {
      return dy * call("softmax", {x}, a);
    };
    CHECK(blamed(checked(catalogue, "softmax")) == Names{"vjp backward"});
  }
  SECTION("of a primitive") {
    catalogue.edit("erf").partials = catalogue.at("erfc").partials;
    CHECK(blamed(checked(catalogue, "erf")) == Names{"vjp backward"});
  }
}

TEST_CASE("a rule that is right but unstable is blamed") {
  Catalogue catalogue = builtin_catalogue();
  catalogue.edit("elu").rule = [](Value x, const Attributes& a) {
    return where(x > 0, x, a.number("alpha") * (exp(x) - 1));
  };
  const Report report = checked(catalogue, "elu");
  CHECK(blamed(report) == Names{"rule forward"});
  CHECK(report.rules[0].findings.at(0).symptom == Symptom::unstable_rule);
}

TEST_CASE("a wrong kernel is blamed, and not the rule that it disagrees with") {
  const auto with = [](const char* op, const char* other) {
    return
        [=](std::string_view name, Device device) { return find_kernel(name == op ? other : name, device); };
  };
  CHECK(blamed(checked(builtin_catalogue(), "swish", with("swish", "mish"))) == Names{"fused forward"});
  CHECK(blamed(checked(builtin_catalogue(), "swish", with("swish_backward", "mish_backward"))) ==
        Names{"fused backward"});
  CHECK(blamed(checked(builtin_catalogue(), "log", with("log2", "log1p"))) == Names{"decomposed forward"});
}

TEST_CASE("a fault that the kernel and the decomposed form share is still found") {
  const auto both = [](std::string_view name, Device device) {
    return find_kernel(name == "log" || name == "log2" ? "log10" : name, device);
  };
  CHECK(blamed(checked(builtin_catalogue(), "log", both)) == Names{"decomposed forward", "fused forward"});
}
