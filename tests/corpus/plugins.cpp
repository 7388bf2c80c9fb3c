// Kernels behind prim/plugin.h, sound and faulty: strides, broadcasting, in-place use and run-time
// attributes. A library exports one plugin, so the environment variable CORPUS_PLUGIN names the one to use.
#include <cstdlib>
#include <map>
#include <string>

#include "helpers.h"
#include "prim/plugin.h"

namespace {

std::map<std::string, PrimPlugin> plugins;

// The body that follows sees the call's operands as `in` and `out`. All are f32.
#define PLUGIN(NAME, ORDER, ABILITIES)                                                                \
  void NAME(const PrimCall* call, const DLTensor* in, const DLTensor* out);                           \
  const auto NAME##_entry = plugins[#NAME] = {                                                        \
      PRIM_PLUGIN_VERSION, ORDER, ABILITIES,                                                          \
      [](const PrimCall* call) { return NAME(call, call->inputs, call->outputs), (const char*){}; }}; \
  void NAME(const PrimCall* call, const DLTensor* in, const DLTensor* out)

int64_t count(const DLTensor& t) {
  int64_t n = 1;
  for (int axis = 0; axis < t.ndim; ++axis) n *= t.shape[axis];
  return n;
}

float* flat(const DLTensor& t) { return static_cast<float*>(t.data); }

// The element of `t` that lies at place `i` of `whole`, to whose shape it is broadcast.
float& at(const DLTensor& t, int64_t i, const DLTensor& whole) {
  if (t.ndim == 1 && whole.ndim == 1 && t.shape[0] > 1) return flat(t)[i * t.strides[0]];
  int64_t offset = 0;
  for (int axis = t.ndim - 1, outer = whole.ndim - 1; axis >= 0; i /= whole.shape[outer], --axis, --outer) {
    if (t.shape[axis] > 1) offset += i % whole.shape[outer] * t.strides[axis];
  }
  return flat(t)[offset];
}

float& at(const DLTensor& t, int64_t i) { return at(t, i, t); }

template <class Body>
void each(const DLTensor& t, Body body) {
  for (int64_t i = 0, n = count(t); i < n; ++i) body(i);
}

float number(const PrimCall* call, const char* name) { return prim_attribute(call, name)->number; }

void leaky_relu(const PrimCall* call, float slope) {
  const DLTensor* in = call->inputs;
  each(in[0],
       [&](int64_t i) { at(call->outputs[0], i) = (at(in[0], i) > 0 ? 1 : slope) * at(in[call->order], i); });
}

// `gather(gradient, share)` takes one element's share of a broadcast operand's gradient.
template <class Gather>
void multiply(const PrimCall* call, Gather gather) {
  const DLTensor *in = call->inputs, *out = call->outputs;
  if (call->order == 0)
    return each(out[0], [&](int64_t i) { at(out[0], i) = at(in[0], i, out[0]) * at(in[1], i, out[0]); });
  for (int side : {0, 1}) {
    each(out[side], [&](int64_t i) { at(out[side], i) = 0; });
    each(in[2],
         [&](int64_t i) { gather(at(out[side], i, in[2]), at(in[2], i) * at(in[1 - side], i, in[2])); });
  }
}

// `share(rank, ties)` is the part of the cotangent for the maximum that is number `rank` of `ties`.
template <class Share>
void amax(const PrimCall* call, Share share) {
  const DLTensor& x = call->inputs[0];
  const DLTensor& reduced = call->order == 0 ? call->outputs[0] : call->inputs[1];
  std::map<float*, std::vector<int64_t>> maxima;
  each(x, [&](int64_t i) {
    std::vector<int64_t>& best = maxima[&at(reduced, i, x)];
    if (!best.empty() && (at(x, i) > at(x, best[0]) || isnan(at(x, i)))) best.clear();
    if (best.empty() || at(x, i) == at(x, best[0])) best.push_back(i);
  });
  each(call->outputs[0], [&](int64_t i) { at(call->outputs[0], i) = call->order == 0 ? -infinity : 0; });
  for (const auto& [slot, best] : maxima) {
    if (call->order == 0) *slot = at(x, best[0]);
    for (size_t rank = 0; call->order == 1 && rank < best.size(); ++rank)
      at(call->outputs[0], best[rank]) = *slot * share(rank, best.size());
  }
}

// ---- Sound

PLUGIN(leaky_relu_general, 1, PRIM_STRIDES | PRIM_IN_PLACE | PRIM_ATTRIBUTES) {
  leaky_relu(call, number(call, "negative_slope"));
}

PLUGIN(mul_broadcasting, 1, PRIM_STRIDES | PRIM_BROADCASTS) {
  multiply(call, [](float& gradient, float share) { gradient += share; });
}

PLUGIN(amax_first_wins, 1, 0) {
  amax(call, [](size_t rank, size_t) { return rank == 0 ? 1.f : 0.f; });
}

PLUGIN(amax_ties_share, 1, 0) {
  amax(call, [](size_t, size_t ties) { return 1.f / ties; });
}

// ---- In-place use

// The input is read again after the gate was stored over it.
PLUGIN(swish_gate_in_output, 0, PRIM_IN_PLACE) {
  each(in[0], [&](int64_t i) { flat(out[0])[i] = sigmoid(flat(in[0])[i]); });
  each(in[0], [&](int64_t i) { flat(out[0])[i] *= flat(in[0])[i]; });
}

// The first gradient overwrites the cotangent that the second still needs.
PLUGIN(mul_overwrites_cotangent, 1, PRIM_IN_PLACE) {
  each(in[0], [&](int64_t i) {
    flat(out[0])[i] = flat(in[2 * call->order])[i] * flat(in[1])[i];
    if (call->order == 1) flat(out[1])[i] = flat(in[2])[i] * flat(in[0])[i];
  });
}

// The tail redoes the last eight elements, which in place applies the op to some twice.
PLUGIN(leaky_relu_redone_tail, 0, PRIM_IN_PLACE) {
  const auto apply = [&](int64_t i) { flat(out[0])[i] = flat(in[0])[i] * (flat(in[0])[i] > 0 ? 1 : 0.01f); };
  const int64_t n = count(in[0]);
  for (int64_t i = 0; i < n / 8 * 8; ++i) apply(i);
  for (int64_t i = std::max<int64_t>(n - 8, 0); n % 8 && i < n; ++i) apply(i);
}

// ---- Strides

// Rows are taken to follow one another, which half of a split tensor's do not.
PLUGIN(relu_inner_stride_only, 0, PRIM_STRIDES) {
  const int64_t step = in[0].ndim ? in[0].strides[in[0].ndim - 1] : 1;
  const bool row_major = in[0].ndim < 2 || in[0].strides[0] >= step;
  each(in[0], [&](int64_t i) { at(out[0], i) = relu(row_major ? flat(in[0])[i * step] : at(in[0], i)); });
}

// The second operand is indexed with the first's strides.
PLUGIN(add_shared_strides, 0, PRIM_STRIDES) {
  DLTensor second = in[1];
  second.strides = in[0].strides;
  each(in[0], [&](int64_t i) { at(out[0], i) = at(in[0], i) + at(second, i); });
}

// A cotangent whose last stride is at most 1 is taken as contiguous, but the one from a sum has strides of 0.
PLUGIN(relu_expanded_cotangent, 1, PRIM_STRIDES) {
  const DLTensor& factor = in[call->order];
  const bool dense = call->order == 1 && factor.ndim > 0 && factor.strides[factor.ndim - 1] == 0;
  each(in[0], [&](int64_t i) {
    at(out[0], i) = at(in[0], i) <= 0 ? 0 : dense ? flat(factor)[i] : at(factor, i);
  });
}

// ---- Attributes

// The slope of the first call is kept.
PLUGIN(leaky_relu_stale_slope, 0, PRIM_ATTRIBUTES) {
  static const float slope = number(call, "negative_slope");
  leaky_relu(call, slope);
}

// The backward has the default slope built in.
PLUGIN(leaky_relu_default_backward, 1, PRIM_ATTRIBUTES) {
  leaky_relu(call, call->order == 0 ? number(call, "negative_slope") : 0.01f);
}

// ---- Broadcasting

// A broadcast operand's gradient is overwritten, not summed.
PLUGIN(mul_unsummed_gradient, 1, PRIM_BROADCASTS) {
  multiply(call, [](float& gradient, float share) { gradient = share; });
}

// The smaller operand is tiled, which is right only when it lacks leading axes.
PLUGIN(add_tiled_operand, 0, PRIM_BROADCASTS) {
  const int64_t first = count(in[0]), second = count(in[1]);
  const auto tiled = [](const DLTensor& t, int64_t n, int64_t i) { return flat(t)[i < n ? i : i % n]; };
  each(out[0], [&](int64_t i) { flat(out[0])[i] = tiled(in[0], first, i) + tiled(in[1], second, i); });
}

// ---- Ties

// Every maximum gets the whole cotangent.
PLUGIN(amax_all_ties_win, 1, 0) {
  amax(call, [](size_t, size_t) { return 1.f; });
}

}  // namespace

const PrimPlugin* prim_plugin() { return &plugins.at(std::getenv("CORPUS_PLUGIN")); }
