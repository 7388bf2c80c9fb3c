#include "prim/checker/user/isolation.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "prim/checker/user/messages.h"
#include "prim/checker/user/process.h"
#include "prim/kernels/cpu/machine.h"

namespace prim {
namespace {

// A call may take this long for each element, on top of the time limit. A slow scalar kernel takes a tenth of
// it.
constexpr double seconds_per_element = 1e-6;
// Loading may have to start CUDA.
constexpr double seconds_to_load = 60;

class IsolatedRunner final : public Runner {
 public:
  explicit IsolatedRunner(Launch launch) : launch_(std::move(launch)) {
    arena = Arena(memory_file());
    guarded = true;
    saves_result = launch_.library.saves_result;
  }

  LibraryTraits start() {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
    socket_ = {ends[0], "a socket"};
    {
      const Descriptor theirs(ends[1], "a socket");
      std::vector<int> passed{theirs.get(), arena.file().get()};
      std::vector<std::string> command = launch_.host;
      for (const int file : passed) command.push_back(std::to_string(file));
      if (launch_.compiled.get() >= 0) passed.push_back(launch_.compiled.get());
      // What the kernel prints must not land in a report on standard output.
      child_.emplace(command, STDERR_FILENO, passed);
    }
    try {
      return exchange(encode(launch_.library, launch_.device), seconds_to_load).traits;
    } catch (const Mishap& mishap) {
      fail("{} {} while it is being loaded: {}", launch_.library.shown_as, phrase_of(mishap.symptom),
           mishap.what());
    }
  }

  void run(const Call& call, const Staging& staging) override {
    if (!child_) start();
    const Tensor& first = call.inputs[0];
    const int64_t elements =
        first.count() + (staging.gap > 0 ? staging.gap * (first.count() / first.sizes[0]) / 8 : 0);
    exchange(encode(call, staging, arena),
             launch_.timeout + seconds_per_element * static_cast<double>(elements));
  }

 private:
  Reply exchange(const Message& message, double seconds) {
    send(socket_.get(), message.bytes.data(), message.bytes.size(), MSG_NOSIGNAL);
    pollfd answer{socket_.get(), POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&answer, 1, static_cast<int>(std::min(seconds, 1e6) * 1000))) == 0) {
      child_.reset();
      throw Mishap(Symptom::hang, fmt::format("it was stopped after {:.2g} s (--timeout)", seconds));
    }
    Reply reply;
    if (TEMP_FAILURE_RETRY(recv(socket_.get(), &reply, sizeof reply, 0)) != sizeof reply) {
      socket_ = {};
      const std::string ending = child_->wait();
      child_.reset();
      throw Mishap(Symptom::crash, "the process ended with " + (ending.empty() ? "exit status 0" : ending));
    }
    // A CUDA error spoils the context for good, so every trouble gets a new process.
    if (reply.kind != Reply::done) child_.reset();
    switch (reply.kind) {
      case Reply::refused: throw Error(reply.text.data());
      case Reply::threw: throw Mishap(Symptom::error, reply.text.data());
      case Reply::crashed: throw Mishap(Symptom::crash, describe_signal(reply.signal), reply.place);
      default: return reply;
    }
  }

  Launch launch_;
  Descriptor socket_;
  std::optional<Process> child_;
};

}  // namespace

LibraryTraits traits_in_child(const Launch& launch) { return IsolatedRunner(launch).start(); }

void run_in_children(Subject& subject, Launch launch) {
  // Each process on a GPU has a context of its own, which takes hundreds of megabytes.
  subject.most_threads = launch.device == Device::cpu ? thread_count() : std::min(thread_count(), 2);
  subject.piece_length = launch.device == Device::cpu ? 1 << 17 : 1 << 20;
  subject.open = [launch = std::move(launch)] { return std::make_unique<IsolatedRunner>(launch); };
}

}  // namespace prim
