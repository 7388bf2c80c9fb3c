#include <algorithm>

#include "prim/composite_rules/composites.h"
#include "prim/composite_rules/decompose.h"
#include "prim/composite_rules/target.h"
#include "prim/ir/print.h"
#include "prim/ir/verify.h"
#include "prim/vjp/derivatives.h"
#include "prim/vjp/reverse.h"
#include "prim/vjp/specimens.h"
#include "tests/catch.h"

using namespace prim;

namespace {

using Names = std::vector<std::string>;

const Catalogue& ops() { return builtin_catalogue(); }

Target target(std::string_view text) { return parse_target(ops(), text, "npu"); }

Graph chain(const Names& names, DType dtype = DType::f32, const Attributes& attributes = {}) {
  Builder builder(ops());
  Values x{builder.input("x", {dtype, {Dim::symbol("n")}})};
  for (const std::string& name : names) x = {call(name, {x[0]}, attributes)};
  return std::move(builder).finish(x);
}

bool uses(const Graph& graph, const Target& target, std::string_view op,
          Conversion conversion = Conversion::full) {
  const Graph lowered = decompose(ops(), graph, target, conversion);
  verify(ops(), lowered);
  return std::ranges::any_of(lowered.nodes, [&](const Node& node) { return node.op->name == op; });
}

Names missing(const DryRun& run) {
  Names names;
  for (const DryRun::Gap& gap : run.gaps) names.push_back(gap.primitive);
  return names;
}

}  // namespace

TEST_CASE("legality goes by op, dtype and attributes, and a later line wins") {
  const Target npu = target("from core\nhas erf gelu\nlacks erf f64\nlacks gelu approximate=none");
  CHECK(uses(chain({"erf"}), npu, "erf"));
  CHECK(!uses(chain({"erf"}, DType::f64), npu, "erf"));
  CHECK(!uses(chain({"gelu"}), npu, "gelu"));
  CHECK(uses(chain({"gelu"}, DType::f32, {{"approximate", std::string("tanh")}}), npu, "gelu"));
}

TEST_CASE("keep and force lists amend a target") {
  const Target amended = with_lists(ops(), target("from primitives\nhas mish"), {"SiLU"}, {"mish", "log1p"});
  CHECK(uses(chain({"swish"}), amended, "swish"));
  CHECK(!uses(chain({"mish"}), amended, "mish"));
  CHECK(!uses(chain({"mish"}), amended, "log1p"));
  CHECK_THROWS_WITH(with_lists(ops(), {}, {"silu"}, {"swish"}), "swish: it cannot be both kept and forced");
}

TEST_CASE("a cycle is judged for the target") {
  CHECK(uses(chain({"log2"}), target("from core\nlacks log2\nhas log"), "log"));
  CHECK_THROWS_WITH(decompose(ops(), chain({"log"}), target("from core\nlacks log2")),
                    "log: cannot be lowered for 'npu': the rules form a cycle: log -> log2 -> log");
}

TEST_CASE("what cannot be lowered is refused with its chain of rules, or left in a partial conversion") {
  const Target npu = target("from core\nlacks exp");
  CHECK_THROWS_WITH(decompose(ops(), chain({"relu", "swish"}), npu),
                    "swish: cannot be lowered for 'npu': the target lacks exp(f32), which has no fallback: "
                    "swish -> sigmoid -> exp");
  CHECK(uses(chain({"relu", "swish"}), npu, "swish", Conversion::partial));
  CHECK(!uses(chain({"relu", "swish"}), npu, "relu", Conversion::partial));
}

TEST_CASE("a target's own rule takes the place of the catalogue's, even for a core primitive") {
  Target npu = target("from core\nlacks sqrt");
  npu.rules["sqrt"] = [](Value x) { return exp(log(x) * 0.5); };
  CHECK(uses(chain({"sqrt"}), npu, "exp"));
}

TEST_CASE("a lowered primitive keeps its own derivative") {
  const Graph graph = chain({"erf", "stop_gradient", "sin"});
  CHECK(to_string(differentiate(ops(), decompose(ops(), graph, load_target(ops(), "core")))) ==
        to_string(differentiate(ops(), graph)));
}

TEST_CASE("a dry run finds the fewest primitives") {
  // One primitive is fewer than the four that its fallback would need.
  const Target bare = target("from core\nlacks add sub mul exp");
  CHECK(missing(dry_run(ops(), chain({"erf"}), bare)) == Names{"erf"});
  // And the reverse.
  const DryRun run =
      dry_run(ops(), chain({"erf", "expm1", "erfc", "abs", "sqrt"}), target("from core\nlacks exp sqrt"));
  REQUIRE(missing(run) == Names{"exp", "sqrt"});
  CHECK(run.ready == Names{"abs"});
  CHECK(run.gaps[0].unlocks == Names{"erf", "erfc", "expm1"});
  CHECK(run.gaps[1].unlocks == Names{"sqrt"});
  CHECK(missing(dry_run(ops(), chain({"log"}), target("from core\nlacks log2"))) == Names{"log2"});
}

TEST_CASE("with nothing at all, the whole catalogue lacks just the core") {
  const DryRun run =
      dry_run(ops(), specimens_of(ops(), ops().listed(), std::array{DType::f32}), target("lacks add"));
  CHECK(run.refusals.empty());
  CHECK(run.gaps.size() == 25);
  CHECK(
      std::ranges::all_of(run.gaps, [](const DryRun::Gap& gap) { return is_core(ops().at(gap.primitive)); }));
}

TEST_CASE("a dry run names a cycle that no primitive would break") {
  Target npu;
  npu.rules["sigmoid"] = [](Value x) { return swish(x) / x; };
  CHECK(dry_run(ops(), chain({"swish"}), npu).refusals ==
        Names{"swish: cannot be lowered: the rules form a cycle: swish -> sigmoid -> swish"});
}

TEST_CASE("a target file may be untidy, and its faults are named by line") {
  const Target npu =
      target("\xEF\xBB\xBF# ours\r\n\r\n FROM Core\r\nHas\tERF, SiLU Float32 ulps=3  # fast\r\n");
  CHECK(uses(chain({"swish"}), npu, "swish"));
  CHECK(npu.ulps(ops().at("erf"), DType::f32) == 3);
  CHECK(npu.ulps(ops().at("erf"), DType::f64) == 0);
  CHECK_THROWS_WITH(target("from core\nhas leakyrelu"),
                    "npu:2: unknown op 'leakyrelu'; did you mean 'leaky_relu'?");
  CHECK_THROWS_WITH(target("lack exp"), mentions("did you mean 'lacks'?"));
  CHECK_THROWS_WITH(target("has gelu approximate=tan"), mentions("did you mean 'tanh'?"));
  CHECK_THROWS_WITH(target("has exp ulps=nan"), mentions("finite number"));
  CHECK_THROWS_WITH(target("has f32"), "npu:1: `has` needs the name of an op");
  CHECK_THROWS_WITH(target("has exp\nfrom core"), mentions("`from` comes first"));
  CHECK_THROWS_WITH(target("# nothing"), mentions("the target is empty"));
  CHECK_THROWS_WITH(load_target(ops(), "cor"), mentions("did you mean 'core'?"));
  CHECK_THROWS_WITH(load_target(ops(), "no/such.target"), mentions("cannot be read"));
}
