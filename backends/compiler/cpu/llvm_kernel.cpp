// A pass has one copy of its body, since LLVM's time goes by the number of instructions. The end of a row
// takes a side road to masked loads before the body, and another to masked stores after it.
#include "prim/backends/compiler/cpu/llvm_kernel.h"

#include "prim/backends/compiler/cpu/llvm_lanes.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/loops.h"

namespace prim::compiler {
namespace {

using cpu::cache_line;
// A lane adds up at most this many terms. The stretches of a longer row are then added in f64.
constexpr int terms_in_stretch = 128;

// Registers side by side hide the latency of a polynomial, or of a sum. Long code has work enough without
// four.
int width_for(const Program& program, Isa isa) {
  size_t widest = 4;
  for (Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].level == Level::element) widest = std::max(widest, size_of(program.code[id].type));
  }
  const int registers = isa == Isa::avx512 && widest == 4 && program.code.size() < 250 ? 4 : 2;
  return static_cast<int>(registers * (isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : 16) / widest);
}

class KernelWriter {
 public:
  KernelWriter(const Program& program, const Schedule& schedule, Isa isa)
      : program_(program),
        code_(program.code),
        schedule_(schedule),
        width_(width_for(program, isa)),
        out_(code_, width_) {}

  std::string run(std::string_view name) && {
    enter();
    begin_row();
    for (size_t pass = 0; pass < schedule_.passes.size(); ++pass) write_pass(pass);
    end_row();
    return fmt::format(
        "define void @{}(ptr noalias %call) nounwind \"min-legal-vector-width\"=\"512\" "
        "\"prefer-vector-width\"=\"512\" {{\n{}}}\n{}\n",
        name, out_.text(), join({out_.declarations().begin(), out_.declarations().end()}, "\n"));
  }

 private:
  using Names = std::vector<std::string>;

  std::string word(std::string_view type, std::string_view array, int64_t index) {
    return out_.value("load {}, ptr {}", type, out_.value("getelementptr i64, ptr {}, i64 {}", array, index));
  }

  void enter() {
    out_.begin_block("entry");
    if (!program_.calls.empty())
      out_.line("%spill = alloca [{} x double], align 64", 3 * std::max(width_, 16));
    int64_t field = 0;
    for (const std::string_view name :
         {"rows", "columns", "stream", "starts", "pitches", "parameters", "loops", "library"}) {
      out_.line("%{} = load {}, ptr {}", name, field < 3 ? "i64" : "ptr",
                out_.value("getelementptr i64, ptr %call, i64 {}", field));
      ++field;
    }
    out_.line("%whole = and i64 %columns, {}", -width_);
    Names places;
    for (int lane = 0; lane < width_; ++lane) places.push_back(fmt::format("i32 {}", lane));
    const std::string rest =
        out_.value("trunc i64 {} to i32", out_.value("and i64 %columns, {}", width_ - 1));
    out_.line("%tail = icmp slt {} <{}>, {}", out_.type(DType::i32, true), join(places, ", "),
              out_.splat(DType::i32, rest));
    for (size_t slot = 0; slot < schedule_.kept.size(); ++slot)
      kept_.push_back(word("ptr", "%starts", std::ssize(program_.ports) + static_cast<int64_t>(slot)));
    write_scalars(schedule_.once);
    for (const Pass& pass : schedule_.passes) hoist_splats(pass, Level::uniform);
  }

  // A row's addresses come from memory, which leaves the registers to the loops.
  void begin_row() {
    const std::string entry = out_.block();
    out_.line("br label %row_start");
    out_.begin_block("row_start");
    out_.line("%row = phi i64 [0, %{}], [%next_row, %row_end]", entry);
    for (int64_t port = 0; port < std::ssize(program_.ports); ++port) {
      pitches_.push_back(word("i64", "%pitches", port));
      const std::string offset = out_.value("mul i64 %row, {}", pitches_.back());
      rows_.push_back(out_.value("getelementptr i8, ptr {}, i64 {}", word("ptr", "%starts", port), offset));
    }
  }

  void end_row() {
    write_scalars(schedule_.after);
    for_each_output(Port::per_row, [&](const Port& output, const std::string& row) {
      out_.line("store {} {}, ptr {}", out_.type(output.stored, false), out_.operand(output.value, false),
                row);
    });
    out_.line("br label %row_end");
    out_.begin_block("row_end");
    out_.line("%next_row = add nuw nsw i64 %row, 1");
    out_.line("br i1 {}, label %row_start, label %done", out_.value("icmp slt i64 %next_row, %rows"));
    out_.begin_block("done");
    out_.line("ret void");
  }

  void for_each_output(Port::Kind kind, const auto& visit) {
    for (size_t port = program_.input_count; port < program_.ports.size(); ++port) {
      if (program_.ports[port].kind == kind) visit(program_.ports[port], rows_[port]);
    }
  }

  void write_scalars(const std::vector<Id>& ids) {
    for (const Id id : ids) {
      const Instruction& it = code_[id];
      if (it.opcode == Opcode::parameter) {
        out_.define(id, word(out_.type(it.type, false), "%parameters", it.immediate));
      } else if (it.opcode == Opcode::load) {
        out_.define(id, out_.value("load {}, ptr {}", out_.type(it.type, false), rows_[it.immediate]));
      } else {
        out_.write(id);
      }
    }
  }

  void hoist_splats(const Pass& pass, Level level) {
    for (const auto* ids : {&pass.body, &pass.reductions}) {
      for (const Id id : *ids) {
        for (const Id operand : code_[id].operands) {
          if (operand != none && code_[operand].level == level) out_.hoist_splat(operand);
        }
      }
    }
  }

  void write_pass(size_t index) {
    const Pass& pass = schedule_.passes[index];
    const bool last = index + 1 == schedule_.passes.size();
    const auto label = [&](std::string_view name) { return fmt::format("pass{}.{}", index, name); };
    write_scalars(pass.before);
    hoist_splats(pass, Level::row);
    const std::string streams = last ? may_stream() : "";

    const Stretch stretch = begin_stretch(pass, label);
    const std::string before = out_.block();
    out_.line("br label %{}", label("head"));
    out_.begin_block(label("head"));
    column_ = "%" + label("column");
    out_.line("{} = phi i64 [{}, %{}], [%{}, %{}]", column_, stretch.first, before, label("next"),
              label("latch"));
    Names totals;
    for (const Id id : pass.reductions) {
      const Instruction& it = code_[id];
      totals.push_back(out_.value("phi {} [{}, %{}], [%{}{}, %{}]", out_.type(it.type, true),
                                  out_.constant(it.type, it.immediate, true), before, label("total"), id,
                                  label("latch")));
    }
    branch(out_.value("icmp slt i64 {}, {}", column_, stretch.whole), label("load"), label("rest"));
    out_.begin_block(label("rest"));
    out_.line("br i1 {}, label %{}, label %{}", out_.value("icmp slt i64 {}, {}", column_, stretch.end),
              label("load_tail"), label("exit"));
    write_body(pass, index, label);

    branch(out_.value("icmp slt i64 {}, %whole", column_), label("store"), label("store_tail"));
    out_.begin_block(label("store_tail"));
    Names final_totals;
    for (size_t k = 0; k < totals.size(); ++k) {
      const std::string type = out_.type(code_[pass.reductions[k]].type, true);
      final_totals.push_back(out_.value("select {0} %tail, {1} {2}, {1} {3}", mask_type(), type,
                                        take_term(pass.reductions[k], totals[k]), totals[k]));
    }
    if (last) write_outputs(Store::masked);
    out_.line("br label %{}", label("exit"));

    out_.begin_block(label("store"));
    if (last) {
      out_.line("br i1 {}, label %{}, label %{}", streams, label("stream"), label("cache"));
      for (const Store store : {Store::streamed, Store::cached}) {
        out_.begin_block(label(store == Store::streamed ? "stream" : "cache"));
        write_outputs(store);
        out_.line("br label %{}", label("latch"));
      }
    } else {
      out_.line("br label %{}", label("latch"));
    }
    out_.begin_block(label("latch"));
    for (size_t k = 0; k < totals.size(); ++k) {
      const Id id = pass.reductions[k];
      out_.line("%{0}{1} = bitcast {2} {3} to {2}", label("total"), id, out_.type(code_[id].type, true),
                take_term(id, totals[k]));
    }
    out_.line("%{} = add nuw nsw i64 {}, {}", label("next"), column_, width_);
    out_.line("br label %{}", label("head"));

    out_.begin_block(label("exit"));
    for (size_t k = 0; k < totals.size(); ++k) {
      totals[k] = out_.value("phi {} [{}, %{}], [{}, %{}]", out_.type(code_[pass.reductions[k]].type, true),
                             totals[k], label("rest"), final_totals[k], label("store_tail"));
    }
    if (!totals.empty()) end_stretch(pass, stretch, totals, label);
  }

  struct Stretch {
    std::string first = "0", whole = "%whole", end = "%columns";
    Names earlier;  // by reduction: over the stretches before
  };

  DType carried_type(Id reduction) const {
    return code_[reduction].opcode == Opcode::sum ? DType::f64 : code_[reduction].type;
  }

  Stretch begin_stretch(const Pass& pass, const auto& label) {
    Stretch stretch;
    if (pass.reductions.empty()) return stretch;
    const std::string before = out_.block();
    out_.line("br label %{}", label("stretch"));
    out_.begin_block(label("stretch"));
    stretch.first = out_.value("phi i64 [0, %{}], [%{}, %{}]", before, label("following"), label("carry"));
    for (const Id id : pass.reductions) {
      stretch.earlier.push_back(out_.value("phi {} [{}, %{}], [%{}{}, %{}]",
                                           out_.type(carried_type(id), false),
                                           out_.constant(carried_type(id), code_[id].immediate, false),
                                           before, label("carried"), id, label("carry")));
    }
    out_.line("%{} = add nuw nsw i64 {}, {}", label("following"), stretch.first, terms_in_stretch * width_);
    for (std::string* limit : {&stretch.whole, &stretch.end})
      *limit = out_.intrinsic("i64", "smin.i64", {"i64 " + *limit, "i64 %" + label("following")});
    return stretch;
  }

  // A row of one stretch goes round the carry, which its next pass would wait for.
  void end_stretch(const Pass& pass, const Stretch& stretch, Names totals, const auto& label) {
    for (size_t k = 0; k < totals.size(); ++k) totals[k] = across_lanes(pass.reductions[k], totals[k]);
    branch(out_.value("icmp sle i64 %columns, {}", terms_in_stretch * width_), label("finished"),
           label("carry"));
    out_.begin_block(label("carry"));
    Names so_far;
    for (size_t k = 0; k < totals.size(); ++k) {
      const Id id = pass.reductions[k];
      const std::string carried = fmt::format("%{}{}", label("carried"), id);
      const std::string type = out_.type(carried_type(id), false);
      const bool widens = code_[id].type != carried_type(id);
      const std::string own = widens ? out_.value("fpext float {} to double", totals[k]) : totals[k];
      const std::string joined =
          code_[id].opcode == Opcode::sum
              ? out_.value("fadd double {}, {}", stretch.earlier[k], own)
              : out_.intrinsic(type, "smax." + type, {type + " " + stretch.earlier[k], type + " " + own});
      out_.line("{0} = bitcast {1} {2} to {1}", carried, type, joined);
      so_far.push_back(widens ? out_.value("fptrunc double {} to float", carried) : carried);
    }
    out_.line("br i1 {}, label %{}, label %{}", out_.value("icmp eq i64 {}, %columns", stretch.end),
              label("finished"), label("stretch"));
    out_.begin_block(label("finished"));
    for (size_t k = 0; k < totals.size(); ++k) {
      const Id id = pass.reductions[k];
      out_.define(id, out_.value("phi {} [{}, %{}], [{}, %{}]", out_.type(code_[id].type, false), totals[k],
                                 label("exit"), so_far[k], label("carry")));
    }
  }

  void write_body(const Pass& pass, size_t index, const auto& label) {
    std::vector<Id> loads;
    std::ranges::copy_if(pass.body, std::back_inserter(loads),
                         [&](Id id) { return code_[id].opcode == Opcode::load; });
    Names loaded[2];
    for (const bool masked : {true, false}) {
      out_.begin_block(label(masked ? "load_tail" : "load"));
      for (const Id id : loads)
        loaded[masked].push_back(load(code_[id].type, rows_[code_[id].immediate], masked));
      if (!masked && index == std::min<size_t>(1, schedule_.passes.size() - 1)) fetch_ahead();
      out_.line("br label %{}", label("body"));
    }
    out_.begin_block(label("body"));
    for (size_t k = 0; k < loads.size(); ++k) {
      out_.define(loads[k], out_.value("phi {} [{}, %{}], [{}, %{}]", out_.type(code_[loads[k]].type, true),
                                       loaded[0][k], label("load"), loaded[1][k], label("load_tail")));
    }
    for (const Id id : pass.recalled) out_.define(id, load(code_[id].type, kept_row(id), false));
    for (const Id id : pass.body) {
      if (code_[id].opcode != Opcode::load) out_.write(id);
    }
    for (const Id id : pass.kept) store(code_[id].type, out_.operand(id, true), kept_row(id), Store::cached);
    if (index + 1 < schedule_.passes.size()) return;
    // Their rows are padded, so the end needs no mask.
    for_each_output(Port::column_sum, [&](const Port& output, const std::string& row) {
      const std::string sum = out_.value("fadd {} {}, {}", out_.type(output.stored, true),
                                         load(output.stored, row, false), out_.operand(output.value, true));
      store(output.stored, sum, row, Store::cached);
    });
  }

  // The next row is fetched during this one's second pass, or its first would have nothing to do but wait.
  // One stream of loads alone falls short of memory's speed, so it too is fetched ahead.
  void fetch_ahead() {
    const bool by_rows = schedule_.passes.size() > 1;
    const auto inputs = std::span(program_.ports).first(program_.input_count);
    if (!by_rows && std::ranges::count(inputs, Port::per_element, &Port::kind) != 1) return;
    for (size_t port = 0; port < inputs.size(); ++port) {
      if (inputs[port].kind != Port::per_element) continue;
      const std::string ahead =
          out_.value("getelementptr i8, ptr {}, i64 {}", rows_[port], by_rows ? pitches_[port] : "2048");
      const std::string first = address(inputs[port].stored, ahead);
      for (size_t offset = 0; offset < width_ * size_of(inputs[port].stored); offset += cache_line) {
        out_.intrinsic("void", "prefetch.p0",
                       {"ptr " + out_.value("getelementptr i8, ptr {}, i64 {}", first, offset), "i32 0",
                        "i32 3", "i32 1"});
      }
    }
  }

  std::string may_stream() {
    std::string bits = "0";
    for_each_output(Port::per_element, [&](const Port&, const std::string& row) {
      bits = out_.value("or i64 {}, {}", bits, out_.value("ptrtoint ptr {} to i64", row));
    });
    return out_.value("icmp ult i64 {}, %stream", out_.value("and i64 {}, {}", bits, cache_line - 1));
  }

  enum class Store : uint8_t { cached, streamed, masked };

  void write_outputs(Store how) {
    for_each_output(Port::per_element, [&](const Port& output, const std::string& row) {
      store(output.stored, out_.operand(output.value, true), row, how);
    });
  }

  std::string address(DType dtype, const std::string& row) {
    return out_.value("getelementptr {}, ptr {}, i64 {}", out_.type(dtype, false), row, column_);
  }

  std::string load(DType dtype, const std::string& row, bool masked) {
    const std::string type = out_.type(dtype, true), from = address(dtype, row);
    if (!masked) return out_.value("load {}, ptr {}, align 1", type, from);
    return out_.intrinsic(type, "masked.load." + out_.suffix(dtype, true) + ".p0",
                          {"ptr " + from, "i32 1", mask_type() + " %tail", type + " zeroinitializer"});
  }

  void store(DType dtype, const std::string& x, const std::string& row, Store how) {
    const std::string typed = out_.type(dtype, true) + " " + x, to = address(dtype, row);
    const size_t bytes = width_ * size_of(dtype);
    if (how == Store::masked) {
      out_.intrinsic("void", "masked.store." + out_.suffix(dtype, true) + ".p0",
                     {typed, "ptr " + to, "i32 1", mask_type() + " %tail"});
    } else if (how == Store::streamed && bytes >= 16) {
      out_.line("store {}, ptr {}, align {}, !nontemporal !{{i32 1}}", typed, to,
                std::min<size_t>(bytes, cache_line));
    } else {
      out_.line("store {}, ptr {}, align 1", typed, to);
    }
  }

  std::string take_term(Id reduction, const std::string& total) {
    const Instruction& it = code_[reduction];
    const std::string type = out_.type(it.type, true), term = out_.operand(it.operands[0], true);
    if (it.opcode == Opcode::sum) return out_.value("fadd {} {}, {}", type, total, term);
    return out_.intrinsic(type, "smax." + out_.suffix(it.type, true),
                          {type + " " + total, type + " " + term});
  }

  std::string across_lanes(Id reduction, const std::string& totals) {
    const Instruction& it = code_[reduction];
    const std::string type = out_.type(it.type, false);
    std::string x = totals;
    for (int count = width_ / 2; count > 0; count /= 2) {
      const std::string half = fmt::format("<{} x {}>", count, type);
      const std::string low = out_.lanes(it.type, x, 2 * count, 0, count),
                        high = out_.lanes(it.type, x, 2 * count, count, count);
      x = it.opcode == Opcode::sum ? out_.value("fadd {} {}, {}", half, low, high)
                                   : out_.intrinsic(half, fmt::format("smax.v{}{}", count, type),
                                                    {half + " " + low, half + " " + high});
    }
    return out_.value("extractelement <1 x {}> {}, i64 0", type, x);
  }

  void branch(const std::string& condition, const std::string& usual, const std::string& rare) {
    out_.line("br i1 {}, label %{}, label %{}, !prof !{{!\"branch_weights\", i32 30, i32 1}}", condition,
              usual, rare);
  }

  std::string mask_type() const { return out_.type(DType::boolean, true); }
  const std::string& kept_row(Id id) const {
    return kept_[std::ranges::find(schedule_.kept, id) - schedule_.kept.begin()];
  }

  const Program& program_;
  const Code& code_;
  const Schedule& schedule_;
  int width_;
  LlvmWriter out_;
  Names rows_, pitches_;  // by port
  Names kept_;
  std::string column_;  // of the pass in hand
};

}  // namespace

std::string llvm_kernel(const Program& program, const Schedule& schedule, Isa isa, std::string_view name) {
  return KernelWriter(program, schedule, isa).run(name);
}

}  // namespace prim::compiler
