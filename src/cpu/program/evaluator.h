// Runs a program's steps over one block of elements at a time.
#pragma once

#include "core/allocator.h"
#include "cpu/compiled/pieces.h"
#include "plan/axes.h"

namespace argand::cpu {

// A rectangle of the iteration space, or a stack of small ones. The strides are those of `row`,
// `column` and `layer`.
struct Block {
  plan::Offsets offsets;
  const plan::Axis& row;
  const plan::Axis& column;
  int64_t rows;
  int64_t columns;
  const plan::Axis* layer = nullptr;
  int64_t layers = 1;

  int64_t count() const { return layers * rows * columns; }
  bool is_dense(int stream, int64_t itemsize) const {
    return (columns == 1 || column.strides[stream] == itemsize) &&
           (rows == 1 || row.strides[stream] == columns * itemsize) &&
           (layers == 1 || layer->strides[stream] == rows * columns * itemsize);
  }
  bool is_uniform(int stream) const { return is_dense(stream, 0); }

  // Between a stream's memory and dense values. With a `step` of 0, one value stands for all.
  void read(int stream, const char* from, char* values, int64_t size) const;
  void write(int stream, char* to, const void* values, int64_t size, int64_t step) const;
};

// Runs a loop on any number of elements, given their sizes in each operand and in the result.
void run_loop(Loop loop, const LoopArguments& arguments, int64_t count, const int64_t* in_sizes,
              int64_t out_size);

// One for each thread.
class Evaluator {
 public:
  Evaluator(const Pipeline& pipeline, std::span<const Tensor> inputs,
            const CompiledPipeline* compiled = nullptr);

  // Gives the block's results, densely. They are at `destination` if that is not null. A block
  // has at most block_length() elements, unless it needs no buffer: the program is_one_pass(),
  // every input is dense or uniform, and there is a destination.
  const void* evaluate(const Block& block, void* destination);
  // The same, row by row: each row is such a block.
  void evaluate_rows(const Block& block, char* destination, int64_t destination_stride);
  // From now on, the offsets of this input count from here.
  void redirect(int input, char* origin) { origins_[input] = origin; }
  int64_t block_length() const { return pipeline_.block_length; }
  bool is_one_pass() const { return pipeline_.passes <= 1; }
  // From now on, writes to aligned destinations bypass the caches.
  void stream_results() { streams_ = true; }
  // For consecutive whole blocks from this address on. A program of several passes touches memory
  // in only a few of them, so before each it asks for a share of a later block.
  void fetch_ahead(const void* from, int64_t block_bytes);

 private:
  struct Ahead {
    const char* next;
    int64_t share;
    int64_t block_bytes;
  };

  struct Register {
    char* buffer;
    const void* data;
    // Only the first max_lanes elements exist, and all are equal.
    bool uniform;
    // For a load whose rows are all the same: the row that its buffer repeats, and how often.
    const char* row = nullptr;
    int64_t rows = 0;
    int64_t columns = 0;
  };

  void fetch_share();
  char* place_of(const Stage& stage, const Block& block) const {
    return origins_[stage.input] + block.offsets[stage.stream];
  }
  void load(const Stage& stage, Register& target, const Block& block) const;
  void store(const Stage& stage, const Block& block) const;
  void run(const Stage& stage, Register& target, int64_t count, void* destination);
  void run_stage(size_t number, const Block& block, void* destination);
  void run_piece(const Piece& piece, const Block& block, void* destination);

  const Pipeline& pipeline_;
  const CompiledPipeline* compiled_;
  bool shares_buffers_;
  std::span<const Stage> stages_;
  detail::SmallVector<char*, plan::max_streams> origins_;
  detail::SmallVector<Register, 16> registers_;
  detail::SmallVector<Ahead, plan::max_streams> ahead_;
  int shares_ = 0;
  bool streams_ = false;
  int lanes_;
  std::optional<detail::Scratch> heap_buffers_;
  alignas(64) char stack_buffers_[32768];
};

}  // namespace argand::cpu
