// The composites that ONNX has. Each is written for f32 and f16, and for f64 where ONNX Runtime runs that.
#include <cmath>

#include "prim/composite_rules/target.h"
#include "prim/formats/onnx/writer.h"
#include "prim/ir/text.h"

namespace prim::onnx {
namespace {

// One ONNX node that stands for a use of a composite.
struct Plan {
  std::string type;
  int64_t since = 11;
  Attrs attributes;
  // Writes it, if it takes more than the operands in their order.
  std::function<Names(Writer& w, const Plan& plan, Names in)> write;
};

class Planner {
 public:
  Planner(const Op& op, std::span<const TensorType> in, const Attributes& a)
      : op_(op.name), in_(in), a_(a), dtype_(dtype_of(op, in, a)) {}

  std::optional<Plan> plan() const {
    if (in_.empty()) return std::nullopt;
    if (auto moved = of_any_dtype()) return moved;
    static const Names doubles = split(
        "relu sigmoid tanh log softmax log_softmax layer_norm mean amin cumsum broadcast_matmul mm bmm "
        "linear addmm",
        ' ');
    if (dtype_ != DType::f32 && dtype_ != DType::f16 &&
        !(dtype_ == DType::f64 && std::ranges::count(doubles, op_) != 0))
      return std::nullopt;
    for (const TensorType& type : in_) {
      if (type.shape.count() == 0 || (is_float(type.dtype) && type.dtype != dtype_)) return std::nullopt;
    }
    for (const auto family : {&Planner::elementwise, &Planner::along_axes, &Planner::norms,
                              &Planner::products, &Planner::windows}) {
      if (auto found = (this->*family)()) return found;
    }
    return std::nullopt;
  }

 private:
  using Maybe = std::optional<Plan>;

  int64_t rank(size_t i = 0) const { return std::ssize(in_[i].shape.dims()); }
  static int64_t bit(bool value) { return value ? 1 : 0; }

  Maybe of_any_dtype() const {
    if (op_ == "concat" &&
        std::ranges::all_of(in_, [&](const TensorType& type) { return type.dtype == dtype_; }))
      return Plan{"Concat", 11, {{"axis", a_.integer("dim")}}};
    if (op_ == "index_select" && rank() > 0 && rank(1) == 1)
      return Plan{"Gather", 11, {{"axis", a_.integer("dim")}}};
    if (op_ == "embedding")
      return Plan{"Gather", 11, {}, [](Writer& w, const Plan&, Names in) {
                    return Names{w.node("Gather", {in[1], in[0]})};
                  }};
    if (op_ == "gather_nd" && in_[1].dtype == DType::i64) return Plan{"GatherND"};
    static const std::map<std::string, std::string> logical{
        {"logical_and", "And"}, {"logical_or", "Or"}, {"logical_xor", "Xor"}, {"logical_not", "Not"}};
    if (logical.contains(op_) && dtype_ == DType::boolean) return Plan{logical.at(op_)};
    const bool is_usual = dtype_ == DType::f32 || dtype_ == DType::f64 || dtype_ == DType::i64;
    if (op_ == "gt" && is_usual) return Plan{"Greater"};
    if (op_ == "ge" && is_usual) return Plan{"GreaterOrEqual", 12};
    if ((op_ == "tril" || op_ == "triu") && is_usual) {
      return Plan{"Trilu",
                  14,
                  {{"upper", bit(op_ == "triu")}},
                  [k = a_.integer("diagonal")](Writer& w, const Plan& plan, Names in) {
                    return Names{w.node(plan.type, {in[0], w.scalar(DType::i64, static_cast<double>(k))},
                                        plan.attributes)};
                  }};
    }
    if (op_ == "cumsum" && is_usual && rank() > 0)
      return with_numbers({"CumSum"}, DType::i64, {static_cast<double>(a_.integer("dim"))});
    return std::nullopt;
  }

  static Plan with_numbers(Plan plan, DType dtype, std::vector<double> numbers) {
    plan.write = [=](Writer& w, const Plan& own, Names in) {
      for (const double number : numbers) in.push_back(w.scalar(dtype, number));
      return Names{w.node(own.type, in, own.attributes)};
    };
    return plan;
  }

  Maybe elementwise() const {
    static const Names same = split(
        "Acos Acosh Asin Asinh Atan Atanh Ceil Cosh IsNaN Log Reciprocal Relu Sigmoid Sign Sinh Softsign Tan "
        "Tanh",
        ' ');
    if (const auto found = std::ranges::find(same, op_, lowercase); found != same.end()) return Plan{*found};
    const auto with_alpha = [&](const char* type, const char* name, int64_t since = 11) {
      return Plan{type, since, {{"alpha", a_.number(name)}}};
    };
    if (op_ == "mish") return Plan{"Mish", 18};
    if (op_ == "hardswish") return Plan{"HardSwish", 14};
    if (op_ == "swish") return Plan{"Swish", 24};
    if (op_ == "quick_gelu") return with_alpha("Swish", "alpha", 24);
    if (op_ == "gelu") return Plan{"Gelu", 20, {{"approximate", a_.text("approximate")}}};
    if (op_ == "leaky_relu") return with_alpha("LeakyRelu", "negative_slope");
    if (op_ == "leaky_relu_tensor") return Plan{"PRelu"};
    if (op_ == "elu") return with_alpha("Elu", "alpha");
    if (op_ == "celu" && dtype_ == DType::f32) return with_alpha("Celu", "alpha", 12);
    if (op_ == "thresholded_relu" && a_.number("value") == 0)
      return with_alpha("ThresholdedRelu", "threshold");
    if (op_ == "selu")
      return Plan{"Selu", 11, {{"alpha", a_.number("alpha")}, {"gamma", a_.number("scale")}}};
    if (op_ == "hardsigmoid")
      return Plan{"HardSigmoid", 11, {{"alpha", a_.number("slope")}, {"beta", a_.number("offset")}}};
    if (op_ == "softplus" && a_.number("beta") == 1 && a_.number("threshold") >= 20) return Plan{"Softplus"};
    if (op_ == "round" && a_.integer("decimals") == 0) return Plan{"Round"};
    if (op_ == "isinf" && dtype_ == DType::f32) return Plan{"IsInf"};
    if (op_ == "relu6") return with_numbers({"Clip"}, dtype_, {0, 6});
    if (op_ == "clamp") return with_numbers({"Clip"}, dtype_, {a_.number("min"), a_.number("max")});
    if (op_ == "hardtanh")
      return with_numbers({"Clip"}, dtype_, {a_.number("min_val"), a_.number("max_val")});
    return std::nullopt;
  }

  Maybe along_axes() const {
    if (rank() == 0) return std::nullopt;
    if (op_ == "softmax" || op_ == "log_softmax") {
      const auto axis = static_cast<int64_t>(normalise_axis(a_.integer("dim"), rank(), op_));
      return Plan{
          op_ == "softmax" ? "Softmax" : "LogSoftmax", axis + 1 == rank() ? 11 : 13, {{"axis", axis}}};
    }
    static const std::map<std::string, std::string> reductions{{"mean", "ReduceMean"},
                                                               {"amin", "ReduceMin"},
                                                               {"prod", "ReduceProd"},
                                                               {"logsumexp", "ReduceLogSumExp"}};
    const bool is_norm = op_ == "vector_norm" && (a_.number("ord") == 1 || a_.number("ord") == 2);
    if (reductions.contains(op_) || is_norm) {
      const std::string type = !is_norm                ? reductions.at(op_)
                               : a_.number("ord") == 1 ? "ReduceL1"
                                                       : "ReduceL2";
      return Plan{type,
                  11,
                  {{"keepdims", bit(a_.get<bool>("keepdim"))}},
                  [axes = a_.get<Axes>("dim")](Writer& w, const Plan& plan, Names in) {
                    return Names{axes.empty() ? w.node(plan.type, in, plan.attributes)
                                              : w.over_axes(plan.type, in[0], axes, 18, plan.attributes)};
                  }};
    }
    if ((op_ == "argmax" || op_ == "argmin") && a_.get<Axes>("dim").size() == 1)
      return Plan{op_ == "argmax" ? "ArgMax" : "ArgMin",
                  11,
                  {{"axis", a_.get<Axes>("dim")[0]}, {"keepdims", bit(a_.get<bool>("keepdim"))}}};
    if (op_ == "topk") {
      return Plan{"TopK",
                  11,
                  {{"axis", a_.integer("dim")}, {"largest", bit(a_.get<bool>("largest"))}},
                  [k = a_.integer("k")](Writer& w, const Plan& plan, Names in) {
                    return w.nodes(plan.type, {in[0], w.integers({k})}, plan.attributes, 2);
                  }};
    }
    if (op_ == "pixel_shuffle" && rank() == 4)
      return Plan{"DepthToSpace", 11, {{"blocksize", a_.integer("upscale_factor")}, {"mode", "CRD"}}};
    if ((op_ == "nll_loss" || (op_ == "cross_entropy" && a_.number("label_smoothing") == 0)) && rank() > 1 &&
        in_[1].dtype == DType::i64) {
      return Plan{op_ == "nll_loss" ? "NegativeLogLikelihoodLoss" : "SoftmaxCrossEntropyLoss",
                  13,
                  {{"reduction", a_.text("reduction")}, {"ignore_index", a_.integer("ignore_index")}}};
    }
    return std::nullopt;
  }

  // ONNX needs the weights that the catalogue lets a caller leave out. `order` gives the operand for each
  // input.
  Plan with_weights(Plan plan, const Shape& shape, std::vector<size_t> order, size_t weight) const {
    plan.attributes.push_back({"epsilon", a_.number("eps")});
    plan.write = [=, dtype = dtype_](Writer& w, const Plan& own, Names in) {
      Names all;
      for (const size_t i : order)
        all.push_back(i < in.size() ? in[i]
                                    : w.whole({w.scalar(dtype, i == weight ? 1 : 0), {dtype, shape}, {}}));
      return Names{w.node(own.type, all, own.attributes)};
    };
    return plan;
  }

  Maybe norms() const {
    if (op_ == "layer_norm" || op_ == "rms_norm") {
      const size_t axes = std::max<size_t>(a_.get<Axes>("normalized_shape").size(), 1);
      const auto dims = in_[0].shape.dims().last(axes);
      const Shape shape(Dims(dims.begin(), dims.end()));
      const Attrs axis{{"axis", -static_cast<int64_t>(axes)}};
      return op_ == "rms_norm" ? with_weights({"RMSNormalization", 23, axis}, shape, {0, 1}, 1)
                               : with_weights({"LayerNormalization", 17, axis}, shape, {0, 1, 2}, 1);
    }
    if (op_ == "batch_norm" && !a_.get<bool>("training"))
      return with_weights({"BatchNormalization"}, {in_[0].shape[1]}, {0, 3, 4, 1, 2}, 3);
    if (op_ == "instance_norm")
      return with_weights({"InstanceNormalization"}, {in_[0].shape[1]}, {0, 1, 2}, 1);
    if (op_ == "group_norm")
      return with_weights({"GroupNormalization", 21, {{"num_groups", a_.integer("num_groups")}}},
                          {in_[0].shape[1]}, {0, 1, 2}, 1);
    if (op_ == "local_response_norm" && a_.integer("size") % 2 == 1 && rank() == 4)
      return Plan{"LRN",
                  11,
                  {{"size", a_.integer("size")},
                   {"alpha", a_.number("alpha")},
                   {"beta", a_.number("beta")},
                   {"bias", a_.number("k")}}};
    return std::nullopt;
  }

  Maybe products() const {
    if (op_ == "broadcast_matmul" || op_ == "mm" || op_ == "bmm") return Plan{"MatMul"};
    if (op_ == "einsum") return Plan{"Einsum", 12, {{"equation", a_.text("equation")}}};
    if (op_ == "linear" && rank() == 2 && rank(1) == 2) return Plan{"Gemm", 11, {{"transB", int64_t{1}}}};
    if (op_ == "addmm") {
      return Plan{"Gemm",
                  11,
                  {{"alpha", a_.number("alpha")}, {"beta", a_.number("beta")}},
                  [](Writer& w, const Plan& plan, Names in) {
                    return Names{w.node(plan.type, {in[1], in[2], in[0]}, plan.attributes)};
                  }};
    }
    if (op_ != "scaled_dot_product_attention" || a_.number("dropout_p") != 0) return std::nullopt;
    for (size_t i = 0; i < 3; ++i) {
      if (rank(i) != 4 || in_[i].shape[0] != in_[0].shape[0]) return std::nullopt;
    }
    const bool fits_mask = in_.size() == 3 || (rank(3) >= 2 && in_[3].shape[rank(3) - 1] == in_[1].shape[2] &&
                                               in_[3].shape[rank(3) - 2] == in_[0].shape[2]);
    if (!fits_mask || in_[1].shape[1] != in_[2].shape[1] || (in_[0].shape[1] == 1 && in_[1].shape[1] != 1) ||
        a_.number("scale") <= 0)
      return std::nullopt;
    Plan plan{"Attention", 23, {{"is_causal", bit(a_.get<bool>("is_causal"))}}};
    if (a_.number("scale") != HUGE_VAL) plan.attributes.push_back({"scale", a_.number("scale")});
    return plan;
  }

  Maybe windows() const {
    static const std::map<std::string, std::string> kinds{{"conv", "Conv"},
                                                          {"conv_transpose", "ConvTranspose"},
                                                          {"max_pool", "MaxPool"},
                                                          {"avg_pool", "AveragePool"}};
    const auto kind = kinds.find(op_.substr(0, op_.size() - 2));
    const int64_t axes = rank() - 2;
    if (kind == kinds.end() || !op_.ends_with(fmt::format("{}d", axes))) return std::nullopt;
    const auto per_axis = [&](const char* name) {
      Axes values = a_.get<Axes>(name);
      values.resize(axes, int64_t{values[0]});
      return values;
    };
    const bool pools = a_.find("kernel_size") != nullptr, dilates = per_axis("dilation") != Axes(axes, 1);
    Plan plan{
        kind->second, 11, {{"strides", per_axis(a_.get<Axes>("stride").empty() ? "kernel_size" : "stride")}}};
    if (dilates) plan.attributes.push_back({"dilations", per_axis("dilation")});
    if (const std::string& algorithm = a_.text("padding_algorithm"); algorithm.starts_with("same")) {
      if (dilates || plan.type == "ConvTranspose") return std::nullopt;
      plan.attributes.push_back({"auto_pad", algorithm == "same" ? "SAME_UPPER" : "SAME_LOWER"});
    } else {
      const Axes& given = a_.get<Axes>("padding");
      Axes pads;
      for (const int64_t side : {0, 1}) {
        for (int64_t i = 0; i < axes; ++i)
          pads.push_back(std::ssize(given) == 2 * axes ? given[2 * i + side] : per_axis("padding")[i]);
      }
      plan.attributes.push_back({"pads", pads});
    }
    if (plan.type == "ConvTranspose")
      plan.attributes.push_back({"output_padding", per_axis("output_padding")});
    if (!pools) {
      plan.attributes.push_back({"group", a_.integer("groups")});
      return plan;
    }
    plan.attributes.insert(plan.attributes.end(), {{"kernel_shape", per_axis("kernel_size")},
                                                   {"ceil_mode", bit(a_.get<bool>("ceil_mode"))}});
    // Only from opset 22 on is a last window that starts in the padding left out.
    plan.since = a_.get<bool>("ceil_mode") ? 22 : dilates ? 19 : 11;
    if (plan.type == "MaxPool") return a_.get<bool>("return_indices") ? std::nullopt : Maybe(plan);
    plan.attributes.push_back({"count_include_pad", bit(a_.get<bool>("count_include_pad"))});
    return a_.integer("divisor_override") != 0 ? std::nullopt : Maybe(plan);
  }

  const std::string& op_;
  std::span<const TensorType> in_;
  const Attributes& a_;
  DType dtype_;
};

}  // namespace

std::optional<int64_t> counterpart_since(const Op& op, std::span<const TensorType> operands,
                                         const Attributes& attributes) {
  const auto plan = Planner(op, operands, attributes).plan();
  return plan ? std::optional(plan->since) : std::nullopt;
}

Names write_composite(Writer& w, const Node& node, const Terms& in) {
  std::vector<TensorType> types;
  Names names;
  for (const Term& term : in) {
    types.push_back(term.type);
    names.push_back(w.whole(term));
  }
  const Plan plan = Planner(*node.op, types, node.attributes).plan().value();
  return plan.write ? plan.write(w, plan, names) : Names{w.node(plan.type, names, plan.attributes)};
}

}  // namespace prim::onnx
