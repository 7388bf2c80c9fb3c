// Elementwise backward kernels with a wrong slope. Each is paired with a sound forward.
#include "helpers.h"

// ---- Kinks and ties

// The derivatives of min(x, 0) and |x| are both taken as 0 at 0, where the true slope is 1/2.
BACKWARD(log_sigmoid_flat_at_zero, f32) { return x == 0 ? 0 : dy * sigmoid(-x); }

// Both branches' masks include 0, so the slopes add up to 1.01.
BACKWARD(leaky_relu_both_branches, f32) { return dy * ((x >= 0) + (x <= 0) * 0.01f); }

// Neither branch's mask includes 0, where elu is smooth with slope 1.
BACKWARD(elu_neither_branch, f32) { return x > 0 ? dy : x < 0 ? dy * exp(x) : 0; }

// Exactly 3 falls through every branch; the slopes on its sides are 1.5 and 1.
BACKWARD(hardswish_gap_at_three, f32) { return x > 3 ? dy : abs(x) < 3 ? dy * (x / 3 + 0.5f) : 0; }

// The mask comes from the clamped output, which is always within the closed range.
BACKWARD_FROM_OUTPUT(hardtanh_mask_from_output, f32) { return abs(y) <= 1 ? dy : 0; }

// Equal operands each get the whole cotangent.
KERNEL maximum_both_win(const f32* a, const f32* b, const f32* dy, f32* da, f32* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = a[i] >= b[i] ? dy[i] : 0;
    db[i] = b[i] >= a[i] ? dy[i] : 0;
  }
}

// ---- A wrong formula

// The cotangent is left out, which a test of sum(y) does not see.
BACKWARD(swish_without_cotangent, f32) { return swish_slope(x); }

// The cotangent is rectified along with the input, which positive cotangents do not show.
BACKWARD(relu_guided_backward, f32) { return x > 0 && dy > 0 ? dy : 0; }

// The product rule's second term is missing.
BACKWARD(swish_bf16_missing_term, bf16) { return dy * sigmoid(x); }

// The cubic's derivative lacks its factor of 3.
BACKWARD(gelu_tanh_missing_factor, f32) {
  x = clamp(x, -20, 20);
  const float inner = gelu_scale * (1 + gelu_cubic * x * x), t = tanh(x * inner);
  return dy * (0.5f * (1 + t) + 0.5f * x * (1 - t * t) * inner);
}

// The second operand's gradient has the wrong sign.
KERNEL div_wrong_sign(const f32* a, const f32* b, const f32* dy, f32* da, f32* db, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    da[i] = dy[i] / b[i];
    db[i] = dy[i] * (a[i] / b[i] / b[i]);
  }
}

// ---- Higher derivatives

// The backward was treated as a constant, so the Hessian is all zeros.
BACKWARD2(swish_zero_hessian, f32) { return 0; }

// The curvature of 1 - y^2 by y, without the chain rule's further factor of 1 - y^2.
BACKWARD2(tanh_unchained_curvature, f32) { return dy * ddx * -2 * tanh(x); }

// Differentiating through |x| gives curvature 0 at 0, not 1/4.
BACKWARD2(softplus_flat_at_zero, f32) { return x == 0 ? 0 : dy * ddx * (sigmoid(x) * sigmoid(-x)); }

// The third derivative lacks one of its two terms.
BACKWARD3(sigmoid_third_missing_term, f32) {
  const float s = sigmoid(x);
  return dy * ddx * dddx * (s * (1 - s) * (1 - 2 * s) * (1 - 2 * s));
}
