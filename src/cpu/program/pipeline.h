// A program made ready for the CPU: a loop and a buffer for each step. It refers to no memory.
#pragma once

#include "cpu/loops.h"
#include "cpu/program/tables.h"
#include "plan/program.h"

namespace argand::cpu {

// The fewest elements in a block.
inline constexpr int64_t block_elements = 512;
// Short programs on narrow dtypes take longer blocks, as far as their buffers fit the L1 cache.
int64_t block_length(const plan::Program& program);

// Whether all its places are the same memory.
bool has_one_element(const Tensor& x);

struct Stage {
  plan::Step::Kind kind;
  uint8_t operand_count;
  // Of one element.
  uint8_t size;
  // For a load or a store: the input's stream and number.
  uint8_t stream;
  int16_t input;
  // Earlier stages.
  int16_t operands[plan::max_operands];
  // Where its block lies in the evaluator's working memory.
  int32_t buffer;
  // Null for a stage that only passes its operand on.
  Loop loop;
  // A constant's bytes, an operator's attributes, or a table.
  const void* payload;
  // As in LoopArguments.
  uint8_t wide_constants = 0;
  // Its value is the same for every element.
  bool is_uniform = false;
  // For compiling it. A cast has no operator.
  DType dtype = {}, operand_dtype = {};
  const detail::Operator* op = nullptr;
};

struct Region;

// The program must outlive it.
struct Pipeline {
  // `elements` is how many it will compute, by which a table may come to pay for itself.
  Pipeline(const plan::Program& program, int64_t elements);

  detail::SmallVector<Stage, 8> stages;
  int64_t block_length;
  int64_t working_bytes = 0;
  // How many stages go over a block.
  int passes = 0;
  // The work for one element, in bytes moved, with a costly function counted as 16 moves.
  int64_t cost = 0;
  // Whether a stage's buffer may be another's too.
  bool shares_buffers = false;
  // Whether it will run many times, and where the runs of its like are counted.
  bool repeats = false;
  mutable Region* region = nullptr;

 private:
  void take_shortcuts(std::span<const plan::Step> steps, int64_t elements);
  void drop_unused_stages();
  void assign_buffers();

  std::vector<std::shared_ptr<const Table>> tables_;
};

// The program's prepared pipeline if it has one, and otherwise one that is made in `fresh`.
const Pipeline& pipeline_of(const plan::Program& program, int64_t elements,
                            std::optional<Pipeline>& fresh);

}  // namespace argand::cpu
