#include "prim/composite_rules/target.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "prim/composite_rules/decompose.h"
#include "prim/ir/text.h"
#include "prim/primitives/control_flow.h"

namespace prim {
namespace {

constexpr size_t most_target_bytes = 1 << 20;

constexpr std::array<std::string_view, 25> core{
    "constant",  "dimension", "iota", "add",    "sub",         "mul",   "div",     "floor",     "sqrt",
    "copysign",  "exp",       "log2", "lt",     "eq",          "where", "convert", "broadcast", "reshape",
    "transpose", "slice",     "pad",  "gather", "scatter_add", "sum",   "amax"};

constexpr std::string_view stablehlo = R"(
from primitives
has log tanh
lacks log2 erf erfc erfinv lgamma polygamma bessel_i linear_scan running_max
)";

// What a target says of one op.
struct Clause {
  bool has;
  std::vector<DType> dtypes;  // none for all
  Attributes attributes;
  std::optional<double> ulps;

  bool covers(DType dtype) const { return dtypes.empty() || std::ranges::count(dtypes, dtype) != 0; }
  bool covers(const Attributes& given) const {
    return std::ranges::all_of(attributes, [&](const Attributes::Entry& entry) {
      const Attribute* value = given.find(entry.first);
      return value != nullptr && *value == entry.second;
    });
  }
};

// By op's name, the latest first.
using Clauses = std::map<std::string, std::vector<Clause>, std::less<>>;

void add(Clauses& clauses, const Op& op, Clause clause) {
  clauses[op.name].insert(clauses[op.name].begin(), std::move(clause));
}

Target amended(Target target, Clauses clauses) {
  const auto shared = std::make_shared<const std::pair<Target, Clauses>>(target, std::move(clauses));
  const auto about = [shared](const Op& op) {
    const auto found = shared->second.find(op.name);
    return found == shared->second.end() ? std::span<const Clause>() : found->second;
  };
  target.keeps = [=](const Op& op, std::span<const TensorType> operands, const Attributes& attributes) {
    for (const Clause& clause : about(op)) {
      if (clause.covers(dtype_of(op, operands, attributes)) && clause.covers(attributes)) return clause.has;
    }
    return takes(shared->first, op, operands, attributes);
  };
  target.lacks = std::not_fn(target.keeps);
  target.ulps = [=](const Op& op, DType dtype) {
    for (const Clause& clause : about(op)) {
      if (clause.ulps && clause.covers(dtype)) return *clause.ulps;
    }
    return shared->first.ulps ? shared->first.ulps(op, dtype) : 0;
  };
  return target;
}

Target named_target(const Catalogue& catalogue, std::string_view name) {
  if (name == "primitives") return {.name = "primitives"};
  if (name == "core")
    return {.lacks = [](const Op& op, auto, const auto&) { return !is_core(op) && !is_control_flow(op); },
            .name = "core"};
  if (name == "stablehlo") return parse_target(catalogue, stablehlo, "stablehlo");
  throw unknown_name("target", name, target_names());
}

std::optional<DType> as_dtype(std::string_view word) {
  try {
    return parse_dtype(word);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void read_clause(const Catalogue& catalogue, const std::vector<std::string>& words, Clauses& clauses) {
  Clause common{.has = words[0] == "has"};
  std::vector<const Op*> ops;
  std::vector<std::pair<std::string, std::string>> attributes;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word.starts_with("ulps=")) {
      common.ulps = parse_number(word.substr(5), "ulps");
      if (!common.has || !std::isfinite(*common.ulps) || *common.ulps < 0.5)
        fail("ulps goes with `has`, and is a finite number of at least 0.5");
    } else if (word.find('=') != std::string::npos) {
      attributes.push_back(split_assignment(word, "an attribute"));
    } else if (const auto dtype = catalogue.find(word) == nullptr ? as_dtype(word) : std::nullopt) {
      common.dtypes.push_back(*dtype);
    } else {
      ops.push_back(&catalogue.at(word));
    }
  }
  if (ops.empty()) fail("`{}` needs the name of an op", words[0]);
  for (const Op* op : ops) {
    Clause clause = common;
    for (const auto& [name, text] : attributes) {
      const AttributeSpec& spec = attribute_spec(*op, name);
      const Attributes given{{spec.name, parse_attribute(*op, spec, text)}};
      clause.attributes.set(spec.name, *complete_attributes(*op, given, DType::f32).find(spec.name));
    }
    add(clauses, *op, std::move(clause));
  }
}

// Commas separate words as spaces do, except inside an attribute's list.
std::vector<std::string> words_of(std::string_view line) {
  std::istringstream stream(lowercase(line.substr(0, line.find('#'))));
  std::vector<std::string> words;
  for (std::string word; stream >> word;) {
    for (const std::string& part :
         word.find('=') == std::string::npos ? split(word, ',') : std::vector{word}) {
      if (!part.empty()) words.push_back(part);
    }
  }
  return words;
}

}  // namespace

bool is_core(const Op& op) { return op.is_primitive() && std::ranges::count(core, op.name) != 0; }

std::vector<std::string> target_names() { return {"primitives", "core", "stablehlo"}; }

Target load_target(const Catalogue& catalogue, const std::string& name_or_path) {
  const std::string name = lowercase(name_or_path);
  std::error_code absent;
  const bool is_file =
      std::filesystem::exists(name_or_path, absent) || name.find_first_of("/.") != std::string::npos;
  if (!is_file || std::ranges::count(target_names(), name) != 0) return named_target(catalogue, name);
  std::ifstream file(name_or_path, std::ios::binary);
  std::string text(most_target_bytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) fail("the target file {} cannot be read", prim::quoted(name_or_path));
  if (!file.eof())
    fail("the target file {} has more than {} bytes", prim::quoted(name_or_path), most_target_bytes);
  text.resize(file.gcount());
  return parse_target(catalogue, text, name_or_path);
}

Target parse_target(const Catalogue& catalogue, std::string_view text, const std::string& source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::optional<Target> base;
  Clauses clauses;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    const std::vector<std::string> words = words_of(line);
    if (words.empty()) continue;
    try {
      if (words[0] == "has" || words[0] == "lacks") {
        read_clause(catalogue, words, clauses);
      } else if (words[0] != "from") {
        throw unknown_name("statement", words[0], {"from", "has", "lacks"});
      } else if (words.size() != 2 || base || !clauses.empty()) {
        fail("`from` comes first, and takes one of {}", join(target_names(), ", "));
      } else {
        base = named_target(catalogue, words[1]);
      }
    } catch (const Error& error) {
      fail("{}:{}: {}", source, number, error.what());
    }
  }
  if (!base && clauses.empty()) fail("{}: the target is empty; start with `from core`, or `has OP`", source);
  if (!base) base = {.lacks = [](const Op&, auto, const auto&) { return true; }};
  base->name = source;
  return amended(std::move(*base), std::move(clauses));
}

Target with_lists(const Catalogue& catalogue, Target target, const std::vector<std::string>& keep,
                  const std::vector<std::string>& force) {
  Clauses clauses;
  for (const std::string& name : keep) add(clauses, catalogue.at(name), {.has = true});
  for (const std::string& name : force) {
    const Op& op = catalogue.at(name);
    if (clauses.contains(op.name) && clauses[op.name][0].has)
      fail("{}: it cannot be both kept and forced", op.name);
    add(clauses, op, {.has = false});
  }
  return clauses.empty() ? target : amended(std::move(target), std::move(clauses));
}

DType dtype_of(const Op& op, std::span<const TensorType> operands, const Attributes& attributes) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!op.input(i).boolean) return operands[i].dtype;
  }
  const auto* declared = std::get_if<DType>(attributes.find("dtype"));
  return declared != nullptr ? *declared : DType::boolean;
}

}  // namespace prim
