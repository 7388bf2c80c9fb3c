#include "prim/backends/compiler/passes.h"

#include <set>

namespace prim::compiler {
namespace {

class Scheduler {
 public:
  Scheduler(const Program& program, int recompute)
      : program_(program),
        code_(program.code),
        recompute_(recompute),
        first_pass_(code_.size(), -1),
        last_pass_(code_.size(), -1),
        placed_(code_.size(), false) {}

  Schedule run() && {
    // By instruction: the first pass in which it can be known.
    std::vector<int> ready(code_.size(), 0);
    for (Id id = 0; id < code_.size(); ++id) {
      for (const Id operand : code_[id].operands) {
        if (operand != none) ready[id] = std::max(ready[id], ready[operand] + (code_[id].reduces() ? 1 : 0));
      }
    }
    std::vector<bool> needed(code_.size(), false);
    int count = 1;
    for (const Port& output : program_.outputs()) {
      needed[output.value] = true;
      count = std::max(count, ready[output.value] + (output.kind == Port::per_row ? 0 : 1));
    }
    result_.passes.resize(count);
    for (Id id = code_.size() - 1; id >= 0; --id) {
      if (!needed[id]) continue;
      if (code_[id].reduces()) result_.passes[ready[id] - 1].reductions.push_back(id);
      for (const Id operand : code_[id].operands) {
        if (operand != none) needed[operand] = true;
      }
    }
    for (pass_ = 0; pass_ < count; ++pass_) {
      for (const Id reduction : result_.passes[pass_].reductions) require(code_[reduction].operands[0]);
    }
    for (pass_ = count - 1; pass_ <= count; ++pass_) {
      for (const Port& output : program_.outputs()) {
        if ((output.kind == Port::per_row) == (pass_ == count)) require(output.value);
      }
    }
    return std::move(result_);
  }

 private:
  // Places the instruction, after its operands, so that the pass in hand has it.
  void require(Id id) {
    const Instruction& instruction = code_[id];
    if (instruction.level != Level::element) return require_outside_loop(id);
    if (last_pass_[id] == pass_) return;
    Pass& pass = result_.passes[pass_];
    if (first_pass_[id] >= 0 && is_worth_keeping(id)) {
      if (!is_kept(id)) {
        result_.passes[first_pass_[id]].kept.push_back(id);
        result_.kept.push_back(id);
      }
      pass.recalled.push_back(id);
    } else {
      require_operands(instruction);
      pass.body.push_back(id);
    }
    last_pass_[id] = pass_;
    if (first_pass_[id] < 0) first_pass_[id] = pass_;
  }

  void require_outside_loop(Id id) {
    if (placed_[id] || code_[id].reduces()) return;
    placed_[id] = true;
    require_operands(code_[id]);
    const bool late = pass_ == std::ssize(result_.passes);
    (code_[id].level == Level::uniform ? result_.once
     : late                            ? result_.after
                                       : result_.passes[pass_].before)
        .push_back(id);
  }

  void require_operands(const Instruction& instruction) {
    for (const Id operand : instruction.operands) {
      if (operand != none) require(operand);
    }
  }

  bool is_kept(Id id) const { return std::ranges::count(result_.kept, id) != 0; }

  bool is_worth_keeping(Id id) const {
    if (recompute_ == always) return false;
    if (is_kept(id)) return true;
    if (code_[id].type != DType::f32 && code_[id].type != DType::f64) return false;
    constexpr int cost_of_slow = 8;
    int cost = 0;
    std::set<Id> seen;
    for (std::vector<Id> waiting{id}; !waiting.empty() && cost <= recompute_;) {
      const Id next = waiting.back();
      waiting.pop_back();
      if (next == none || code_[next].level != Level::element || last_pass_[next] == pass_) continue;
      const Opcode opcode = code_[next].opcode;
      if (opcode == Opcode::load || is_kept(next) || !seen.insert(next).second) continue;
      cost += opcode == Opcode::div || opcode == Opcode::sqrt || opcode == Opcode::call ? cost_of_slow : 1;
      waiting.insert(waiting.end(), code_[next].operands.begin(), code_[next].operands.end());
    }
    return cost > recompute_;
  }

  const Program& program_;
  const Code& code_;
  int recompute_;
  Schedule result_;
  int pass_ = 0;
  std::vector<int> first_pass_, last_pass_;  // by instruction: the passes that have it
  std::vector<bool> placed_;
};

}  // namespace

Schedule schedule(const Program& program, int recompute) { return Scheduler(program, recompute).run(); }

}  // namespace prim::compiler
