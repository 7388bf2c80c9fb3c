// Runs a graph of primitives in more precision than its dtypes ask for. It shares no arithmetic with the
// kernels.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "prim/ir/catalogue.h"
#include "prim/ir/tensor.h"

namespace prim {

// Holds the difference of two f64 numbers, and quantities beyond f64's range.
using Wide = long double;

// Asks for hardware doubles, with SLEEF's or the C library's functions. Any other precision is MPFR's, with
// its widest range of exponents.
inline constexpr int double_bits = 53;

// The graph in primitives, each computed once.
std::shared_ptr<const Graph> lowered(const Catalogue& catalogue, const Graph& graph);

class Machine;

// Every float value is held at one precision, and conversions between float types change nothing. One thread
// uses a Reference at a time; runs at unchanged sizes allocate nothing.
class Reference {
 public:
  Reference(std::shared_ptr<const Graph> graph, int bits);
  Reference(Reference&&) noexcept;
  ~Reference();

  // The inputs are host tensors of any dtype.
  void run(std::span<const Tensor> inputs);

  size_t output_count() const { return graph_->outputs.size(); }
  // In row-major order. A mask's elements are 0 and 1.
  std::vector<Wide> output(size_t index) const;
  std::vector<double> rounded_output(size_t index) const;
  // At double_bits only: an input or an output where it lies, until the next run.
  const double* input_in_place(size_t index) const;
  const double* output_in_place(size_t index) const;

  // Whether some value of the last run was too large even for MPFR.
  bool overflowed() const;

 private:
  std::shared_ptr<const Graph> graph_;
  int bits_;
  std::unique_ptr<Machine> machine_;
};

// A host tensor's elements as doubles, in row-major order.
void widen(const Tensor& tensor, double* to);

}  // namespace prim
