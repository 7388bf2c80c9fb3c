#include "prim/kernels/cpu/images.h"

#include "prim/ir/error.h"
#include "prim/kernels/axes.h"

namespace prim::cpu {

Tensor batched(std::string_view op, const Tensor& images) {
  if (images.sizes.size() == 4) return images;
  if (images.sizes.size() != 3)
    fail("{}: an operand has shape {}; it needs 3 or 4 axes", op, to_string(images.sizes));
  return images.broadcast_to({1, images.sizes[0], images.sizes[1], images.sizes[2]});
}

std::array<Sweep, 2> sweeps(std::string_view op, const Attributes& attributes, const Tensor& images,
                            const Extents& kernel) {
  const std::string& algorithm = attributes.text("padding_algorithm");
  const bool pools = kernel.empty(), rounds_up = pools && attributes.get<bool>("ceil_mode");
  const auto along = [&](size_t axis) {
    const auto setting = [&](std::string_view name, size_t side = 0) {
      const auto& list = attributes.get<std::vector<int64_t>>(name);
      return list.empty() ? 0 : list[list.size() == 4 ? 2 * axis + side : axis % list.size()];
    };
    Sweep sweep{images.sizes[2 + axis], pools ? setting("kernel_size") : kernel[2 + axis],
                setting("stride"),      setting("dilation"),
                setting("padding"),     0};
    if (pools && sweep.stride == 0) sweep.stride = sweep.taps;
    int64_t after = setting("padding", 1);
    if (std::min({sweep.length, sweep.taps, sweep.stride, sweep.dilation}) < 1 ||
        std::min(sweep.before, after) < 0)
      fail("{}: the image, kernel, stride and dilation must be positive, and the padding not negative", op);
    const int64_t span = (sweep.taps - 1) * sweep.dilation + 1;
    if (algorithm.starts_with("same")) {
      const int64_t total = std::max<int64_t>(span - 1 - (sweep.length - 1) % sweep.stride, 0);
      sweep.before = algorithm == "same" ? total / 2 : total - total / 2;
      after = total - sweep.before;
    }
    const int64_t room = sweep.before + sweep.length + after - span + (rounds_up ? sweep.stride - 1 : 0);
    if (room < 0) fail("{}: a window spans {} elements, which is more than the padded image", op, span);
    sweep.windows = room / sweep.stride + 1;
    if (rounds_up)
      sweep.windows = std::min(sweep.windows, divide_up(sweep.before + sweep.length, sweep.stride));
    return sweep;
  };
  return {along(0), along(1)};
}

}  // namespace prim::cpu
