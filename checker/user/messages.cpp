#include "prim/checker/user/messages.h"

#include <bit>

namespace prim {
namespace {

using Integers = std::vector<int64_t>;

// A call's shapes have no symbols.
void put_attribute(Message& message, const Attribute& attribute) {
  message.put(attribute.index());
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Shape>) {
          message.put(value.evaluate({}));
        } else if constexpr (std::is_same_v<T, Integers>) {
          message.put(value.size());
          for (const int64_t item : value) message.put(item);
        } else {
          message.put(value);
        }
      },
      attribute);
}

Attribute take_attribute(Message& message) {
  const std::array<Attribute, std::variant_size_v<Attribute>> kinds{
      false, int64_t{0}, 0.0, std::string(), Integers(), DType::f32, Real(0), Shape()};
  return std::visit(
      [&]<class T>(const T& /*kind*/) -> Attribute {
        if constexpr (std::is_same_v<T, Shape>) {
          return Shape::of(message.take<Extents>());
        } else if constexpr (std::is_same_v<T, Integers>) {
          Integers items(message.take<size_t>());
          for (int64_t& item : items) item = message.take<int64_t>();
          return items;
        } else if constexpr (std::is_same_v<T, Real>) {
          return std::bit_cast<Real>(message.take<std::array<std::byte, sizeof(Real)>>());
        } else {
          return message.take<T>();
        }
      },
      kinds.at(message.take<size_t>()));
}

}  // namespace

Message encode(const LibrarySpec& spec, Device device) {
  Message message;
  message.put(spec.path);
  message.put(spec.shown_as);
  for (const std::string& symbol : spec.symbols) message.put(symbol);
  message.put(spec.saves_result);
  message.put(spec.is_backend);
  message.put(spec.rules);
  message.put(spec.rule_attributes);
  message.put(device);
  if (message.bytes.size() > Message::most_bytes)
    fail("{}: the rules are too long to hand to it", spec.shown_as);
  return message;
}

std::pair<LibrarySpec, Device> decode_library(Message message) {
  LibrarySpec spec{message.take<std::string>(), message.take<std::string>()};
  for (std::string& symbol : spec.symbols) symbol = message.take<std::string>();
  spec.saves_result = message.take<bool>();
  spec.is_backend = message.take<bool>();
  spec.rules = message.take<std::string>();
  spec.rule_attributes = message.take<std::string>();
  return {spec, message.take<Device>()};
}

Message encode(const Call& call, const Staging& staging, Arena& arena) {
  Message message;
  message.put(call.op.name);
  message.put(call.op.form);
  message.put(call.op.inputs.size());
  message.put(call.order);
  message.put(staging.gap);
  message.put(std::distance(call.attributes.begin(), call.attributes.end()));
  for (const auto& [name, value] : call.attributes) {
    message.put(name);
    put_attribute(message, value);
  }
  message.put(staging.regions.size());
  for (size_t slot = 0; slot < staging.regions.size(); ++slot) {
    message.put(arena.slot(slot).size());
    message.put(staging.regions[slot].data() - arena.slot(slot).data());
    message.put(staging.regions[slot].size());
  }
  for (const std::span<const Tensor> tensors : {call.inputs, call.outputs}) {
    message.put(tensors.size());
    for (const Tensor& tensor : tensors) {
      message.put(arena.place_of(tensor.data).value());
      message.put(tensor.dtype);
      message.put(tensor.sizes);
      message.put(tensor.strides);
    }
  }
  return message;
}

void decode_and_run(Message message, Runner& runner) {
  // As much of the op as a library's callable reads.
  Op op{.name = message.take<std::string>(), .form = message.take<Form>()};
  op.inputs.resize(message.take<size_t>());
  const int order = message.take<int>();
  const auto gap = message.take<int64_t>();
  Attributes attributes;
  for (auto count = message.take<ptrdiff_t>(); count > 0; --count) {
    const auto name = message.take<std::string>();
    attributes.set(name, take_attribute(message));
  }
  std::vector<std::span<std::byte>> regions(message.take<size_t>());
  for (size_t slot = 0; slot < regions.size(); ++slot) {
    const std::span<std::byte> whole = runner.arena.slot(slot, message.take<size_t>());
    const auto offset = message.take<ptrdiff_t>();
    regions[slot] = whole.subspan(offset, message.take<size_t>());
  }
  std::array<std::vector<Tensor>, 2> operands;
  for (std::vector<Tensor>& tensors : operands) {
    tensors.resize(message.take<size_t>());
    for (Tensor& tensor : tensors) {
      const auto place = message.take<Arena::Place>();
      tensor = {runner.arena.slot(place.slot).data() + place.offset, message.take<DType>(), Device::cpu,
                message.take<Extents>(), message.take<Extents>()};
    }
  }
  runner.run({op, attributes, order, operands[0], operands[1]}, {regions, gap});
}

}  // namespace prim
