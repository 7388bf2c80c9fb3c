#include "selection.h"

#include <algorithm>
#include <filesystem>

#include "prim/checker/builtin.h"
#include "prim/checker/conformance.h"
#include "prim/checker/request.h"
#include "prim/checker/user/files.h"
#include "prim/checker/user/kernel.h"
#include "prim/checker/user/rule.h"
#include "prim/checker/user/rule_syntax.h"
#include "prim/composite_rules/target.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim::cli {
namespace {

bool names_file(const std::string& rule) {
  std::error_code not_a_path;
  const std::string plain = lowercase(rule);
  return (std::filesystem::exists(rule, not_a_path) && !std::filesystem::is_directory(rule, not_a_path)) ||
         plain.ends_with(".txt") || plain.ends_with(".rule") || plain.ends_with(".rules");
}

}  // namespace

Words listed(const Words& lists) { return lists.empty() ? lists : split(join(lists, ","), ','); }

Selection::Selection(const Arguments& arguments)
    : catalogue(builtin_catalogue()), ops(arguments.ops), arguments_(arguments) {
  for (const std::string& name : listed(arguments.dtypes)) dtypes.push_back(parse_dtype(name));
  for (const std::string& shape : arguments.shapes) shapes.push_back(parse_extents(shape));
  if (!arguments.kernel.empty() && dtypes.empty()) dtypes = {DType::f32};
  if (arguments.rule.empty()) return;

  const bool from_file = names_file(arguments.rule);
  rule_text_ = from_file ? read_file(arguments.rule, most_rule_bytes) : arguments.rule;
  const Op& last =
      add_rules(catalogue, rule_text_, from_file ? arguments.rule : "--rule", arguments.attributes);
  rule_arguments_ = "--rule " + shell_word(arguments.rule);
  for (const std::string& name : ops) {
    if (catalogue.at(name).listed) fail("{} has a rule of its own; give either the op or --rule", name);
    rule_arguments_ = fmt::format("{} {}", name, rule_arguments_);
  }
  if (ops.empty()) ops = {last.name};
}

const Op& Selection::op() const {
  if (ops.size() != 1) fail("name one op, or give --rule; `prim ops` lists the ops");
  return catalogue.at(ops[0]);
}

Attributes Selection::attributes() const { return given_attributes({&op()}, arguments_.attributes)[0]; }

DType Selection::dtype() const {
  if (dtypes.size() > 1) fail("give one --dtype, not {}", dtypes.size());
  return dtypes.empty() ? DType::f32 : dtypes[0];
}

Device Selection::device() const {
  return arguments_.device.empty() ? Device::cpu : parse_device(arguments_.device);
}

std::optional<Subject> Selection::kernel() const {
  const Arguments& given = arguments_;
  if (const std::optional<OutsideBackend> lowered_for = backend()) return lowered_for->subject;
  if (given.kernel.empty()) return std::nullopt;
  if (!given.saved.empty() && lowercase(given.saved) != "y")
    throw unknown_name("--saved value", given.saved, {"y"});
  KernelSpec spec{given.kernel, join(given.cflags, " "), join(given.ldflags, " "), given.symbols,
                  !given.saved.empty()};
  if (!given.device.empty()) spec.device = device();
  spec.timeout = given.timeout.value_or(spec.timeout);
  spec.host = {"/proc/self/exe", host_command};
  Subject subject = kernel_subject(spec, op(), attributes(), dtypes);
  if (!rule_arguments_.empty())
    subject.arguments = fmt::format("{} {}", rule_arguments_, subject.arguments.value_or(""));
  return subject;
}

std::optional<OutsideBackend> Selection::backend() const {
  const Arguments& given = arguments_;
  if (given.kernel.empty() &&
      (!given.cflags.empty() || !given.ldflags.empty() || !given.symbols.empty() || !given.saved.empty()))
    fail("--cflags, --ldflags, --symbol and --saved go with --kernel FILE");
  if (std::ranges::count(Words{given.kernel, given.backend, given.target}, "") < 2)
    fail("give one of --kernel, --backend and --target");
  if (given.target.empty() && !(given.keep.empty() && given.force.empty()))
    fail("--keep and --force go with --target NAME|FILE");
  if (given.backend.empty() && given.target.empty()) return std::nullopt;

  OutsideBackend chosen;
  if (given.target.empty()) {
    chosen = outside_backend(catalogue, {given.backend,
                                         rule_text_,
                                         given.attributes,
                                         given.timeout.value_or(BackendSpec().timeout),
                                         {"/proc/self/exe", host_command}});
    if (!given.device.empty() && device() != chosen.subject.device)
      fail("{} runs on {}, not {}", given.backend, name_of(chosen.subject.device), name_of(device()));
  } else {
    chosen.target =
        with_lists(catalogue, load_target(catalogue, given.target), listed(given.keep), listed(given.force));
    chosen.subject = simulated_subject(catalogue, chosen.target, device());
    std::string& typed = chosen.subject.arguments.emplace("--target " + shell_word(given.target));
    if (!given.keep.empty()) typed += " --keep " + shell_word(join(given.keep, ","));
    if (!given.force.empty()) typed += " --force " + shell_word(join(given.force, ","));
  }
  chosen.subject.highest_order = 1;
  if (!rule_arguments_.empty())
    chosen.subject.arguments = rule_arguments_ + " " + chosen.subject.arguments.value_or("");
  return chosen;
}

std::vector<Subject> Selection::builtin(Device device) const {
  std::vector<Subject> subjects = builtin_subjects(catalogue, device);
  for (Subject& subject : subjects) subject.arguments = rule_arguments_;
  return subjects;
}

}  // namespace prim::cli
