#include "prim/checker/user/messages.h"

namespace prim {

Message encode(const LibrarySpec& spec, Device device) {
  Message message;
  message.put(spec.path);
  message.put(spec.shown_as);
  for (const std::string& symbol : spec.symbols) message.put(symbol);
  message.put(spec.saves_result);
  message.put(device);
  return message;
}

std::pair<LibrarySpec, Device> decode_library(Message message) {
  LibrarySpec spec{message.take<std::string>(), message.take<std::string>()};
  for (std::string& symbol : spec.symbols) symbol = message.take<std::string>();
  spec.saves_result = message.take<bool>();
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
    const auto* number = std::get_if<double>(&value);
    const auto* integer = std::get_if<int64_t>(&value);
    const auto* flag = std::get_if<bool>(&value);
    message.put(number != nullptr
                    ? *number
                    : static_cast<double>(integer != nullptr ? *integer : flag != nullptr && *flag));
    message.put(number != nullptr || integer != nullptr || flag != nullptr ? std::string()
                                                                           : to_string(value));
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
    const auto number = message.take<double>();
    const auto text = message.take<std::string>();
    attributes.set(name, text.empty() ? Attribute(number) : Attribute(text));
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
