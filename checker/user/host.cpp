#include "prim/checker/user/host.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "prim/checker/user/backend.h"
#include "prim/checker/user/messages.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// For the signal handler.
int checker = -1;
const Arena* arena = nullptr;

void send_reply(const Reply& reply) { send(checker, &reply, sizeof reply, MSG_NOSIGNAL); }

void report_crash(int number, siginfo_t* info, void* /*context*/) {
  Reply reply{.kind = Reply::crashed, .signal = number};
  if (number == SIGSEGV && arena != nullptr) reply.place = arena->place_of(info->si_addr);
  send_reply(reply);
  _exit(1);
}

void catch_crashes() {
  static std::array<std::byte, 1 << 16> stack;  // so that an overflow of the usual one is reported too
  const stack_t alternate{stack.data(), 0, stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = report_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
    sigaction(number, &action, nullptr);
}

// A kernel that hangs must not outlive a checker that is killed.
void exit_with_checker() {
  pollfd hangup{checker, 0, 0};
  TEMP_FAILURE_RETRY(poll(&hangup, 1, -1));
  _exit(0);
}

Message receive() {
  static std::array<char, Message::most_bytes> buffer;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(checker, buffer.data(), buffer.size(), 0));
  if (size <= 0) _exit(0);
  Message message;
  message.bytes.assign(buffer.data(), size);
  return message;
}

template <class Work>
void answer(Work work) {
  Reply reply;
  const auto blame = [&](Reply::Kind kind, std::string_view what) {
    reply.kind = kind;
    what.copy(reply.text.data(), reply.text.size() - 1);
  };
  try {
    work(reply);
  } catch (const Mishap& mishap) {
    blame(Reply::threw, mishap.what());
  } catch (const std::exception& error) {
    blame(Reply::refused, error.what());
  }
  std::fflush(nullptr);
  send_reply(reply);
}

}  // namespace

void host_kernel(int socket, int memory) {
  checker = socket;
  catch_crashes();
  std::thread(exit_with_checker).detach();
  std::unique_ptr<Runner> runner;
  answer([&](Reply& reply) {
    const auto [spec, device] = decode_library(receive());
    require_device(device);
    Library library = spec.is_backend ? host_backend(spec) : load_library(spec);
    reply.traits = library.traits;
    runner = local_runner(std::move(library.callable), device, true);
    runner->arena = Arena(Descriptor(memory, "shared memory"));
    arena = &runner->arena;
  });
  while (runner) answer([&](Reply&) { decode_and_run(receive(), *runner); });
  _exit(0);
}

}  // namespace prim
