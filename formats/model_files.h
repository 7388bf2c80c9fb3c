// Loads and saves a model in the format that its file's extension names.
#pragma once

#include "prim/formats/model.h"

namespace prim {

// An .onnx file, or a .json file that holds a primcheck program or a Paddle one.
Model load_model(const std::filesystem::path& file, const LoadOptions& options = {});

// Whether a word on a command line names a model rather than an op.
bool names_model(std::string_view word);

struct SaveOptions {
  bool clip_extra = true;      // drops the attributes that steer a backend and leave the maths alone
  bool combine_params = true;  // one parameter file for all the functions, rather than one for each
  std::string function;        // the one to save. Without it .json takes all, and the others `main`
  bool external_data = false;  // of .onnx: the parameters go in a file of their own, however small
};

// As .json, .onnx or .mlir. A failure leaves the earlier files whole, and belonging together.
void save_model(const Model& model, const std::filesystem::path& file, const SaveOptions& options = {});

// Refuses a path that save_model would, so that long work is not lost at its end.
void require_savable(const std::filesystem::path& file);

}  // namespace prim
