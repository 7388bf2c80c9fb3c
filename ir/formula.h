// Lets a rule be written with one named parameter per value.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "prim/ir/builder.h"
#include "prim/ir/error.h"

namespace prim {

// Holds a function from (Value..., optionally const Attributes&) or from (const Values&, const Attributes&),
// to a Value or to Values.
class Formula {
 public:
  Formula() = default;

  template <class Function>
    requires(!std::is_same_v<Function, Formula>)
  Formula(Function function) {  // NOLINT(google-explicit-constructor): rules are passed as plain lambdas
    if constexpr (std::is_invocable_v<Function, const Values&, const Attributes&>) {
      function_ = [function](const Values& values, const Attributes& attributes) {
        return Values{function(values, attributes)};
      };
    } else {
      spread(std::move(function), std::make_index_sequence<1>());
    }
  }

  explicit operator bool() const { return function_ != nullptr; }
  Values operator()(const Values& values, const Attributes& attributes) const {
    return function_(values, attributes);
  }

 private:
  template <size_t>
  using Nth = Value;

  template <class Function, size_t... I>
  void spread(Function function, std::index_sequence<I...> /*places*/) {
    constexpr bool with_attributes = std::is_invocable_v<Function, Nth<I>..., const Attributes&>;
    if constexpr (with_attributes || std::is_invocable_v<Function, Nth<I>...>) {
      function_ = [function](const Values& values, [[maybe_unused]] const Attributes& attributes) {
        if (values.size() != sizeof...(I)) {
          fail("a rule that takes {} values was given {}", sizeof...(I), values.size());
        }
        if constexpr (with_attributes) {
          return Values{function(values[I]..., attributes)};
        } else {
          return Values{function(values[I]...)};
        }
      };
    } else {
      static_assert(sizeof...(I) < 12, "a rule takes Values, and may then take const Attributes&");
      spread(std::move(function), std::make_index_sequence<sizeof...(I) + 1>());
    }
  }

  std::function<Values(const Values&, const Attributes&)> function_;
};

}  // namespace prim
