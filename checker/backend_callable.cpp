#include "prim/checker/builtin.h"

#include "prim/checker/problem.h"
#include "prim/vjp/reverse.h"

namespace prim {
namespace {

// Keeps what it compiled for one pass, since the checker and the benchmarks stay with a pass for many calls.
class PassRunner {
 public:
  PassRunner(const Catalogue& catalogue, std::shared_ptr<const Backend> backend)
      : catalogue_(catalogue), backend_(std::move(backend)) {}

  void run(const Call& call) {
    const std::span<const Tensor> own = call.inputs.first(call.op.inputs.size());
    // The call's op may be a short-lived variant of the catalogue's.
    if (op_ == nullptr || call.op.name != op_->name || call.order != order_ ||
        !(call.attributes == attributes_)) {
      op_ = &catalogue_.at(call.op.name);
      order_ = call.order;
      attributes_ = call.attributes;
      compiled_.clear();
      current_ = nullptr;
    }
    if (current_ == nullptr || !std::ranges::equal(own, sizes_, {}, &Tensor::sizes) ||
        !std::ranges::equal(own, dtypes_, {}, &Tensor::dtype)) {
      current_ = nullptr;
      sizes_.clear();
      dtypes_.clear();
      for (const Tensor& input : own) {
        sizes_.push_back(input.sizes);
        dtypes_.push_back(input.dtype);
      }
      std::vector<TensorType> types = signature(*op_, DType::f32, sizes_);
      for (size_t i = 0; i < types.size(); ++i) types[i].dtype = dtypes_[i];
      current_ = &compiled_for(std::move(types));
    }
    current_->run(call.inputs, call.outputs);
  }

 private:
  Executable& compiled_for(std::vector<TensorType> types) {
    for (const auto& [known, executable] : compiled_) {
      if (known == types) return *executable;
    }
    auto executable =
        prepare(catalogue_, derivative_of(catalogue_, *op_, types, attributes_, order_), *backend_);
    return *compiled_.emplace_back(std::move(types), std::move(executable)).second;
  }

  const Catalogue& catalogue_;
  std::shared_ptr<const Backend> backend_;
  const Op* op_ = nullptr;
  int order_ = 0;

  Attributes attributes_;
  std::vector<std::pair<std::vector<TensorType>, std::unique_ptr<Executable>>> compiled_;
  std::vector<Extents> sizes_;
  std::vector<DType> dtypes_;
  Executable* current_ = nullptr;
};

}  // namespace

Callable backend_callable(const Catalogue& catalogue, std::shared_ptr<const Backend> backend) {
  return [runner = std::make_shared<PassRunner>(catalogue, std::move(backend))](const Call& call) {
    runner->run(call);
  };
}

}  // namespace prim
