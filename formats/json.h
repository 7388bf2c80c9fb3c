// Reads a JSON document into a flat list of 16-byte entries, which a program of millions of nodes fits in.
// Each refusal names the place in the document. The JSON library is compiled once, behind this header.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace prim::json {

inline constexpr size_t deepest = 512;

class View;

class Document {
 public:
  explicit Document(std::string_view text);
  View root() const;

 private:
  friend class View;
  class Filler;

  enum Kind : uint8_t { null, boolean, integer, number, text, list, object };
  // A list is followed by its elements, and an object by a key and a value for each member.
  struct Entry {
    Kind kind;
    uint32_t size;  // in bytes, elements or members
    int64_t bits;   // a value, the offset of a text, or the index that follows a list or an object
  };

  std::vector<Entry> entries_;
  std::string texts_;
};

// Valid while its document is. Each accessor refuses a value of another kind.
class View {
 public:
  bool is_text() const { return entry().kind == Document::text; }
  bool is_list() const { return entry().kind == Document::list; }
  bool is_object() const { return entry().kind == Document::object; }

  bool boolean() const;
  int64_t integer() const;
  double number() const;
  std::string_view text() const;
  std::vector<View> list() const;
  std::vector<int64_t> integers() const;
  std::vector<std::pair<std::string_view, View>> members() const;

  View at(size_t index) const;
  View operator[](std::string_view key) const;
  std::optional<View> find(std::string_view key) const;
  // Refuses any other key, and one that is there twice.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  // Such as "functions[0].nodes[3]".
  std::string path() const;
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  friend class Document;
  View(const Document& document, size_t index) : document_(&document), index_(index) {}

  const Document::Entry& entry() const { return document_->entries_[index_]; }
  const Document::Entry& entry(Document::Kind kind, const char* name) const;
  View first() const { return {*document_, index_ + 1}; }
  View next() const;

  const Document* document_;
  size_t index_;
};

// As a JSON string; nothing if the bytes are not UTF-8.
std::optional<std::string> try_literal(std::string_view text);
// Refuses bytes that are not UTF-8.
std::string literal(std::string_view text);

}  // namespace prim::json
