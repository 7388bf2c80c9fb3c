// Reductions, scans and order statistics.
#include "prim/formats/onnx/rules.h"

namespace prim::onnx {
namespace {

// Over these axes, which stay with size 1. There may be none.
Value reduced(const Call& c, Value x, const Axes& axes) {
  const auto composite = [&](std::string_view op, Value of) {
    return axes.empty() ? of : call(op, {of}, {{"dim", axes}, {"keepdim", true}});
  };
  const Value real = is_float(x.dtype()) ? widened(x) : convert(x, DType::f64);
  if (c.is("ReduceSum")) return sum(x, axes);
  if (c.is("ReduceSumSquare")) return sum(square(widened(x)), axes);
  if (c.is("ReduceL1")) return sum(abs(x), axes);
  if (c.is("ReduceL2")) return axes.empty() ? abs(x) : composite("vector_norm", real);
  if (c.is("ReduceLogSum")) return log(sum(real, axes));
  if (c.is("ReduceLogSumExp")) return composite("logsumexp", real);
  if (c.is("ReduceProd")) return composite("prod", x);
  if (c.is("ReduceMax")) return amax(x, axes);
  if (c.is("ReduceMean"))
    return is_float(x.dtype()) ? composite("mean", x) : mean(convert(x, DType::i64), axes);
  // amin refuses an empty axis, as PyTorch does.
  return x.shape().count() == 0 ? arrays::reversed_order(amax(arrays::reversed_order(x), axes))
                                : composite("amin", x);
}

Value reduction(Call& c) {
  const Value x = c[0];
  const int64_t since = c.is("ReduceSum") ? 13 : 18;
  Axes axes = arrays::distinct_axes(c.list("axes", 1, since), rank_of(x));
  const bool keeps = c.flag("keepdims", true), skips = c.opset >= since && c.flag("noop_with_empty_axes");
  if (axes.empty() && !skips) axes = axes_from(0, rank_of(x));
  const Value y = convert(reduced(c, x, axes), x.dtype());
  return keeps || axes.empty() ? y : arrays::Reduction(x, axes, false).shaped(y);
}

Value extreme_index(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, 0);
  const bool last = c.flag("select_last_index");
  const Value index =
      call(c.op.type, {last ? flip(x, axis) : x}, {{"dim", axis}, {"keepdim", c.flag("keepdims", true)}});
  return last ? size_value(c.builder, x.shape()[axis]) - 1 - index : index;
}

Value cumulative(Call& c) {
  const Value x = c[0];
  const int64_t axis = axis_of(x, c.integer(1));
  const bool reverse = c.flag("reverse"), exclusive = c.flag("exclusive");
  Value y = convert(call(c.op.type, {reverse ? flip(x, axis) : x}, {{"dim", axis}}), x.dtype());
  if (exclusive) y = shifted(y, axis, 1);
  if (exclusive && c.is("CumProd")) y = where(equal(places(y, axis), 0), 1, y);
  return reverse ? flip(y, axis) : y;
}

Values top_k(Call& c) {
  const Value x = c[0];
  const int64_t axis = c.axis(x, -1);
  const Dim k = c.opset < 10 ? Dim(c.integer("k")) : c.size(1);
  const bool largest = c.flag("largest", true);
  c.accept("sorted");  // without it any order will do
  if (k.as_constant())
    return applied("topk", {x}, {{"k", *k.as_constant()}, {"dim", axis}, {"largest", largest}});
  const Value index = narrow(argsort(x, axis, largest), axis, 0, k);
  return {gather(x, axis, index), index};
}

// Before opset 13 these saw x as a matrix, whose rows start at the axis.
Value along_rows(Call& c) {
  const Value x = c.floats(0);
  const int64_t axis = c.axis(x, c.opset < 13 ? 1 : -1);
  const Dims dims = dims_of(x);
  const Value rows = c.opset < 13
                         ? reshape(x, arrays::spliced(x, axis, rank_of(x),
                                                      {Shape(Dims(dims.begin() + axis, dims.end())).count()}))
                         : x;
  if (c.is("Softmax")) return reshape(call("softmax", {rows}, {{"dim", axis}}), x.shape());
  if (c.is("LogSoftmax")) return reshape(log_probabilities(c, rows, axis), x.shape());
  const Value first = call("argmax", {rows}, {{"dim", axis}, {"keepdim", true}});
  return reshape(convert(equal(places(rows, axis), first), x.dtype()), x.shape());
}

}  // namespace

// A class that has most of the probability has 1 less that of the others.
Value log_probabilities(const Call& c, Value x, int64_t axis) {
  if (!c.frame.importer.options.to_run) return call("log_softmax", {x}, {{"dim", axis}});
  const Value y = call("log_softmax", {widened(x)}, {{"dim", axis}}), dominates = y > -0.25;
  return convert(where(dominates, log1p(0 - sum(where(dominates, 0, exp(y)), {axis})), y), x.dtype());
}

Rules reduction_rules() {
  return {
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
       "ReduceSumSquare",
       reduction},
      {"ArgMax ArgMin", extreme_index},
      {"CumSum CumProd", cumulative},
      {"LogCumSumExp",
       [](Call& c) { return call("logcumsumexp", {c.floats(0)}, {{"dim", c.axis(c[0], 0)}}); }},
      {"TopK", top_k},
      {"Softmax LogSoftmax Hardmax", along_rows},
  };
}

}  // namespace prim::onnx
