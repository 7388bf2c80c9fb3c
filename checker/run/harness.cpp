#include "prim/checker/run/harness.h"

#include <algorithm>

#include "prim/checker/row_places.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

constexpr int64_t margin = 512;
// Room for a wild store to land harmlessly when a guard page would take the user's process down.
constexpr int64_t unguarded_padding = 1 << 16;

// Read as any float type, the first is huge or NaN, so an over-read changes the result. The third is NaN in
// each.
constexpr int input_canary = 0x7f;
constexpr int output_canary = 0xa5;
int junk_of(const Trial& trial) { return trial.finite_junk ? 0x4b : 0xff; }

Extents strides_for(const Extents& sizes, Strides kind) {
  Extents strides = row_major_strides(sizes);
  if (kind == Strides::transposed) {
    Extents reversed = sizes;
    std::ranges::reverse(reversed);
    strides = row_major_strides(reversed);
    std::ranges::reverse(strides);
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (kind == Strides::stepped || (kind == Strides::padded && axis + 1 < sizes.size())) strides[axis] *= 2;
    if (kind == Strides::repeated) strides[axis] = 0;
  }
  return strides;
}

struct Placed {
  const Port* port;
  Tensor tensor;
  int64_t bytes;  // from the first element to the end of the last
  std::span<std::byte> region;
  int canary;

  std::byte* start() const { return tensor.address(0); }
  bool dense() const { return bytes <= tensor.count() * static_cast<int64_t>(size_of(tensor.dtype)); }

  // Calls visit(address, index into the source, count) for the stretches that hold a source of `period`
  // elements.
  template <class Visit>
  void for_each_stretch(int64_t period, int64_t phase, Visit visit) const {
    if (tensor.is_contiguous()) {
      return for_each_repeat(tensor.count(), period, phase, [&](int64_t at, int64_t from, int64_t count) {
        visit(tensor.address(at), from, count);
      });
    }
    for_each_offset(tensor.sizes, tensor.strides, [&](int64_t offset) {
      visit(tensor.address(offset), phase, 1);
      if (++phase == period) phase = 0;
    });
  }

  void fill(int byte) const {
    for_each_stretch(INT64_MAX, 0, [&](std::byte* at, int64_t, int64_t count) {
      std::memset(at, byte, count * size_of(tensor.dtype));
    });
  }

  // "3 elements past the end of y"
  std::string where(ptrdiff_t offset) const {
    const auto size = static_cast<ptrdiff_t>(size_of(tensor.dtype));
    if (offset >= 0 && offset < bytes) return fmt::format("between the elements of {}", port->name);
    const ptrdiff_t distance = (offset < 0 ? -offset - 1 : offset - bytes) / size + 1;
    return fmt::format("{} element{} {} of {}", distance, distance == 1 ? "" : "s",
                       offset < 0 ? "before the start" : "past the end", port->name);
  }
};

Placed place(Runner& runner, size_t index, const Port& port, const Extents& sizes, const Trial& trial,
             int canary) {
  Placed placed{&port, Tensor::view(nullptr, port.dtype, sizes), 0, {}, canary};
  if (!trial.strides.empty()) placed.tensor.strides = strides_for(sizes, trial.strides[index]);
  const auto size = static_cast<int64_t>(size_of(port.dtype));
  if (element_count(sizes) > 0) {
    placed.bytes = size;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      placed.bytes += (sizes[axis] - 1) * placed.tensor.strides[axis] * size;
  }
  const int64_t padding = runner.guarded ? 0 : unguarded_padding;
  const std::span<std::byte> slot =
      runner.arena.slot(index, std::max<int64_t>(placed.bytes + 3 * margin + 2 * padding, 1 << 16));
  const int64_t align = std::max(size, port.assumed.align);
  const int64_t clearance = runner.guarded ? 0 : padding + margin;
  int64_t start = padding + margin;
  if (trial.shifts(index)) start += align;
  if (trial.position == Position::at_start) start = clearance;
  if (trial.position == Position::at_end)
    start = (std::ssize(slot) - clearance - placed.bytes) / align * align;

  const int64_t first = std::max<int64_t>(start - margin, 0);
  placed.region = slot.subspan(first, std::min(start + placed.bytes + margin, std::ssize(slot)) - first);
  placed.tensor.data = slot.data() + start;
  const int64_t skipped = placed.dense() ? placed.bytes : 0;
  std::memset(placed.region.data(), canary, start - first);
  std::memset(placed.start() + skipped, canary, placed.region.size() - (start - first) - skipped);
  return placed;
}

// Overwrites the elements of an operand that has gaps, so take them first.
void check_canaries(const Placed& placed, std::vector<Trouble>& troubles) {
  if (!placed.dense()) placed.fill(placed.canary);
  const auto touched = [&](std::byte byte) { return byte != static_cast<std::byte>(placed.canary); };
  std::byte* end = placed.region.data() + placed.region.size();
  const std::byte* stray = std::find_if(placed.region.data(), placed.start(), touched);
  if (stray == placed.start())
    stray = std::find_if(placed.start() + (placed.dense() ? placed.bytes : 0), end, touched);
  if (stray != end)
    troubles.push_back({Symptom::out_of_bounds, "writes " + placed.where(stray - placed.start())});
}

Tensor gathered(const Placed& placed) {
  if (placed.tensor.is_contiguous()) return placed.tensor;
  Tensor copy = Tensor::empty(placed.tensor.dtype, placed.tensor.sizes);
  placed.for_each_stretch(INT64_MAX, 0, [&](std::byte* at, int64_t index, int64_t) {
    std::memcpy(copy.address(index), at, size_of(copy.dtype));
  });
  return copy;
}

}  // namespace

bool takes(const Subject& subject, const Problem& problem, const Trial& trial) {
  const Abilities& able = subject.abilities;
  const bool overwrites =
      std::ranges::any_of(problem.inputs, [](const Port& port) { return port.assumed.overwritten; });
  const bool broadcasts = problem.form != problem.op.form;
  return (trial.strides.empty() || (able.strides && !overwrites)) && (!trial.in_place_of || able.in_place) &&
         (trial.gap == 0 || (problem.order <= able.highest_stretched_order && !overwrites)) &&
         (!broadcasts || able.broadcasts) &&
         (!problem.has_other_inputs() || problem.op.form == Form::general || able.optional_inputs);
}

Delivery deliver(Runner& runner, const Problem& problem, const Case& made, const Trial& trial) {
  if (runner.before_call) runner.before_call();
  std::vector<Placed> operands;
  std::vector<Extents> sizes;
  std::vector<Tensor> inputs;
  for (const Tensor& source : made.inputs) {
    const Port& port = problem.inputs[inputs.size()];
    sizes.push_back(problem.form == Form::general || port.per_column ? source.sizes : trial.shape);
    if (RowPlaces(problem, made.inputs[0].sizes).is_per_row(port, source.sizes))
      sizes.back() =
          problem.input_sizes(input_shapes(problem.op, problem.attributes, trial.shape))[inputs.size()];
    const Extents& in_call = problem.excerpt ? port.sizes : sizes.back();
    inputs.push_back(
        operands.emplace_back(place(runner, inputs.size(), port, in_call, trial, input_canary)).tensor);
  }
  const auto fill_inputs = [&] {
    for (size_t i = 0; i < made.inputs.size(); ++i) {
      const Tensor& source = made.inputs[i];
      operands[i].for_each_stretch(source.count(), trial.phase,
                                   [&](std::byte* at, int64_t from, int64_t count) {
                                     std::memcpy(at, source.address(from), count * size_of(source.dtype));
                                   });
    }
  };
  std::vector<Tensor> outputs;
  for (const Extents& shape : problem.output_sizes(sizes)) {
    const Port& port = problem.outputs[outputs.size()];
    const Placed& placed = operands.emplace_back(
        place(runner, operands.size(), port, problem.excerpt ? port.sizes : shape, trial, output_canary));
    placed.fill(junk_of(trial));
    outputs.push_back(outputs.empty() && trial.in_place_of ? inputs[*trial.in_place_of] : placed.tensor);
  }
  const bool saves = runner.saves_result && problem.order > 0;
  const Port result{.name = "y", .dtype = problem.dtype, .assumed = problem.assumptions.about("y", true)};
  if (saves)
    operands.push_back(
        place(runner, operands.size(), result, sizes[problem.op.inputs.size()], trial, input_canary));
  std::vector<std::span<std::byte>> regions;
  for (const Placed& placed : operands) regions.push_back(placed.region);

  try {
    fill_inputs();
    std::vector<Tensor> passed = inputs;
    if (saves) {
      const Tensor& saved = operands.back().tensor;
      runner.run(
          {problem.op, problem.attributes, 0, std::span(inputs).first(problem.op.inputs.size()), {&saved, 1}},
          {regions});
      fill_inputs();  // the forward pass may be allowed to overwrite them
      passed.insert(passed.begin() + std::ssize(problem.op.inputs), saved);
    }
    runner.run({problem.op, problem.attributes, problem.order, passed, outputs}, {regions, trial.gap});
  } catch (const Error& error) {
    // A device that lacks the memory for this one probe must not cost the whole report.
    if (trial.gap == 0) throw;
    return {.note = fmt::format("the run past 2^32 elements was left out: {}", error.what())};
  } catch (const Mishap& mishap) {
    if (!mishap.place || mishap.place->slot >= operands.size())
      return {{}, {{mishap.symptom, mishap.what()}}};
    const Placed& hit = operands[mishap.place->slot];
    const ptrdiff_t offset =
        mishap.place->offset - (hit.start() - runner.arena.slot(mishap.place->slot).data());
    return {
        {},
        {{Symptom::out_of_bounds, (hit.canary == input_canary ? "reads " : "touches ") + hit.where(offset)}}};
  }

  Delivery delivery;
  for (size_t i = 0; i < outputs.size(); ++i) {
    delivery.outputs.push_back(
        gathered(operands[i == 0 && trial.in_place_of ? *trial.in_place_of : inputs.size() + i]));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (trial.in_place_of == i || problem.inputs[i].assumed.overwritten) continue;
    const Tensor& source = made.inputs[i];
    bool changed = false;
    operands[i].for_each_stretch(
        source.count(), trial.phase, [&](std::byte* at, int64_t from, int64_t count) {
          changed = changed || std::memcmp(at, source.address(from), count * size_of(source.dtype)) != 0;
        });
    if (changed) delivery.troubles.push_back({Symptom::input_modified, problem.inputs[i].name});
  }
  for (const Placed& placed : operands) check_canaries(placed, delivery.troubles);
  return delivery;
}

bool is_junk(const Tensor& output, int64_t index, const Trial& trial) {
  return std::all_of(output.address(index), output.address(index + 1),
                     [&](std::byte byte) { return byte == static_cast<std::byte>(junk_of(trial)); });
}

std::string layout_of(const Problem& problem, const Trial& trial) {
  constexpr std::array<const char*, 5> words{"", "on every other element", "with gaps between rows",
                                             "transposed", "with strides of 0"};
  std::vector<std::string> parts;
  for (size_t i = 0; i < trial.strides.size(); ++i) {
    const Port& port =
        i < problem.inputs.size() ? problem.inputs[i] : problem.outputs[i - problem.inputs.size()];
    if (trial.strides[i] != Strides::contiguous)
      parts.push_back(fmt::format("{} {}", port.name, words.at(static_cast<size_t>(trial.strides[i]))));
  }
  if (trial.in_place_of)
    parts.push_back(
        fmt::format("{} over {}", problem.outputs[0].name, problem.inputs[*trial.in_place_of].name));
  return join(parts, ", ");
}

}  // namespace prim
