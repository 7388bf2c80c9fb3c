// Writes code as LLVM instructions: on vectors for what changes along a row, and on scalars for the rest.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>

#include "prim/backends/compiler/code.h"

namespace prim::compiler {

class LlvmWriter {
 public:
  LlvmWriter(const Code& code, int width)
      : code_(code), width_(width), names_(code.size()), splats_(code.size()) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  ";
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  // Gives the name of the instruction's result.
  template <class... Args>
  std::string value(fmt::format_string<Args...> format, Args&&... args) {
    std::string name = fresh("%v");
    line("{} = {}", name, fmt::format(format, std::forward<Args>(args)...));
    return name;
  }

  std::string fresh(std::string_view prefix) { return fmt::format("{}{}", prefix, count_++); }
  void begin_block(const std::string& label);
  const std::string& block() const { return block_; }

  // `arguments` are "type name".
  std::string intrinsic(const std::string& result, const std::string& name,
                        const std::vector<std::string>& arguments);

  // Writes any instruction but a load, a parameter or a reduction, whose values are given by `define`.
  void write(Id id);
  void define(Id id, std::string name) { names_[id] = std::move(name); }
  // Makes the vector of a scalar here, so that no loop makes it again.
  void hoist_splat(Id id);

  std::string operand(Id id, bool vector);
  std::string type(DType dtype, bool vector) const;
  std::string suffix(DType dtype, bool vector) const;  // as an intrinsic's name has it
  std::string splat(DType dtype, const std::string& scalar);
  std::string constant(DType dtype, int64_t immediate, bool vector) const;
  // The lanes from `first` on.
  std::string lanes(DType dtype, const std::string& vector, int width, int first, int count);

  const std::string& text() const { return text_; }
  const std::set<std::string>& declarations() const { return declarations_; }

 private:
  std::string expression(const Instruction& instruction);
  std::string conversion(const std::string& x, DType from, DType to, bool vector);
  std::string reinterpretation(const std::string& x, DType from, DType to, bool vector);
  std::string by_registers(const Instruction& instruction, std::string_view name,
                           const std::vector<std::string>& in);
  std::string library_call(const Instruction& instruction, bool vector);

  const Code& code_;
  int width_;
  std::vector<std::string> names_, splats_;
  std::string text_, block_;
  std::set<std::string> declarations_;
  int count_ = 0;
};

}  // namespace prim::compiler
