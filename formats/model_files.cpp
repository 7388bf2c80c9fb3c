#include "prim/formats/model_files.h"

#include <set>

#include "prim/formats/model_passes.h"
#include "prim/formats/paddle/paddle.h"
#include "prim/formats/program/format.h"
#include "prim/formats/stablehlo.h"
#include "prim/formats/tensor_files.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view parameter_extension = ".safetensors";

std::string extension_of(const fs::path& file) { return lowercase(file.extension().string()); }

Model load_program(const fs::path& file, json::View document) {
  Tensors parameters;
  std::set<std::string> names;
  std::vector<fs::path> changed;
  for (const auto& [name, crc] : program::parameter_files(document)) {
    if (!names.insert(name).second) fail("it names the parameter file {} twice", prim::quoted(name));
    const fs::path path = file_beside(file, name);
    const FileBytes bytes = reading(path, [&] { return read_bytes(path); });
    parameters.merge(reading(path, [&] { return parse_safetensors(bytes); }));
    if (crc && *crc != crc32(bytes.bytes)) changed.push_back(path);
  }
  // A parameter that is missing or of another type says more than a checksum does, so it comes first.
  Model model = program::read(document, parameters);
  if (!changed.empty()) {
    fail("the parameter file {} does not match: its checksum is not that of the one saved with the program",
         prim::quoted(changed[0].string()));
  }
  return model;
}

Model load_json(const fs::path& file, const LoadOptions& options) {
  const json::Document document(read_bytes(file, limits::program_bytes).bytes);
  const json::View root = document.root();
  if (root.is_object() && root.find("base_code")) return paddle::read(file, root, options);
  if (!root.is_object() || !root.find("format")) fail("it is neither a primcheck program nor a Paddle one");
  return with_shapes(load_program(file, root), options.shapes);
}

void add_parameters_of(const Model& model, const ModelFunction& function, Tensors& tensors) {
  for (const std::string& name : function.graph.input_names) {
    if (const auto found = model.parameters.find(name); found != model.parameters.end())
      tensors.insert(*found);
  }
}

std::vector<FileContent> parameter_files(const Model& model, const std::string& stem, bool combined) {
  std::vector<FileContent> files;
  Tensors tensors;
  for (size_t i = 0; i < model.functions.size(); ++i) {
    add_parameters_of(model, model.functions[i], tensors);
    if (tensors.empty() || (combined && i + 1 < model.functions.size())) continue;
    const std::string part = combined || model.functions.size() == 1 ? "" : fmt::format(".{}", i);
    files.push_back(
        safetensors_content(stem + part + std::string(parameter_extension), std::exchange(tensors, {})));
  }
  return files;
}

// Those that the program at this path names, if there is one.
std::set<std::string> parameter_files_of(const fs::path& file) {
  std::set<std::string> names;
  try {
    const json::Document old(read_bytes(file, limits::program_bytes).bytes);
    for (const program::ParameterFile& named : program::parameter_files(old.root())) names.insert(named.name);
  } catch (const Error&) {
    return {};  // what was there was no program
  }
  return names;
}

// A model that was renamed still names the data file of its old name, which a new model of that name would
// take. `mention` is how a model of this format spells the data file's name.
void require_unclaimed(const fs::path& file, const std::string& data_name, std::string_view mention) {
  const fs::path folder = fs::absolute(file).parent_path();
  if (fs::exists(file) || !fs::exists(folder / data_name)) return;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& other = entry.path();
    if (extension_of(other) != extension_of(file)) continue;
    try {
      if (read_bytes(other, limits::program_bytes).bytes.find(mention) == std::string_view::npos) continue;
    } catch (const Error&) {
      continue;  // it cannot be loaded either
    }
    fail("saving would overwrite {}, which holds the parameters of {}", prim::quoted(data_name),
         prim::quoted(other.filename().string()));
  }
}

// How protobuf writes the entry of a tensor's external data that names its file.
std::string location_entry(const std::string& name) {
  std::string entry = "location\x12";
  size_t length = name.size();
  for (; length >= 0x80; length >>= 7) entry += static_cast<char>(length | 0x80);
  return entry + static_cast<char>(length) + name;
}

// The parameter files of an earlier program at this path which the new one will not replace. Those under
// another stem may belong to the program that it was copied from.
std::vector<fs::path> left_over(const fs::path& file, const std::vector<FileContent>& data) {
  const std::string stem = file.stem().string();
  std::set<std::string> candidates{stem + std::string(parameter_extension)};
  for (int i = 0; i < 1024; ++i) candidates.insert(fmt::format("{}.{}{}", stem, i, parameter_extension));
  for (const FileContent& replaced : data) candidates.erase(replaced.name);
  std::erase_if(candidates, [&](const std::string& name) { return !fs::exists(file.parent_path() / name); });
  if (candidates.empty()) return {};
  std::vector<fs::path> found;
  for (const std::string& name : parameter_files_of(file)) {
    if (candidates.contains(name)) found.push_back(file.parent_path() / name);
  }
  return found;
}

void save_program(const Model& model, const fs::path& file, const SaveOptions& options) {
  const std::vector<FileContent> data = parameter_files(model, file.stem().string(), options.combine_params);
  std::vector<program::ParameterFile> listed;
  for (const FileContent& content : data) {
    if (const fs::path path = file.parent_path() / content.name;
        is_foreign_safetensors(path) && !parameter_files_of(file).contains(content.name))
      fail("saving would overwrite {}, which primcheck did not write", prim::quoted(path.string()));
    require_unclaimed(file, content.name, json::literal(content.name));
    uint32_t crc = 0;
    for (const std::string_view piece : content.pieces) crc = crc32(piece, crc);
    listed.push_back({content.name, crc});
  }
  const std::vector<fs::path> stale = left_over(file, data);
  save_files(file, [&](const std::string& suffix) {
    std::vector<program::ParameterFile> named = listed;
    for (program::ParameterFile& each : named) each.name += suffix;
    ModelFiles files{program::write(model, named, options.clip_extra), data};
    if (const size_t bytes = size_of(files.main); bytes > limits::program_bytes)
      fail("the program would have {} bytes, and the limit is {}", bytes, limits::program_bytes);
    return files;
  });
  std::error_code ignored;
  for (const fs::path& path : stale) fs::remove(path, ignored);
}

// What was kept becomes a stablehlo.composite, and the parameters become constants.
FileContent stablehlo_content(const Model& model, const ModelFunction& function) {
  require_understood(model, function);
  const Graph graph = without_origins(function.graph);
  std::set<std::string> kept;
  for_each_node(graph, [&](const Node& node) {
    if (!node.op->is_primitive()) kept.insert(node.op->name);
  });
  FileContent content;
  append(content, to_stablehlo(*model.catalogue, graph,
                               {.keep = {kept.begin(), kept.end()}, .constants = model.parameters}));
  return content;
}

}  // namespace

bool names_model(std::string_view word) {
  return std::ranges::count(std::array{".json", ".onnx", ".mlir", ".pdmodel"}, extension_of(word)) != 0;
}

Model load_model(const fs::path& file, const LoadOptions& options) {
  const std::string extension = extension_of(file);
  if (extension == ".onnx") return load_onnx(file, options);
  return reading(file, [&] {
    if (extension == ".pdmodel") fail("this is Paddle 2's format; save the model again with Paddle 3");
    if (extension != ".json") fail("a model is a .json or an .onnx file");
    return load_json(file, options);
  });
}

void require_savable(const fs::path& file) {
  if (std::ranges::count(std::array{".json", ".onnx", ".mlir"}, extension_of(file)) == 0)
    fail("{} must end in .json, .onnx or .mlir, which picks the format", prim::quoted(file.string()));
  if (!fs::is_directory(fs::absolute(file).parent_path()))
    fail("cannot write {}: there is no such folder", prim::quoted(file.string()));
}

void save_model(const Model& model, const fs::path& given, const SaveOptions& options) {
  require_savable(given);
  verify_names(model);
  const std::string extension = extension_of(given);
  const fs::path file = fs::is_symlink(given) ? fs::weakly_canonical(given) : given;
  if (extension == ".json") {
    if (options.function.empty()) return save_program(model, file, options);
    return save_program(only_function(model, options.function), file, options);
  }
  if (constexpr auto key = "onnx.external_data"; options.external_data && !model.metadata.contains(key)) {
    Model marked = model;
    marked.metadata[key] = "true";
    return save_model(marked, file, options);
  }
  const ModelFunction& function = model.function(options.function);
  save_files(file, [&](const std::string& suffix) {
    if (extension == ".mlir") return ModelFiles{stablehlo_content(model, function)};
    ModelFiles files = save_onnx(model, function, file.filename().string() + ".data" + suffix);
    for (const FileContent& data : files.data) require_unclaimed(file, data.name, location_entry(data.name));
    return files;
  });
}

}  // namespace prim
