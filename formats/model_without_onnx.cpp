// For a build without the ONNX library.
#include "prim/formats/model.h"

namespace prim {

Model load_onnx(const std::filesystem::path& /*file*/, const LoadOptions& /*options*/) {
  fail("this build cannot read ONNX");
}

ModelFiles save_onnx(const Model& /*model*/, const ModelFunction& /*function*/,
                     const std::string& /*data_name*/) {
  fail("this build cannot write ONNX");
}

}  // namespace prim
