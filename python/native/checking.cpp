#include "checking.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "prim/backends/reference/reference.h"
#include "prim/bench/bench.h"
#include "prim/checker/builtin.h"
#include "prim/checker/check.h"
#include "prim/checker/problem.h"
#include "prim/checker/report/accept.h"
#include "prim/checker/report/html.h"
#include "prim/checker/report/json.h"
#include "prim/checker/report/junit.h"
#include "prim/checker/report/merge.h"
#include "prim/checker/report/text.h"
#include "prim/checker/request.h"
#include "prim/checker/trace/cases.h"
#include "prim/checker/trace/survey.h"
#include "prim/checker/traced.h"
#include "prim/vjp/derivatives.h"
#include "subject.h"

namespace prim::python {
namespace {

using Words = std::vector<std::string>;

void stop_on_signal(const std::string& /*op*/, double /*done*/) {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// One op and its cases.
class Request {
 public:
  Request(const std::string& name, const Words& dtypes, const Words& attributes, const Words& shapes,
          Words assume)
      : op_(&catalogue_.at(name)),
        options_{.ops = {op_->name}, .attributes = attributes, .assume = std::move(assume)} {
    for (const std::string& dtype : dtypes) options_.dtypes.push_back(parse_dtype(dtype));
    for (const std::string& shape : shapes) options_.shapes.push_back(parse_extents(shape));
    if (op_->form == Form::general)
      fail("{} has no one shape of its own; give it example_inputs=", op_->name);
    const DType dtype = options_.dtypes.at(0);
    format_of(dtype);
    const std::vector<Extents> sizes =
        input_shapes(*op_, given_attributes({op_}, attributes)[0], specimen_shape());
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Input& input = op_->inputs[i];
      const DType own = input.boolean ? DType::boolean : input.dtype.value_or(dtype);
      specimen_.push_back(Tensor::of(own, {}, std::array{is_float(own) ? 0.5 : 0}).broadcast_to(sizes[i]));
    }
  }

  // The examples are read where they lie.
  Request(const std::string& name, const Graph& graph, const nb::list& examples,
          const std::vector<bool>& differentiable, Words assume)
      : arrays_(examples) {
    for (const nb::handle example : arrays_) specimen_.push_back(borrow(example));
    op_ = &add_traced(catalogue_, catalogue_.find(name) ? name + "_reference" : name, graph, specimen_,
                      differentiable);
    options_ = {.ops = {op_->name}, .assume = std::move(assume)};
  }

  std::vector<bool> differentiable() const {
    std::vector<bool> marks;
    for (size_t i = 0; i < specimen_.size(); ++i)
      marks.push_back(op_->inputs[i].differentiable && is_float(specimen_[i].dtype));
    return marks;
  }

  // The function gets copies, since it may write to them.
  int highest_order(nb::handle adapter) const {
    nb::list inputs;
    for (size_t i = 0; i < specimen_.size(); ++i) {
      const DType dtype = op_->traced ? op_->traced->types[op_->traced->inputs[i]].dtype : specimen_[i].dtype;
      const Tensor copy = Tensor::empty(dtype, specimen_[i].sizes);
      copy_elements(specimen_[i], copy);
      inputs.append(copy);
    }
    return nb::cast<int>(adapter.attr("highest_order")(inputs));
  }

  std::string check(nb::handle adapter, int offered, std::optional<int> grad, uint64_t seed, bool strict,
                    bool smoke, bool quick, const std::string& note) const {
    CheckOptions options = options_;
    options.grad = grad;
    options.seed = seed;
    options.strict = strict;
    options.smoke = smoke;
    options.quick = quick;
    options.progress = stop_on_signal;
    if (smoke && options.shapes.empty() && !op_->traced) options.shapes = {specimen_shape()};
    const Subject subject = python_subject(adapter, offered);
    const nb::gil_scoped_release unlocked;
    Report report = prim::check(catalogue_, {&subject, 1}, options);
    for (Result& result : report.results) {
      if (!note.empty() && result.order <= offered) result.notes.push_back(note);
    }
    return to_json(report);
  }

  std::string bench(nb::handle adapter, int offered, const std::string& device) const {
    std::vector<Subject> subjects = builtin_subjects(catalogue_, parse_device(device));
    // Ours give every float input's gradient, which would be other work than the function's.
    const auto left_out = [](const Input& input) {
      return !input.differentiable && is_float(input.dtype.value_or(DType::f32)) && !input.boolean;
    };
    if (std::ranges::any_of(op_->inputs, left_out)) {
      for (Subject& subject : subjects) subject.highest_order = 0;
    }
    subjects.insert(subjects.begin(), python_subject(adapter, offered))->device = parse_device(device);
    const BenchOptions options{.ops = options_.ops,
                               .dtypes = options_.dtypes,
                               .attributes = options_.attributes,
                               .shapes = options_.shapes,
                               .progress = stop_on_signal};
    const nb::gil_scoped_release unlocked;
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    return to_json(prim::bench(catalogue_, subjects, options));
  }

 private:
  // One that the subject has said it takes.
  Extents specimen_shape() const {
    if (!options_.shapes.empty()) {
      if (element_count(options_.shapes[0]) > int64_t{1} << 30)
        fail("a shape may have at most 2^30 elements");
      return options_.shapes[0];
    }
    Words about_sizes = options_.assume;
    std::erase_if(about_sizes,
                  [](const std::string& statement) { return statement.find('.') < statement.find('='); });
    const Assumptions assumed(about_sizes, {});
    const int64_t columns =
        assumed.rounded_up(std::min<int64_t>(64, assumed.max_cols / assumed.multiple * assumed.multiple));
    if (op_->form == Form::elementwise) return {columns};
    const Attributes attributes =
        complete_attributes(*op_, given_attributes({op_}, options_.attributes)[0], DType::f32);
    const auto* dim = std::get_if<int64_t>(attributes.find("dim"));
    const int64_t rank = dim == nullptr ? 2 : std::clamp<int64_t>(*dim < 0 ? -*dim : *dim + 1, 2, max_rank);
    Extents shape = Extents::filled(rank, 2);
    shape[row_axis(*op_, attributes, rank)] = columns;
    return shape;
  }

  Catalogue catalogue_ = builtin_catalogue();
  const Op* op_ = nullptr;
  nb::list arrays_;
  CheckOptions options_;
  std::vector<Tensor> specimen_;  // inputs on which to find how many orders the subject offers
};

std::vector<std::optional<int64_t>> index_limits(const Graph& graph) {
  std::vector<std::optional<int64_t>> limits;
  for (const auto& use : index_uses(*lowered(builtin_catalogue(), graph)))
    limits.push_back(use ? std::optional(use->limit) : std::nullopt);
  return limits;
}

// Joins the reports, and marks the findings that `accepted` knows of.
std::string conclude(const Words& texts, const Words& accepted, const std::string& device,
                     const std::string& machine) {
  std::vector<Report> reports;
  for (const std::string& text : texts) reports.push_back(report_from_json(text));
  Report report = reports.size() == 1 ? reports[0] : merge_reports(reports);
  for (const std::string& text : accepted) accept_known(report, text);
  if (parse_device(device) != Device::cpu) {
    report.machine = machine;
    for (Result& result : report.results) result.device = parse_device(device);
  }
  return to_json(report);
}

}  // namespace

void bind_checking(nb::module_& module) {
  const nb::exception<TooLarge> too_large(module, "TooLarge", nb::object(module.attr("Error")));
  nb::class_<Request>(module, "Request")
      .def(nb::init<const std::string&, const Words&, const Words&, const Words&, Words>())
      .def(nb::init<const std::string&, const Graph&, const nb::list&, const std::vector<bool>&, Words>())
      .def_prop_ro("differentiable", &Request::differentiable)
      .def("highest_order", &Request::highest_order)
      .def("check", &Request::check, nb::arg("subject"), nb::arg("offered"), nb::arg("grad").none(),
           nb::arg("seed"), nb::arg("strict"), nb::arg("smoke"), nb::arg("quick"), nb::arg("note"))
      .def("bench", &Request::bench);
  module.def("index_limits", index_limits);
  module.def("conclude", conclude);
  module.def("validate_accepted", [](const std::string& text) {
    Report none;
    accept_known(none, text);
  });
  module.def("report_text",
             [](const std::string& json, bool colour) { return to_text(report_from_json(json), colour); });
  module.def("report_html", [](const std::string& json) { return to_html(report_from_json(json)); });
  module.def("report_junit", [](const std::string& json) { return to_junit(report_from_json(json)); });
  module.def("report_known", [](const std::string& json) { return to_accept_lines(report_from_json(json)); });
  module.def("bench_text", [](const std::string& json) { return to_text(bench_from_json(json)); });
  module.def("bench_html", [](const std::string& json) { return to_html(bench_from_json(json)); });
}

}  // namespace prim::python
