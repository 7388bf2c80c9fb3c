// Walks a program's blocks. The ops are in the other files of this folder.
#include "prim/formats/paddle/call.h"
#include "prim/formats/paddle/paddle.h"
#include "prim/ir/simplify.h"
#include "prim/ir/text.h"
#include "prim/primitives/capture.h"

namespace prim::paddle {
namespace {

using json::View;

constexpr int64_t newest_version = 4;

// Names the op at fault, so the ops around it add nothing.
class OpError : public Error {
 public:
  OpError(const std::string& message, bool about_sizes) : Error(message), about_sizes(about_sizes) {}

  bool about_sizes;  // it might not have arisen with other symbols, or with none
};

const Translations& translations() {
  static const Translations all = [] {
    Translations ops;
    for (const auto add : {add_elementwise, add_arrays, add_indexing, add_layers}) add(ops);
    return ops;
  }();
  return all;
}

// -1 stands for a size that is not known.
struct Declared {
  DType dtype;
  Axes sizes;

  explicit Declared(View result) {
    const View type = result["TT"];
    if (type["#"].text() != "0.t_dtensor") type.refuse("must be a dense tensor");
    const std::string_view code = type["D"].at(0)["#"].text();
    if (!code.starts_with("0.t_")) type.refuse("has the unknown element type " + prim::quoted(code));
    dtype = parse_dtype(code == "0.t_ui8" ? "u8" : code.substr(4));
    sizes = type["D"].at(1).integers();
  }

  bool fits(const TensorType& type) const {
    return dtype == type.dtype &&
           std::ranges::equal(sizes, type.shape.dims(), [](int64_t size, const Dim& dim) {
             return size < 0 || dim.as_constant().value_or(size) == size;
           });
  }
  std::string text() const { return std::string(name_of(dtype)) + to_string(Attribute(sizes)); }
};

View only_block(View region) {
  if (region["blocks"].list().size() != 1) region.refuse("must have one block");
  return region["blocks"].at(0);
}

bool is_parameter(View op) { return op["#"].text() == "p"; }

// Records follow the order of the names. One that is not persistable, such as an RNN's dropout state, has
// none.
Tensors read_parameters(std::filesystem::path file, View block) {
  std::map<std::string, Declared, std::less<>> declared;
  for (const View op : block["ops"].list()) {
    if (is_parameter(op) && op["OA"].at(0).integer() != 0) declared.emplace(op["A"].at(3).text(), op["O"]);
  }
  if (declared.empty()) return {};
  const std::filesystem::path path =
      file_beside(file, file.filename().replace_extension(".pdiparams").string());
  return reading(path, [&] {
    const std::vector<Tensor> records = parse_parameters(read_bytes(path));
    if (records.size() != declared.size())
      fail("it does not match: it has {} tensors, and the program {} parameters", records.size(),
           declared.size());
    Tensors parameters;
    for (const auto& [name, type] : declared) {
      const Tensor& record = records[parameters.size()];
      if (const TensorType held{record.dtype, Shape::of(record.sizes)}; !type.fits(held))
        fail("it does not match: {} is {} here, but {} in the program", prim::quoted(name), to_string(held),
             type.text());
      parameters.emplace(name, record);
    }
    return parameters;
  });
}

class Reader {
 public:
  // The unknown sizes along each of the first `shared_axes` axes are one symbol for all the inputs.
  Reader(Model& model, const LoadOptions& options, size_t shared_axes)
      : model_(model), options_(options), shared_axes_(shared_axes), builder_(*model.catalogue) {}

  ModelFunction run(View top) {
    block(top, {});
    for (const auto& [name, sizes] : options_.shapes) {
      if (std::ranges::count(inputs_, name) == 0) throw unknown_name("input", name, inputs_);
    }
    if (outputs_.empty()) fail("it has no output");
    ModelFunction function;
    Values outputs;
    for (const auto& [column, output] : outputs_) {
      function.output_names.push_back(output.first);
      outputs.push_back(output.second);
    }
    function.graph = simplify(std::move(builder_).finish(outputs));
    return function;
  }

  bool has_symbols() const { return has_symbols_; }

 private:
  using Scope = std::map<int64_t, Item>;

  // Gives what the block yields.
  Values block(View view, const Values& arguments) {
    if (scopes_.size() > limits::region_depth)
      fail("its regions are nested more than {} deep", limits::region_depth);
    scopes_.emplace_back();
    const std::vector<View> declared = view["args"].list();
    if (declared.size() != arguments.size())
      view.refuse(fmt::format("must have {} arguments", arguments.size()));
    for (size_t i = 0; i < arguments.size(); ++i) define(declared[i]["#"], arguments[i]);
    Values yielded;
    for (const View op : view["ops"].list()) {
      if (is_parameter(op)) {
        parameter(op);
      } else if (op["#"].text() == "2.yield") {
        const Call call(model_, builder_, operands_of(op), op["A"]);
        for (size_t i = 0; i < call.count(); ++i) yielded.push_back(call[i]);
      } else {
        operation(op);
      }
    }
    scopes_.pop_back();
    return yielded;
  }

  void define(View id, Item item) {
    if (!scopes_.back().emplace(id.integer(), std::move(item)).second)
      id.refuse(fmt::format("defines the value {} a second time", id.integer()));
  }

  Items operands_of(View op) const {
    Items operands;
    for (const View operand : op["I"].list()) {
      const int64_t id = operand["%"].integer();
      const auto scope = std::find_if(scopes_.rbegin(), scopes_.rend(),
                                      [&](const Scope& each) { return each.contains(id); });
      if (id != 0 && scope == scopes_.rend()) {
        operand.refuse(fmt::format(
            "is the value {}, which nothing in reach has defined before it; a program may have no cycle",
            id));
      }
      operands.push_back(id == 0 ? Item() : scope->at(id));
    }
    return operands;
  }

  void parameter(View op) {
    const auto held = model_.parameters.find(op["A"].at(3).text());
    if (held == model_.parameters.end()) return define(op["O"]["%"], {});
    Value& value = parameters_[held->first];
    if (!value.exists())
      value = builder_.input(held->first, {held->second.dtype, Shape::of(held->second.sizes)});
    define(op["O"]["%"], value);
  }

  void operation(View op) {
    const std::string_view tag = op["#"].text();
    const std::string_view name = tag.substr(tag.find('.') + 1);
    const bool in_place = name.ends_with('_') && !name.starts_with("batch_norm");
    Call call(model_, builder_, operands_of(op), op["A"]);
    bool about_sizes = true;
    try {
      const Items results = translated(op, name.ends_with('_') ? tag.substr(0, tag.size() - 1) : tag, call);
      const std::vector<View> declared = op["O"].list();
      for (size_t i = 0; i < declared.size(); ++i) {
        const Item result = i < results.size() ? results[i] : Item();
        if (result.value.exists() && !Declared(declared[i]).fits(result.value.type())) {
          fail("its result is declared as {}, but comes out as {}", Declared(declared[i]).text(),
               to_string(result.value.type()));
        }
        if (declared[i]["%"].integer() != 0) define(declared[i]["%"], result);
      }
      about_sizes = false;
      call.require_all_read();
      if (in_place) overwrite(op["I"].at(0)["%"].integer(), results.at(0));
    } catch (const OpError&) {
      throw;
    } catch (const Error& error) {
      throw OpError(fmt::format("{}: {}", name, error.what()), about_sizes);
    }
  }

  void overwrite(int64_t id, const Item& result) {
    if (!scopes_.back().contains(id)) fail("writing to a value of an outer block is not supported");
    scopes_.back()[id] = result;
  }

  Items translated(View op, std::string_view tag, Call& call) {
    if (tag == "1.data") return {input(op, call)};
    if (tag == "1.if") return branch(op, call);
    if (tag == "1.while") return loop(op, call);
    if (tag == "0.split") return call.items(0);
    if (tag == "0.slice") {
      const int64_t index = call.integer("index");
      if (index < 0 || index >= std::ssize(call.items(0))) Call::unsupported("index", index);
      return {call.items(0)[index]};
    }
    if (tag == "0.combine") {
      Item all = Item::list_of({});
      for (size_t i = 0; i < call.count(); ++i) all.list->emplace_back(call[i], call.item(i).integers);
      return {all};
    }
    if (tag == "1.fetch" && scopes_.size() == 1) {
      if (!outputs_.emplace(call.integer("col"), std::pair(call.text("name"), call[0])).second)
        fail("two outputs have one place");
      return {call.item(0)};
    }
    const auto found = tag.starts_with("1.") ? translations().find(tag.substr(2)) : translations().end();
    if (found == translations().end())
      throw OpError(fmt::format("{}: unsupported Paddle op", op["#"].text().substr(tag.find('.') + 1, 100)),
                    false);
    return found->second(call);
  }

  Value input(View op, Call& call) {
    call.ignore({"shape", "dtype"});
    const std::string& name = inputs_.emplace_back(call.text("name"));
    if (model_.parameters.contains(name)) fail("{} is both an input and a parameter", prim::quoted(name));
    const Declared declared(op["O"].at(0));
    std::optional<Extents> given;
    if (options_.values.contains(name)) given = options_.values.at(name).sizes;
    if (options_.shapes.contains(name)) given = options_.shapes.at(name);
    if (given) {
      const TensorType type{declared.dtype, Shape::of(*given)};
      if (!declared.fits(type)) {
        throw OpError(fmt::format("{} has shape {}, but the model takes {}", name, to_string(type.shape),
                                  declared.text()),
                      false);
      }
      return builder_.input(name, type);
    }
    Dims dims;
    for (const int64_t size : declared.sizes) {
      std::string symbol = dims.empty() ? "batch" : fmt::format("size{}", dims.size());
      if (dims.size() >= shared_axes_ && inputs_.size() > 1) symbol += fmt::format("_{}", inputs_.size() - 1);
      dims.push_back(size == -1 ? Dim::symbol(symbol) : size);
      has_symbols_ |= size == -1;
    }
    return builder_.input(name, {declared.dtype, Shape(dims)});
  }

  Items branch(View op, const Call& call) {
    const auto side = [&](size_t k) {
      return [=, this] { return block(only_block(op["regions"].at(k)), {}); };
    };
    const Values results = capturing_conditional(reshape(call[0], {}), side(0), side(1));
    return {results.begin(), results.end()};
  }

  // Paddle's body yields the next condition, so that is carried too.
  Items loop(View op, const Call& call) {
    Values carried{reshape(call[0], {})};
    for (size_t i = 1; i < call.count(); ++i) carried.push_back(call[i]);
    const Values results = capturing_loop(
        carried, [](const Values& state) { return state[0]; },
        [&](const Values& state) {
          Values next = block(only_block(op["regions"].at(0)), {state.begin() + 1, state.end()});
          if (!next.empty()) next[0] = reshape(next[0], {});
          return next;
        });
    return {results.begin() + 1, results.end()};
  }

  Model& model_;
  const LoadOptions& options_;
  size_t shared_axes_;
  Builder builder_;
  std::vector<Scope> scopes_;
  std::map<std::string, Value> parameters_;
  std::vector<std::string> inputs_;
  std::map<int64_t, std::pair<std::string, Value>> outputs_;  // by column
  bool has_symbols_ = false;
};

}  // namespace

// Paddle does not say which unknown sizes are equal. As few as will do are taken to be: none, the batches, or
// all those along one axis.
Model read(const std::filesystem::path& file, View document, const LoadOptions& options) {
  const View base = document["base_code"];
  if (base["magic"].text() != "pir") base["magic"].refuse("must be 'pir'");
  if (const int64_t version = base["version"].integer(); version < 1 || version > newest_version)
    fail("it has version {} of Paddle's format; 1 to {} can be read", version, newest_version);
  const View top = only_block(document["program"]["regions"].at(0));
  const Tensors parameters = read_parameters(file, top);
  for (size_t shared_axes = 0;; shared_axes = shared_axes == 0 ? 1 : max_rank) {
    Model model;
    model.parameters = parameters;
    Reader reader(model, options, shared_axes);
    try {
      model.functions.push_back(reader.run(top));
      verify_names(model);
      return model;
    } catch (const OpError& error) {
      if (!error.about_sizes || !reader.has_symbols()) throw;
      if (shared_axes == max_rank)
        fail("{}; if a size cannot stay symbolic, pass --shape NAME=2x3 for each input", error.what());
    }
  }
}

}  // namespace prim::paddle
