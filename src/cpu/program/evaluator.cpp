#include "cpu/program/evaluator.h"

#include "cpu/copy.h"
#include "cpu/moves.h"

namespace argand::cpu {

using plan::Step;

namespace {

constexpr int64_t largest_item = 16;

// Repeating the last element keeps the spare lanes off a function's slow path.
void pad(void* to, const void* from, int64_t count, int64_t padded, int64_t itemsize) {
  visit_item_size(itemsize, [&]<class T>() {
    for (int64_t i = 0; i < padded; ++i)
      static_cast<T*>(to)[i] = static_cast<const T*>(from)[std::min(i, count - 1)];
  });
}

}  // namespace

void Block::read(int stream, const char* from, char* values, int64_t size) const {
  const BlockStrides strides{row.strides[stream], column.strides[stream]};
  if (layers == 1)
    return copy_block(values, {columns * size, size}, from, strides, rows, columns, size);
  ARGAND_ACTIVE(copy_kernel)(size)(
      {reinterpret_cast<const std::byte*>(from), layer->strides[stream], strides.row,
       strides.column},
      {reinterpret_cast<std::byte*>(values), rows * columns * size, columns * size, size},
      {layers, rows, columns});
}

void Block::write(int stream, char* to, const void* values, int64_t size, int64_t step) const {
  if (is_dense(stream, size)) return copy_block(to, {0, size}, values, {0, step}, 1, count(), size);
  for (int64_t n = 0; n < layers; ++n) {
    copy_block(n == 0 ? to : to + n * layer->strides[stream],
               {row.strides[stream], column.strides[stream]},
               static_cast<const char*>(values) + n * rows * columns * step, {columns * step, step},
               rows, columns, size);
  }
}

void run_loop(Loop loop, const LoopArguments& arguments, int64_t count, const int64_t* in_sizes,
              int64_t out_size) {
  static const int64_t lanes = ARGAND_ACTIVE(lane_count)();
  const int64_t whole = count & -lanes;
  if (whole > 0) loop(arguments, whole);
  if (whole == count) return;
  // The tail takes the same loop, so an element's result never depends on its place. Where the
  // inputs are intact, it is one more vector that overlaps the last. Otherwise it is copied.
  LoopArguments last = arguments;
  last.streams = false;
  if (whole > 0 && std::ranges::find(arguments.in, arguments.out) == std::end(arguments.in)) {
    last.out = static_cast<char*>(last.out) + (count - lanes) * out_size;
    for (int k = 0; k < plan::max_operands; ++k)
      last.in[k] =
          static_cast<const char*>(last.in[k]) + last.advance[k] * (count - lanes) * in_sizes[k];
    return loop(last, lanes);
  }
  alignas(64) char padded[plan::max_operands + 1][max_lanes * largest_item];
  for (int k = 0; k < plan::max_operands; ++k) {
    if (last.advance[k] == 0) continue;
    pad(padded[k], static_cast<const char*>(last.in[k]) + whole * in_sizes[k], count - whole, lanes,
        in_sizes[k]);
    last.in[k] = padded[k];
  }
  last.out = padded[plan::max_operands];
  loop(last, lanes);
  std::memcpy(static_cast<char*>(arguments.out) + whole * out_size, last.out,
              (count - whole) * out_size);
}

Evaluator::Evaluator(const Pipeline& pipeline, std::span<const Tensor> inputs,
                     const CompiledPipeline* compiled)
    : pipeline_(pipeline),
      compiled_(compiled),
      shares_buffers_(compiled ? compiled->shares_buffers : pipeline.shares_buffers),
      stages_(pipeline.stages),
      lanes_(ARGAND_ACTIVE(lane_count)()) {
  for (const Tensor& input : inputs) origins_.push_back(static_cast<char*>(input.raw_data()));
  const int64_t bytes = compiled ? compiled->working_bytes : pipeline.working_bytes;
  char* memory = bytes <= std::ssize(stack_buffers_) ? stack_buffers_
                                                     : heap_buffers_.emplace(bytes).as<char>();
  for (const Stage& stage : stages_) {
    char* buffer = memory + (compiled ? compiled->buffers[registers_.size()] : stage.buffer);
    registers_.push_back({buffer, buffer, stage.kind == Step::constant});
    if (stage.kind == Step::constant) fill(buffer, stage.payload, max_lanes, stage.size);
  }
}

void Evaluator::store(const Stage& stage, const Block& block) const {
  const Register& value = registers_[stage.operands[0]];
  char* place = place_of(stage, block);
  if (value.data != place)
    block.write(stage.stream, place, value.data, stage.size, value.uniform ? 0 : stage.size);
}

void Evaluator::load(const Stage& stage, Register& target, const Block& block) const {
  const int stream = stage.stream;
  const int64_t size = stage.size;
  const char* origin = place_of(stage, block);
  target.uniform = block.is_uniform(stream);
  target.data = target.buffer;
  const bool repeats = block.row.strides[stream] == 0 && block.layers == 1 && !shares_buffers_;
  if (std::exchange(target.row, nullptr) == origin && repeats && !target.uniform &&
      block.columns == target.columns && block.rows <= target.rows) {
    target.row = origin;
  } else if (target.uniform) {
    fill(target.buffer, origin, max_lanes, size);
  } else if (block.is_dense(stream, size)) {
    target.data = origin;
  } else {
    block.read(stream, origin, target.buffer, size);
    if (repeats) target = {target.buffer, target.buffer, false, origin, block.rows, block.columns};
  }
}

void Evaluator::run(const Stage& stage, Register& target, int64_t count, void* destination) {
  LoopArguments arguments{target.buffer, {}, {}, stage.payload};
  arguments.wide_constants = stage.wide_constants;
  bool buffered = destination == nullptr;
  target.uniform = true;
  for (int k = 0; k < stage.operand_count; ++k) {
    const Register& operand = registers_[stage.operands[k]];
    arguments.in[k] = operand.data;
    arguments.advance[k] = operand.uniform ? 0 : 1;
    target.uniform &= operand.uniform;
    buffered &= operand.data == operand.buffer;
  }
  if (!stage.loop) {
    target.data = arguments.in[0];
    return;
  }
  arguments.cached = buffered || !ahead_.empty();
  if (destination && !target.uniform) {
    arguments.out = destination;
    arguments.streams = streams_ && reinterpret_cast<uintptr_t>(destination) % 64 == 0;
  }
  target.data = arguments.out;
  if (target.uniform) {
    stage.loop(arguments, lanes_);
    return fill(target.buffer, target.buffer, max_lanes, stage.size);
  }

  if ((count & (lanes_ - 1)) == 0) return stage.loop(arguments, count);
  int64_t sizes[plan::max_operands] = {};
  for (int k = 0; k < stage.operand_count; ++k) sizes[k] = stages_[stage.operands[k]].size;
  run_loop(stage.loop, arguments, count, sizes, stage.size);
}

void Evaluator::fetch_ahead(const void* from, int64_t block_bytes) {
  constexpr int64_t line = 64;
  const int64_t share =
      (block_bytes + pipeline_.passes * line - 1) / (pipeline_.passes * line) * line;
  ahead_.push_back({static_cast<const char*>(from) + 2 * block_bytes, share, block_bytes});
}

void Evaluator::fetch_share() {
  for (Ahead& stream : ahead_) {
    const int64_t bytes = std::min(stream.share, stream.block_bytes - shares_ * stream.share);
    for (int64_t done = 0; done < bytes; done += 64, stream.next += 64)
      __builtin_prefetch(stream.next);
  }
  if (++shares_ == pipeline_.passes) shares_ = 0;
}

void Evaluator::run_stage(size_t number, const Block& block, void* destination) {
  const Stage& stage = stages_[number];
  const int64_t count = block.count();
  if (stage.kind == Step::load) load(stage, registers_[number], block);
  if (stage.operand_count == 0) return;
  if (!ahead_.empty()) fetch_share();
  if (stage.kind == Step::store) return store(stage, block);
  if (number + 1 == stages_.size()) return run(stage, registers_[number], count, destination);
  // A value that is stored next is computed in its place.
  const Stage& next = stages_[number + 1];
  const bool in_place = next.kind == Step::store && std::cmp_equal(next.operands[0], number) &&
                        block.is_dense(next.stream, next.size);
  run(stage, registers_[number], count, in_place ? place_of(next, block) : nullptr);
}

// The loop reads all of a vector's inputs before it writes, so it may store in their places.
void Evaluator::run_piece(const Piece& piece, const Block& block, void* destination) {
  const int64_t count = block.count();
  for (const int16_t i : piece.outputs) registers_[i].data = registers_[i].buffer;
  if (destination && piece.outputs.back() + 1 == std::ssize(stages_))
    registers_.back().data = destination;
  for (int i = piece.first; i < piece.end; ++i) {
    const Stage& stage = stages_[i];
    if (stage.kind != Step::store) {
      if (!compiled_->is_member[i]) run_stage(i, block, nullptr);
    } else if (stage.operands[0] >= piece.first && compiled_->is_member[stage.operands[0]] &&
               block.is_dense(stage.stream, stage.size)) {
      registers_[stage.operands[0]].data = place_of(stage, block);
    }
  }
  void* places[most_piece_places];
  void** place = places;
  for (const int16_t i : piece.inputs) {
    Register& input = registers_[i];
    // It is uniform in this block alone, which the loop cannot know.
    if (input.uniform && !stages_[i].is_uniform) {
      fill(input.buffer, input.data, count, stages_[i].size);
      input = {input.buffer, input.buffer, false};
    }
    *place++ = const_cast<void*>(input.data);
  }
  for (const int16_t i : piece.outputs) *place++ = const_cast<void*>(registers_[i].data);
  for (const int16_t i : piece.attributed) *place++ = const_cast<void*>(stages_[i].payload);
  piece.run(stages_, places, count);
  for (int i = piece.first; i < piece.end; ++i) {
    if (stages_[i].kind == Step::store) store(stages_[i], block);
  }
}

const void* Evaluator::evaluate(const Block& block, void* destination) {
  const int64_t count = block.count();
  size_t next = 0;
  for (const Piece& piece : compiled_ ? std::span(compiled_->pieces) : std::span<const Piece>()) {
    for (; std::cmp_less(next, piece.first); ++next) run_stage(next, block, destination);
    run_piece(piece, block, destination);
    next = piece.end;
  }
  for (; next < stages_.size(); ++next) run_stage(next, block, destination);
  const Register& result = registers_.back();
  const int64_t size = stages_.back().size;
  if (result.uniform) {
    void* expanded = destination ? destination : result.buffer;
    fill(expanded, result.data, std::max<int64_t>(count, destination ? 0 : max_lanes), size);
    return expanded;
  }
  if (!destination || destination == result.data) return result.data;
  copy_block(destination, {0, size}, result.data, {0, size}, 1, count, size, streams_);
  return destination;
}

void Evaluator::evaluate_rows(const Block& block, char* destination, int64_t destination_stride) {
  Block row{block.offsets, block.row, block.column, 1, block.columns};
  evaluate(row, destination);
  const Stage& last = stages_.back();
  // Where the first row was one call of a loop on the inputs' own memory, so are the others.
  bool plain = pipeline_.passes == 1 && last.loop && !registers_.back().uniform;
  LoopArguments arguments{destination, {}, {}, last.payload};
  arguments.wide_constants = last.wide_constants;
  // Where each operand lies in the current row, and the step to the next.
  const char* places[plan::max_operands] = {};
  int64_t strides[plan::max_operands] = {}, sizes[plan::max_operands] = {};
  // Where rows follow one another, a tail can run on into the next row, and needs no second call.
  bool runs_on = !streams_ && destination_stride == block.columns * last.size;
  for (int k = 0; plain && k < last.operand_count; ++k) {
    const Stage& source = stages_[last.operands[k]];
    const Register& operand = registers_[last.operands[k]];
    arguments.in[k] = operand.data;
    arguments.advance[k] = operand.uniform ? 0 : 1;
    sizes[k] = source.size;
    if (source.kind != Step::load) continue;
    places[k] = place_of(source, block);
    strides[k] = block.row.strides[source.stream];
    plain = operand.uniform || operand.data == places[k];
    runs_on &=
        operand.uniform || (strides[k] == block.columns * sizes[k] && places[k] != destination);
  }
  for (int64_t number = 1; number < block.rows; ++number) {
    arguments.out = destination + number * destination_stride;
    if (!plain) {
      for (int stream = 0; stream < plan::max_inputs; ++stream)
        row.offsets[stream] += block.row.strides[stream];
      evaluate(row, arguments.out);
      continue;
    }
    for (int k = 0; k < last.operand_count; ++k) {
      if (strides[k] == 0) continue;
      places[k] += strides[k];
      if (arguments.advance[k] != 0) {
        arguments.in[k] = places[k];
        continue;
      }
      // One element a row. Many are spread out at once, since reading one back would wait for
      // every store of the row before.
      constexpr int64_t together = block_elements / max_lanes;
      const int64_t size = sizes[k], turn = (number - 1) % together;
      char* buffer = registers_[last.operands[k]].buffer;
      if (turn == 0) {
        copy_block(buffer, {max_lanes * size, size}, places[k], {strides[k], 0},
                   std::min(together, block.rows - number), max_lanes, size);
      }
      arguments.in[k] = buffer + turn * max_lanes * size;
    }
    arguments.streams = streams_ && reinterpret_cast<uintptr_t>(arguments.out) % 64 == 0;
    if (runs_on && number + 1 < block.rows) {
      last.loop(arguments, (block.columns + lanes_ - 1) & -lanes_);
    } else {
      run_loop(last.loop, arguments, block.columns, sizes, last.size);
    }
  }
}

}  // namespace argand::cpu
