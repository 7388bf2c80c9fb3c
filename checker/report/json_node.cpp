#include "prim/checker/report/json_node.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "prim/checker/report/utf8.h"
#include "prim/ir/text.h"

namespace prim {
namespace {

using Json = nlohmann::ordered_json;

Json& json(void* value) { return *static_cast<Json*>(value); }

// A stray byte B travels as the private-use character U+EF00 + B. So does each byte of a real such character,
// which makes the mapping reversible.
constexpr int32_t byte_page = 0xef00;
bool stands_for_byte(int32_t code) { return code >= byte_page + 0x80 && code <= byte_page + 0xff; }

std::string as_unicode(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character character = take_character(bytes);
    if (character.code >= 0 && !stands_for_byte(character.code)) {
      text += character.bytes;
      continue;
    }
    for (const unsigned char byte : character.bytes)
      text += {'\xee', static_cast<char>(0xbc | byte >> 6), static_cast<char>(0x80 | (byte & 0x3f))};
  }
  return text;
}

std::string as_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (stands_for_byte(character.code)) {
      bytes += static_cast<char>(character.code - byte_page);
    } else {
      bytes += character.bytes;
    }
  }
  return bytes;
}

// The library copies nested values recursively, and looks keys up one by one.
void refuse_absurd_structure(std::string_view text) {
  constexpr size_t deepest = 32;
  constexpr int most_keys = 1000;
  std::vector<int> keys{0};  // of each open bracket
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++i;
    if (in_string) continue;
    if (letter == '[' || letter == '{') keys.push_back(0);
    if ((letter == ']' || letter == '}') && keys.size() > 1) keys.pop_back();
    if (keys.size() > deepest) fail("it is nested more than {} deep", deepest);
    if (letter == ':' && ++keys.back() > most_keys) fail("an object has more than {} keys", most_keys);
  }
}

Json parsed(std::string_view text) {
  if (trim(text).empty()) fail("it is empty");
  refuse_absurd_structure(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) fail("it is cut short after {} bytes", text.size());
    // Leaves out the library's error code, and the text it read, which may be long or binary.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    fail("it is not JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }
}

// A line for each member, and for each object in a member's list, so that grep and diff work by result.
std::string laid_out(const Json& document) {
  std::vector<std::string> members;
  for (auto member = document.begin(); member != document.end(); ++member) {
    std::vector<std::string> lines;
    if (member->is_array() && !member->empty() && member->front().is_object()) {
      for (const Json& element : *member) lines.push_back("    " + element.dump());
    }
    members.push_back(fmt::format("  \"{}\": {}", member.key(),
                                  lines.empty() ? member->dump() : "[\n" + join(lines, ",\n") + "\n  ]"));
  }
  return "{\n" + join(members, ",\n") + "\n}\n";
}

template <class Integer>
void bind_integer(const JsonNode& node, Json& stored, Integer& value) {
  if (!node.reading()) {
    stored = value;
    return;
  }
  if (!stored.is_number_integer()) node.refuse("must be a whole number");
  if (!(stored.is_number_unsigned() ? std::in_range<Integer>(stored.get<uint64_t>())
                                    : std::in_range<Integer>(stored.get<int64_t>())))
    node.refuse("is out of range");
  value = stored.get<Integer>();
}

}  // namespace

std::string JsonNode::write(Format format, const Binder& bind) {
  Json document;
  document["format"] = std::string(format.name);
  document["version"] = format.version;
  bind(JsonNode(&document, false));
  return laid_out(document);
}

void JsonNode::read(Format format, std::string_view text, const Binder& bind) {
  try {
    Json document = parsed(text);
    const JsonNode root(&document, true);
    std::string name;
    int version = 0;
    root["format"].bind(name);
    if (name != format.name) fail("its format is {}", prim::quoted(name));
    root["version"].bind(version);
    if (version < 1) fail("version must be at least 1");
    if (version > format.version)
      fail("it has version {}, and this primcheck reads up to {}; use a newer one", version, format.version);
    bind(root);
  } catch (const Error& error) {
    fail("cannot read the {}: {}", format.name, error.what());
  }
}

JsonNode JsonNode::operator[](std::string_view key) const {
  Json& object = json(value_);
  const std::string name(key);
  if (reading_ && !object.is_object()) refuse("must be an object");
  if (reading_ && !object.contains(name)) refuse(fmt::format("has no '{}'", key));
  return {&object[name], reading_, this, key};
}

JsonNode JsonNode::at(size_t index) const { return {&json(value_).at(index), reading_, this, {}, index}; }

size_t JsonNode::list(size_t length) const {
  if (!reading_) json(value_) = Json::array_t(length);
  if (!json(value_).is_array()) refuse("must be a list");
  return json(value_).size();
}

bool JsonNode::is_null() const { return json(value_).is_null(); }

std::string JsonNode::path() const {
  if (parent_ == nullptr) return "";
  if (key_.empty()) return fmt::format("{}[{}]", parent_->path(), index_);
  return fmt::format("{}{}{}", parent_->path(), parent_->parent_ == nullptr ? "" : ".", key_);
}

void JsonNode::refuse(std::string_view problem) const {
  fail("{} {}", parent_ == nullptr ? "it" : path(), problem);
}

void JsonNode::bind(bool& value) const {
  if (!reading_) json(value_) = value;
  if (!json(value_).is_boolean()) refuse("must be true or false");
  value = json(value_).get<bool>();
}

void JsonNode::bind(int& value) const { bind_integer(*this, json(value_), value); }
void JsonNode::bind(int64_t& value) const { bind_integer(*this, json(value_), value); }
void JsonNode::bind(uint64_t& value) const { bind_integer(*this, json(value_), value); }

void JsonNode::bind(double& value) const {
  Json& stored = json(value_);
  if (!reading_) {
    stored = std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
  } else if (stored.is_string()) {
    value = parse_number(stored.get_ref<const std::string&>(), path());
  } else {
    if (!stored.is_number()) refuse("must be a number");
    value = stored.get<double>();
  }
}

void JsonNode::bind(std::string& value) const {
  if (!reading_) json(value_) = as_unicode(value);
  if (!json(value_).is_string()) refuse("must be text");
  if (reading_) value = as_bytes(json(value_).get_ref<const std::string&>());
}

void JsonNode::bind(Extents& value) const {
  const size_t rank = list(value.size());
  if (rank > max_rank) refuse(fmt::format("has more than {} axes", max_rank));
  if (reading_) value = Extents::filled(rank, 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    at(axis).bind(value[axis]);
    if (reading_ && value[axis] < 0) at(axis).refuse("must not be negative");
  }
}

void JsonNode::bind(DType& value) const { bind(value, name_of, parse_dtype); }
void JsonNode::bind(Device& value) const { bind(value, name_of, parse_device); }

}  // namespace prim
