#include <charconv>
#include <cmath>
#include <cstring>
#include <unordered_map>

#include "prim/formats/dims.h"
#include "prim/formats/files.h"
#include "prim/formats/program/format.h"
#include "prim/ir/text.h"
#include "prim/vjp/derivatives.h"

namespace prim {
namespace program {
namespace {

// Text, or bytes that are not UTF-8.
std::string bytes_text(std::string_view bytes) {
  if (std::optional<std::string> literal = json::try_literal(bytes)) return std::move(*literal);
  std::string hex = R"({"hex":")";
  for (const unsigned char byte : bytes)
    hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return hex + "\"}";
}

std::string number_text(double number) {
  if (number == 0 && std::signbit(number)) return "-0.0";
  return std::isfinite(number) ? fmt::format("{}", number) : fmt::format("\"{}\"", number);
}

std::string real_text(const Real& real) {
  if (real == Real(real.numerator())) return number_text(real.numerator());
  std::string text = R"({"numerator":)" + number_text(real.numerator());
  if (real.denominator() != 1) text += R"(,"denominator":)" + number_text(real.denominator());
  for (size_t base = 0; base < base_names.size(); ++base) {
    if (const int halves = real.halves(static_cast<Real::Base>(base)); halves != 0)
      text += fmt::format(",\"{}\":{}", base_names[base], halves / 2.0);
  }
  return text + "}";
}

// Text that is added a few letters at a time, hundreds of millions of times.
class Text {
 public:
  Text& operator+=(std::string_view part) {
    if (part.size() > piece_bytes - size_) flush();
    if (part.size() > piece_bytes) {
      append(file_, std::string(part));
    } else {
      std::memcpy(piece_->data() + size_, part.data(), part.size());
      size_ += part.size();
    }
    return *this;
  }
  Text& operator+=(char letter) { return *this += {&letter, 1}; }

  FileContent finish() && {
    flush();
    return std::move(file_);
  }

 private:
  static constexpr size_t piece_bytes = 1 << 16;
  using Piece = std::array<char, piece_bytes>;

  void flush() {
    file_.pieces.emplace_back(piece_->data(), std::exchange(size_, 0));
    file_.owners.push_back(std::exchange(piece_, new_piece()));
  }
  static std::shared_ptr<Piece> new_piece() { return std::make_shared_for_overwrite<Piece>(); }

  FileContent file_;
  std::shared_ptr<Piece> piece_ = new_piece();
  size_t size_ = 0;
};

class Writer {
 public:
  Writer(const Model& model, bool clip_extra) : model_(model), clip_extra_(clip_extra) {}

  FileContent run(const std::vector<ParameterFile>& files) && {
    text_ += fmt::format("{{\"format\":\"{}\",\"version\":{},\n\"metadata\":{{", format_name, version);
    each(model_.metadata, [&](const auto& entry) {
      text_ += "\n " + json::literal(entry.first) + ":" + bytes_text(entry.second);
    });
    text_ += "},\n\"parameter_files\":[";
    each(files, [&](const ParameterFile& file) {
      text_ += fmt::format("\n {{\"name\":{},\"crc32\":{}}}", bytes_text(file.name), file.crc32.value());
    });
    text_ += "],\n\"functions\":[";
    each(model_.functions, [&](const ModelFunction& function) {
      text_ += "\n {\"name\":" + bytes_text(function.name) + ",";
      graph(function.graph, &function, 1);
    });
    text_ += "],\n\"opaque_ops\":[";
    each(opaque_, [&](const Opaque* op) {
      text_ += fmt::format("\n {{\"format\":{},\"name\":{},\"reason\":{},\"bytes\":{},\"types\":[",
                           bytes_text(op->format), bytes_text(op->name), bytes_text(op->reason),
                           bytes_text(op->bytes));
      each(op->results, [&](const TensorType& result) { type(result); });
      text_ += "]}";
    });
    text_ += "]}\n";
    return std::move(text_).finish();
  }

 private:
  // The values of one graph, numbered in the order in which they are written.
  struct Numbers {
    const Graph& graph;
    std::vector<uint32_t> of = std::vector<uint32_t>(graph.types.size());
    uint32_t count = 0;
  };

  template <class Items, class Write>
  void each(const Items& items, const Write& write) {
    bool first = true;
    for (const auto& item : items) {
      if (!std::exchange(first, false)) text_ += ',';
      write(item);
    }
  }

  void integer(int64_t value) {
    std::array<char, 24> digits;
    text_ += {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  }

  void new_line(size_t depth) {
    text_ += '\n';
    for (size_t i = 0; i < depth; ++i) text_ += "  ";
  }

  void ids(const Numbers& numbers, const std::vector<ValueId>& values) {
    each(values, [&](ValueId id) { integer(numbers.of[id]); });
  }

  // Only an expression that reads back as itself is written.
  const std::string& expression(const Dim& dim) {
    const auto [entry, fresh] = expressions_.try_emplace(dim);
    if (fresh && dim_from_text(entry->second = to_string(dim)) != dim)
      fail("the dimension {} cannot be saved; name symbols with letters, digits and underscores",
           prim::quoted(entry->second));
    return entry->second;
  }

  std::string dims(const Shape& shape, const char* quote) {
    std::string text = "[";
    for (const Dim& dim : shape.dims()) {
      if (text.size() > 1) text += ',';
      text += dim.as_constant() ? to_string(dim) : quote + expression(dim) + quote;
    }
    return text + ']';
  }

  // A few shapes serve most of a graph, and their copies share one list of sizes.
  const std::pair<std::string, std::string>& texts_of(const Shape& shape) {
    const auto [entry, fresh] = shapes_.try_emplace(shape.dims().data());
    if (fresh) entry->second = {dims(shape, ""), dims(shape, "\"")};
    return entry->second;
  }

  void type(const TensorType& type) {
    (((text_ += '"') += name_of(type.dtype)) += texts_of(type.shape).first) += '"';
  }

  void attribute(const Attribute& value) {
    if (const auto* shape = std::get_if<Shape>(&value)) {
      text_ += texts_of(*shape).second;
    } else if (const auto* dtype = std::get_if<DType>(&value)) {
      ((text_ += '"') += name_of(*dtype)) += '"';
    } else if (const auto* real = std::get_if<Real>(&value)) {
      text_ += real_text(*real);
    } else if (const auto* number = std::get_if<double>(&value)) {
      text_ += number_text(*number);
    } else {
      const bool is_text = std::holds_alternative<std::string>(value);
      text_ += is_text ? bytes_text(to_string(value)) : to_string(value);
    }
  }

  void graph(const Graph& graph, const ModelFunction* function, size_t depth, size_t nesting = 0) {
    if (nesting > limits::region_depth)
      fail("its regions are nested more than {} deep", limits::region_depth);
    Numbers numbers{graph};
    text_ += "\"inputs\":[";
    each(graph.inputs, [&](ValueId id) {
      const std::string& name = graph.input_names[numbers.count];
      if (function != nullptr) new_line(depth + 1);
      text_ += fmt::format(R"({{"id":{},"name":{},"type":)", numbers.count, bytes_text(name));
      type(graph.types[id]);
      text_ += function != nullptr && model_.parameters.contains(name) ? R"(,"parameter":true})" : "}";
      numbers.of[id] = numbers.count++;
    });
    text_ += "],\"nodes\":[";
    auto origin = graph.origins.begin();
    for (size_t next = 0; next < graph.nodes.size();) {
      if (next > 0) text_ += ',';
      const Origin* lowered = origin != graph.origins.end() && origin->first == next ? &*origin++ : nullptr;
      // A composite of the user's own means nothing to a reader, so only its lowering is written.
      if (lowered == nullptr || !is_built_in(*lowered->composite.op)) {
        node(graph.nodes[next++], numbers, depth + 1, nesting);
        continue;
      }
      const auto parts = std::span(graph.nodes).subspan(next, lowered->last - next);
      for (const Node& part : parts) number_results(part, numbers);
      head(lowered->composite, numbers, depth + 1);
      text_ += ",\"lowered\":[";
      each(parts, [&](const Node& part) { numbered_node(part, numbers, depth + 2, nesting); });
      text_ += "]}";
      next = lowered->last;
    }
    text_ += "],";
    new_line(depth + 1);
    text_ += "\"outputs\":[";
    ids(numbers, graph.outputs);
    if (function != nullptr) {
      text_ += "],\"output_names\":[";
      each(function->output_names, [&](const std::string& name) { text_ += bytes_text(name); });
    }
    text_ += "]}";
  }

  static void number_results(const Node& node, Numbers& numbers) {
    for (const ValueId id : node.results) numbers.of[id] = numbers.count++;
  }

  void node(const Node& node, Numbers& numbers, size_t depth, size_t nesting) {
    number_results(node, numbers);
    numbered_node(node, numbers, depth, nesting);
  }

  void numbered_node(const Node& node, const Numbers& numbers, size_t depth, size_t nesting) {
    head(node, numbers, depth);
    if (!node.regions.empty()) {
      text_ += ",\"regions\":[";
      each(node.regions, [&](const auto& region) {
        new_line(depth + 1);
        text_ += '{';
        graph(*region, nullptr, depth + 1, nesting + 1);
      });
      text_ += ']';
    }
    text_ += '}';
  }

  void head(const Node& node, const Numbers& numbers, size_t depth) {
    const Op& op = *node.op;
    new_line(depth);
    if (is_built_in(op)) {
      ((text_ += R"({"op":")") += op.name) += '"';
    } else if (const Opaque* opaque = model_.find_opaque(op)) {
      const auto [place, fresh] = opaque_places_.try_emplace(opaque, opaque_.size());
      if (fresh) opaque_.push_back(opaque);
      text_ += fmt::format(R"({{"opaque":{})", place->second);
    } else {
      fail("{}: it is not a built-in op, so it must be decomposed before the model is saved", op.name);
    }
    text_ += ",\"in\":[";
    ids(numbers, node.operands);
    text_ += "],\"out\":[";
    ids(numbers, node.results);
    text_ += "],\"types\":[";
    each(node.results, [&](ValueId id) { type(numbers.graph.types[id]); });
    text_ += ']';
    bool any = false;
    auto spec = op.attributes.begin();
    for (const auto& [name, value] : node.attributes) {
      if (!(spec++)->semantic && clip_extra_) continue;
      ((text_ += std::exchange(any, true) ? ",\"" : R"(,"attributes":{")") += name) += "\":";
      attribute(value);
    }
    if (any) text_ += '}';
  }

  bool is_built_in(const Op& op) {
    if (op.is_primitive()) return true;
    const auto [entry, fresh] = built_in_.try_emplace(&op);
    if (fresh) entry->second = builtin_catalogue().find(op.name) != nullptr;
    return entry->second;
  }

  const Model& model_;
  bool clip_extra_;
  Text text_;
  std::unordered_map<const Dim*, std::pair<std::string, std::string>> shapes_;  // in a type, and as a list
  std::map<Dim, std::string> expressions_;
  std::unordered_map<const Op*, bool> built_in_;
  std::vector<const Opaque*> opaque_;
  std::map<const Opaque*, size_t> opaque_places_;
};

}  // namespace

FileContent write(const Model& model, const std::vector<ParameterFile>& files, bool clip_extra) {
  verify_names(model);
  return Writer(model, clip_extra).run(files);
}

}  // namespace program

std::string program_text(const Model& model, bool clip_extra) {
  const FileContent file = program::write(model, {}, clip_extra);
  std::string text;
  text.reserve(size_of(file));
  for (const std::string_view piece : file.pieces) text += piece;
  return text;
}

}  // namespace prim
