// Cuts a pointwise program's output into blocks, and shares them among threads.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/compiled/regions.h"
#include "cpu/copy.h"
#include "cpu/program/evaluator.h"

namespace argand::cpu {

using plan::output_stream;

namespace {

constexpr int64_t beyond_near_caches = 1 << 16;
// A streamed row ends by waiting for its writes, which a shorter one does not repay.
constexpr int64_t streamed_row_bytes = 16384;
// Enough elements to pay for a call of their own.
constexpr int64_t long_row = 128;

// Elements that make a piece of work worth handing to another thread.
int64_t grain_of(const Pipeline& pipeline) {
  const int64_t cost =
      pipeline.passes == 1 && pipeline.stages.back().loop == look_up ? 16 : pipeline.cost;
  const int64_t least = pipeline.stages.size() > 64 ? pipeline.block_length : block_elements;
  return std::max(least, 1024 / std::max<int64_t>(cost, 1) * block_elements);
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
bool should_stream(std::span<const Tensor> inputs, const Tensor& out) {
  int64_t bytes = out.size() * itemsize(out.dtype());
  for (const Tensor& input : inputs) {
    if (input.raw_data() == out.raw_data()) return false;
    bytes += input.size() * itemsize(input.dtype());
  }
  return outgrows_cache(bytes);
}

// Whether each row can go straight from the inputs to the output, and is long enough to be worth
// it.
bool has_direct_rows(const plan::Tiling& tiling, const plan::Program& program, const Tensor& out) {
  // A row with a tail takes two calls.
  int64_t shortest = tiling.column.size % max_lanes == 0 ? long_row : 3 * long_row / 2;
  for (size_t i = 0; i < program.layouts().size(); ++i) {
    const int64_t stride = tiling.column.strides[i];
    if (stride != 0 && stride != itemsize(program.layouts()[i].dtype())) return false;
    // The other way would spread each row's one element out, in a pass of its own.
    if (stride == 0 && tiling.row.strides[i] != 0) shortest = long_row / 2;
  }
  return tiling.column.size >= shortest &&
         tiling.column.strides[output_stream] == itemsize(out.dtype());
}

void fetch_ahead(Evaluator& evaluator, std::span<const Tensor> inputs, const Tensor& out,
                 int64_t begin) {
  // The later blocks of so many would push the present ones out of the L1 cache.
  if (inputs.size() > plan::max_inputs) return;
  const auto add = [&](const Tensor& x) {
    const int64_t size = itemsize(x.dtype());
    if (x.size() > 1)
      evaluator.fetch_ahead(static_cast<char*>(x.raw_data()) + begin * size,
                            evaluator.block_length() * size);
  };
  std::ranges::for_each(inputs, add);
  add(out);
}

void run_flat(Evaluator& evaluator, const plan::Axis& axis, const Tensor& out, int64_t begin,
              int64_t end) {
  const int64_t length = evaluator.is_one_pass() ? end - begin : evaluator.block_length();
  for (int64_t first = begin; first < end; first += length) {
    Block block{{}, axis, axis, 1, std::min(length, end - first)};
    for (int stream = 0; first > 0 && stream < plan::max_inputs; ++stream)
      block.offsets[stream] = first * axis.strides[stream];
    evaluator.evaluate(block, static_cast<char*>(out.raw_data()) + first * itemsize(out.dtype()));
  }
}

// Copies the inputs that lie across a large block into rows. Both sides then move in long runs,
// which blocks small enough for the L1 cache would not allow.
class Turner {
 public:
  Turner(const plan::Tiling& tiling, std::span<const Tensor> inputs)
      : tiling_(tiling), inputs_(inputs), row_(tiling.row), column_(tiling.column) {
    int64_t bytes = 0;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const int64_t size = itemsize(inputs[i].dtype());
      if (row_.strides[i] == 0 || std::abs(row_.strides[i]) >= std::abs(column_.strides[i]))
        continue;
      column_.strides[i] = size;
      // The spare line keeps the rows in different cache sets.
      row_.strides[i] = tiling.columns * size + 64;
      places_.push_back({i, std::exchange(bytes, bytes + tiling.rows * row_.strides[i])});
    }
    memory_.emplace(bytes);
  }

  Block turn(const Block& block, Evaluator& evaluator) {
    Block turned{block.offsets, row_, column_, block.rows, block.columns};
    for (const auto [stream, start] : places_) {
      char* to = memory_->as<char>() + start;
      copy_block(to, {row_.strides[stream], column_.strides[stream]},
                 static_cast<const char*>(inputs_[stream].raw_data()) + block.offsets[stream],
                 {tiling_.row.strides[stream], tiling_.column.strides[stream]}, block.rows,
                 block.columns, column_.strides[stream]);
      evaluator.redirect(stream, to);
      turned.offsets[stream] = 0;
    }
    return turned;
  }

 private:
  struct Place {
    int stream;
    int64_t start;
  };

  const plan::Tiling& tiling_;
  std::span<const Tensor> inputs_;
  plan::Axis row_, column_;
  detail::SmallVector<Place, plan::max_inputs> places_;
  std::optional<detail::Scratch> memory_;
};

// Calls visit(block) on stacks of whole rectangles, which alone would be too small to pay for a
// call.
template <class Visit> void for_each_stack(const plan::Tiling& tiling, const plan::Axis& layer,
                                           int64_t layers, int64_t begin, int64_t end,
                                           const Visit& visit) {
  const int64_t stacks = (layer.size + layers - 1) / layers;
  for (int64_t number = begin; number < end; ++number) {
    const int64_t first = number % stacks * layers;
    Block block{{},
                tiling.row,
                tiling.column,
                tiling.rows,
                tiling.columns,
                &layer,
                std::min(layers, layer.size - first)};
    for (int stream = 0; stream < plan::max_streams; ++stream)
      block.offsets[stream] = first * layer.strides[stream];
    tiling.outer.advance(block.offsets, number / stacks);
    visit(block);
  }
}

// Calls visit(block) on the blocks with these numbers.
template <class Visit>
void for_each_block(const plan::Tiling& tiling, int64_t begin, int64_t end, const Visit& visit) {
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
    visit(block);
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
  std::optional<Pipeline> fresh;
  const Pipeline& pipeline = pipeline_of(program, out.size(), fresh);
  const CompiledPipeline* compiled = compiled_form(pipeline, out.size());
  const int64_t grain = out.size() <= block_elements ? block_elements : grain_of(pipeline);
  if (const auto axis = flat_axis(program.layouts(), out)) {
    return detail::parallel_for(out.size(), grain, [&](int64_t begin, int64_t end) {
      Evaluator evaluator(pipeline, program.inputs(), compiled);
      if (evaluator.is_one_pass() && should_stream(program.inputs(), out))
        evaluator.stream_results();
      if (!compiled && !evaluator.is_one_pass() && out.size() >= beyond_near_caches)
        fetch_ahead(evaluator, program.inputs(), out, begin);
      run_flat(evaluator, *axis, out, begin, end);
    });
  }
  plan::Tiling tiling = plan::tile_pointwise(program.layouts(), out, pipeline.block_length);
  const int64_t size = itemsize(out.dtype()), out_row = tiling.row.strides[output_stream];
  const bool copies = program.steps().size() == 1 && program.steps()[0].kind == plan::Step::load &&
                      program.inputs().size() == 1 && !tiling.transposes;
  const bool direct_rows =
      copies || (pipeline.passes <= 1 && has_direct_rows(tiling, program, out));
  const bool turns = tiling.transposes && tiling.column.size >= long_row &&
                     tiling.column.strides[output_stream] == size && !program.has_stores() &&
                     program.inputs().size() <= plan::max_inputs;
  if (direct_rows) {
    // They need no buffer, so their blocks need not fit one.
    constexpr int64_t large_block = 32 * block_elements;
    tiling.columns = std::min(tiling.column.size, large_block);
    tiling.rows = std::min(tiling.row.size, large_block / tiling.columns);
  } else if (turns) {
    // Runs of 512 bytes down the rows, and 128 KiB in all.
    int64_t widest = size;
    for (const Tensor& x : program.inputs()) widest = std::max(widest, itemsize(x.dtype()));
    tiling.rows = std::min(tiling.row.size, 512 / widest);
    tiling.columns = std::min<int64_t>(tiling.column.size, 256);
  }
  const int64_t area = tiling.rows * tiling.columns;
  const bool stacks = !direct_rows && !turns && area == tiling.row.size * tiling.column.size &&
                      2 * area <= pipeline.block_length;
  const plan::Axis layer = stacks ? tiling.outer.take_last() : plan::Axis();
  const int64_t layers = stacks ? plan::whole_vectors_of(pipeline.block_length / area) : 1;
  const int64_t blocks = tiling.outer.count() * tiling.row_blocks() * tiling.column_blocks() *
                         ((layer.size + layers - 1) / layers);
  const int64_t block_grain = std::max<int64_t>(1, grain / (layers * area));
  detail::parallel_for(blocks, block_grain, [&](int64_t begin, int64_t end) {
    Evaluator evaluator(pipeline, program.inputs(), compiled);
    const bool streams = direct_rows && tiling.columns * size >= streamed_row_bytes &&
                         should_stream(program.inputs(), out);
    if (streams) evaluator.stream_results();
    std::optional<Turner> turner;
    if (turns) turner.emplace(tiling, program.inputs());
    const auto visit = [&](const Block& block) {
      char* target = static_cast<char*>(out.raw_data()) + block.offsets[output_stream];
      if (turner) {
        evaluator.evaluate_rows(turner->turn(block, evaluator), target, out_row);
      } else if (copies) {
        copy_block(target, {out_row, tiling.column.strides[output_stream]},
                   static_cast<const char*>(program.inputs()[0].raw_data()) + block.offsets[0],
                   {tiling.row.strides[0], tiling.column.strides[0]}, block.rows, block.columns,
                   size, streams);
      } else if (direct_rows) {
        evaluator.evaluate_rows(block, target, out_row);
      } else if (block.is_dense(output_stream, size)) {
        evaluator.evaluate(block, target);
      } else {
        block.write(output_stream, target, evaluator.evaluate(block, nullptr), size, size);
      }
    };
    stacks ? for_each_stack(tiling, layer, layers, begin, end, visit)
           : for_each_block(tiling, begin, end, visit);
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
