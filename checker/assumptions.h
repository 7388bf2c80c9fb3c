// What a kernel takes for granted. The checker keeps to it, and so does not report it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "prim/ir/op.h"

namespace prim {

struct Target;

struct OperandAssumptions {
  std::optional<Domain> range;
  bool finite = false;
  int64_t align = 1;  // in bytes
  bool overwritten = false;
};

class Assumptions {
 public:
  Assumptions() = default;
  // Each statement is KEY=VALUE, or OPERAND.KEY=VALUE for one operand. `operands` are the names it may use.
  Assumptions(const std::vector<std::string>& statements, const std::vector<std::string>& operands);

  // A range given for all operands is about the op's inputs, not about cotangents.
  OperandAssumptions about(const std::string& operand, bool is_cotangent) const;

  // The least length at or above `length` that the kernel takes.
  int64_t rounded_up(int64_t length) const { return (length + multiple - 1) / multiple * multiple; }

  int64_t multiple = 1;  // of an elementwise op's element count, or of a row's length
  int64_t max_cols = INT64_MAX;
  std::optional<DType> intermediates;
  std::optional<DType> accumulator;
  std::optional<int> matmul_digits;      // of a matrix product's operands
  std::shared_ptr<const Target> target;  // of a backend that declares its ops' accuracy

 private:
  void read(const std::string& statement, const std::vector<std::string>& operands);

  std::map<std::string, OperandAssumptions> operands_;  // those for all operands are under ""
};

}  // namespace prim
