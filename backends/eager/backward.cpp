// Walks the tape from a result back to what it was computed from.
#include <algorithm>
#include <functional>

#include "prim/backends/eager/tape.h"

namespace prim {
namespace {

using eager::Source;
using eager::Step;

class Walk {
 public:
  Walk(std::string_view caller, const Array& y, const Array& dy) {
    if (!y.needs_gradient()) fail("{}: y was not computed from any array that needs a gradient", caller);
    if (!dy.exists() && y.tensor().count() != 1)
      fail("{}: y has shape {}, so it needs a cotangent; or sum it first", caller, to_string(y.sizes()));
    if (dy.exists() && (dy.dtype() != y.dtype() || dy.sizes() != y.sizes() || dy.device() != y.device())) {
      fail("{}: dy is {} {} on {}, but y is {} {} on {}", caller, name_of(dy.dtype()), to_string(dy.sizes()),
           name_of(dy.device()), name_of(y.dtype()), to_string(y.sizes()), name_of(y.device()));
    }
    std::vector<Step*> pending{y.state().source.step.get()};
    while (!pending.empty()) {
      Step* step = pending.back();
      pending.pop_back();
      if (step == nullptr || !visits_.try_emplace(step->serial, step).second) continue;
      for (const Source& source : step->sources) pending.push_back(source.step.get());
    }
    // A product, so that no gradient is the caller's own array.
    send(y.state().source, dy.exists() ? dy * 1 : Array::full(y.sizes(), 1, y.dtype(), y.device()));
  }

  // Takes the cotangents back to the steps that are `ends`, through those steps alone that lead there.
  void run(const std::function<bool(const Step&)>& ends) {
    for (auto& [serial, visit] : visits_) {
      visit.passes_on = std::ranges::any_of(visit.step->sources, [&](const Source& s) { return matters(s); });
      visit.is_end = ends(*visit.step);
    }
    for (auto entry = visits_.rbegin(); entry != visits_.rend(); ++entry) {
      Visit& visit = entry->second;
      if (visit.passes_on && !visit.cotangents.empty()) pull_back(visit);
      if (!visit.is_end) visit.cotangents.clear();
    }
  }

  Array arrived_at(const Source& source) const {
    const auto found = visits_.find(source.step->serial);
    return found == visits_.end() || found->second.cotangents.empty()
               ? Array()
               : found->second.cotangents[source.result];
  }

  void add_to_leaves() const {
    for (const auto& [serial, visit] : visits_) {
      if (visit.step->program || visit.cotangents.empty()) continue;
      const std::lock_guard lock(visit.step->mutex);
      accumulate(visit.step->gradient, visit.cotangents[0]);
    }
  }

 private:
  struct Visit {
    Step* step;
    Arrays cotangents;  // by result; none until one arrives
    bool is_end = false;
    bool passes_on = false;
  };

  static void accumulate(Array& total, const Array& term) { total = total.exists() ? total + term : term; }

  bool matters(const Source& source) const {
    if (!source.step) return false;
    const Visit& visit = visits_.at(source.step->serial);
    return visit.is_end || visit.passes_on;
  }

  void send(const Source& to, const Array& cotangent) {
    Arrays& cotangents = visits_.at(to.step->serial).cotangents;
    cotangents.resize(to.step->program ? to.step->program->results().size() : 1);
    accumulate(cotangents[to.result], cotangent);
  }

  static Array restored(const Step& step, size_t place) {
    const auto& [tensor, writes, version] = step.saved[place];
    if (!writes) throw InternalError("a gradient reads an input that was not saved");
    if (writes->version != version) {
      const std::string& writer = writes->latest.load()->name;
      fail("{}: its gradient needs {}, which {}_ has overwritten since; use {}, or copy the array first",
           step.program->name(), step.program->input_name(place), writer, writer);
    }
    return Array(std::make_shared<eager::State>(tensor, writes, step.sources[place]));
  }

  void pull_back(const Visit& visit) {
    const Step& step = *visit.step;
    std::vector<bool> wanted, given;
    for (const Source& source : step.sources) wanted.push_back(matters(source));
    for (const Array& cotangent : visit.cotangents) given.push_back(cotangent.exists());
    const auto& [reads, program] = step.program->pullback(wanted, given);

    Arrays operands;
    for (const size_t place : reads) operands.push_back(restored(step, place));
    std::ranges::copy_if(visit.cotangents, std::back_inserter(operands), &Array::exists);
    std::vector<const Array*> inputs;
    std::vector<Tensor> tensors;
    for (const Array& operand : operands) {
      inputs.push_back(&operand);
      tensors.push_back(operand.tensor());
    }
    const Arrays gradients = eager::run_recorded(program, inputs, tensors);
    for (size_t place = 0, next = 0; place < wanted.size(); ++place) {
      if (wanted[place]) send(step.sources[place], gradients[next++]);
    }
  }

  std::map<uint64_t, Visit> visits_;  // by serial, so each after its sources
};

}  // namespace

void backward(const Array& y, const Array& dy) {
  const NoGradients unrecorded;
  Walk walk("backward", y, dy);
  walk.run([](const Step& step) { return !step.program; });
  walk.add_to_leaves();
}

Arrays grad(const Array& y, const Arrays& inputs, const Array& dy) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].needs_gradient())
      fail("grad: input {} needs no gradient; call require_gradient on it before it is used", i);
  }
  Walk walk("grad", y, dy);
  walk.run([&](const Step& step) {
    return std::ranges::any_of(inputs, [&](const Array& x) { return x.state().source.step.get() == &step; });
  });
  Arrays gradients;
  for (const Array& x : inputs) {
    const Array arrived = walk.arrived_at(x.state().source);
    gradients.push_back(arrived.exists() ? arrived : Array::full(x.sizes(), 0, x.dtype(), x.device()));
  }
  return gradients;
}

}  // namespace prim
