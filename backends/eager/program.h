// A graph of fixed types, made ready for many calls, and the programs of its gradients.
#pragma once

#include <map>
#include <mutex>

#include "prim/backends/executor.h"

namespace prim::eager {

// Uninitialised and row-major.
Tensor empty(DType dtype, const Extents& sizes, Device device);

// Between two views of one shape on one device.
void copy_elements(const Tensor& from, const Tensor& to);

// Throws the error with the op's name in front, in place of that of any op inside its rule.
[[noreturn]] void refuse_as(std::string_view op, const Error& error);

// Runs `work`, and has any Error that it throws start with the op's name.
template <class Work>
decltype(auto) in_name_of(std::string_view op, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    refuse_as(op, error);
  }
}

// Any number of threads may use one at once.
class Program {
 public:
  struct Type {
    DType dtype;
    Extents sizes;
  };

  // It takes the inputs that the gradients depend on and then the given cotangents, and yields the wanted
  // gradients.
  struct Pullback {
    std::vector<size_t> reads;
    std::shared_ptr<const Program> program;
  };

  Program(std::string name, const Catalogue& catalogue, Graph graph, Device device, KernelFinder kernels,
          Via via = Via::fused);

  const std::string& name() const { return name_; }
  const std::string& input_name(size_t place) const { return graph_.input_names[place]; }
  Device device() const { return device_; }
  const std::vector<Type>& results() const { return results_; }

  // The runs take for granted that this holds of their inputs.
  bool takes(std::span<const Tensor> inputs) const;
  // The outputs are new memory, of the results' types.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  // The outputs are the caller's, and may overlap the inputs. If the call fails, they are as they were.
  void run_into(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  // Refuses to write the result over a first input that is a broadcast, or partly overlaps another input.
  void require_overwritable(std::span<const Tensor> inputs) const;

  // `wanted` has a flag for each input, and `given` one for each result. Only floats may be flagged.
  const Pullback& pullback(const std::vector<bool>& wanted, const std::vector<bool>& given) const;

 private:
  // An operand of the only kernel: an input or else a constant, broadcast to these sizes.
  struct Feed {
    std::optional<size_t> input;
    Extents sizes;
    Tensor constant;
  };

  Graph lower(const Graph& graph) const;
  void look_for_single_kernel();
  void launch(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  void execute(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  Pullback derive_pullback(const std::vector<bool>& wanted, const std::vector<bool>& given) const;

  std::string name_;
  const Catalogue& catalogue_;
  Device device_;
  KernelFinder kernels_;
  Via via_;
  std::shared_ptr<const Backend> backend_;
  Graph graph_;
  Graph lowered_;
  std::vector<Type> inputs_;
  std::vector<Type> results_;

  Kernel kernel_ = nullptr;  // if one call of it is all there is to do
  std::vector<Feed> feeds_;  // none if the inputs are its operands as they stand
  bool overwrites_ = false;  // the kernel may write where it reads, and no value makes it fail
  bool keeps_executable_ = false;

  mutable std::mutex mutex_;
  mutable std::unique_ptr<Executable> idle_;
  mutable std::map<std::pair<std::vector<bool>, std::vector<bool>>, Pullback> pullbacks_;
};

}  // namespace prim::eager
