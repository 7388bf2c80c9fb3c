#include "prim/backends/compiler/cpu/llvm_lanes.h"

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim::compiler {
namespace {

std::string counting(int first, int count) {
  std::string list = fmt::format("<{} x i32> <", count);
  for (int i = 0; i < count; ++i) list += fmt::format("i32 {}{}", first + i, i + 1 < count ? ", " : ">");
  return list;
}

std::string_view element(DType dtype) {
  constexpr std::array names{"i16", "i16", "float", "double", "i8", "i8", "i32", "i64", "i1"};
  return names.at(static_cast<size_t>(dtype));
}

bool is_unsigned(DType dtype) { return dtype == DType::u8 || dtype == DType::boolean; }

}  // namespace

void LlvmWriter::begin_block(const std::string& label) {
  block_ = label;
  text_ += label + ":\n";
}

std::string LlvmWriter::intrinsic(const std::string& result, const std::string& name,
                                  const std::vector<std::string>& arguments) {
  std::vector<std::string> types;
  for (const std::string& argument : arguments)
    types.push_back(argument.substr(0, argument[0] == '<' ? argument.find('>') + 1 : argument.find(' ')));
  declarations_.insert(fmt::format("declare {} @llvm.{}({})", result, name, join(types, ", ")));
  if (result != "void") return value("call {} @llvm.{}({})", result, name, join(arguments, ", "));
  line("call void @llvm.{}({})", name, join(arguments, ", "));
  return {};
}

std::string LlvmWriter::type(DType dtype, bool vector) const {
  return vector ? fmt::format("<{} x {}>", width_, element(dtype)) : std::string(element(dtype));
}

std::string LlvmWriter::suffix(DType dtype, bool vector) const {
  const std::string_view own = dtype == DType::f32 || dtype == DType::f64 ? name_of(dtype) : element(dtype);
  return vector ? fmt::format("v{}{}", width_, own) : std::string(own);
}

std::string LlvmWriter::constant(DType dtype, int64_t immediate, bool vector) const {
  const std::string scalar = is_float(dtype) ? fmt::format("0x{:016X}", static_cast<uint64_t>(immediate))
                                             : std::to_string(immediate);
  return vector ? fmt::format("splat ({} {})", element(dtype), scalar) : scalar;
}

std::string LlvmWriter::splat(DType dtype, const std::string& scalar) {
  const std::string wide = type(dtype, true);
  return value("shufflevector {0} {1}, {0} poison, <{2} x i32> zeroinitializer", wide,
               value("insertelement {} poison, {} {}, i64 0", wide, element(dtype), scalar), width_);
}

std::string LlvmWriter::lanes(DType dtype, const std::string& vector, int width, int first, int count) {
  if (count == width) return vector;
  return value("shufflevector <{0} x {1}> {2}, <{0} x {1}> poison, {3}", width, element(dtype), vector,
               counting(first, count));
}

void LlvmWriter::hoist_splat(Id id) {
  const Instruction& it = code_[id];
  if (it.level != Level::element && it.opcode != Opcode::literal && splats_[id].empty())
    splats_[id] = splat(it.type, names_[id]);
}

std::string LlvmWriter::operand(Id id, bool vector) {
  const Instruction& it = code_[id];
  if (it.opcode == Opcode::literal) return constant(it.type, it.immediate, vector);
  if (!vector || it.level == Level::element) return names_[id];
  return splats_[id].empty() ? splat(it.type, names_[id]) : splats_[id];
}

void LlvmWriter::write(Id id) {
  if (code_[id].opcode != Opcode::literal) names_[id] = expression(code_[id]);
}

std::string LlvmWriter::expression(const Instruction& it) {
  using enum Opcode;
  const bool vector = it.level == Level::element;
  if (it.opcode == call) return library_call(it, vector);
  std::vector<std::string> in, typed;
  for (const Id id : it.operands) {
    if (id == none) continue;
    in.push_back(operand(id, vector));
    typed.push_back(type(code_[id].type, vector) + " " + in.back());
  }
  const DType from = code_[it.operands[0]].type;
  const bool real = is_float(from);
  const auto binary = [&](std::string_view name) { return value("{} {}, {}", name, typed[0], in[1]); };
  const auto function = [&](const std::string& name) {
    return intrinsic(type(it.type, vector), name + "." + suffix(it.type, vector), typed);
  };
  const auto chosen = [&](const std::string& mask) {
    return value("select {} {}, {}, {}", type(DType::boolean, vector), mask, typed[1], typed[0]);
  };
  switch (it.opcode) {
    case add: return binary(real ? "fadd" : "add");
    case sub: return binary(real ? "fsub" : "sub");
    case mul: return binary(real ? "fmul" : "mul");
    case div: return binary("fdiv");
    case fma: return function("fma");
    case neg:
      return real ? value("fneg {}", typed[0])
                  : value("sub {} zeroinitializer, {}", type(from, vector), in[0]);
    case abs:
      if (real) return function("fabs");
      typed.emplace_back("i1 false");
      return function("abs");
    case sqrt: return function("sqrt");
    case floor: return function("floor");
    case copysign: return function("copysign");
    case at_least: return real ? chosen(binary("fcmp olt")) : function(is_unsigned(from) ? "umax" : "smax");
    case at_most: return real ? chosen(binary("fcmp ogt")) : function(is_unsigned(from) ? "umin" : "smin");
    case lt: return binary(real ? "fcmp olt" : is_unsigned(from) ? "icmp ult" : "icmp slt");
    case le: return binary(real ? "fcmp ole" : is_unsigned(from) ? "icmp ule" : "icmp sle");
    case eq: return binary(real ? "fcmp oeq" : "icmp eq");
    case select: return value("select {}", join(typed, ", "));
    case bit_and: return binary("and");
    case bit_or: return binary("or");
    case bit_xor: return binary("xor");
    case shift_left: return binary("shl");
    case shift_right: return binary("lshr");
    case convert: return conversion(in[0], from, it.type, vector);
    case reinterpret: return reinterpretation(in[0], from, it.type, vector);
    case scale: return by_registers(it, "scalef", in);
    case significand: return by_registers(it, "getmant", in);
    case exponent: return by_registers(it, "getexp", in);
    default: throw InternalError("an instruction that a CPU lacks");
  }
}

std::string LlvmWriter::conversion(const std::string& x, DType from, DType to, bool vector) {
  const std::string source = type(from, vector), target = type(to, vector);
  const std::string half = vector ? fmt::format("<{} x half>", width_) : "half";
  if (from == DType::f16)
    return value("fpext {} {} to {}", half, value("bitcast {} {} to {}", source, x, half), target);
  if (to == DType::f16)
    return value("bitcast {} {} to {}", half, value("fptrunc {} {} to {}", source, x, half), target);
  if (to == DType::boolean)
    return value("{} {} {}, zeroinitializer", is_float(from) ? "fcmp une" : "icmp ne", source, x);
  const bool wider = from == DType::boolean || size_of(to) > size_of(from);
  const char* name = is_float(from)      ? (wider ? "fpext" : "fptrunc")
                     : is_float(to)      ? (is_unsigned(from) ? "uitofp" : "sitofp")
                     : source == target  ? "bitcast"
                     : !wider            ? "trunc"
                     : is_unsigned(from) ? "zext"
                                         : "sext";
  return value("{} {} {} to {}", name, source, x, target);
}

// A bf16's bits are the low half of an i32.
std::string LlvmWriter::reinterpretation(const std::string& x, DType from, DType to, bool vector) {
  const char* name = from == DType::bf16 ? "zext" : to == DType::bf16 ? "trunc" : "bitcast";
  return value("{} {} {} to {}", name, type(from, vector), x, type(to, vector));
}

// AVX-512's own instructions take one register at a time.
std::string LlvmWriter::by_registers(const Instruction& it, std::string_view name,
                                     const std::vector<std::string>& in) {
  const int count = static_cast<int>(64 / size_of(it.type));
  const std::string own = fmt::format("<{} x {}>", count, element(it.type));
  std::vector<std::string> parts;
  for (int first = 0; first < width_; first += count) {
    std::vector<std::string> arguments;
    for (const std::string& x : in) arguments.push_back(own + " " + lanes(it.type, x, width_, first, count));
    if (it.opcode == Opcode::significand)
      arguments.emplace_back("i32 11");  // [0.75, 1.5), and NaN if negative
    arguments.insert(arguments.end(), {own + " poison", fmt::format("i{} -1", count), "i32 4"});
    parts.push_back(intrinsic(
        own, fmt::format("x86.avx512.mask.{}.p{}.512", name, it.type == DType::f32 ? 's' : 'd'), arguments));
  }
  for (int length = count; parts.size() > 1; length *= 2, parts.resize(parts.size() / 2)) {
    for (size_t i = 0; i < parts.size() / 2; ++i) {
      parts[i] = value("shufflevector <{0} x {1}> {2}, <{0} x {1}> {3}, {4}", length, element(it.type),
                       parts[2 * i], parts[2 * i + 1], counting(0, 2 * length));
    }
  }
  return parts[0];
}

// Through %spill, to the function %library with the kernel's entry in %loops.
std::string LlvmWriter::library_call(const Instruction& it, bool vector) {
  const auto& [a, b, mask, quick] = it.operands;
  const std::string wide = type(it.type, true), join = fresh("join");
  std::string usual, before;
  if (mask != none) {
    usual = operand(quick, vector);
    std::string any = operand(mask, vector);
    if (vector)
      any = intrinsic("i1", "vector.reduce.or." + suffix(DType::boolean, true),
                      {type(DType::boolean, true) + " " + any});
    before = block_;
    const std::string rare = fresh("rare");
    line("br i1 {}, label %{}, label %{}, !prof !{{!\"branch_weights\", i32 1, i32 1000}}", any, rare, join);
    begin_block(rare);
  }
  const int count = std::max(width_, 16);
  const auto place = [&](int k) {
    return value("getelementptr {}, ptr %spill, i64 {}", element(it.type), k * count);
  };
  for (const int k : {0, 1}) {
    const Id id = k == 0 ? a : b;
    if (id == none) continue;
    const std::string x = operand(id, true), start = place(k);
    for (int first = 0; first < count; first += width_)
      line("store {} {}, ptr {}, align 8", wide, x,
           value("getelementptr {}, ptr {}, i64 {}", element(it.type), start, first));
  }
  const std::string loop =
      value("load ptr, ptr {}", value("getelementptr ptr, ptr %loops, i64 {}", it.immediate));
  line("call void %library(ptr {}, ptr %spill, i64 {})", loop, count);
  std::string result = value("load {}, ptr {}, align 8", type(it.type, vector), place(2));
  if (mask == none) return result;
  const std::string rare = block_;
  line("br label %{}", join);
  begin_block(join);
  return value("phi {} [{}, %{}], [{}, %{}]", type(it.type, vector), usual, before, result, rare);
}

}  // namespace prim::compiler
