// Calls as bytes. Numbers are 8 bytes, little-endian, and texts and lists begin with their length.
// Operators, parameters and dtypes go by name, so the bytes outlast any reordering of the schema.
#pragma once

#include "graph/ir.h"

namespace argand::graph {

class Writer {
 public:
  void integer(int64_t number);
  void text(std::string_view text);
  void integers(const Shape& numbers);

  std::string bytes;
};

// Throws ValueError where the bytes run out or make no sense.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  int64_t integer();
  // A length, which the remaining bytes must be able to hold with items of this size.
  size_t count(size_t item_bytes = 8);
  std::string_view text();
  Shape integers();
  DType dtype();
  // One of these, by its number.
  const Tensor& value(const std::vector<Tensor>& values);
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// The operator and its arguments, with each value as the number that `number_of` gives it.
std::string encode_call(const Node& node, const std::function<int64_t(const Tensor&)>& number_of);
// A node with no results yet. Parameters that the bytes lack take their defaults.
Node decode_call(Reader& reader, const std::vector<Tensor>& values);

}  // namespace argand::graph
