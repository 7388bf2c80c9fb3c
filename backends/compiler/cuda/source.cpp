#include "prim/backends/compiler/cuda/source.h"

#include "prim/backends/compiler/passes.h"
#include "prim/ir/text.h"

namespace prim::embedded {
extern const std::string_view cuda_prelude;
}

namespace prim::compiler {
namespace {

constexpr std::string_view f16_conversions = R"(
__device__ inline float from_f16(unsigned short x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x));
  return wide;
}

__device__ inline unsigned short to_f16(float x) {
  unsigned short narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}
)";

std::string_view type_of(DType dtype) {
  constexpr std::array names{"unsigned short",
                             "unsigned short",
                             "float",
                             "double",
                             "signed char",
                             "unsigned char",
                             "int",
                             "i64",
                             "bool"};
  return names.at(static_cast<size_t>(dtype));
}

std::string literal(DType type, int64_t immediate) {
  if (type == DType::boolean) return immediate != 0 ? "true" : "false";
  if (!is_float(type)) return fmt::format("({}{})", immediate, type == DType::i64 ? "LL" : "");
  const auto number = std::bit_cast<double>(immediate);
  if (std::isfinite(number))
    return fmt::format(fmt::runtime(std::signbit(number) ? "({:a}{})" : "{:a}{}"), number,
                       type == DType::f32 ? "f" : "");
  return fmt::format("bits_as<{}>({:#x}{})", type_of(type), to_bits(type, number),
                     type == DType::f32 ? "U" : "ULL");
}

class KernelWriter {
 public:
  explicit KernelWriter(const Program& program)
      : program_(program),
        code_(program.code),
        // A row that was just read is in the cache, and a thread has no room to keep one.
        schedule_(schedule(program, always)),
        rank_(program.outer_rank),
        pack_(pack_size(program)) {}

  std::string run(std::string_view name) && {
    const size_t ports = program_.ports.size();
    open("struct {}_arguments", name);
    line("i64 rows, columns, sum_pitch;");
    line("i64 outer[{}];  // the sizes whose product is rows", rank_);
    line("char* data[{}];", ports);
    line("i64 strides[{}][{}];  // in bytes, along the outer axes", ports, rank_);
    line("u64 parameters[{}];", std::max<size_t>(program_.parameters.size(), 1));
    close(";\n");
    open("extern \"C\" __global__ void __launch_bounds__(512) {0}(const {0}_arguments a)", name);
    write_all(schedule_.once);
    line("const i64 team = i64(blockIdx.x) * blockDim.y + threadIdx.y;");
    open("for (i64 row = team; row < a.rows; row += i64(gridDim.x) * blockDim.y)");
    find_row();
    for (const Pass& pass : schedule_.passes) write_pass(pass, &pass == &schedule_.passes.back());
    write_all(schedule_.after);
    const auto has_per_row = [](auto ports) {
      return std::ranges::count(ports, Port::per_row, &Port::kind) > 0;
    };
    if (has_per_row(std::span(program_.ports).first(program_.input_count)) && has_per_row(program_.outputs()))
      line("wait_for_team();  // an output may lie over a number that the others have yet to read");
    for_each_output(Port::per_row, [&](const Port& output, size_t port) {
      line("if (threadIdx.x == 0) *reinterpret_cast<{}*>(row{}) = {};", type_of(output.stored), port,
           name_of(output.value));
    });
    close();
    close();
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += std::string(2 * depth_, ' ') + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    line("{} {{", fmt::format(format, std::forward<Args>(args)...));
    ++depth_;
  }

  void close(std::string_view after = "") {
    --depth_;
    line("}}{}", after);
  }

  void for_each_output(Port::Kind kind, const auto& visit) const {
    for (size_t port = program_.input_count; port < program_.ports.size(); ++port) {
      if (program_.ports[port].kind == kind) visit(program_.ports[port], port);
    }
  }

  void find_row() {
    line("i64 index[{}] = {{row}};", rank_);
    for (size_t axis = rank_ - 1; axis > 0; --axis) {
      // The unused axes come last, and a 64-bit division is too dear to make for them.
      line("if (a.outer[{0}] > 1) index[{0}] = index[0] % a.outer[{0}], index[0] /= a.outer[{0}];", axis);
    }
    for (size_t port = 0; port < program_.ports.size(); ++port) {
      std::vector<std::string> terms;
      for (size_t axis = 0; axis < rank_; ++axis)
        terms.push_back(fmt::format("index[{1}] * a.strides[{0}][{1}]", port, axis));
      line("char* const row{0} = a.data[{0}] + {1};", port,
           program_.ports[port].kind == Port::column_sum ? "team * a.sum_pitch" : join(terms, " + "));
    }
  }

  void write_pass(const Pass& pass, bool last) {
    write_all(pass.before);
    for (const Id id : pass.reductions)
      line("{} v{} = {};", type_of(code_[id].type), id, literal(code_[id].type, code_[id].immediate));
    open(
        "for (i64 column = (i64(blockIdx.y) * blockDim.x + threadIdx.x) * {0}; column < a.columns;\n"
        "         column += i64(gridDim.y) * blockDim.x * {0})",
        pack_);
    const auto load = [&](size_t port) {
      line("auto pack{0} = load<{1}, {2}>(row{0}, column, a.columns);", port,
           type_of(program_.ports[port].stored), pack_);
    };
    for (const Id id : pass.body) {
      if (code_[id].opcode == Opcode::load) load(code_[id].immediate);
    }
    if (last) {
      for_each_output(Port::column_sum, [&](const Port&, size_t port) { load(port); });
      for_each_output(Port::per_element, [&](const Port& output, size_t port) {
        line("Pack<{}, {}> pack{};", type_of(output.stored), pack_, port);
      });
    }
    text_ += "#pragma unroll\n";
    open("for (int j = 0; j < {}; ++j)", pack_);
    write_all(pass.body);
    for (const Id id : pass.reductions) {
      line("if (column + j < a.columns) v{0} = combine<{1}>(v{0}, {2}, {3});", id, type_of(code_[id].type),
           name_of(code_[id].operands[0]), code_[id].opcode == Opcode::sum);
    }
    const auto for_each_written = [&](const auto& visit) {
      for (const Port::Kind kind : {Port::per_element, Port::column_sum}) {
        if (last) for_each_output(kind, visit);
      }
    };
    for_each_written([&](const Port& output, size_t port) {
      line("pack{}.at[j] {}= {};", port, output.kind == Port::column_sum ? "+" : "", name_of(output.value));
    });
    close();
    for_each_written(
        [&](const Port&, size_t port) { line("store(row{0}, column, a.columns, pack{0});", port); });
    close();
    for (const Id id : pass.reductions)
      line("v{0} = reduce(v{0}, {1});", id, code_[id].opcode == Opcode::sum);
  }

  void write_all(const std::vector<Id>& ids) {
    for (const Id id : ids) {
      if (code_[id].opcode != Opcode::literal)
        line("const {} v{} = {};", type_of(code_[id].type), id, expression(code_[id]));
    }
  }

  std::string name_of(Id id) const {
    if (id == none) return {};
    return code_[id].opcode == Opcode::literal ? literal(code_[id].type, code_[id].immediate)
                                               : fmt::format("v{}", id);
  }

  std::string expression(const Instruction& it) const {
    using enum Opcode;
    const std::string_view type = type_of(it.type);
    if (it.opcode == parameter) return fmt::format("bits_as<{}>(a.parameters[{}])", type, it.immediate);
    if (it.opcode == load) {
      return it.level == Level::row ? fmt::format("*reinterpret_cast<const {}*>(row{})", type, it.immediate)
                                    : fmt::format("pack{}.at[j]", it.immediate);
    }
    const std::string a = name_of(it.operands[0]), b = name_of(it.operands[1]), c = name_of(it.operands[2]);
    const DType from = code_[it.operands[0]].type;
    // Integers wrap, as only unsigned ones are sure to.
    const std::string wrapped =
        is_float(from) ? a : fmt::format("{}({})", from == DType::i64 ? "u64" : "unsigned", a);
    const auto infix = [&](const std::string& left, const char* sign) {
      return fmt::format("{} {} {}", left, sign, b);
    };
    const auto function = [&](const char* name) {
      return fmt::format("{}{}({}{}{})", name, from == DType::f32 ? "f" : "", a, b.empty() ? "" : ", " + b,
                         c.empty() ? "" : ", " + c);
    };
    switch (it.opcode) {
      case add: return infix(wrapped, "+");
      case sub: return infix(wrapped, "-");
      case mul: return infix(wrapped, "*");
      case div: return infix(a, "/");
      case neg: return "-" + wrapped;
      case abs: return is_float(from) ? function("fabs") : fmt::format("{0} > 0 ? {1} : -{1}", a, wrapped);
      case fma: return function("fma");
      case sqrt: return function("sqrt");
      case floor: return function("floor");
      case copysign: return function("copysign");
      case sin: return function("sin");
      case cos: return function("cos");
      case fmod: return function("fmod");
      case at_least: return fmt::format("{0} < {1} ? {1} : {0}", a, b);
      case at_most: return fmt::format("{0} > {1} ? {1} : {0}", a, b);
      case lt: return infix(a, "<");
      case le: return infix(a, "<=");
      case eq: return infix(a, "==");
      case select: return fmt::format("{} ? {} : {}", a, b, c);
      case bit_and: return infix(a, "&");
      case bit_or: return infix(a, "|");
      case bit_xor: return infix(a, "^");
      case shift_left: return infix(wrapped, "<<");
      case shift_right: return infix(wrapped, ">>");
      case convert:
        return from == DType::f16 ? "from_f16(" + a + ")" : it.type == DType::f16 ? "to_f16(" + a + ")" : a;
      case reinterpret:
        return from == DType::bf16 || it.type == DType::bf16 ? a : fmt::format("bits_as<{}>({})", type, a);
      default: throw InternalError("an instruction that CUDA lacks");
    }
  }

  const Program& program_;
  const Code& code_;
  Schedule schedule_;
  size_t rank_;
  int pack_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

// Sixteen bytes of the widest operand, which is the most that one instruction moves.
int pack_size(const Program& program) {
  size_t widest = 2;
  for (const Port& port : program.ports) {
    if (port.kind == Port::per_element) widest = std::max(widest, size_of(port.stored));
  }
  return static_cast<int>(16 / widest);
}

std::string cuda_prelude(bool with_f16) {
  return std::string(embedded::cuda_prelude) + std::string(with_f16 ? f16_conversions : "");
}

bool uses_f16(const Program& program) {
  for (Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].type == DType::f16) return true;
  }
  return false;
}

std::string cuda_kernel(const Program& program, std::string_view name) {
  return KernelWriter(program).run(name);
}

}  // namespace prim::compiler
