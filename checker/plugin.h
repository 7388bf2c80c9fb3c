/* The interface for a kernel that the plain convention cannot express: any op, strides, broadcasting,
 * run-time attributes, in-place use and streams. It is C, and needs no library. `prim stub OP` shows the
 * plain convention.
 *
 * Define prim_plugin, and give the file or the shared library to `prim check OP --kernel`.
 */
#ifndef PRIM_PLUGIN_H
#define PRIM_PLUGIN_H

/* NOLINTBEGIN(modernize-*) */
#include <dlpack/dlpack.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PRIM_PLUGIN_VERSION 1

typedef struct PrimAttribute {
  const char* name;
  double number;    /* of a number, an integer or a boolean; otherwise NaN */
  const char* text; /* of any attribute, such as "tanh" or "[0,2]" */
} PrimAttribute;

/* At order 0 the inputs are the op's, and the outputs are its results. Each higher order adds to the inputs
 * one cotangent per float output of the order below, and its outputs are the gradients of the op's float
 * inputs, less those that `prim show` marks as taking none.
 *
 * Strides count elements and are never null; byte_offset is 0. Outputs arrive holding junk.
 */
typedef struct PrimCall {
  const char* op;
  int32_t order;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const DLTensor* inputs;
  const DLTensor* outputs;
  const PrimAttribute* attributes; /* all of the op's */
  void* stream;                    /* the cudaStream_t to launch on */
  int32_t op_input_count;          /* how many of the inputs are the op's own; the rest are cotangents */
} PrimCall;

/* What the kernel takes. The checker tries whatever is claimed here, and nothing else. */
enum {
  PRIM_STRIDES = 1,    /* operands that are not contiguous, and strides of 0 */
  PRIM_BROADCASTS = 2, /* elementwise inputs of unequal shapes; each gradient has its input's shape */
  PRIM_IN_PLACE = 4,   /* the result over the first input, and the first gradient over the cotangent */
  PRIM_ATTRIBUTES = 8, /* attributes that differ from call to call */
  PRIM_OPTIONAL_INPUTS =
      16 /* an elementwise or row op without its optional inputs, or with more that repeat */
};

typedef struct PrimPlugin {
  int32_t version;       /* PRIM_PLUGIN_VERSION */
  int32_t highest_order; /* 0 for a forward pass alone; at most 3 */
  uint32_t abilities;
  /* Returns null, or a message that stays valid until the next call. */
  const char* (*run)(const PrimCall* call);
} PrimPlugin;

__attribute__((visibility("default"))) const PrimPlugin* prim_plugin(void);

/* Null if the op has no such attribute. */
static inline const PrimAttribute* prim_attribute(const PrimCall* call, const char* name) {
  for (int32_t i = 0; i < call->attribute_count; ++i) {
    if (strcmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  }
  return NULL;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
