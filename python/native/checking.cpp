#include "checking.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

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
      fail("{} has no one shape of its own; check it with reference= and example_inputs=", op_->name);
    const DType dtype = options_.dtypes.at(0);
    format_of(dtype);
    const std::vector<Extents> sizes =
        input_shapes(*op_, given_attributes({op_}, attributes)[0], specimen_shape());
    for (size_t i = 0; i < sizes.size(); ++i) {
      const Tensor one = Tensor::of(op_->inputs[i].boolean ? DType::boolean : dtype, {}, std::array{0.5});
      copy_elements(one.broadcast_to(sizes[i]), specimen_.emplace_back(Tensor::empty(one.dtype, sizes[i])));
    }
  }

  Request(const std::string& name, const Graph& graph, const std::vector<Tensor>& examples,
          const std::vector<bool>& differentiable, Words assume)
      : op_(&add_traced(catalogue_, catalogue_.find(name) ? name + "_reference" : name, graph, examples,
                        differentiable)),
        options_{.ops = {op_->name}, .assume = std::move(assume)} {
    // The function may write to the inputs of its trial call.
    for (const Tensor& example : examples)
      copy_elements(example, specimen_.emplace_back(Tensor::empty(example.dtype, example.sizes)));
  }

  std::string check(nb::handle adapter, std::optional<int> grad, uint64_t seed, bool strict,
                    bool smoke) const {
    CheckOptions options = options_;
    options.grad = grad;
    options.seed = seed;
    options.strict = strict;
    options.smoke = smoke;
    options.progress = stop_on_signal;
    if (smoke && options.shapes.empty() && !op_->traced) options.shapes = {specimen_shape()};
    const Subject subject = python_subject(adapter, specimen_);
    const nb::gil_scoped_release unlocked;
    return to_json(prim::check(catalogue_, {&subject, 1}, options));
  }

  std::string bench(nb::handle adapter, const std::string& device) const {
    std::vector<Subject> subjects = builtin_subjects(catalogue_, parse_device(device));
    // Ours give every float input's gradient, which would be other work than the function's.
    const auto left_out = [](const Input& input) {
      return !input.differentiable && is_float(input.dtype.value_or(DType::f32)) && !input.boolean;
    };
    if (std::ranges::any_of(op_->inputs, left_out)) {
      for (Subject& subject : subjects) subject.highest_order = 0;
    }
    subjects.insert(subjects.begin(), python_subject(adapter, specimen_))->device = parse_device(device);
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
  const Op* op_;
  CheckOptions options_;
  std::vector<Tensor> specimen_;  // inputs on which to find how many orders the subject offers
};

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
  nb::class_<Request>(module, "Request")
      .def(nb::init<const std::string&, const Words&, const Words&, const Words&, Words>())
      .def(nb::init<const std::string&, const Graph&, const std::vector<Tensor>&, const std::vector<bool>&,
                    Words>())
      .def("check", &Request::check, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("bench", &Request::bench);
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
