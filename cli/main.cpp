// The grammar of the command line.
#include <CLI/CLI.hpp>

#include "commands.h"
#include "prim/checker/user/host.h"
#include "prim/ir/error.h"
#include "prim/ir/text.h"
#include "prim/kernels/cpu/machine.h"

namespace prim::cli {
namespace {

// Takes one value each time it is given, so that it never swallows an op's name.
void repeatable(CLI::App& command, const char* name, Words& values, const char* value, const char* help) {
  command.add_option(name, values, help)->allow_extra_args(false)->type_name(value);
}

void option(CLI::App& command, const char* name, std::string& text, const char* value, const char* help) {
  // An empty value is a shell variable that was not set. Taken as no option, it would check something else.
  command.add_option(name, text, help)->type_name(value)->check([](const std::string& given) {
    return given.empty() ? "its value is empty" : "";
  });
}

void grad_option(CLI::App& command, Arguments& arguments, const char* help) {
  command.add_option("--grad", arguments.grad, help)->type_name("N");
}

void op_options(CLI::App& command, Arguments& arguments) {
  command.add_option("op", arguments.ops, "An op; `prim ops` lists them")->type_name("");
  option(command, "--rule", arguments.rule, "EXPR|FILE",
         "Your own composite, such as 'x * sigmoid(1.702 * x)'");
  repeatable(command, "--dtype", arguments.dtypes, "T", "f16, bf16, f32 or f64");
  repeatable(command, "--attr", arguments.attributes, "K=V", "An attribute, such as eps=1e-6");
}

void lowering_options(CLI::App& command, Arguments& arguments) {
  option(command, "--target", arguments.target, "NAME|FILE", "primitives, core, stablehlo, or a target file");
  repeatable(command, "--keep", arguments.keep, "OP,...", "Ops that the target takes besides");
  repeatable(command, "--force", arguments.force, "OP,...", "Ops to lower although the target takes them");
}

void target_options(CLI::App& command, Arguments& arguments) {
  option(command, "--backend", arguments.backend, "LIB", "Your backend's shared library");
  lowering_options(command, arguments);
}

void input_options(CLI::App& command, Arguments& arguments) {
  repeatable(command, "--input", arguments.inputs, "NAME=FILE.npy",
             "A model's input, or a parameter to replace");
  option(command, "--function", arguments.function, "NAME", "Of a model that has several (main)");
}

void model_options(CLI::App& command, Arguments& arguments) {
  command.add_option("model", arguments.model, "A primcheck program, an .onnx file or a Paddle .json")
      ->required()
      ->type_name("");
  command.add_flag("--memory", arguments.memory, "Report peak memory before and after the in-place pass");
}

void conversion_options(CLI::App& command, Arguments& arguments) {
  model_options(command, arguments);
  option(command, "-o,--output", arguments.out, "OUT",
         "Its extension picks the format: .json, .onnx or .mlir");
  lowering_options(command, arguments);
  command.add_flag("--dry-run", arguments.dry_run, "Say what the target lacks, and write nothing");
  repeatable(command, "--shape", arguments.shapes, "NAME=2x3", "Fix an input's sizes");
  option(command, "--function", arguments.function, "NAME", "Take this function alone");
  command.add_flag("--no-clip-extra", arguments.keep_extra,
                   "Save the attributes that only steer a backend too");
  command.add_flag("--no-combine-params", arguments.split_params, "Save a parameter file for each function");
  command.add_flag("--external-data", arguments.external_data, "Save an ONNX model's parameters beside it");
}

void subject_options(CLI::App& command, Arguments& arguments) {
  op_options(command, arguments);
  target_options(command, arguments);
  option(command, "--device", arguments.device, "cpu|cuda", "By default cpu, or cuda for a .cu kernel");
  repeatable(command, "--shape", arguments.shapes, "256x1024", "Use this shape and no other");
  option(command, "--kernel", arguments.kernel, "FILE", "Your .c, .cpp or .cu file, or shared library");
  repeatable(command, "--cflags", arguments.cflags, "FLAGS", "For compiling it");
  repeatable(command, "--ldflags", arguments.ldflags, "FLAGS", "For linking it");
  repeatable(command, "--symbol", arguments.symbols, "PASS=NAME",
             "Its name for forward, backward, backward2 or backward3");
  option(command, "--saved", arguments.saved, "y", "Its backward takes the forward result after the inputs");
  command
      .add_option("--timeout", arguments.timeout,
                  "After this long a small call counts as a hang (5; for a backend, 60)")
      ->type_name("SECONDS");
  command.add_option("--threads", arguments.threads, "By default, all cores")->type_name("N");
  repeatable(command, "--assume", arguments.assume, "K=V",
             "What it takes for granted: range, finite, align, multiple, max_cols, overwrites, "
             "intermediates, matmul, accumulator");
}

void report_options(CLI::App& command, Arguments& arguments) {
  option(command, "--json", arguments.json, "FILE", "Write the report as JSON; - is standard output");
  option(command, "--html", arguments.html, "FILE", "Write it as one page");
}

void verdict_options(CLI::App& command, Arguments& arguments) {
  command.add_flag("--strict", arguments.strict, "A warning fails");
  repeatable(command, "--accept", arguments.accept, "FILE", "Known findings, or an earlier JSON report");
  report_options(command, arguments);
  option(command, "--junit", arguments.junit, "FILE", "Write it as JUnit XML");
  option(command, "--write-accept", arguments.known, "FILE", "Write the findings as a file for --accept");
}

// The nearest name for a word that the grammar did not take.
Error not_understood(const CLI::App& command, const std::string& word) {
  Words choices;
  if (!word.starts_with('-')) {
    for (const CLI::App* known : command.get_subcommands({})) choices.push_back(known->get_name());
    return choices.empty()
               ? Error(fmt::format("{} takes no argument {}", command.get_name(), prim::quoted(word)))
               : unknown_name("command", word, choices);
  }
  for (const CLI::Option* known : command.get_options()) {
    if (known->nonpositional()) choices.push_back(known->get_name());
  }
  return unknown_name("option", word.substr(0, word.find('=')), choices);
}

int run(int argc, char** argv) {
  if (argc == 4 && argv[1] == std::string_view(host_command)) {
    host_kernel(static_cast<int>(parse_integer(argv[2], "a socket")),
                static_cast<int>(parse_integer(argv[3], "a file")));
  }
  Arguments arguments;
  int (*chosen)(const Arguments&) = nullptr;
  CLI::App app("Decomposes ops into primitives, and checks kernels and their gradients against them.",
               "prim");
  app.set_version_flag("--version", "prim " PRIM_VERSION);
  app.require_subcommand(0, 1)->footer(
      "Exit status: 0 nothing failed, 1 a check failed, 2 the request could not be carried out.");
  const auto command = [&](const char* name, decltype(chosen) function, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&chosen, function] { chosen = function; });
  };

  command("ops", list_ops, "List the ops").add_flag("--json", arguments.as_json, "As JSON");

  CLI::App& showing = command("show", show, "Print an op's declaration and its decomposition");
  op_options(showing, arguments);
  grad_option(showing, arguments, "Show the Nth derivative");
  option(showing, "--source", arguments.source, "cuda|cpu", "Print the compiler's kernels: CUDA, or LLVM IR");

  CLI::App& evaluating = command("eval", eval, "Evaluate an elementwise op: prim eval OP -- X...");
  op_options(evaluating, arguments);
  grad_option(evaluating, arguments, "Evaluate the Nth derivative");
  option(evaluating, "--via", arguments.via, "fused|decomposed|compiled|exact", "By default fused");

  CLI::App& checking =
      command("check", check, "Check kernels and gradients, or a model, against the ops' rules");
  subject_options(checking, arguments);
  grad_option(checking, arguments, "Check gradients up to this order, and fail if one is not offered");
  checking.add_flag("--exhaustive", arguments.exhaustive,
                    "Add all 2^32 inputs, and a run past 2^32 elements");
  option(checking, "--seed", arguments.seed, "N", "For the random inputs (0)");
  option(checking, "--shard", arguments.shard, "I/N",
         "Run part I of N, counting from 1; `prim merge` joins them");
  input_options(checking, arguments);
  verdict_options(checking, arguments);

  conversion_options(command("decompose", decompose_model, "Lower a model to primitives, or for a target"),
                     arguments);

  CLI::App& differentiating = command("grad", grad_model, "Write a model that computes a model's gradients");
  conversion_options(differentiating, arguments);
  repeatable(differentiating, "--wrt", arguments.wrt, "NAME,...",
             "Inputs and parameters; * matches any text");

  CLI::App& running = command("run", run_model, "Run a model, and write output K to DIR/K.npy");
  model_options(running, arguments);
  running.add_option("-o,--output", arguments.out, "The folder for the outputs")
      ->required()
      ->type_name("DIR");
  input_options(running, arguments);
  option(running, "--via", arguments.via, "fused|decomposed|compiled", "By default fused");
  running.add_option("--repeat", arguments.repeat, "Run this many more times, and report the times")
      ->type_name("N");
  running.add_option("--threads", arguments.threads, "By default, all cores")->type_name("N");

  CLI::App& merging = command("merge", merge, "Join the JSON reports of several shards or runs");
  merging.add_option("report", arguments.reports, "A file that `prim check --json` wrote")
      ->required()
      ->type_name("");
  verdict_options(merging, arguments);

  CLI::App& timing = command("bench", bench, "Time kernels beside the decomposed form");
  subject_options(timing, arguments);
  timing.add_flag("--cold", arguments.cold, "With no operand in cache");
  option(timing, "--baseline", arguments.baseline, "OLD.json", "Show the change from an earlier run");
  report_options(timing, arguments);

  CLI::App& starting = command("stub", stub, "Print a starter kernel that passes the check");
  op_options(starting, arguments);
  option(starting, "--device", arguments.device, "cpu|cuda", "C, or CUDA");
  starting.add_flag("--backend", arguments.stub_backend, "A whole backend in C++, in place of a kernel");

  CLI::App& asking = command("needs", needs, "List the fewest primitives that a target lacks for the ops");
  op_options(asking, arguments);
  target_options(asking, arguments);

  // What follows -- is eval's numbers, however much -inf looks like an option.
  char** end = argv + argc;
  if (argc > 1 && argv[1] == std::string_view("eval")) end = std::find(argv, end, std::string_view("--"));
  if (end != argv + argc) arguments.points.assign(end + 1, argv + argc);
  try {
    app.parse(static_cast<int>(end - argv), argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ExtrasError&) {
    const CLI::App& parsed = app.remaining().empty() ? *app.get_subcommands().at(0) : app;
    throw not_understood(parsed, parsed.remaining().at(0));
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }
  active_isa();  // refuses a bad PRIM_ISA before any work is done
  if (arguments.threads) use_threads(*arguments.threads);
  return arguments.stub_backend ? backend_stub(arguments) : chosen(arguments);
}

}  // namespace
}  // namespace prim::cli

int main(int argc, char** argv) {
  try {
    const int status = prim::cli::run(argc, argv);
    if (std::fflush(stdout) != 0) prim::fail("cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "prim: %s\n", error.what());
    return 2;
  }
}
