// With no GPU, the generated CUDA is compiled by NVRTC, and run on the host with the launches that a GPU
// would get.
#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "prim/backends/compiler/compiler.h"
#include "prim/backends/compiler/cuda/generator.h"
#include "prim/composite_rules/decompose.h"
#include "prim/vjp/reverse.h"
#include "tests/backends/random_graphs.h"

using namespace prim;
using namespace prim::compiler;

namespace {

class OnHost final : public CudaGenerator {
  Device device() const override { return Device::cpu; }

  CudaFunction load(const std::string& source) const override {
    static int count = 0;
    const std::string path =
        std::filesystem::temp_directory_path() / fmt::format("prim-{}-{}", getpid(), count++);
    std::ofstream(path + ".cpp") << source << R"(
      extern "C" void run(const unsigned* grid, const unsigned* block, const void* words) {
        launch(kernel, grid, block, words);
      })";
    const auto shim = std::filesystem::path(__FILE__).replace_filename("cuda_on_host.h");
    const std::string command = fmt::format(
        "c++ -std=c++17 -shared -fPIC -ffp-contract=off -fsanitize=alignment "
        "-fsanitize-undefined-trap-on-error "
        "-include '{0}' '{1}.cpp' -o '{1}.so'",
        shim.string(), path);
    REQUIRE(std::system(command.c_str()) == 0);
    void* library = dlopen((path + ".so").c_str(), RTLD_NOW);
    for (const char* extension : {".cpp", ".so"}) std::filesystem::remove(path + extension);
    const auto run =
        reinterpret_cast<void (*)(const unsigned*, const unsigned*, const void*)>(dlsym(library, "run"));
    return [run](const CudaLaunch& launch) {
      run(launch.grid.data(), launch.block.data(), launch.words.data());
    };
  }
};

Graph gradient_of(std::string_view op, DType dtype) {
  const Catalogue& ops = builtin_catalogue();
  std::vector<TensorType> types;
  for (const Input& input : ops.at(op).inputs)
    types.push_back({dtype, input.per_column ? Shape{768} : Shape{8, 16, 768}});
  return decompose(ops, derivative_of(ops, ops.at(op), types, {}, 1));
}

}  // namespace

TEST_CASE("generated CUDA, run on the host, gives the reference's results") {
  const Compiler compiler(std::make_shared<OnHost>());
  for (uint64_t seed = 0; seed < 6; ++seed) {
    test::check_structured_graph(compiler, seed, seed % 2 == 0 ? DType::f32 : DType::f64,
                                 {{2, 3, 70}, {1, 1, 1}, {0, 2, 5}, {3, 2, 0}, {2, 3, 1100}});
    test::check_delicate_graph(compiler, seed, float_dtypes.at(1 + seed % 3));
  }
}

TEST_CASE("NVRTC compiles the printed source for sm_80 and sm_90") {
  for (const auto& [op, dtype] : {std::pair("layer_norm", DType::f16),
                                  {"softmax", DType::f32},
                                  {"gelu", DType::bf16},
                                  {"mish", DType::f64}}) {
    const std::string source = generated_source(gradient_of(op, dtype), Device::cuda);
    CHECK_THAT(source, mentions("__global__ void __launch_bounds__(512) fusion0("));
    for (const int capability : {80, 90}) {
      if (nvrtc_obstacle().empty()) {
        CHECK(compile_cuda(source, capability).starts_with("\177ELF"));
      } else {
        CHECK_THROWS_WITH(compile_cuda(source, capability), nvrtc_obstacle());
      }
    }
  }
}

TEST_CASE("a row's number is overwritten only once the whole team has read it") {
  Builder builder(builtin_catalogue());
  const Value x = builder.input("x", {DType::f64, {3, 300}});
  const Value scale = builder.input("scale", {DType::f64, {3, 1}});
  const Value stored = matmul(matmul(scale, matrix_transpose(scale)), scale), total = sum(x, {1});
  const Value over_it = stored + total, scaled = (x - total) * stored;
  const Graph graph = std::move(builder).finish(Values{matmul(matrix_transpose(over_it), scaled)});
  CHECK_THAT(generated_source(graph, Device::cuda), mentions("  wait_for_team();"));
  const std::vector inputs{Tensor::of(DType::f64, {3, 300}, std::vector(900, 1.0)),
                           Tensor::of(DType::f64, {3, 1}, std::vector(3, 10.0))};
  const Compiler compiler(std::make_shared<OnHost>());
  constexpr double number = 3 * 10 * 10 * 10;
  CHECK(test::results_of(*compiler.compile(graph), graph, inputs)[0].values() ==
        std::vector(300, 3 * (number + 300) * -299 * number));
}

TEST_CASE("no kernel has more than 4 KiB of arguments") {
  class Measuring final : public CudaGenerator {
    Device device() const override { return Device::cpu; }
    CudaFunction load(const std::string& /*source*/) const override {
      return [](const CudaLaunch& launch) { CHECK(launch.words.size() * sizeof(int64_t) <= 4096); };
    }
  };
  Builder builder(builtin_catalogue());
  Values steps;
  for (int k = 0; k < 150; ++k)
    steps.push_back(builder.input(fmt::format("x{}", k), {DType::f32, {2, 2, 2, 3}}) * (k + 2));
  const Graph graph = std::move(builder).finish(steps);
  const std::vector inputs(150, Tensor::of(DType::f32, {2, 2, 2, 3}, std::vector(24, 1.0)));
  test::results_of(*Compiler(std::make_shared<Measuring>()).compile(graph), graph, inputs);
  if (compiler_obstacle(Device::cpu).empty())
    CHECK(test::results_of(*Compiler().compile(graph), graph, inputs)[149].values()[23] == 151);
}
