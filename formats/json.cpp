#include "prim/formats/json.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <set>

#include "prim/ir/error.h"
#include "prim/ir/text.h"

namespace prim::json {

// The library's SAX interface.
class Document::Filler {
 public:
  Filler(Document& document, size_t length) : document_(document), length_(length) {}

  bool null() { return add({Kind::null, 0, 0}); }
  bool boolean(bool value) { return add({Kind::boolean, 0, value ? 1 : 0}); }
  bool number_integer(int64_t value) { return add({Kind::integer, 0, value}); }
  bool number_unsigned(uint64_t value) {
    return value <= INT64_MAX ? number_integer(static_cast<int64_t>(value))
                              : number_float(static_cast<double>(value), {});
  }
  bool number_float(double value, const std::string& /*spelling*/) {
    return add({Kind::number, 0, std::bit_cast<int64_t>(value)});
  }
  bool string(std::string& value) {
    add({Kind::text, static_cast<uint32_t>(value.size()), std::ssize(document_.texts_)});
    document_.texts_ += value;
    return true;
  }
  bool key(std::string& value) {
    --document_.entries_[open_.back()].size;
    return string(value);
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return start(Kind::object); }
  bool start_array(size_t /*size*/) { return start(Kind::list); }
  bool end_object() { return end_array(); }
  bool end_array() {
    document_.entries_[open_.back()].bits = std::ssize(document_.entries_);
    open_.pop_back();
    return true;
  }
  bool parse_error(size_t place, const std::string& /*token*/, const std::exception& error) const {
    if (place > length_) fail("it is cut short after {} bytes", length_);
    // Leaves out the library's error code, and the text it read, which may be long or binary.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    fail("it is not JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }

 private:
  bool add(Entry entry) {
    if (!open_.empty()) ++document_.entries_[open_.back()].size;
    document_.entries_.push_back(entry);
    return true;
  }
  bool start(Kind kind) {
    if (open_.size() == deepest) fail("it is nested more than {} deep", deepest);
    add({kind, 0, 0});
    open_.push_back(document_.entries_.size() - 1);
    return true;
  }

  Document& document_;
  size_t length_;
  std::vector<size_t> open_;
};

Document::Document(std::string_view source) {
  if (trim(source).empty()) fail("it is empty");
  Filler filler(*this, source.size());
  using Input = nlohmann::detail::iterator_input_adapter<const char*>;
  // The parser itself: json::sax_parse would also compile the readers of five binary formats.
  nlohmann::detail::parser<nlohmann::json, Input>(Input(source.data(), source.data() + source.size()))
      .sax_parse(&filler);
}

View Document::root() const { return {*this, 0}; }

const Document::Entry& View::entry(Document::Kind kind, const char* name) const {
  if (entry().kind != kind) refuse(fmt::format("must be {}", name));
  return entry();
}

View View::next() const {
  return {*document_, entry().kind >= Document::list ? static_cast<size_t>(entry().bits) : index_ + 1};
}

bool View::boolean() const { return entry(Document::boolean, "true or false").bits != 0; }

int64_t View::integer() const { return entry(Document::integer, "a whole number below 2^63").bits; }

double View::number() const {
  if (entry().kind == Document::integer) return static_cast<double>(entry().bits);
  return std::bit_cast<double>(entry(Document::number, "a number").bits);
}

std::string_view View::text() const {
  return std::string_view(document_->texts_).substr(entry(Document::text, "text").bits, entry().size);
}

std::vector<View> View::list() const {
  std::vector<View> elements;
  elements.reserve(entry(Document::list, "a list").size);
  for (View element = first(); elements.size() < entry().size; element = element.next())
    elements.push_back(element);
  return elements;
}

std::vector<int64_t> View::integers() const {
  std::vector<int64_t> values;
  for (const View element : list()) values.push_back(element.integer());
  return values;
}

std::vector<std::pair<std::string_view, View>> View::members() const {
  std::vector<std::pair<std::string_view, View>> found;
  std::set<std::string_view> keys;
  const size_t count = entry(Document::object, "an object").size;
  for (View key = first(); found.size() < count; key = key.next().next()) {
    if (!keys.insert(key.text()).second) refuse(fmt::format("has {} twice", prim::quoted(key.text())));
    found.emplace_back(key.text(), key.next());
  }
  return found;
}

View View::at(size_t index) const {
  if (index >= entry(Document::list, "a list").size) refuse(fmt::format("has no element {}", index));
  View element = first();
  while (index-- > 0) element = element.next();
  return element;
}

std::optional<View> View::find(std::string_view key) const {
  View member = first();
  for (size_t left = entry(Document::object, "an object").size; left > 0; --left) {
    if (member.text() == key) return member.next();
    member = member.next().next();
  }
  return std::nullopt;
}

View View::operator[](std::string_view key) const {
  const std::optional<View> found = find(key);
  if (!found) refuse(fmt::format("has no '{}'", key));
  return *found;
}

void View::allow_only(std::initializer_list<std::string_view> keys) const {
  uint64_t seen = 0;
  View member = first();
  for (size_t left = entry(Document::object, "an object").size; left > 0; --left) {
    const auto* key = std::ranges::find(keys, member.text());
    if (key == keys.end()) refuse("has the unknown key " + prim::quoted(member.text()));
    const uint64_t bit = uint64_t{1} << (key - keys.begin());
    if ((std::exchange(seen, seen | bit) & bit) != 0) refuse(fmt::format("has '{}' twice", *key));
    member = member.next().next();
  }
}

std::string View::path() const {
  constexpr size_t longest = 200;
  std::string path;
  for (View outer = document_->root(); outer.index_ != index_;) {
    const bool keyed = outer.is_object();
    View inner = outer.first();
    size_t place = 0;
    for (; (keyed ? inner.next() : inner).next().index_ <= index_; ++place)
      inner = (keyed ? inner.next() : inner).next();
    path += keyed ? (path.empty() ? "" : ".") + std::string(inner.text()) : fmt::format("[{}]", place);
    outer = keyed ? inner.next() : inner;
  }
  return path.size() > longest ? "..." + path.substr(path.size() - longest) : path;
}

void View::refuse(std::string_view problem) const { fail("{} {}", index_ == 0 ? "it" : path(), problem); }

std::optional<std::string> try_literal(std::string_view text) {
  std::string literal = "\"";
  bool ascii = true;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    ascii = ascii && code < 0x80;
    if (code < ' ') {
      literal += fmt::format("\\u{:04x}", code);
      continue;
    }
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter;
  }
  literal += '"';
  try {
    if (!ascii) Document{literal};
  } catch (const Error&) {
    return std::nullopt;
  }
  return literal;
}

std::string literal(std::string_view text) {
  std::optional<std::string> written = try_literal(text);
  if (!written) fail("the name {} is not UTF-8, so JSON cannot hold it", prim::quoted(text));
  return std::move(*written);
}

}  // namespace prim::json
