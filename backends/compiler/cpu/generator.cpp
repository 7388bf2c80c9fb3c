#include "prim/backends/compiler/cpu/generator.h"

#include <deque>

#include "prim/backends/compiler/cpu/jit.h"
#include "prim/backends/compiler/cpu/llvm_kernel.h"
#include "prim/backends/compiler/fusion.h"
#include "prim/backends/compiler/kernel_cache.h"
#include "prim/kernels/axes.h"
#include "prim/kernels/cpu/loops.h"
#include "prim/kernels/cpu/parallel.h"

namespace prim::compiler {
namespace {

// About what a store and a load cost.
constexpr int most_recomputed = 3;
// A map's long rows are shared out in pieces of this many elements.
constexpr int64_t piece_length = 4096;

std::shared_ptr<const void> compiled(const std::string& text, Isa isa) {
  // Never destroyed: LLVM may have gone first.
  static auto& cache = *new KernelCache<void>;
  return cache.get(fmt::format("{}\n{}", name_of(isa), text), [&] { return compile_llvm(text, isa); });
}

class CpuRunner {
 public:
  CpuRunner(const Program& program, Isa isa) : ports_(program.ports), is_map_(program.is_map) {
    const Schedule passes = schedule(program, most_recomputed);
    kept_rows_ = std::ssize(passes.kept);
    code_ = compiled(llvm_kernel(program, passes, isa), isa);
    for (const auto& [node, dtype] : program.calls)
      loops_.push_back(&own_loops_.emplace_back(*node->op, node->attributes, dtype));
    for (size_t port = ports_.size(); port-- > program.input_count;) {
      if (ports_[port].kind != Port::per_element) continue;
      bytes_written_ += size_of(ports_[port].stored);
      first_output_ = port;
    }
  }

  void run(const Layout& layout) const {
    const int64_t rows = layout.rows, columns = layout.columns;
    const bool stream = cpu::worth_streaming(rows * columns, bytes_written_);
    const int64_t pieces =
        is_map_ && rows < 4 * int64_t{thread_count()} ? std::max<int64_t>(columns / piece_length, 1) : 1;
    const int64_t tasks = layout.sum_rows > 0 ? layout.sum_rows : rows * pieces;
    cpu::in_parallel(tasks, rows * std::max<int64_t>(columns, 16), [&](int64_t first, int64_t last) {
      if (layout.sum_rows > 0) {
        for (int64_t group = first; group < last; ++group)
          run_rows(layout, rows * group / tasks, rows * (group + 1) / tasks, 0, columns, group, stream);
      } else if (pieces > 1) {
        for (int64_t row = first / pieces; row * pieces < last; ++row) {
          const auto edge = [&](int64_t task) {
            const int64_t piece = std::max<int64_t>(task - row * pieces, 0);
            return piece >= pieces ? columns : piece * piece_length;
          };
          run_rows(layout, row, row + 1, edge(first), edge(last), 0, stream);
        }
      } else {
        run_rows(layout, first, last, 0, columns, 0, stream);
      }
      if (stream) cpu::finish_streaming();
    });
  }

 private:
  struct Workspace {
    std::vector<std::byte*> starts;
    std::vector<int64_t> pitches;
    std::shared_ptr<void> kept;
    int64_t kept_bytes = 0;
  };

  void run_rows(const Layout& layout, int64_t first, int64_t last, int64_t from, int64_t to, int64_t group,
                bool stream) const {
    thread_local Workspace space;
    space.starts.resize(ports_.size() + kept_rows_);
    space.pitches.resize(ports_.size());
    // The rows lie a little over a power of 2 apart, so that they fall in different sets of the cache.
    const int64_t kept_pitch =
        (divide_up(to, row_padding) + 1) * row_padding * static_cast<int64_t>(sizeof(double));
    if (kept_rows_ * kept_pitch > space.kept_bytes) {
      space.kept = allocate_host(kept_rows_ * kept_pitch);
      space.kept_bytes = kept_rows_ * kept_pitch;
    }
    for (int64_t slot = 0; slot < kept_rows_; ++slot)
      space.starts[ports_.size() + slot] = static_cast<std::byte*>(space.kept.get()) + slot * kept_pitch;

    CpuCall call{0,
                 to - from,
                 stream ? 1 : 0,
                 space.starts.data(),
                 space.pitches.data(),
                 layout.parameters.data(),
                 loops_.data(),
                 LibraryLoop::run};
    const auto kernel = reinterpret_cast<CpuKernel>(const_cast<void*>(code_.get()));
    for (; first < last; first += call.rows) {
      call.rows = std::min(last - first, layout.outer.back() - first % layout.outer.back());
      for (size_t port = 0; port < ports_.size(); ++port) {
        space.starts[port] = start_of(layout, port, first, from, group);
        space.pitches[port] = layout.operands[port].strides.back();
      }
      call.columns = to - from;
      if (stream && is_map_ && call.rows == 1) call.columns -= run_to_cache_line(kernel, call, space);
      kernel(&call);
    }
    constexpr int64_t most_kept = int64_t{8} << 20;
    if (space.kept_bytes > most_kept) space = {};
  }

  // Streaming starts on a cache line. Gives the number of elements that came before it.
  int64_t run_to_cache_line(CpuKernel kernel, CpuCall call, Workspace& space) const {
    const auto bytes =
        static_cast<int64_t>(-reinterpret_cast<uintptr_t>(space.starts[first_output_]) % cpu::cache_line);
    call.columns =
        std::min(call.columns, bytes / static_cast<int64_t>(size_of(ports_[first_output_].stored)));
    kernel(&call);
    for (size_t port = 0; port < ports_.size(); ++port)
      space.starts[port] += column_bytes(port, call.columns);
    return call.columns;
  }

  int64_t column_bytes(size_t port, int64_t columns) const {
    return ports_[port].kind == Port::per_element
               ? columns * static_cast<int64_t>(size_of(ports_[port].stored))
               : 0;
  }

  std::byte* start_of(const Layout& layout, size_t port, int64_t row, int64_t column, int64_t group) const {
    const auto& [data, strides] = layout.operands[port];
    if (ports_[port].kind == Port::column_sum) return data + group * layout.sum_pitch;
    int64_t offset = column_bytes(port, column);
    for (size_t axis = layout.outer.size(); axis-- > 0 && row > 0; row /= layout.outer[axis])
      offset += row % layout.outer[axis] * strides[axis];
    return data + offset;
  }

  std::vector<Port> ports_;
  bool is_map_;
  int64_t kept_rows_ = 0;
  size_t bytes_written_ = 0;  // for each element
  size_t first_output_ = 0;
  std::shared_ptr<const void> code_;
  std::deque<LibraryLoop> own_loops_;
  std::vector<const LibraryLoop*> loops_;
};

}  // namespace

Dialect CpuGenerator::dialect() const {
#ifdef __x86_64__
  return {.fma = isa_ != Isa::portable, .f16 = isa_ != Isa::portable, .avx512 = isa_ == Isa::avx512};
#else
  return {};
#endif
}

std::string CpuGenerator::obstacle() const { return llvm_obstacle(); }

std::string CpuGenerator::source(const Graph& plan) const {
  std::string text;
  int count = 0;
  for (const Node* node : fusions_of(plan)) {
    const Program program = translate(*node, dialect());
    text += llvm_kernel(program, schedule(program, most_recomputed), isa_, fmt::format("fusion{}", count++));
  }
  return count > 0 ? text : "; Nothing is generated: the library's kernels run this graph.\n";
}

Runner CpuGenerator::generate(const Program& program) const {
  return [runner = std::make_shared<const CpuRunner>(program, isa_)](const Layout& layout) {
    runner->run(layout);
  };
}

// Enough parts to share out, and none with so many terms that their roundings pile up.
int64_t CpuGenerator::sum_rows(int64_t rows, int64_t columns) const {
  const int64_t tasks = std::min(rows / 16, rows * columns / (2 * cpu::elements_per_thread));
  return std::max(std::clamp<int64_t>(tasks, 1, 64), rows / 256);
}

}  // namespace prim::compiler
