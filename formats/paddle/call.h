// One op of a Paddle program, as the function that translates it sees it.
#pragma once

#include <set>

#include "prim/formats/json.h"
#include "prim/formats/model.h"
#include "prim/primitives/axes.h"

namespace prim::paddle {

// A value of the program. Paddle passes shapes, axes and scalars as tensors, so their elements are followed
// too.
struct Item {
  Item() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): most ops give plain values
  Item(Value value, std::optional<Dims> integers = {}) : value(value), integers(std::move(integers)) {}
  static Item list_of(const Values& values);

  Value value;                   // absent for a list, and for a result that is not translated
  std::optional<Dims> integers;  // the elements of a short vector or a scalar, if sizes alone decide them
  std::optional<double> number;  // the one element, if it is a constant
  std::optional<std::vector<Item>> list;
};

using Items = std::vector<Item>;

// Each accessor refuses an operand or an attribute that is not what it asks for.
class Call {
 public:
  Call(Model& model, Builder& builder, Items operands, json::View attributes);

  Builder& builder() const { return builder_; }
  // Adds a parameter.
  Value table(Tensor tensor) const;

  size_t count() const { return operands_.size(); }
  bool has(size_t place) const;
  const Item& item(size_t place) const;
  Value operator[](size_t place) const;
  const Items& items(size_t place) const;
  Values values(size_t place) const;
  // The elements of a vector, or of a list of scalars.
  std::optional<Dims> known(size_t place) const;
  Dims dims(size_t place) const;
  Axes integers(size_t place) const;
  int64_t integer(size_t place) const;
  double number(size_t place) const;

  bool has(std::string_view name) const { return attributes_.contains(name); }
  // One that the file leaves out is false.
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double number(std::string_view name) const;
  std::string text(std::string_view name) const;
  Axes integers(std::string_view name) const;
  std::vector<double> numbers(std::string_view name) const;
  // Nothing where Paddle says that it is undefined.
  std::optional<DType> dtype(std::string_view name = "dtype") const;
  // For those that leave the maths alone.
  void ignore(std::initializer_list<std::string_view> names);
  // Refuses the value that the attribute has.
  [[noreturn]] static void unsupported(std::string_view name, const Attribute& value);
  void require_all_read() const;

 private:
  json::View attribute(std::string_view name) const;

  Model& model_;
  Builder& builder_;
  Items operands_;
  std::map<std::string_view, json::View> attributes_;
  mutable std::set<std::string_view> unread_;
};

// Gives the op's first results; the others, such as a norm's saved statistics, may not be read.
using Translate = std::function<Items(Call&)>;
using Translations = std::map<std::string, Translate, std::less<>>;
using Entries = std::initializer_list<std::pair<const char*, Items (*)(Call&)>>;

void add(Translations& ops, Entries entries);
void add_elementwise(Translations& ops);
void add_arrays(Translations& ops);
void add_indexing(Translations& ops);
void add_layers(Translations& ops);

// A composite with any number of operands and results.
Values applied(std::string_view op, const Values& operands, const Attributes& attributes = {});
// A scalar or a vector whose elements are known.
Item item_of(Builder& builder, DType dtype, const Dims& elements, bool scalar = false);

}  // namespace prim::paddle
