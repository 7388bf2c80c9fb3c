/* A kernel that takes strides and a run-time attribute, and works in place. */
#include <prim/plugin.h>

static float* element(const DLTensor* tensor, int64_t index) {
  int64_t offset = 0;
  for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
    offset += index % tensor->shape[axis] * tensor->strides[axis];
    index /= tensor->shape[axis];
  }
  return (float*)tensor->data + offset;
}

static const char* run(const PrimCall* call) {
  const DLTensor* x = &call->inputs[0];
  if (x->dtype.code != kDLFloat || x->dtype.bits != 32) return "only f32 is implemented";
  const float slope = (float)prim_attribute(call, "negative_slope")->number;
  int64_t count = 1;
  for (int axis = 0; axis < x->ndim; ++axis) count *= x->shape[axis];
  for (int64_t i = 0; i < count; ++i) {
    /* The forward pass scales x, and the backward pass the cotangent. */
    const float value = *element(&call->inputs[call->order], i);
    *element(&call->outputs[0], i) = *element(x, i) > 0 ? value : value * slope;
  }
  return NULL;
}

const PrimPlugin* prim_plugin(void) {
  static const PrimPlugin plugin = {PRIM_PLUGIN_VERSION, 1, PRIM_STRIDES | PRIM_IN_PLACE | PRIM_ATTRIBUTES,
                                    run};
  return &plugin;
}
