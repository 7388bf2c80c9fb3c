#include "prim/checker/user/kernel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "prim/checker/request.h"
#include "prim/checker/user/compile.h"
#include "prim/checker/user/messages.h"
#include "prim/checker/user/plain.h"
#include "prim/checker/user/process.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/machine.h"
#include "prim/kernels/device.h"

namespace prim {
namespace {

// A call may take this long for each element, on top of the time limit. A slow scalar kernel takes a tenth of
// it.
constexpr double seconds_per_element = 1e-6;
// Loading may have to start CUDA.
constexpr double seconds_to_load = 60;

struct Launch {
  KernelSpec kernel;
  LibrarySpec library;
  Descriptor compiled;
  Device device;
};

class IsolatedRunner final : public Runner {
 public:
  explicit IsolatedRunner(Launch launch) : launch_(std::move(launch)) {
    arena = Arena(memory_file());
    guarded = true;
    saves_result = launch_.kernel.saves_result;
  }

  LibraryTraits start() {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data());
    socket_ = {ends[0], "a socket"};
    {
      const Descriptor theirs(ends[1], "a socket");
      std::vector<int> passed{theirs.get(), arena.file().get()};
      std::vector<std::string> command = launch_.kernel.host;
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
             launch_.kernel.timeout + seconds_per_element * static_cast<double>(elements));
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

// For a benchmark, whose buffers keep their values: each one's forward result is computed once, so that the
// time is the gradient's alone.
Callable with_saved_results(const Callable& callable) {
  auto results = std::make_shared<std::map<const void*, Tensor>>();
  return [=](const Call& call) {
    if (call.order == 0) {
      results->clear();
      return callable(call);
    }
    const Tensor& x = call.inputs[0];
    Tensor& y = (*results)[x.data];
    if (!y.owner || y.sizes != x.sizes) {
      const std::shared_ptr<void> memory = allocate(x.device, byte_count(x.dtype, x.sizes));
      y = {memory.get(), x.dtype, x.device, x.sizes, x.strides, memory};
      callable({call.op, call.attributes, 0, call.inputs.first(call.op.inputs.size()), {&y, 1}});
    }
    std::vector<Tensor> inputs(call.inputs.begin(), call.inputs.end());
    inputs.insert(inputs.begin() + std::ssize(call.op.inputs), y);
    callable({call.op, call.attributes, call.order, inputs, call.outputs});
  };
}

std::string arguments_of(const KernelSpec& spec) {
  std::string text = (spec.path.starts_with('-') ? "--kernel=" : "--kernel ") + shell_word(spec.path);
  if (!spec.cflags.empty()) text += " --cflags=" + shell_word(spec.cflags);
  if (!spec.ldflags.empty()) text += " --ldflags=" + shell_word(spec.ldflags);
  for (const std::string& symbol : spec.symbols) text += " --symbol " + shell_word(symbol);
  if (spec.saves_result) text += " --saved y";
  return spec.timeout == KernelSpec().timeout ? text : fmt::format("{} --timeout {}", text, spec.timeout);
}

}  // namespace

Subject kernel_subject(const KernelSpec& spec, const Op& op, const Attributes& attributes,
                       std::span<const DType> dtypes) {
  if (!std::filesystem::is_regular_file(spec.path))
    fail("--kernel: there is no file {}", prim::quoted(spec.path));
  if (!(spec.timeout > 0)) fail("--timeout must be above 0, not {}", spec.timeout);
  const std::optional<Language> language = language_of(spec.path);
  Launch launch{spec,
                {std::filesystem::absolute(spec.path).string(), spec.path, {}, spec.saves_result},
                {},
                spec.device.value_or(language == Language::cuda ? Device::cuda : Device::cpu)};
  for (const std::string& symbol : spec.symbols) {
    const auto [pass, name] = split_assignment(symbol, "--symbol");
    if (name.empty() || name.size() > 1000)
      fail("--symbol {} needs the name of a function", prim::quoted(symbol));
    launch.library.symbols.at(parse_pass(pass)) = name;
  }
  Subject subject{.name = spec.path, .device = launch.device, .arguments = arguments_of(spec)};
  if (language) {
    Compiled compiled = compile(spec.path, *language, spec.cflags, spec.ldflags);
    launch.compiled = std::move(compiled.library);
    launch.library.path = fmt::format("/proc/self/fd/{}", launch.compiled.get());
    subject.compile_line = std::move(compiled.line);
  } else if (!spec.cflags.empty() || !spec.ldflags.empty()) {
    fail("--cflags and --ldflags are for a .c, .cpp or .cu file, and {} is not one", prim::quoted(spec.path));
  }

  const LibraryTraits traits = IsolatedRunner(launch).start();
  if (!traits.is_plugin) require_last_axis(op, attributes);
  if (!traits.is_plugin && dtypes.size() > 1)
    fail("a plain kernel has one element type, so give one --dtype, not {}", dtypes.size());
  subject.highest_order = traits.highest_order;
  subject.abilities = traits.abilities;
  // Each process on a GPU has a context of its own, which takes hundreds of megabytes.
  subject.most_threads = launch.device == Device::cpu ? thread_count() : std::min(thread_count(), 2);
  subject.piece_length = launch.device == Device::cpu ? 1 << 17 : 1 << 20;
  subject.make = [launch] {
    const Callable callable = load_library(launch.library).callable;
    return launch.kernel.saves_result ? with_saved_results(callable) : callable;
  };
  subject.open = [launch] { return std::make_unique<IsolatedRunner>(launch); };
  return subject;
}

}  // namespace prim
