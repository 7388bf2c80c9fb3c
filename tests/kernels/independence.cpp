// A result depends on the values and the shape: not on strides, threads, streaming or other callers.
#include <thread>

#include "tests/kernels/support.h"

namespace prim::kernel_tests {
namespace {

constexpr Signature signatures[] = {{"add", "xx", "x"},
                                    {"i0", "x", "x"},
                                    {"swiglu_backward", "xxx", "xx"},
                                    {"softmax_backward", "xx", "x"},
                                    {"layer_norm", "xww", "x"},
                                    {"layer_norm_backward", "xwwx", "xww"}};

std::vector<std::vector<uint64_t>> bits_from(const Signature& signature, const Tensors& inputs,
                                             Layout layout) {
  const Tensors outputs = signature.make_outputs(inputs[0].dtype, inputs[0].sizes, layout);
  run_on_cpu(signature.op, inputs, outputs);
  std::vector<std::vector<uint64_t>> bits;
  for (const Tensor& output : outputs) bits.push_back(bits_of(output));
  return bits;
}

TEST_CASE("results do not depend on the layout", "[kernels]") {
  const MachineKeeper keeper;
  for (const Signature& signature : signatures) {
    for (const DType dtype : {DType::bf16, DType::f32, DType::f64}) {
      for (const Extents& sizes : {Extents{1}, {4, 1}, {0, 5}, {5, 0}, {3, 20, 7}, {70, 67}, {2, 2100}}) {
        const Tensors dense = signature.make_inputs(dtype, sizes, Layout::dense);
        for (const Layout layout : layouts) {
          const Tensors inputs = signature.make_inputs(dtype, sizes, layout);
          for (const Isa isa : supported_isas()) {
            CAPTURE(signature.op, name_of(dtype), to_string(sizes), layout, name_of(isa));
            use_isa(isa);
            const auto expected = bits_from(signature, dense, Layout::dense);
            CHECK((bits_from(signature, inputs, Layout::dense) == expected));
            CHECK((bits_from(signature, dense, layout) == expected));
          }
        }
      }
    }
  }
}

TEST_CASE("a broadcast operand reads as its copy does", "[kernels]") {
  for (const Extents& sizes : {Extents{40, 7}, {5, 300}}) {
    for (const Extents& small : {Extents{}, {sizes[0], 1}, {1, sizes[1]}}) {
      for (const DType dtype : float_dtypes) {
        CAPTURE(to_string(sizes), to_string(small), name_of(dtype));
        const Tensor x = random(dtype, sizes, Layout::dense, 0);
        const Tensor y = random(dtype, small, Layout::dense, 1).broadcast_to(sizes);
        const Tensor copy = Tensor::of(dtype, sizes, y.values());
        CHECK((bits_from(signatures[0], {x, y}, Layout::dense) ==
               bits_from(signatures[0], {x, copy}, Layout::dense)));
      }
    }
  }
}

TEST_CASE("results do not depend on the number of threads", "[kernels]") {
  const MachineKeeper keeper;
  const Extents sizes{301, 517};
  for (const Signature& signature : signatures) {
    CAPTURE(signature.op);
    const Tensors inputs = signature.make_inputs(DType::f32, sizes, Layout::dense);
    use_threads(1);
    const auto expected = bits_from(signature, inputs, Layout::dense);
    use_threads(3);
    CHECK((bits_from(signature, inputs, Layout::dense) == expected));
  }
  for (const auto& [dim, kept] :
       {std::pair<std::vector<int64_t>, Extents>{{0}, {1, 517}}, {{1}, {301, 1}}, {{0, 1}, {1, 1}}}) {
    const Tensor one = blank(DType::f32, kept), three = blank(DType::f32, kept);
    use_threads(1);
    run_on_cpu("sum", {random(DType::f32, sizes, Layout::dense, 0)}, {one}, {{"dim", dim}});
    use_threads(3);
    run_on_cpu("sum", {random(DType::f32, sizes, Layout::transposed, 0)}, {three}, {{"dim", dim}});
    CHECK(bits_of(one) == bits_of(three));
  }
}

TEST_CASE("an output large enough to be streamed holds the same rows", "[kernels]") {
  for (const Signature& signature : {signatures[0], signatures[4]}) {
    for (const DType dtype : {DType::bf16, DType::f32}) {
      CAPTURE(signature.op, name_of(dtype));
      const Extents row{1001}, sizes{6500, 1001};
      Tensors inputs = signature.make_inputs(dtype, row, Layout::dense);
      const Tensor expected = blank(dtype, row), result = blank(dtype, sizes);
      run_on_cpu(signature.op, inputs, {expected});
      for (size_t k = 0; k < inputs.size(); ++k) {
        if (signature.inputs[k] == 'x') inputs[k] = inputs[k].broadcast_to(sizes);
      }
      run_on_cpu(signature.op, inputs, {result});
      int64_t wrong_rows = 0;
      for (int64_t i = 0; i < sizes[0]; ++i) {
        wrong_rows +=
            std::memcmp(result.address(i * row[0]), expected.data, byte_count(dtype, row)) != 0 ? 1 : 0;
      }
      CHECK(wrong_rows == 0);
    }
  }
}

TEST_CASE("several threads may call a kernel at once", "[kernels]") {
  const Signature& signature = signatures[5];
  const Kernel kernel = find_kernel(signature.op, Device::cpu);
  std::vector<Tensors> inputs, outputs;
  for (int64_t i = 0; i < 4; ++i) {
    inputs.push_back(signature.make_inputs(DType::bf16, {60, 250 + i}, Layout::stepped));
    outputs.push_back(signature.make_outputs(DType::bf16, {60, 250 + i}, Layout::stepped));
  }
  std::vector<std::thread> threads;
  for (size_t i = 0; i < inputs.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int repeat = 0; repeat < 100; ++repeat) kernel({inputs[i], outputs[i], usual_attributes()});
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto expected = bits_from(signature, inputs[i], Layout::dense);
    for (size_t k = 0; k < expected.size(); ++k) CHECK((bits_of(outputs[i][k]) == expected[k]));
  }
}

}  // namespace
}  // namespace prim::kernel_tests
