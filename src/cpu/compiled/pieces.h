// A pipeline cut into pieces, each of which one compiled loop computes with its values in
// registers.
#pragma once

#include <string>
#include <vector>

#include "cpu/program/pipeline.h"

namespace argand::cpu {

// Computes whole vectors up to `end`, and returns how far it got. It stops short of a
// vector that would store a NaN, whose sign and payload depend on how a compiler orders operands.
using CompiledLoop = int64_t (*)(void* const* places, int64_t end);

inline constexpr size_t most_piece_members = 64;
// Each member has at most three inputs, a result and attributes.
inline constexpr size_t most_piece_places = 5 * most_piece_members;

struct Piece {
  // A range of stages. Those that are not members load, store, or are the same for all elements.
  int16_t first = 0, end = 0;
  std::vector<int16_t> members;
  // The stages of the loop's places, in this order: values that it reads, values that it writes,
  // and attributes.
  std::vector<int16_t> inputs, outputs, attributed;
  // The body of the loop's function. It holds no number or text of the caller's.
  std::string source;
  CompiledLoop loop = nullptr;

  // `places` has a dense block for each input and output, or one vector for a uniform input.
  void run(std::span<const Stage> stages, void* const* places, int64_t count) const;
};

// It serves every pipeline that has the same key.
struct CompiledPipeline {
  explicit CompiledPipeline(const Pipeline& pipeline);

  std::vector<Piece> pieces;
  std::vector<bool> is_member;
  // In place of the pipeline's own, since all the values of a piece are alive at once.
  std::vector<int32_t> buffers;
  int64_t working_bytes = 0;
  bool shares_buffers = false;
};

// All that decides the pieces and their source.
std::string key_of(const Pipeline& pipeline);

// A file that defines each piece's loop under the name that goes with it.
std::string file_of(std::span<const std::string> sources);
std::string name_of(const std::string& source);

}  // namespace argand::cpu
