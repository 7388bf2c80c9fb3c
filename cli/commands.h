// The commands, each over its arguments as they were typed. Each returns the exit status, or throws Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace prim::cli {

using Words = std::vector<std::string>;

struct Arguments {
  // What to work on
  Words ops;
  std::string rule;
  Words dtypes;
  std::string device;
  Words attributes;
  Words shapes;
  std::optional<int> grad;

  // A user's kernel
  std::string kernel;
  Words cflags;
  Words ldflags;
  Words symbols;
  std::string saved;
  std::optional<double> timeout;

  // A backend, or a target
  std::string backend;
  std::string target;
  Words keep;
  Words force;
  bool stub_backend = false;

  // check
  Words assume;
  Words accept;
  bool exhaustive = false;
  bool strict = false;
  std::string seed = "0";
  std::string shard = "1/1";

  // bench
  std::optional<int> threads;
  bool cold = false;
  std::string baseline;

  // show
  std::string source;

  // eval
  std::string via = "fused";
  Words points;

  // Whole models
  std::string model;
  std::string out;
  std::string function;
  Words inputs;
  Words wrt;
  bool dry_run = false;
  bool memory = false;
  bool keep_extra = false;
  bool split_params = false;
  bool external_data = false;
  int repeat = 0;

  // merge
  Words reports;

  // Where results go
  bool as_json = false;
  std::string json;
  std::string junit;
  std::string html;
  std::string known;
};

int list_ops(const Arguments& arguments);
int show(const Arguments& arguments);
int eval(const Arguments& arguments);
int stub(const Arguments& arguments);
int backend_stub(const Arguments& arguments);
int needs(const Arguments& arguments);
int check(const Arguments& arguments);
int merge(const Arguments& arguments);
int bench(const Arguments& arguments);
int decompose_model(const Arguments& arguments);
int grad_model(const Arguments& arguments);
int run_model(const Arguments& arguments);

// The hidden command in which a user's kernel runs.
inline constexpr const char* host_command = "host-kernel";

}  // namespace prim::cli
