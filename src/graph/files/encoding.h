// Calls as bytes. Numbers are 8 bytes, little-endian, and texts and lists begin with their length.
// Operators, parameters and dtypes go by name, so the bytes outlast any reordering of the schema.
#pragma once

#include "graph/files/graph.h"

namespace argand::graph::files {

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
  // A text that must be ASCII.
  std::string words();
  Shape integers();
  DType dtype();
  // A value of the graph, which must be a number if `is_number`, and otherwise a tensor.
  int64_t value(const Graph& graph, bool is_number = false);
  // The row-major bytes of a tensor of this type.
  Tensor elements(const ValueType& type);
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// The node's name and its arguments. `numbers` has the number in the file of each value.
void encode_call(Writer& out, const Node& node, const std::vector<int64_t>& numbers);

using FindInstruction = std::shared_ptr<const Instruction> (*)(std::string_view name);
// A node with its arguments and tensors alone. Parameters that the bytes lack take their defaults.
Node decode_call(Reader& in, const Graph& graph, FindInstruction find);

}  // namespace argand::graph::files
