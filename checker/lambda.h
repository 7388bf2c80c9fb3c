// The checker as one call on a C++ function, for use from any test framework:
//
//   prim::assert_correct("swish", [](const float* x, float* y, int64_t n) { my_swish(x, y, n); });
//
// The functions follow the plain convention, and run in this process, on this thread.
#pragma once

#include <iosfwd>
#include <type_traits>

#include "prim/checker/options.h"
#include "prim/checker/report.h"
#include "prim/checker/user/plain.h"

namespace prim {

// A function of pointers followed by sizes, with its types erased.
class PlainPass {
 public:
  template <class Function, class = decltype(std::function(std::declval<Function>()))>
  PlainPass(Function function) {  // NOLINT(google-explicit-constructor): lambdas are passed as they are
    adopt(std::function(std::move(function)));
  }

  PlainFunction function;
  size_t pointers = 0;
  size_t sizes = 0;
  size_t element_bytes = 0;  // of what the last pointer points to

 private:
  template <class Result, class... Parameters>
  void adopt(std::function<Result(Parameters...)> typed) {
    (count<Parameters>(), ...);
    function = [typed](std::span<void* const> buffers, std::span<const int64_t> counts) {
      [&]<size_t... I>(std::index_sequence<I...>) {
        typed(argument<Parameters>(I, buffers, counts)...);
      }(std::index_sequence_for<Parameters...>());
    };
  }

  template <class Parameter>
  void count() {
    if constexpr (std::is_pointer_v<Parameter>) {
      if (sizes > 0) fail("a kernel takes its pointers first, and then its sizes");
      ++pointers;
      element_bytes = sizeof(std::remove_pointer_t<Parameter>);
    } else {
      static_assert(std::is_integral_v<Parameter>,
                    "a kernel takes pointers and sizes; capture anything else");
      ++sizes;
    }
  }

  template <class Parameter>
  static Parameter argument(size_t place, std::span<void* const> buffers, std::span<const int64_t> counts) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return static_cast<Parameter>(buffers[place]);
    } else {
      return static_cast<Parameter>(counts[place - buffers.size()]);
    }
  }
};

// `op` is the name of an op, or a rule such as "x * sigmoid(1.702 * x)". `passes` has the forward function,
// and then any gradients. float and double give the dtype; a 16-bit type needs it in `options`.
Report check_passes(std::string_view op, const std::vector<PlainPass>& passes, CheckOptions options = {},
                    Device device = Device::cpu);

inline Report check(std::string_view op, const PlainPass& forward, CheckOptions options = {}) {
  return check_passes(op, {forward}, std::move(options));
}
inline Report check(std::string_view op, const PlainPass& forward, const PlainPass& backward,
                    CheckOptions options = {}) {
  return check_passes(op, {forward, backward}, std::move(options));
}

// Its message is the report.
struct CheckFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require_ok(const Report& report);

inline void assert_correct(std::string_view op, const PlainPass& forward, CheckOptions options = {}) {
  require_ok(check(op, forward, std::move(options)));
}
inline void assert_correct(std::string_view op, const PlainPass& forward, const PlainPass& backward,
                           CheckOptions options = {}) {
  require_ok(check(op, forward, backward, std::move(options)));
}

std::ostream& operator<<(std::ostream& out, const Report& report);

}  // namespace prim
