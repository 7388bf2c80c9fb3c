// The body of an MLIR function in StableHLO: its lines, its constants, and the sizes that it computes as it
// runs.
#pragma once

#include <map>
#include <span>

#include "prim/formats/dims.h"

namespace prim::mlir {

struct Operand {
  std::string name;
  TensorType type;
};

using Operands = std::vector<Operand>;

std::string type_text(const TensorType& type);
std::string types_text(const Operands& operands);
std::string names_text(const Operands& operands);
std::string list_text(std::span<const int64_t> items);
std::string literal_text(DType dtype, double number);
std::string string_text(std::string_view text);

bool is_static(const Shape& shape);

class Function {
 public:
  explicit Function(std::span<const TensorType> inputs);

  const Operands& arguments() const { return arguments_; }

  // "stablehlo.OP OPERANDS DETAIL : (types) -> type"
  Operand apply(std::string_view op, const Operands& operands, const TensorType& result,
                std::string_view detail = "");
  // A whole operation but for its types.
  Operands emit(std::string_view text, const Operands& operands, std::span<const TensorType> results);

  // Each region calls the function of that name.
  Operands conditional(const Operand& condition, const Operands& operands,
                       std::span<const std::string> regions, std::span<const TensorType> results);
  // The first `carried` operands change from turn to turn.
  Operands loop(const Operands& operands, size_t carried, std::span<const std::string> regions);
  // Empty tensors whose shapes show each symbol of the arguments, for a function that may need any of them.
  Operands witnesses();

  // A contiguous host tensor.
  Operand constant(const Tensor& tensor);
  Operand scalar(DType dtype, double number);
  Operand size(const Dim& dim);
  Operand sizes(const Shape& shape);

  // These take shapes that are static or not.
  Operand convert(const Operand& x, DType dtype);
  Operand broadcast(const Operand& x, const Shape& shape);
  Operand reshape(const Operand& x, const Shape& shape);
  Operand iota(const TensorType& type, size_t axis);
  Operand full(const TensorType& type, double number) {
    return broadcast(scalar(type.dtype, number), type.shape);
  }

  std::string finish(std::string_view heading, const Operands& results) const;

 private:
  Operand define(std::string_view text, const TensorType& type);
  Operand size(const DimTree& tree);

  Operands arguments_;
  std::string body_;
  size_t named_ = 0;
  std::map<std::string, Operand> known_;  // by the operation's text, so that none is written twice
};

}  // namespace prim::mlir
