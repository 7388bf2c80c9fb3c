// The commands that take a whole model.
#include "models.h"

#include <chrono>
#include <csignal>

#include "prim/composite_rules/target.h"
#include "prim/formats/model_files.h"
#include "prim/formats/model_passes.h"
#include "prim/formats/tensor_files.h"
#include "prim/ir/text.h"
#include "prim/programs/check.h"
#include "prim/programs/run.h"
#include "selection.h"

namespace prim::cli {
namespace {

namespace fs = std::filesystem;

// NAME=FILE. Both may hold '=', so the file is the longest that exists.
std::pair<std::string, std::string> name_and_file(const std::string& word) {
  std::error_code ignored;
  for (size_t cut = word.find('=', 1); cut != std::string::npos; cut = word.find('=', cut + 1)) {
    if (fs::is_regular_file(word.substr(cut + 1), ignored))
      return {std::string(trim(std::string_view(word).substr(0, cut))), word.substr(cut + 1)};
  }
  return split_assignment(word, "--input");
}

LoadOptions load_options(const Arguments& arguments) {
  LoadOptions options;
  for (const std::string& word : arguments.shapes) {
    const auto [name, sizes] = split_assignment(word, "--shape");
    if (!options.shapes.emplace(name, parse_extents(sizes)).second)
      fail("--shape gives {} twice", prim::quoted(name));
  }
  for (const std::string& word : arguments.inputs) {
    const auto [name, file] = name_and_file(word);
    if (!options.values.emplace(name, load_npy(file)).second)
      fail("--input gives {} twice", prim::quoted(name));
  }
  return options;
}

// A value that is named after a parameter takes its place. The others stay in `values`.
Model load_to_run(const std::string& file, LoadOptions& options) {
  options.to_run = true;
  Model model = load_model(file, options);
  for (auto& [name, parameter] : model.parameters) {
    if (const auto given = options.values.extract(name)) parameter = given.mapped();
  }
  verify_names(model);
  return model;
}

Model load_to_convert(const Arguments& arguments) {
  if (arguments.out.empty() && !arguments.dry_run) fail("give -o OUT, which ends in .json, .onnx or .mlir");
  if (!arguments.out.empty()) require_savable(arguments.out);
  Model model = load_model(arguments.model, load_options(arguments));
  return arguments.function.empty() ? std::move(model) : only_function(model, arguments.function);
}

void print_memory(const Model& model, const ModelFunction& function) {
  std::vector<Extents> sizes;
  for (const ValueId id : function.graph.inputs) {
    const Shape& shape = function.graph.types[id].shape;
    if (!std::ranges::all_of(shape.dims(), [](const Dim& dim) { return dim.as_constant().has_value(); })) {
      fail("--memory needs every size of {}; pass --shape {}=2x3", signature_of(model, function),
           function.graph.input_names[sizes.size()]);
    }
    sizes.push_back(shape.evaluate({}));
  }
  fmt::print("{}\n", to_string(peak_memory(function.graph, sizes)));
}

// Lowers the model for the target and saves it, or says what the target lacks.
int convert(Model model, const Arguments& arguments) {
  const Catalogue& catalogue = *model.catalogue;
  const bool to_mlir = lowercase(arguments.out).ends_with(".mlir");
  const std::string base =
      !arguments.target.empty() ? arguments.target : (to_mlir ? "stablehlo" : "primitives");
  const Target target =
      with_lists(catalogue, load_target(catalogue, base), listed(arguments.keep), listed(arguments.force));
  bool ok = true;
  if (!arguments.dry_run) model = decompose(model, target);
  for (const ModelFunction& function : model.functions) {
    fmt::print("{}\n", signature_of(model, function));
    if (arguments.dry_run) {
      const DryRun run = dry_run(model, function, target);
      fmt::print("{}", to_string(run));
      ok = ok && run.ok();
    }
    if (arguments.memory) print_memory(model, function);
  }
  for (const auto& [op, opaque] : model.opaque_ops)
    fmt::print("left as it is: {}: {}\n", opaque.name, opaque.reason);
  if (arguments.dry_run) return ok ? 0 : 1;
  // Past a limit on file sizes, a write should fail rather than end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  save_model(model, arguments.out,
             {.clip_extra = !arguments.keep_extra,
              .combine_params = !arguments.split_params,
              .external_data = arguments.external_data});
  // Freeing millions of nodes one by one would take a fifth of the command's time.
  [[maybe_unused]] static const Model* volatile kept = new Model(std::move(model));
  return 0;
}

template <class Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int decompose_model(const Arguments& arguments) { return convert(load_to_convert(arguments), arguments); }

int grad_model(const Arguments& arguments) {
  Model gradient = grad(load_to_convert(arguments), {.wrt = listed(arguments.wrt)});
  return convert(std::move(gradient), arguments);
}

int run_model(const Arguments& arguments) {
  const std::optional<Via> via = find_via(arguments.via);
  if (!via) throw unknown_name("--via value", arguments.via, {"fused", "decomposed", "compiled"});
  if (arguments.repeat < 0) fail("--repeat cannot be {}", arguments.repeat);
  if (fs::exists(arguments.out) && !fs::is_directory(arguments.out))
    fail("{} is not a folder", prim::quoted(arguments.out));
  LoadOptions options = load_options(arguments);
  std::optional<ModelRunner> runner;
  std::vector<std::string> names;
  std::vector<Tensor> outputs;
  const double loading = milliseconds([&] {
    const Model model = load_to_run(arguments.model, options);
    names = model.function(arguments.function).output_names;
    runner.emplace(model, RunOptions{*via, arguments.function});
  });
  const auto run = [&] { outputs = runner->run(options.values); };
  const double first = milliseconds(run);
  std::vector<double> times;
  while (std::ssize(times) < arguments.repeat) times.push_back(milliseconds(run));
  std::ranges::sort(times);

  std::vector<FileContent> files;
  for (const Tensor& output : outputs)
    files.push_back(npy_content(fmt::format("{}.npy", files.size()), output));
  std::signal(SIGXFSZ, SIG_IGN);
  fs::create_directories(arguments.out);
  save_files(arguments.out, files);
  for (size_t k = 0; k < outputs.size(); ++k) {
    fmt::print("{}: {} {}\n", (fs::path(arguments.out) / files[k].name).string(), names[k],
               to_string(TensorType{outputs[k].dtype, Shape::of(outputs[k].sizes)}));
  }
  if (arguments.memory) fmt::print("{}\n", to_string(runner->memory(options.values)));
  if (!times.empty()) {
    fmt::print("{}: loading {:.1f} ms, first run {:.3f} ms; {} more: median {:.3f} ms, best {:.3f} ms\n",
               name_of(*via), loading, first, times.size(), times[times.size() / 2], times[0]);
  }
  return 0;
}

Report model_report(const Arguments& arguments) {
  const Arguments& a = arguments;
  if (a.ops.size() != 1) fail("check takes either ops or one model");
  const bool for_ops = a.grad.value_or(0) != 0 || a.timeout || a.exhaustive || a.shard != "1/1" ||
                       !(a.rule + a.kernel + a.backend + a.target + a.saved).empty() ||
                       (!a.device.empty() && parse_device(a.device) != Device::cpu) ||
                       std::ranges::any_of(std::array{&a.dtypes, &a.attributes, &a.assume, &a.keep, &a.force,
                                                      &a.cflags, &a.ldflags, &a.symbols},
                                           [](const Words* words) { return !words->empty(); });
  if (for_ops) {
    fail(
        "check MODEL takes --input, --shape, --function, --seed, --threads and the options of reports, and "
        "no others; "
        "for its gradient, check what `prim grad` writes");
  }
  LoadOptions options = load_options(arguments);
  const Model model = load_to_run(a.ops[0], options);
  return check_model(model,
                     {options.values, a.function, static_cast<uint64_t>(parse_integer(a.seed, "--seed"))});
}

}  // namespace prim::cli
