#include "prim/checker/assumptions.h"

#include <algorithm>
#include <bit>

#include "prim/ir/text.h"

namespace prim {
namespace {

const std::vector<std::string> keys{"range",      "finite",        "align",  "multiple",   "max_cols",
                                    "overwrites", "intermediates", "matmul", "accumulator"};

Domain parse_range(std::string text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (const size_t dots = text.find(".."); dots != std::string::npos) text.replace(dots, 2, ":");
  std::ranges::replace(text, ',', ':');
  const std::vector<std::string> ends = split(text, ':');
  if (ends.size() != 2) fail("range takes LOW:HIGH, such as range=-80:80, not {}", quoted(text));
  Domain range;
  if (!ends[0].empty()) range.low = parse_number(ends[0], "the low end of range");
  if (!ends[1].empty()) range.high = parse_number(ends[1], "the high end of range");
  if (!(range.low < range.high))
    fail("range {} is empty; its low end must be below its high end", quoted(text));
  return range;
}

int64_t parse_between(const std::string& text, const std::string& key, int64_t most) {
  const int64_t value = parse_integer(text, key);
  if (value < 1 || value > most) fail("{} must be from 1 to {}, not {}", key, most, value);
  return value;
}

DType parse_precision(const std::string& text) {
  const DType dtype = parse_dtype(text);
  format_of(dtype);
  return dtype;
}

}  // namespace

Assumptions::Assumptions(const std::vector<std::string>& statements,
                         const std::vector<std::string>& operands) {
  for (const std::string& statement : statements) read(statement, operands);
}

void Assumptions::read(const std::string& statement, const std::vector<std::string>& operands) {
  const bool bare = statement.find('=') == std::string::npos && lowercase(statement).ends_with("finite");
  const auto [subject, value] = split_assignment(bare ? statement + "=true" : statement, "--assume");
  const auto known = [&](const std::string& operand) -> OperandAssumptions& {
    if (!operand.empty() && std::ranges::count(operands, operand) == 0)
      throw unknown_name("operand", operand, operands);
    return operands_[operand];
  };
  const size_t dot = subject.rfind('.');
  const std::string operand = dot == std::string::npos ? "" : subject.substr(0, dot);
  const std::string key = lowercase(subject.substr(dot + 1));
  if (std::ranges::count(keys, key) == 0) throw unknown_name("assumption", key, keys);

  if (key == "range") {
    known(operand).range = parse_range(value);
  } else if (key == "finite") {
    known(operand).finite = parse_bool(value, key);
  } else if (key == "align") {
    const int64_t bytes = parse_between(value, key, 512);
    if (!std::has_single_bit(static_cast<uint64_t>(bytes)))
      fail("align must be a power of two, not {}", bytes);
    known(operand).align = bytes;
  } else if (key == "overwrites" && !operand.empty()) {
    known(operand).overwritten = parse_bool(value, key);
  } else if (key == "overwrites") {
    for (const std::string& name : split(value, ',')) known(name == "all" ? "" : name).overwritten = true;
  } else if (!operand.empty()) {
    fail("{} is about the whole kernel, so it takes no operand; write {}={}", key, key, value);
  } else if (key == "multiple") {
    multiple = parse_between(value, key, 1 << 16);
  } else if (key == "max_cols") {
    max_cols = parse_between(value, key, INT64_MAX);
  } else if (key == "matmul") {
    matmul_digits = lowercase(value) == "tf32" ? 11 : format_of(parse_precision(value)).digits;
  } else {
    (key == "intermediates" ? intermediates : accumulator) = parse_precision(value);
  }
  if (max_cols < multiple)
    fail("no row can have at most {} columns and a multiple of {}", max_cols, multiple);
}

OperandAssumptions Assumptions::about(const std::string& operand, bool is_cotangent) const {
  OperandAssumptions result;
  if (const auto all = operands_.find(""); all != operands_.end()) {
    result = all->second;
    if (is_cotangent) result.range.reset();
  }
  if (const auto own = operands_.find(operand); own != operands_.end()) {
    if (own->second.range) result.range = own->second.range;
    result.finite |= own->second.finite;
    result.align = std::max(result.align, own->second.align);
    result.overwritten |= own->second.overwritten;
  }
  return result;
}

}  // namespace prim
