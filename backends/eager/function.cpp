#include "prim/backends/eager/function.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "prim/backends/eager/signatures.h"
#include "prim/vjp/derivatives.h"

namespace prim::eager {
namespace {

// Of one function. A caller with more shapes than this builds some again.
constexpr size_t most_programs = 256;

// All that a program depends on, as bytes.
class Key {
 public:
  Key(std::span<const Tensor> tensors, std::span<const Number> numbers, const Attributes& attributes,
      bool in_place) {
    put(tensors.size() << 32 | numbers.size() << 1 | (in_place ? 1 : 0));
    for (const Tensor& tensor : tensors) {
      put(tensor.sizes.size() << 16 | static_cast<size_t>(tensor.dtype) << 8 |
          static_cast<size_t>(tensor.device));
      for (const int64_t size : tensor.sizes) put(size);
    }
    for (const Number& number : numbers) {
      put(number.place << 1 | (number.is_integer ? 1 : 0));
      put(number.value);
    }
    for (const auto& [name, value] : attributes) {
      put_all(name);
      put(value.index());
      std::visit([this](const auto& held) { put_attribute(held); }, value);
    }
  }

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  void put(const auto& plain) {
    const size_t at = bytes_.size();
    bytes_.resize(at + sizeof plain);
    std::memcpy(bytes_.data() + at, &plain, sizeof plain);
  }

  void put_all(const auto& list) {
    put(list.size());
    const auto* first = reinterpret_cast<const char*>(list.data());
    bytes_.append(first, first + list.size() * sizeof(list[0]));
  }

  template <class T>
  void put_attribute(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      put(value);
    } else if constexpr (std::is_same_v<T, Real> || std::is_same_v<T, Shape>) {
      put_all(to_string(value));
    } else {
      put_all(value);
    }
  }

  fmt::memory_buffer bytes_;
};

// A weight that is a number takes the shape of the input after it, such as its bias.
std::vector<Operand> with_weights_spread(const Op& op, std::span<const Operand> given) {
  std::vector<Operand> operands(given.begin(), given.end());
  for (size_t i = 0; i + 1 < operands.size() && op.form != Form::elementwise; ++i) {
    if (op.input(i).optional && !operands[i].value.exists() && operands[i + 1].value.exists())
      operands[i] = full_like(operands[i + 1].value, operands[i].number);
  }
  return operands;
}

// As in PyTorch, a float result is rounded to the type that it is written to.
Value fitted_over(Value result, Value target, const Op& op) {
  if (result.shape() != target.shape()) {
    fail("{}_: the result has shape {}, so it cannot be written over {}, which has shape {}", op.name,
         to_string(result.shape()), op.inputs[0].name, to_string(target.shape()));
  }
  if (is_float(result.dtype()) && !is_float(target.dtype())) {
    fail("{}_: the result is {}, so it cannot be written over {}, which is {}", op.name,
         name_of(result.dtype()), op.inputs[0].name, name_of(target.dtype()));
  }
  return convert(result, target.dtype());
}

size_t result_count(const Catalogue& catalogue, const Op& op, const Example& example) {
  std::vector<TensorType> types;
  for (const Extents& sizes : example.shapes) {
    const size_t place = types.size();
    const Input& input = op.input(place);
    const bool own = place < example.values.size() && !is_float(example.values[place].dtype);
    const DType usual = input.boolean ? DType::boolean : input.dtype.value_or(DType::f32);
    types.push_back({own ? example.values[place].dtype : usual, Shape::of(sizes)});
  }
  return result_types({catalogue, op, types, complete_attributes(op, example.attributes, DType::f32), {}})
      .size();
}

}  // namespace

Function::Function(const Catalogue& catalogue, const Op& op, Signature signature, KernelFinder kernels)
    : catalogue_(catalogue),
      declared_(op),
      signature_(signature == Signature::users ? user_signature(catalogue, op) : std::nullopt),
      gives_floats_(signature == Signature::users && gives_floats(op)),
      kernels_(std::move(kernels)) {}

bool Function::runs_in_place() const { return !op().inputs.empty() && op().runs_in_place(); }

bool Function::gives_list() const {
  std::call_once(counted_, [&] {
    const Op& op = declared_;
    gives_list_ = op.form == Form::general && results_flag() == nullptr && !op.is_primitive() &&
                  op.results.empty() && std::ranges::any_of(op.examples, [&](const Example& example) {
                    return result_count(catalogue_, op, example) != 1;
                  });
  });
  return gives_list_;
}

const AttributeSpec* Function::results_flag() const {
  const auto found = std::ranges::find_if(op().attributes, [](const AttributeSpec& spec) {
    return spec.name.starts_with("return_") && std::holds_alternative<bool>(spec.fallback);
  });
  return found == op().attributes.end() ? nullptr : &*found;
}

double Function::stand_in(size_t place) const {
  const Input& input = op().input(place);
  if (!input.optional || input.repeats) fail("{}: {} is absent", op().name, input.name);
  if (input.name != "weight")
    fail("{}: {} cannot be left out while a later input is given", op().name, input.name);
  return 1;
}

Values Function::trace(Builder& builder, std::vector<Operand> operands, std::span<const Number> numbers,
                       const Attributes& attributes) const {
  std::optional<DType> stored;
  Values results = in_name_of(declared_.name, [&] {
    stored = make_room_for_numbers(op(), builder, operands, numbers);
    if (operands.empty()) return builder.emit(declared_, {}, attributes);
    if (gives_floats_) return call(declared_, as_floats(operands), attributes);
    if (!signature_) return call(declared_, with_weights_spread(declared_, operands), attributes);
    if (operands.size() != signature_->inputs.size())
      fail("takes {} inputs, but {} were given", signature_->inputs.size(), operands.size());
    Values values;
    for (const Operand& operand : operands) {
      if (!operand.value.exists()) fail("{} must be an array", signature_->inputs[values.size()].name);
      values.push_back(operand.value);
    }
    return signature_->rule(values, complete_attributes(*signature_, attributes, values[0].dtype()));
  });
  for (Value& result : results) result = convert(result, stored.value_or(result.dtype()));
  return results;
}

std::shared_ptr<const Program> Function::build(std::span<const Tensor> tensors,
                                               std::span<const Number> numbers, const Attributes& attributes,
                                               bool in_place) const {
  const Op& op = this->op();
  if (in_place && !runs_in_place()) fail("its result cannot take the place of an input");
  if (op.inputs.empty() && !(tensors.empty() && numbers.empty())) fail("takes no inputs");
  if (tensors.empty() && !numbers.empty()) fail("at least one operand must be an array, not a number");
  if (in_place && (tensors.empty() || (!numbers.empty() && numbers[0].place == 0)))
    fail("{}_: {} must be an array, to be written", op.name, op.inputs[0].name);
  const Device device = tensors.empty() ? Device::cpu : tensors[0].device;

  Builder builder(catalogue_);
  std::vector<Operand> operands;
  for (size_t next = 0; operands.size() < tensors.size() + numbers.size();) {
    const size_t counted = operands.size() - next;
    if (counted < numbers.size() && numbers[counted].place == operands.size()) {
      operands.emplace_back(numbers[counted].value);
      continue;
    }
    const Tensor& tensor = tensors[next++];
    const std::string& name = op.input(operands.size()).name;
    if (tensor.device != device)
      fail("{} is on {}, but the first operand is on {}", name, name_of(tensor.device), name_of(device));
    operands.emplace_back(builder.input(name, {tensor.dtype, Shape::of(tensor.sizes)}));
  }
  const Value target = in_place ? operands[0].value : Value();
  Values results = trace(builder, std::move(operands), numbers, attributes);
  if (in_place) results[0] = fitted_over(results[0], target, op);
  return std::make_shared<const Program>(op.name, catalogue_, std::move(builder).finish(results), device,
                                         kernels_);
}

std::shared_ptr<const Program> Function::program(std::span<const Tensor> tensors,
                                                 std::span<const Number> numbers,
                                                 const Attributes& attributes, bool in_place) const {
  const Key key(tensors, numbers, attributes, in_place);
  std::unique_lock lock(mutex_);
  if (latest_ != nullptr && latest_->first == key.bytes()) return latest_->second;
  auto found = programs_.find(key.bytes());
  if (found == programs_.end()) {
    lock.unlock();
    auto built = in_name_of(declared_.name, [&] { return build(tensors, numbers, attributes, in_place); });
    lock.lock();
    latest_ = nullptr;
    if (programs_.size() >= most_programs) programs_.clear();
    found = programs_.emplace(key.bytes(), std::move(built)).first;
  }
  latest_ = &*found;
  return found->second;
}

// Never destroyed, since other threads, and Python's function objects, may outlast main.
const std::deque<Function>& functions() {
  static const auto* const all = [] {
    auto* made = new std::deque<Function>;
    for (const Op* op : builtin_catalogue().listed()) {
      if (!op->is_primitive() || !op->inputs.empty()) made->emplace_back(builtin_catalogue(), *op);
    }
    return made;
  }();
  return *all;
}

const Function& function(std::string_view name) {
  const Op& op = builtin_catalogue().at(name);
  const auto found = std::ranges::find(functions(), op.name, [](const Function& f) { return f.op().name; });
  if (found == functions().end()) fail("{} is for rules alone, and cannot be called on arrays", op.name);
  return *found;
}

}  // namespace prim::eager
