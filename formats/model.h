// A whole program: its functions, and the parameters that they share.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "prim/ir/catalogue.h"

namespace prim {

using Tensors = std::map<std::string, Tensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

// What every reader refuses beyond.
namespace limits {
inline constexpr size_t program_bytes = size_t{1} << 31;  // of a file that holds nodes
inline constexpr size_t region_depth = 64;                // branches and loops, one inside another
}  // namespace limits

// The graph's inputs have distinct names. One that is named after a parameter of the model is that parameter,
// and the caller gives the others. Tables of constants are parameters too. A symbol's name is made of
// letters, digits and underscores, and starts with no digit.
struct ModelFunction {
  std::string name = "main";
  Graph graph;
  std::vector<std::string> output_names;
};

// An op of another format that primcheck does not know. Decomposing leaves it as it is. Running it, or
// differentiating through it, is refused by name. Each node has an Opaque of its own.
struct Opaque {
  std::string format;  // "onnx" or "paddle": the only format, besides primcheck's, that can hold it
  std::string name;    // as that format spells it
  std::string reason;  // why it is not understood, such as "unsupported op"
  std::string bytes;   // the node in that format
  std::vector<TensorType> results;  // a size that is not known is a new symbol
};

// A copy of the built-in catalogue.
std::shared_ptr<Catalogue> fresh_catalogue();

// Copies share the catalogue and the parameters' memory.
struct Model {
  std::shared_ptr<Catalogue> catalogue = fresh_catalogue();  // build the functions' graphs with this one
  std::vector<ModelFunction> functions;
  Tensors parameters;  // contiguous, on the host
  Metadata metadata;   // a key that starts with "onnx." or "paddle." belongs to that format's reader
  std::map<const Op*, Opaque> opaque_ops;

  // Declares an op that takes any operands and no attributes, and gives `opaque.results`.
  const Op& add_opaque(Opaque opaque);
  // Null for an op that is understood.
  const Opaque* find_opaque(const Op& op) const;

  // By name. Without one: the only function, or else `main`.
  const ModelFunction& function(std::string_view name = {}) const;
  // The places of the graph's inputs that the caller gives.
  std::vector<size_t> given_inputs(const ModelFunction& function) const;
};

// Refuses a model with no function, a name that is missing or taken twice, and a parameter of the wrong type.
void verify_names(const Model& model);

struct LoadOptions {
  // By input: sizes that replace the declared ones, for a model in which some shape cannot stay symbolic. A
  // reader that needs them says "pass --shape NAME=2x3".
  std::map<std::string, Extents, std::less<>> shapes;
  // By input: the values that the model is about to run on. A reader may fix these inputs' sizes, and may
  // fold in the values of those that carry shapes or axes. They all remain inputs of the function.
  Tensors values;
  // The model is about to run, so a reader may refuse an op that it does not know where it meets it.
  bool to_run = false;
};

// A file that a writer wants beside the model. The pieces follow one another; `owners` keeps them alive.
struct FileContent {
  std::string name;  // with no folder
  std::vector<std::string_view> pieces;
  std::vector<std::shared_ptr<const void>> owners;
};

// The files of one model. `main` has no name yet.
struct ModelFiles {
  FileContent main;
  std::vector<FileContent> data;
};

// A graph's origins must outlive saving, or differentiating a decomposed model would lose the composites' own
// derivatives. primcheck's format holds them. A format that cannot carries this text in its metadata, beside
// a digest of its own nodes; while the digest still matches, its reader returns the program that the text
// describes. The text has the functions, the opaque ops and the metadata, and of the parameters only the
// types.
std::string program_text(const Model& model, bool clip_extra = true);
// `parameters` may hold more than the text names.
Model program_from_text(std::string_view text, const Tensors& parameters);

// External data must lie in the model's folder.
Model load_onnx(const std::filesystem::path& file, const LoadOptions& options = {});

// Writes the function's nodes as they stand: a composite that ONNX has as that ONNX op, any other through its
// rule. If parameters go in a file of their own, it is named `data_name`.
ModelFiles save_onnx(const Model& model, const ModelFunction& function, const std::string& data_name);

}  // namespace prim
