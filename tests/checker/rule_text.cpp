#include <cmath>

#include "prim/backends/evaluate.h"
#include "prim/checker/user/rule.h"
#include "prim/vjp/derivatives.h"
#include "tests/catch.h"

using namespace prim;

namespace {

double value_of(const std::string& text, double x, int order = 0) {
  Catalogue catalogue = builtin_catalogue();
  return evaluate(catalogue, add_rules(catalogue, text, "rule"), {DType::f64, std::nullopt, order},
                  {&x, 1})[0];
}

std::string inputs_of(const std::string& text, const std::vector<std::string>& attributes = {}) {
  Catalogue catalogue = builtin_catalogue();
  std::string names;
  for (const Input& input : add_rules(catalogue, text, "rule", attributes).inputs)
    names += input.name + (input.per_column ? "[] " : " ");
  return names;
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

}  // namespace

TEST_CASE("a rule's operators bind as in Python") {
  CHECK(value_of("1 + 2 * x - 6 / x / 2", 3) == 6);
  CHECK(value_of("-x ** 2", 3) == -9);
  CHECK(value_of("-2 ** 2 + x", 0) == -4);
  CHECK(value_of("x ^ 3 + x ** -1", -2) == -8.5);
  CHECK(value_of("x ** 2 ** 2", 2) == 16);
  CHECK(value_of("x ** 1.5", 4) == 8);
  CHECK(value_of("x ** 1.5", 0, 1) == 0);
  CHECK(value_of("f(x, p=3) = x ** (p - 1)", -3) == 9);
  CHECK(value_of("pow(x, x)", -3) == -1.0 / 27);
  CHECK(value_of("pow(x, x)", 0) == 1);
  CHECK(std::isnan(value_of("pow(x, x)", -0.5)));
  CHECK(value_of("where(x > 0 & x != 2, 1, 5) + (x >= 2) * x", 2) == 7);
}

TEST_CASE("a rule calls ops with their attributes, and has a gradient") {
  CHECK(value_of("F.leaky_relu(x, 0.25)", -4) == -1);
  CHECK(value_of("hardtanh(x, max_val=6, min_val=0)", 7) == 6);
  CHECK(value_of("gelu(x, approximate='tanh')", 1) ==
        value_of("0.5f*x*(1 + tanh(sqrt(2/pi)*(x + 44715/1e6*x**3)))", 1));
  CHECK(value_of("x * sigmoid(1.702 * x)", 0, 2) == 0.851);
  CHECK(value_of("softplus(x, beta=-1)", 50) == -std::exp(-50.0));
}

TEST_CASE("inputs come in the order written, with weights last") {
  CHECK(inputs_of("silu(gate) * up") == "gate up ");
  CHECK(inputs_of("w * (x + r) * rsqrt(mean((x + r)**2, dim=-1, keepdim=True) + 1e-6)") == "x r w[] ");
  CHECK(inputs_of("f(b, a, s[cols]) = a * s - b") == "b a s[] ");
  CHECK(inputs_of("x * sigmoid(alpha * x)", {"alpha=2"}) == "x ");
}

TEST_CASE("a rule file reads the same however it was saved") {
  const std::string text = GENERATE(
      as<std::string>(), "twice(x) = 2 * x\nz = twice(x)\nz + 1",
      "\xEF\xBB\xBF# mine\r\n\r\ntwice(x) = 2 * x  # doubled\r\n\tz = TWICE(x);\r\ny = z + 1\r\n\r\n",
      "twice(x) = 2 * x\rf(x, c=1) = twice(x) + c\r");
  CHECK(value_of(text, 3) == 7);
}

TEST_CASE("a bad rule is refused, with the place") {
  CHECK_THROWS_WITH(value_of("x * (1 + x", 0),
                    "rule, line 1, column 11: expected ')', but found the end of the line");
  CHECK_THROWS_WITH(value_of("\nx * sigmod(x)", 0),
                    "rule, line 2, column 5: unknown function 'sigmod'; did you mean 'sigmoid'?");
  CHECK_THROWS_WITH(value_of("2 x", 0), mentions("column 3: expected an operator"));
  CHECK_THROWS_WITH(value_of("f(x) = x * y", 0), mentions("unknown name 'y'"));
  CHECK_THROWS_WITH(value_of("0 < x < 1", 0), mentions("write a < b & b < c"));
  CHECK_THROWS_WITH(value_of("sum(x)", 0), mentions("an element for each of x's"));
  CHECK_THROWS_WITH(value_of("1 + 2", 0), mentions("needs an input"));
  CHECK_THROWS_WITH(value_of(" \n# nothing", 0), mentions("there is no rule"));
}

TEST_CASE("a rule past the limits is refused quickly") {
  CHECK_THROWS_WITH(value_of(repeated("(", 20000) + "x", 0),
                    mentions("column 101: nested more than 100 deep"));
  CHECK_THROWS_WITH(value_of(repeated("-", 20000) + "x", 0), mentions("nested more than 100 deep"));
  CHECK_THROWS_WITH(value_of(repeated("x+", 20000) + "x", 0), mentions("more than 1000 primitives"));
  CHECK_THROWS_WITH(value_of(repeated("x+", 40000) + "x", 0), mentions("at most 65536 bytes"));
  std::string doubling = "f0(x) = x + 1\n";
  for (int i = 1; i < 60; ++i) doubling += fmt::format("f{}(x) = f{}(f{}(x))\n", i, i - 1, i - 1);
  CHECK_THROWS_WITH(value_of(doubling, 0), mentions("more than 1000 primitives"));
}

TEST_CASE("a rule may bear a built-in op's name, and only later lines see it") {
  CHECK(value_of("relu(x) = x + 1", -3) == -2);
  CHECK(value_of("relu(x) = x + 1\nf(x) = relu(x) + relu2(x)", -3) == -2);
}
