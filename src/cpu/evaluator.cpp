#include "cpu/evaluator.h"

#include <bit>

#include "cpu/copy.h"

namespace argand::cpu {

using plan::Step;

namespace {

constexpr int64_t largest_item = 16;

void look_up(const LoopArguments& arguments, int64_t count) {
  const auto* table = static_cast<const uint16_t*>(arguments.attributes);
  const auto* in = static_cast<const uint16_t*>(arguments.in[0]);
  auto* out = static_cast<uint16_t*>(arguments.out);
  // Loads set the pace, so four keys take one, and the results meet in a vector register.
  static_assert(std::endian::native == std::endian::little);
  using Four = uint16_t __attribute__((vector_size(8)));
  for (int64_t i = 0; i < count; i += 4) {
    uint64_t keys = 0;
    std::memcpy(&keys, in + i, sizeof keys);
    Four found = {};
    found[0] = table[uint16_t(keys)];
    found[1] = table[uint32_t(keys) >> 16];
    found[2] = table[uint16_t(keys >> 32)];
    found[3] = table[keys >> 48];
    std::memcpy(out + i, &found, sizeof found);
  }
}

// Repeating the last element keeps the spare lanes off a function's slow path.
void pad(void* to, const void* from, int64_t count, int64_t padded, int64_t itemsize) {
  visit_item_size(itemsize, [&]<class T>() {
    for (int64_t i = 0; i < padded; ++i)
      static_cast<T*>(to)[i] = static_cast<const T*>(from)[std::min(i, count - 1)];
  });
}

}  // namespace

int64_t block_length(const plan::Program& program) {
  int64_t widest = 1;
  for (const Step& step : program.steps()) widest = std::max(widest, itemsize(step.dtype));
  const int64_t fitting = 16384 / (widest * std::ssize(program.steps()));
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(fitting), block_elements, 4 * block_elements);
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

Evaluator::Evaluator(const plan::Program& program, const uint16_t* table)
    : table_(table),
      steps_(program.steps()),
      lanes_(ARGAND_ACTIVE(lane_count)()),
      length_(cpu::block_length(program)) {
  for (int i = 0; i < std::ssize(program.inputs()); ++i)
    redirect(i, program.inputs()[i].raw_data());
  const Loop shortcut = take_shortcut();
  for (const Step& step : steps_) {
    Loop loop = step.operand_count > 0 ? shortcut : nullptr;
    if (!loop && step.kind == Step::apply) loop = pointwise_loop(step.op->id, step.operand_dtype);
    if (!loop && step.kind == Step::cast)
      loop = ARGAND_ACTIVE(cast_loop)(steps_[step.operands[0]].dtype, step.dtype);
    passes_ += loop != nullptr;
    registers_.push_back({loop, nullptr, nullptr, false});
  }
  assign_buffers();
}

// One operator between 16-bit loads and a 16-bit store may have one loop that does it all.
Loop Evaluator::take_shortcut() {
  const Step& last = steps_.back();
  if (last.kind != Step::cast || itemsize(last.dtype) != 2) return nullptr;
  Step step = steps_[last.operands[0]];
  if (step.kind != Step::apply) return nullptr;
  const Loop loop = table_ ? look_up : pointwise_loop(step.op->id, last.dtype);
  if (!loop || step.dtype != step.operand_dtype) return nullptr;
  for (int16_t k = 0; k < step.operand_count; ++k) {
    const Step* source = &steps_[std::exchange(step.operands[k], k)];
    // Casts between floats that are at least as wide change nothing.
    while (source->kind == Step::cast && is_floating_point(source->dtype))
      source = &steps_[source->operands[0]];
    if (source->kind != Step::load || source->dtype != last.dtype) return nullptr;
    short_steps_[k] = *source;
  }
  step.dtype = last.dtype;
  short_steps_[step.operand_count] = step;
  steps_ = {short_steps_, size_t{step.operand_count} + 1};
  return loop;
}

void Evaluator::assign_buffers() {
  int64_t widest = 1;
  int64_t constants = 0;
  for (const Step& step : steps_) {
    widest = std::max(widest, itemsize(step.dtype));
    constants += step.kind == Step::constant;
  }
  const int64_t buffer_bytes = length_ * widest;
  const int64_t constant_bytes = max_lanes * widest;
  const int64_t most = (std::ssize(steps_) - constants) * buffer_bytes + constants * constant_bytes;
  const bool roomy = most <= std::ssize(stack_buffers_) / 2;
  shares_buffers_ = !roomy;
  char* next =
      most <= std::ssize(stack_buffers_) ? stack_buffers_ : heap_buffers_.emplace(most).as<char>();

  // A long program reuses the buffers of finished values, and so stays in the L1 cache.
  detail::SmallVector<size_t, 32> last_use(roomy ? 0 : steps_.size(), 0);
  for (size_t i = 0; i < last_use.size(); ++i) {
    for (int k = 0; k < steps_[i].operand_count; ++k) last_use[steps_[i].operands[k]] = i;
  }
  detail::SmallVector<char*, 8> unused;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    Register& target = registers_[i];
    if (step.kind == Step::constant) {
      target = {nullptr, next, next, true};
      fill(next, step.payload, max_lanes, itemsize(step.dtype));
      next += constant_bytes;
    } else if (unused.empty()) {
      target.buffer = std::exchange(next, next + buffer_bytes);
    } else {
      target.buffer = unused.back();
      unused.pop_back();
    }
    for (int k = 0; !roomy && k < step.operand_count; ++k) {
      const int operand = step.operands[k];
      if (last_use[operand] != i || steps_[operand].kind == Step::constant) continue;
      unused.push_back(registers_[operand].buffer);
      last_use[operand] = 0;
    }
  }
}

void Evaluator::load(const Step& step, Register& target, const Block& block) const {
  const int stream = step.operands[0];
  const int64_t size = itemsize(step.dtype);
  const char* origin = origins_[stream] + block.offsets[stream];
  target.uniform = block.is_uniform(stream);
  target.data = target.buffer;
  const bool repeats = block.row.strides[stream] == 0 && !shares_buffers_;
  if (std::exchange(target.row, nullptr) == origin && repeats && !target.uniform &&
      block.columns == target.columns && block.rows <= target.rows) {
    target.row = origin;
  } else if (target.uniform) {
    fill(target.buffer, origin, max_lanes, size);
  } else if (block.is_dense(stream, size)) {
    target.data = origin;
  } else {
    copy_block(target.buffer, {block.columns * size, size}, origin,
               {block.row.strides[stream], block.column.strides[stream]}, block.rows, block.columns,
               size);
    if (repeats)
      target = {nullptr, target.buffer, target.buffer, false, origin, block.rows, block.columns};
  }
}

void Evaluator::run(const Step& step, Register& target, int64_t count, void* destination) {
  LoopArguments arguments{
      target.buffer, {}, {}, table_ ? static_cast<const void*>(table_) : step.payload};
  bool buffered = destination == nullptr;
  target.uniform = true;
  for (int k = 0; k < step.operand_count; ++k) {
    const Register& operand = registers_[step.operands[k]];
    arguments.in[k] = operand.data;
    arguments.advance[k] = operand.uniform ? 0 : 1;
    target.uniform &= operand.uniform;
    buffered &= operand.data == operand.buffer;
  }
  arguments.cached = buffered || !ahead_.empty();
  if (destination && !target.uniform) {
    arguments.out = destination;
    arguments.streams = streams_ && reinterpret_cast<uintptr_t>(destination) % 64 == 0;
  }
  target.data = arguments.out;
  if (target.uniform) {
    target.loop(arguments, lanes_);
    return fill(target.buffer, target.buffer, max_lanes, itemsize(step.dtype));
  }

  if ((count & (lanes_ - 1)) == 0) return target.loop(arguments, count);
  int64_t sizes[plan::max_operands] = {};
  for (int k = 0; k < step.operand_count; ++k) sizes[k] = itemsize(steps_[step.operands[k]].dtype);
  run_loop(target.loop, arguments, count, sizes, itemsize(step.dtype));
}

void Evaluator::fetch_ahead(const void* from, int64_t block_bytes) {
  constexpr int64_t line = 64;
  const int64_t share = (block_bytes + passes_ * line - 1) / (passes_ * line) * line;
  ahead_.push_back({static_cast<const char*>(from) + 2 * block_bytes, share, block_bytes});
}

void Evaluator::fetch_share() {
  for (Ahead& stream : ahead_) {
    const int64_t bytes = std::min(stream.share, stream.block_bytes - shares_ * stream.share);
    for (int64_t done = 0; done < bytes; done += 64, stream.next += 64)
      __builtin_prefetch(stream.next);
  }
  if (++shares_ == passes_) shares_ = 0;
}

const void* Evaluator::evaluate(const Block& block, void* destination) {
  const int64_t count = block.rows * block.columns;
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].kind == Step::load) {
      load(steps_[i], registers_[i], block);
    } else if (steps_[i].kind != Step::constant) {
      if (!ahead_.empty()) fetch_share();
      run(steps_[i], registers_[i], count, i + 1 == steps_.size() ? destination : nullptr);
    }
  }
  const Register& result = registers_.back();
  const int64_t size = itemsize(steps_.back().dtype);
  if (result.uniform) {
    // A constant is the last step only if it is the only one, so its buffer can grow.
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
  const Step& last = steps_.back();
  // Where the first row was one call of a loop on the inputs' own memory, so are the others.
  bool plain = passes_ == 1 && !registers_.back().uniform;
  LoopArguments arguments{
      destination, {}, {}, table_ ? static_cast<const void*>(table_) : last.payload};
  // Where each operand lies in the current row, and the step to the next.
  const char* places[plan::max_operands] = {};
  int64_t strides[plan::max_operands] = {}, sizes[plan::max_operands] = {};
  // Where rows follow one another, a tail can run on into the next row, and needs no second call.
  bool runs_on = !streams_ && destination_stride == block.columns * itemsize(last.dtype);
  for (int k = 0; plain && k < last.operand_count; ++k) {
    const Step& source = steps_[last.operands[k]];
    const Register& operand = registers_[last.operands[k]];
    arguments.in[k] = operand.data;
    arguments.advance[k] = operand.uniform ? 0 : 1;
    sizes[k] = itemsize(source.dtype);
    if (source.kind != Step::load) continue;
    const int stream = source.operands[0];
    places[k] = origins_[stream] + block.offsets[stream];
    strides[k] = block.row.strides[stream];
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
      registers_.back().loop(arguments, (block.columns + lanes_ - 1) & -lanes_);
    } else {
      run_loop(registers_.back().loop, arguments, block.columns, sizes, itemsize(last.dtype));
    }
  }
}

}  // namespace argand::cpu
