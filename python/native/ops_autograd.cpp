#include "ops_autograd.h"

#include <deque>

#include "prim/ir/error.h"

namespace prim::python {
namespace {

// Of one array type. The handles are never released, and are null where the type has no autograd.
struct Autograd {
  nb::handle type;
  nb::handle flag;  // the name of an attribute, which is `needs` where a gradient is needed
  nb::handle needs;
  nb::handle is_enabled;
  nb::handle raise_versions;
  bool records = false;  // calls can be added to it

  bool follows(nb::handle array) const {
    return flag && nb::getattr(array, flag).is(needs) && is_enabled().is(Py_True);
  }
};

const Autograd& autograd_of(nb::handle array) {
  static auto* const known = new std::deque<Autograd>;
  static const Autograd* latest = nullptr;
  if (latest != nullptr && latest->type.is(array.type())) return *latest;
  const auto found = std::ranges::find_if(*known, [&](const Autograd& a) { return a.type.is(array.type()); });
  if (found != known->end()) return *(latest = &*found);
  Autograd made{array.type().inc_ref()};
  if (const nb::object hooks = autograd_helper("hooks_for")(array); !hooks.is_none()) {
    const auto hook = [&](const char* name) { return nb::object(hooks.attr(name)).release(); };
    made = {made.type,          hook("flag"),           hook("needs"),
            hook("is_enabled"), hook("raise_versions"), hook("records").is(Py_True)};
  }
  return *(latest = &known->emplace_back(made));
}

}  // namespace

nb::object autograd_helper(const char* name) {
  return nb::module_::import_("primcheck._ops_autograd").attr(name);
}

bool is_recorded(nb::handle array) {
  const Autograd& autograd = autograd_of(array);
  return autograd.records && autograd.follows(array);
}

void before_write(std::string_view op, nb::handle array) {
  if (autograd_of(array).follows(array)) {
    fail(
        "{}: the array to be written needs a gradient, and autograd would not see the write; detach it first",
        op);
  }
}

void after_write(nb::handle array) {
  if (const nb::handle raise_versions = autograd_of(array).raise_versions)
    raise_versions(nb::make_tuple(array));
}

}  // namespace prim::python
