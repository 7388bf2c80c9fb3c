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
