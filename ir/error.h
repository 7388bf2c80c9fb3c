// Errors that a user can mend, apart from those that are the project's own fault.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace prim {

// The request cannot be carried out. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One of the project's own invariants is broken.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(const std::string& message) : std::logic_error("internal error: " + message) {}
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// "unknown op 'leakyrelu'; did you mean 'leaky_relu'?"
Error unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& choices);

}  // namespace prim
