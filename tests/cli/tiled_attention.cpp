// Attention in tiles with an online softmax, for f32 and bf16, as a user would write it:
//
//   prim check scaled_dot_product_attention --kernel tiled_attention.cpp --dtype f32 --dtype bf16
#include <prim/plugin.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace {

constexpr int64_t query_tile = 16, key_tile = 32;

float load(const DLTensor& tensor, int64_t at) {
  if (tensor.dtype.bits == 8)
    return static_cast<const uint8_t*>(tensor.data)[at] != 0 ? 0 : -INFINITY;  // a mask
  if (tensor.dtype.bits == 32) return static_cast<const float*>(tensor.data)[at];
  const uint32_t bits = uint32_t{static_cast<const uint16_t*>(tensor.data)[at]} << 16;
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

void store(const DLTensor& tensor, int64_t at, float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof x);
  if (tensor.dtype.bits == 32) {
    static_cast<float*>(tensor.data)[at] = x;
  } else {
    static_cast<uint16_t*>(tensor.data)[at] =
        std::isnan(x) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
}

int64_t size(const DLTensor& tensor, int from_back) { return tensor.shape[tensor.ndim - from_back]; }

// One head of an operand. A smaller batch or head axis is shared among runs of the result's.
struct Head {
  const DLTensor& tensor;
  int64_t start = 0;

  Head(const DLTensor& operand, const DLTensor& result, int64_t head) : tensor(operand) {
    for (int axis = 3; axis <= tensor.ndim; head /= size(result, axis++))
      start += head % size(result, axis) * size(tensor, axis) / size(result, axis) *
               tensor.strides[tensor.ndim - axis];
  }
  int64_t at(int64_t row, int64_t column) const { return start + row * size(tensor, 1) + column; }
  float operator()(int64_t row, int64_t column) const { return load(tensor, at(row, column)); }
};

// What a query has gathered from the keys so far, relative to its highest score.
struct Running {
  float peak = -INFINITY, total = 0;
  std::vector<float> sums;

  void add(const float* scores, int64_t first, int64_t count, const Head& value) {
    float highest = peak;
    for (int64_t j = 0; j < count; ++j)
      highest = scores[j] > highest || std::isnan(scores[j]) ? scores[j] : highest;
    if (highest == -INFINITY) return;
    const float rescale = std::exp(peak - highest);
    peak = highest;
    total *= rescale;
    for (float& sum : sums) sum *= rescale;
    for (int64_t j = 0; j < count; ++j) {
      const float weight = std::exp(scores[j] - peak);
      total += weight;
      for (size_t d = 0; d < sums.size(); ++d) sums[d] += weight * value(first + j, static_cast<int64_t>(d));
    }
  }
};

void attend(const PrimCall& call, int64_t head, int64_t first_query) {
  const DLTensor& out = call.outputs[0];
  const Head query(call.inputs[0], out, head), key(call.inputs[1], out, head),
      value(call.inputs[2], out, head);
  const Head mask(call.inputs[call.input_count - 1], out, head), result(out, out, head);
  const int64_t features = size(query.tensor, 1),
                last_query = std::min(first_query + query_tile, size(out, 2)) - 1;
  const bool causal = prim_attribute(&call, "is_causal")->number != 0;
  const double given = prim_attribute(&call, "scale")->number;
  const auto scale =
      static_cast<float>(std::isinf(given) ? 1 / std::sqrt(static_cast<double>(features)) : given);
  const int64_t keys = causal ? std::min(size(key.tensor, 2), last_query + 1) : size(key.tensor, 2);

  std::vector<Running> rows(query_tile, {-INFINITY, 0, std::vector<float>(size(out, 1))});
  for (int64_t first_key = 0; first_key < keys; first_key += key_tile) {
    const int64_t count = std::min(key_tile, keys - first_key);
    for (int64_t i = first_query; i <= last_query; ++i) {
      float scores[key_tile];
      for (int64_t j = first_key; j < first_key + count; ++j) {
        float score = 0;
        for (int64_t d = 0; d < features; ++d) score += query(i, d) * key(j, d);
        const float bias = call.input_count > 3 ? mask(i, j) : 0;
        scores[j - first_key] = causal && j > i ? -INFINITY : score * scale + bias;
      }
      rows[i - first_query].add(scores, first_key, count, value);
    }
  }
  for (int64_t i = first_query; i <= last_query; ++i) {
    const Running& row = rows[i - first_query];
    for (int64_t d = 0; d < size(out, 1); ++d)
      store(out, result.at(i, d), row.total == 0 ? 0 : row.sums[d] / row.total);
  }
}

const char* run(const PrimCall* call) {
  const DLTensor& out = call->outputs[0];
  if (out.dtype.bits != 32 && out.dtype.code != kDLBfloat) return "only f32 and bf16 are implemented";
  if (prim_attribute(call, "dropout_p")->number != 0) return "dropout is not implemented";
  int64_t heads = 1;
  for (int axis = 3; axis <= out.ndim; ++axis) heads *= size(out, axis);
  for (int64_t head = 0; head < heads; ++head) {
    for (int64_t first_query = 0; first_query < size(out, 2); first_query += query_tile)
      attend(*call, head, first_query);
  }
  return nullptr;
}

}  // namespace

const PrimPlugin* prim_plugin() {
  static const PrimPlugin plugin = {PRIM_PLUGIN_VERSION, 0, PRIM_ATTRIBUTES, run};
  return &plugin;
}
