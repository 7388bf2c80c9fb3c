#include "guards.h"

#include <fcntl.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>

#include <csignal>

#include "prim/ir/error.h"

namespace prim::python {
namespace {

using Stray = std::optional<Arena::Place>;

// For the signal handler. A worker shares `last_access` with the process that forked it.
std::shared_ptr<Arena> current;
Stray* last_access = nullptr;

// The handler is reset on entry, so the signal then ends the process.
void note_access(int number, siginfo_t* info, void* /*context*/) {
  if (current) *last_access = current->place_of(info->si_addr);
  raise(number);
}

void watch_guards() {
  void* shared = mmap(nullptr, sizeof(Stray), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) fail("isolate: could not map a page of shared memory");
  last_access = new (shared) Stray;
  struct sigaction action{};
  action.sa_sigaction = note_access;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

nb::object stray_access() {
  const Stray access = last_access == nullptr ? std::nullopt : std::exchange(*last_access, std::nullopt);
  return access ? nb::object(nb::make_tuple(access->slot, access->offset)) : nb::none();
}

// A new arena for each call, so that each slot ends where the checker's does.
nb::list placed_buffers(int file, const nb::list& places) {
  current = std::make_shared<Arena>(arena_on(file));
  nb::list buffers;
  for (const nb::handle place : places) {
    const std::span<std::byte> slot = current->slot(buffers.size(), nb::cast<size_t>(place[0]));
    buffers.append(Tensor{slot.data() + nb::cast<size_t>(place[1]),
                          static_cast<DType>(nb::cast<int>(place[2])), Device::cpu,
                          extents_of(nb::cast<std::vector<int64_t>>(place[3])),
                          extents_of(nb::cast<std::vector<int64_t>>(place[4])), current});
  }
  return buffers;
}

}  // namespace

Arena arena_on(int file) { return Arena(Descriptor(fcntl(file, F_DUPFD_CLOEXEC, 0), "shared memory")); }

nb::list places_in(Arena& arena, std::span<const Tensor> tensors) {
  nb::list places;
  for (const Tensor& tensor : tensors) {
    const std::span<std::byte> slot = arena.slot(places.size());
    places.append(nb::make_tuple(slot.size(), tensor.address(0) - slot.data(), static_cast<int>(tensor.dtype),
                                 tuple_of(tensor.sizes), tuple_of(tensor.strides)));
  }
  return places;
}

std::optional<Arena::Place> place_from(nb::handle access) {
  if (access.is_none()) return std::nullopt;
  return Arena::Place{nb::cast<size_t>(access[0]), nb::cast<ptrdiff_t>(access[1])};
}

void bind_guards(nb::module_& module) {
  module.def("placed_buffers", placed_buffers);
  module.def("watch_guards", watch_guards);
  module.def("stray_access", stray_access);
}

}  // namespace prim::python
