// Cuts a pointwise program's output into blocks, and shares them among threads.
#include <unistd.h>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "cpu/evaluator.h"
#include "cpu/tables.h"

namespace argand::cpu {

using plan::output_stream;

namespace {

constexpr int64_t beyond_near_caches = 1 << 16;

// Elements that make a piece of work worth handing to another thread.
int64_t grain_of(const plan::Program& program, bool tabulated) {
  int64_t cost = 0;
  for (const plan::Step& step : program.steps()) {
    if (step.kind == plan::Step::constant) continue;
    cost += itemsize(step.dtype) * (step.op && step.op->costly ? 16 : 1);
  }
  return std::max<int64_t>(1, 1024 / (tabulated ? 16 : std::max<int64_t>(cost, 1))) *
         block_elements;
}

// The whole program as one axis, if every input is laid out as the output is or is one element.
std::optional<plan::Axis> flat_axis(std::span<const Tensor> inputs, const Tensor& out) {
  if (!out.is_contiguous()) return std::nullopt;
  plan::Axis axis{out.size()};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].size() == 1) continue;
    if (inputs[i].size() != out.size() || !inputs[i].is_contiguous()) return std::nullopt;
    axis.strides[i] = itemsize(inputs[i].dtype());
  }
  return axis;
}

// Whether the pass would push its own output out of the last cache, and does not read it anyway.
bool outgrows_cache(std::span<const Tensor> inputs, const Tensor& out) {
  static const int64_t cache_bytes = [] {
    constexpr int64_t usual = int64_t{32} << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
    // A larger cache is shared among many cores.
    if (const int64_t size = sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) return std::min(size, usual);
#endif
    return usual;
  }();
  int64_t bytes = out.size() * itemsize(out.dtype());
  for (const Tensor& input : inputs) {
    if (input.raw_data() == out.raw_data()) return false;
    bytes += input.size() * itemsize(input.dtype());
  }
  return bytes >= cache_bytes;
}

// Whether each row can go straight from the inputs to the output, and is long enough to be worth
// it.
bool has_direct_rows(const plan::Tiling& tiling, const plan::Program& program, const Tensor& out) {
  const auto is_pass = [](const plan::Step& step) { return step.operand_count > 0; };
  if (tiling.column.size < 128 || std::ranges::count_if(program.steps(), is_pass) > 1) return false;
  for (size_t i = 0; i < program.inputs().size(); ++i) {
    const int64_t stride = tiling.column.strides[i];
    if (stride != 0 && stride != itemsize(program.inputs()[i].dtype())) return false;
  }
  return tiling.column.strides[output_stream] == itemsize(out.dtype());
}

void fetch_ahead(Evaluator& evaluator, std::span<const Tensor> inputs, const Tensor& out,
                 int64_t begin) {
  const auto add = [&](const Tensor& x) {
    const int64_t size = itemsize(x.dtype());
    if (x.size() > 1)
      evaluator.fetch_ahead(static_cast<char*>(x.raw_data()) + begin * size, block_elements * size);
  };
  std::ranges::for_each(inputs, add);
  add(out);
}

void run_flat(Evaluator& evaluator, const plan::Axis& axis, const Tensor& out, int64_t begin,
              int64_t end) {
  const int64_t length = evaluator.is_one_pass() ? end - begin : block_elements;
  for (int64_t first = begin; first < end; first += length) {
    Block block{{}, axis, axis, 1, std::min(length, end - first)};
    for (int stream = 0; first > 0 && stream < plan::max_inputs; ++stream)
      block.offsets[stream] = first * axis.strides[stream];
    evaluator.evaluate(block, static_cast<char*>(out.raw_data()) + first * itemsize(out.dtype()));
  }
}

void run_tiles(Evaluator& evaluator, const plan::Tiling& tiling, bool direct_rows,
               const Tensor& out, int64_t begin, int64_t end) {
  const int64_t size = itemsize(out.dtype());
  const int64_t column_blocks = tiling.column_blocks();
  const int64_t row_blocks = tiling.row_blocks();
  int64_t column = begin % column_blocks * tiling.columns;
  int64_t row = begin / column_blocks % row_blocks * tiling.rows;
  int64_t outer = begin / column_blocks / row_blocks;
  plan::Offsets origin{};
  tiling.outer.advance(origin, outer);
  for (int64_t number = begin; number < end; ++number) {
    Block block{origin, tiling.row, tiling.column, std::min(tiling.rows, tiling.row.size - row),
                std::min(tiling.columns, tiling.column.size - column)};
    for (int stream = 0; stream < plan::max_streams; ++stream) {
      block.offsets[stream] +=
          row * tiling.row.strides[stream] + column * tiling.column.strides[stream];
    }
    char* target = static_cast<char*>(out.raw_data()) + block.offsets[output_stream];
    if (direct_rows) {
      evaluator.evaluate_rows(block, target, tiling.row.strides[output_stream]);
    } else if (block.is_dense(output_stream, size)) {
      evaluator.evaluate(block, target);
    } else {
      copy_block(target, {tiling.row.strides[output_stream], tiling.column.strides[output_stream]},
                 evaluator.evaluate(block, nullptr), {block.columns * size, size}, block.rows,
                 block.columns, size);
    }
    column += tiling.columns;
    if (column < tiling.column.size) continue;
    column = 0;
    row += tiling.rows;
    if (row < tiling.row.size) continue;
    row = 0;
    origin = {};
    tiling.outer.advance(origin, ++outer);
  }
}

}  // namespace

void run_program(const detail::DeviceContext& /*context*/, const plan::Program& program,
                 const Tensor& out) {
  if (out.size() == 0) return;
  const std::shared_ptr<const Table> table = table_for(program, out.size());
  const uint16_t* entries = table ? table->data() : nullptr;
  const int64_t grain =
      out.size() <= block_elements ? block_elements : grain_of(program, table != nullptr);
  if (const auto axis = flat_axis(program.inputs(), out)) {
    return detail::parallel_for(out.size(), grain, [&](int64_t begin, int64_t end) {
      Evaluator evaluator(program, entries);
      if (evaluator.is_one_pass() && outgrows_cache(program.inputs(), out))
        evaluator.stream_results();
      if (!evaluator.is_one_pass() && out.size() >= beyond_near_caches)
        fetch_ahead(evaluator, program.inputs(), out, begin);
      run_flat(evaluator, *axis, out, begin, end);
    });
  }
  plan::Tiling tiling = plan::tile_pointwise(program.inputs(), out, block_elements);
  const bool direct_rows = has_direct_rows(tiling, program, out);
  if (direct_rows) {
    // They need no buffer, so their blocks need not fit one.
    constexpr int64_t large_block = 32 * block_elements;
    tiling.columns = std::min(tiling.column.size, large_block);
    tiling.rows = std::min(tiling.row.size, large_block / tiling.columns);
  }
  const int64_t blocks = tiling.outer.count() * tiling.row_blocks() * tiling.column_blocks();
  detail::parallel_for(blocks, std::max<int64_t>(1, grain / (tiling.rows * tiling.columns)),
                       [&](int64_t begin, int64_t end) {
                         Evaluator evaluator(program, entries);
                         run_tiles(evaluator, tiling, direct_rows, out, begin, end);
                       });
}

Tensor dense(const detail::DeviceContext& context, const Tensor& x, DType dtype) {
  if (x.is_contiguous() && x.dtype() == dtype) return x;
  plan::Program program;
  program.finish(program.input(x), dtype);
  Tensor out = detail::new_tensor(x.shape(), dtype);
  run_program(context, program, out);
  return out;
}

}  // namespace argand::cpu
