// What the checker checks: anything that computes an op, and perhaps its gradients, on tensors.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "prim/ir/op.h"
#include "prim/ir/tensor.h"

namespace prim {

// At order 0 the inputs are the op's and the outputs are its results. Each higher order adds to the inputs
// one cotangent per float output of the order below, and its outputs are the gradients of the op's
// differentiable float inputs. `op` declares one input for each that is given, whatever is optional or may
// repeat.
struct Call {
  const Op& op;
  const Attributes& attributes;
  int order;
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
};

// Gets tensors on the subject's device. An exception that it throws becomes a finding.
using Callable = std::function<void(const Call&)>;

// What a subject takes beyond contiguous, separate buffers and the attributes that it was made for.
struct Abilities {
  bool strides = false;
  bool broadcasts = false;  // elementwise operands of unequal shapes
  bool in_place = false;
  bool attributes = false;
  // Up to this order it needs no memory in proportion to its input, and so can be run past 2^32 elements.
  int highest_stretched_order = 1;
  // An elementwise or a rowwise op with optional inputs left out, or a repeated one given several times.
  bool optional_inputs = false;
};

class Runner;
struct Result;

struct Subject {
  std::string name;
  Device device = Device::cpu;
  int highest_order = 0;
  Abilities abilities;
  bool under_contract = false;  // one of the project's own kernels, held to the op's ULP contract
  int most_threads = 1;  // how many of its runners may be in use at once; with 1, on the caller's thread
  int64_t piece_length = 1 << 14;        // of a sweep: longer where each call costs more
  std::optional<std::string> arguments;  // what names it on a command line, if anything does
  std::string compile_line;
  std::function<bool(const Op&)> covers;  // empty for every op
  std::function<Callable()> make;         // for calls in this process, such as a benchmark's; once per thread
  std::function<std::unique_ptr<Runner>()> open;  // for the checker's calls
  // Adds what it finds of the op's in-place form to a finished result, if the subject has such forms.
  std::function<void(Result&, const Op&, const Attributes&, uint64_t seed)> check_in_place;
};

// A subject that is called in this process, with canaries round its buffers. `make` is called once per
// thread.
Subject local_subject(std::string name, Device device, int highest_order, std::function<Callable()> make);

}  // namespace prim
