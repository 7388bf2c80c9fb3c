#include "prim/checker/user/stub.h"

#include "prim/backends/reference/reference.h"
#include "prim/checker/problem.h"
#include "prim/checker/rules/verify_rule.h"
#include "prim/checker/symptom.h"
#include "prim/checker/user/plain.h"
#include "prim/checker/user/stub_body.h"
#include "prim/ir/text.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// HELPER stands for a helper's qualifiers.
constexpr std::string_view bf16_conversions = R"(typedef uint16_t element; /* bf16 */
HELPER double load(element e) {
  const uint32_t bits = (uint32_t)e << 16;
  float value;
  memcpy(&value, &bits, 4);
  return value;
}
HELPER element store(double wide) {
  const float value = (float)wide;
  uint32_t bits;
  memcpy(&bits, &value, 4);
  return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
)";

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> helpers{
    {{"maximum(",
      "/* Unlike fmax, this keeps a NaN. */\n"
      "HELPER double maximum(double a, double b) { return a > b || a != a || (a == b && signbit(b)) ? a : b; "
      "}\n"},
     {"minimum(",
      "HELPER double minimum(double a, double b) { return a < b || a != a || (a == b && signbit(a)) ? a : b; "
      "}\n"},
     {"bessel_i(", R"(HELPER double bessel_i(double x, int order) {
  if (fabs(x) > 720) return order % 2 ? x * INFINITY : INFINITY;
  double term = 1;
  for (int k = 1; k <= order; ++k) term *= x / (2 * k);
  double sum = term;
  for (int k = 1; fabs(term) > 1e-17 * fabs(sum); ++k) sum += term *= x * x / (4.0 * k * (k + order));
  return x != x ? x : sum;
}
)"}}};

std::string conversions(DType dtype, bool cuda) {
  if (dtype == DType::bf16) return std::string(bf16_conversions);
  const char* type =
      dtype == DType::f16 ? (cuda ? "__half" : "_Float16") : (dtype == DType::f32 ? "float" : "double");
  return fmt::format(
      "typedef {} element;\nHELPER double load(element e) {{ return e; }}\n"
      "HELPER element store(double wide) {{ return (element)wide; }}\n",
      type);
}

// One pass: a function for one element or row, and the exported function that goes over them all.
std::string pass_source(const Op& op, const Graph& graph, int order, bool cuda) {
  const PlainParameters plain = plain_parameters(op, order);
  const bool rowwise = op.form == Form::rowwise;
  const std::string pass(pass_name(order));
  std::vector<std::string> exported;
  std::vector<std::string> inner;
  std::vector<std::string> whole;  // the inner function's parameters, before they are moved to a row
  std::vector<std::string> passed;
  std::string before;
  std::string after;
  for (size_t i = 0; i < graph.inputs.size() + graph.outputs.size(); ++i) {
    const bool output = i >= graph.inputs.size();
    const TensorType& type = graph.types[output ? graph.outputs[i - graph.inputs.size()] : graph.inputs[i]];
    const std::string& name = plain.names[i];
    const Spread spread = spread_of(graph, type, rowwise);
    const bool per_column = spread == Spread::per_column;
    const char* integer = type.dtype == DType::i64 ? "int64_t" : "uint8_t";
    exported.push_back(
        fmt::format("{}{}* {}", output ? "" : "const ", is_float(type.dtype) ? "element" : integer, name));
    const bool summed = output && per_column;
    inner.push_back(summed ? fmt::format("double* {}_sum", name) : exported.back());
    whole.push_back(summed ? name + "_sum" : name);
    passed.push_back(whole.back() + (spread == Spread::per_row ? " + row"
                                     : rowwise && !per_column  ? " + row * cols"
                                                               : ""));
    if (!summed) continue;
    before +=
        fmt::format(fmt::runtime(cuda ? "  double* {0}_sum;\n  cudaMalloc(&{0}_sum, cols * "
                                        "sizeof(double));\n  cudaMemset({0}_sum, 0, cols * sizeof(double));\n"
                                      : "  double* {0}_sum = (double*)calloc(cols, sizeof(double));\n"),
                    name);
    after += fmt::format(
        fmt::runtime(
            cuda ? "  store_sums<<<256, 256>>>({0}_sum, {0}, cols);\n  cudaFree({0}_sum);\n"
                 : "  for (int64_t i = 0; i < cols; ++i) {0}[i] = store({0}_sum[i]);\n  free({0}_sum);\n"),
        name);
  }
  const std::string sizes = rowwise ? "int64_t rows, int64_t cols" : "int64_t n";
  const std::string index = rowwise ? "row" : "i";
  const std::string one = pass + (rowwise ? "_row" : "_at");
  const std::string visit = fmt::format("{}({}, {});", one, join(passed, ", "), rowwise ? "cols" : "i");
  const std::string limit = rowwise ? "rows" : "n";
  std::string text = fmt::format("\nHELPER void {}({}, int64_t {}) {{\n{}}}\n\n", one, join(inner, ", "),
                                 rowwise ? "cols" : "i", stub_body(graph, plain.names, rowwise));
  std::string work = fmt::format("  for (int64_t {0} = 0; {0} < {1}; ++{0}) {2}\n", index, limit, visit);
  if (cuda) {
    text += fmt::format("__global__ void {}_kernel({}, {}) {{\n  EACH({}, {}) {}\n}}\n\n", pass,
                        join(inner, ", "), sizes, index, limit, visit);
    work = fmt::format("  {}_kernel<<<1024, 256>>>({}, {});\n", pass, join(whole, ", "),
                       rowwise ? "rows, cols" : "n");
  }
  return text + fmt::format("EXPORT void {}({}, {}) {{\n{}{}{}}}\n", pass, join(exported, ", "), sizes,
                            before, work, after);
}

}  // namespace

std::string stub(const Catalogue& catalogue, const Op& op, const Attributes& given, DType dtype,
                 Device device) {
  format_of(dtype);
  const bool cuda = device == Device::cuda;
  const Attributes attributes = complete_attributes(op, given, dtype);
  require_last_axis(op, attributes);
  const auto types = signature(
      op, DType::f64, input_shapes(op, attributes, op.form == Form::rowwise ? Extents{1, 1} : Extents{1}));
  if (!is_differentiable(op))
    fail("{} has no gradient, and no stub; its kernel writes one byte for each element", op.name);
  std::string passes;
  for (const int order : {0, 1})
    passes += pass_source(op, *lowered(catalogue, derivative_of(catalogue, op, types, attributes, order)),
                          order, cuda);

  std::vector<std::string> options{fmt::format("--dtype {}", name_of(dtype))};
  for (const auto& [name, value] : given)
    options.push_back(fmt::format("--attr {}={}", name, to_string(value)));
  std::string text = fmt::format(
      "/* {}{} in {}, written out from its rule and computed in double. Make it fast, "
      "then:\n *\n"
      " *   prim check {} --kernel FILE.{} {}\n *\n"
      " * Buffers are contiguous, aligned only to their element, and may be empty. Outputs arrive holding "
      "junk.\n */\n"
      "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n",
      op.name, attributes.empty() ? "" : "(" + to_string(attributes) + ")", name_of(dtype),
      op.listed ? op.name : "--rule RULE", cuda ? "cu" : "c", join(options, " "));
  const bool sums = passes.find("ACCUMULATE") != std::string::npos;
  if (cuda) {
    text +=
        "#include <cuda_fp16.h>\n\n#define EXPORT extern \"C\"\n#define HELPER static __device__\n"
        "#define EACH(i, n) \\\n  for (int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i "
        "+= (int64_t)gridDim.x * blockDim.x)\n";
  } else {
    text +=
        "\n#ifdef __cplusplus\n#define EXPORT extern \"C\"\n#else\n#define EXPORT\n#endif\n#define HELPER "
        "static inline\n";
  }
  if (sums)
    text += cuda ? "#define ACCUMULATE(sum, term) atomicAdd(&(sum), term)\n"
                 : "#define ACCUMULATE(sum, term) (sum) += (term)\n";
  text += "\n" + conversions(dtype, cuda);
  for (const auto& [use, definition] : helpers) {
    if (passes.find(use) != std::string::npos) text += definition;
  }
  if (sums && cuda)
    text +=
        "__global__ void store_sums(const double* sums, element* to, int64_t n) { EACH(i, n) to[i] = "
        "store(sums[i]); }\n";
  return text + passes;
}

}  // namespace prim
