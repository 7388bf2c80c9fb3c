// One thread's line to a subject, and the memory in which its operands are laid out.
#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "prim/checker/run/mapping.h"
#include "prim/checker/subject.h"
#include "prim/checker/symptom.h"

namespace prim {

// A slot for each operand, each between guard pages.
class Arena {
 public:
  static constexpr size_t guard_bytes = 1 << 20;

  // Given a file, slots are stretches of it, so that another process's Arena on that file sees the same
  // bytes.
  explicit Arena(Descriptor file = {}) : file_(std::move(file)) {}

  // At least this large. Growing a slot moves it.
  std::span<std::byte> slot(size_t index, size_t bytes = 0);
  size_t slot_count() const { return slots_.size(); }
  const Descriptor& file() const { return file_; }

  // Where an address lies, if it is in a slot or in one of its guards.
  struct Place {
    size_t slot;
    ptrdiff_t offset;
  };
  std::optional<Place> place_of(const void* address) const;

 private:
  Descriptor file_;
  std::vector<Mapping> slots_;
};

// What a call needs besides its operands.
struct Staging {
  std::span<const std::span<std::byte>> regions;  // each operand with its canaries
  int64_t gap = 0;                                // see Trial
};

// The subject crashed, hung or threw.
struct Mishap : std::runtime_error {
  Mishap(Symptom symptom, const std::string& what, std::optional<Arena::Place> place = {})
      : std::runtime_error(what), symptom(symptom), place(place) {}

  Symptom symptom;
  std::optional<Arena::Place> place;  // of a bad access
};

class Runner {
 public:
  virtual ~Runner() = default;

  // The call's tensors are on the host, in the arena. Throws a Mishap for the subject's faults.
  virtual void run(const Call& call, const Staging& staging) = 0;

  Arena arena;
  bool guarded = false;               // operands may be put right against a guard page
  bool saves_result = false;          // a gradient pass takes the forward result after the op's inputs
  std::function<void()> before_call;  // may throw, to stop the run
};

// Calls in this process. A guarded runner turns a stray access into a crash of the whole process.
std::unique_ptr<Runner> local_runner(Callable callable, Device device, bool guarded);

}  // namespace prim
