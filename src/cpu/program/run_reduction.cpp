// Reduces a program's values along any axes, without storing them.
#include <bit>
#include <numeric>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/compiled/regions.h"
#include "cpu/copy.h"
#include "cpu/program/evaluator.h"
#include "generated/operators.h"

namespace argand::cpu {

using plan::output_stream;

namespace {

// Independent totals that keep the vector units busy.
constexpr int64_t wanted_totals = 128;
constexpr int64_t terms_in_a_row = 128;
constexpr int64_t elements_per_piece = 65536;

// How a loop could read the program's one input in place, if the program does nothing else.
std::optional<Reading> reading_of(std::span<const plan::Step> steps) {
  if (steps[0].kind != plan::Step::load) return std::nullopt;
  const bool squares = steps.back().op == &op::_summed_square;
  const bool drops_nan = steps.back().op == &op::_zero_for_nan;
  for (size_t i = 1; i + (squares || drops_nan ? 1 : 0) < steps.size(); ++i) {
    const DType from = steps[i - 1].dtype, to = steps[i].dtype;
    if (steps[i].kind != plan::Step::cast || !is_floating_point(to) ||
        itemsize(to) <= itemsize(from))
      return std::nullopt;
  }
  if (drops_nan && steps.back().dtype == detail::compute_dtype(steps[0].dtype))
    return Reading::without_nan;
  if (drops_nan) return std::nullopt;
  if (steps.back().dtype == DType::float64) return squares ? Reading::squared : Reading::widened;
  return squares ? std::nullopt : std::optional(Reading::computed);
}

// Reduces one tile at a time; one for each thread.
class TileReducer {
 public:
  TileReducer(const plan::Program& program, const Pipeline& pipeline,
              const CompiledPipeline* compiled, const plan::ReductionPlan& plan,
              plan::Reducer reducer, DType total_dtype)
      : plan_(plan),
        evaluator_(pipeline, program.inputs(), compiled),
        accumulate_((plan.folds ? ARGAND_ACTIVE(fold_loop) : ARGAND_ACTIVE(accumulate_loop))(
            reducer, program.steps().back().dtype)),
        merge_(ARGAND_ACTIVE(accumulate_loop)(reducer, total_dtype)),
        value_size_(itemsize(program.steps().back().dtype)),
        total_size_(itemsize(total_dtype)),
        chunks_(plan.chunks()),
        row_blocks_(plan.row_blocks()),
        column_blocks_(plan.column_blocks()),
        slot_bytes_(evaluator_.block_length() * total_size_),
        slots_((std::bit_width(uint64_t(chunks_)) + 2) * slot_bytes_) {
    plan::identity(reducer, total_dtype).write(total_dtype, identity_);
    const plan::Step& first = program.steps()[0];
    const std::optional<Reading> reading = reading_of(program.steps());
    // Only sums have loops that convert as they read.
    if (!reading || (program.steps().size() > 1 && reducer != plan::Reducer::sum)) return;
    read_ = program.steps().size() == 1
                ? accumulate_
                : ARGAND_ACTIVE(reading_loop)(first.dtype, *reading, plan.folds);
    if (!read_) return;
    stream_ = first.operands[0];
    source_ = static_cast<const char*>(program.inputs()[stream_].raw_data());
    source_size_ = itemsize(first.dtype);
  }

  // Writes the totals of one segment of one tile into `out`.
  void run(int64_t tile, int64_t segment, char* out) {
    const int64_t first_column = column_blocks_ == 1 ? 0 : tile % column_blocks_ * plan_.columns;
    columns_ = std::min(plan_.columns, plan_.column.size - first_column);
    choose_group();
    origin_ = {};
    plan_.kept_outer.advance(origin_, column_blocks_ == 1 ? tile : tile / column_blocks_);
    for (int stream = 0; stream < plan::max_streams; ++stream)
      origin_[stream] += first_column * plan_.column.strides[stream];

    const int64_t first = chunks_ * segment / plan_.segments,
                  last = chunks_ * (segment + 1) / plan_.segments;
    // With few terms, copying the totals would be a good part of the work.
    if (group_ == 1 && last - first == 1 && plan_.column.strides[output_stream] == total_size_)
      return reduce(first, last, out + origin_[output_stream]);
    char* totals = slots_.as<char>();
    reduce(first, last, totals);
    for (int64_t left = group_; left > 1;) {
      const int64_t kept = left > 8 ? 8 : 1;
      merge_(totals, totals + kept * columns_ * total_size_, left / kept - 1, kept * columns_,
             kept * columns_);
      left = kept;
    }
    copy_block(out + origin_[output_stream], {0, plan_.column.strides[output_stream]}, totals,
               {0, total_size_}, 1, columns_, total_size_);
  }

 private:
  // A narrow tile treats a group of rows as one wide row, and folds the group at the end.
  void choose_group() {
    group_ = max_lanes / std::gcd<int64_t>(columns_, max_lanes);
    while (group_ * columns_ < wanted_totals && 16 * group_ <= plan_.rows) group_ *= 2;
    // Rows with gaps between them would have to be copied first, which pays only if they are short.
    const bool has_gaps = source_ && plan_.row.strides[stream_] != columns_ * source_size_;
    // Fewer than eight terms are added in order, whatever the layout.
    if (plan_.folds || plan_.rows < std::max<int64_t>(group_, 8) ||
        group_ * columns_ > evaluator_.block_length() || (has_gaps && columns_ >= 32))
      group_ = 1;
  }

  void reduce(int64_t first, int64_t last, char* totals) {
    const int64_t width = group_ * columns_;
    if (last - first == 1 || (last - first) * plan_.rows <= terms_in_a_row * group_) {
      fill(totals, identity_, width, total_size_);
      for (int64_t chunk = first; chunk < last; ++chunk) take_chunk(chunk, totals);
      return;
    }
    const int64_t middle = (first + last) / 2;
    reduce(first, middle, totals);
    reduce(middle, last, totals + slot_bytes_);
    merge_(totals, totals + slot_bytes_, 1, 0, width);
  }

  void take_chunk(int64_t chunk, char* totals) {
    const int64_t first = chunk == 0 ? 0 : chunk % row_blocks_ * plan_.rows;
    Block block{origin_, plan_.row, plan_.column, std::min(plan_.rows, plan_.row.size - first),
                columns_};
    if (chunk >= row_blocks_) plan_.reduced_outer.advance(block.offsets, chunk / row_blocks_);
    move_down(block, first);
    if (plan_.folds) return fold_chunk(block, totals);
    if (source_ && block.is_dense(stream_, source_size_))
      return take_dense(read_, source_ + block.offsets[stream_], source_size_, block.rows, totals);
    if (source_ && group_ == 1 && plan_.column.strides[stream_] == source_size_) {
      return read_(totals, source_ + block.offsets[stream_], block.rows,
                   plan_.row.strides[stream_] / source_size_, columns_);
    }
    const int64_t rows_together = evaluator_.block_length() / (group_ * columns_) * group_;
    for (int64_t left = block.rows; left > 0; left -= block.rows) {
      block.rows = std::min(left, rows_together);
      const auto* values = static_cast<const char*>(evaluator_.evaluate(block, nullptr));
      take_dense(accumulate_, values, value_size_, block.rows, totals);
      move_down(block, block.rows);
    }
  }

  // Sees the chunk transposed, so that each result's terms lie side by side.
  void fold_chunk(const Block& chunk, char* totals) {
    if (source_ && plan_.row.strides[stream_] == source_size_) {
      return read_(totals, source_ + chunk.offsets[stream_], columns_,
                   plan_.column.strides[stream_] / source_size_, chunk.rows);
    }
    const int64_t length = std::min(chunk.rows, evaluator_.block_length());
    const int64_t together = plan::whole_vectors_of(evaluator_.block_length() / length);
    for (int64_t column = 0; column < columns_; column += together) {
      for (int64_t row = 0; row < chunk.rows; row += length) {
        Block block{chunk.offsets, plan_.column, plan_.row, std::min(together, columns_ - column),
                    std::min(length, chunk.rows - row)};
        for (int stream = 0; stream < plan::max_inputs; ++stream) {
          block.offsets[stream] +=
              column * plan_.column.strides[stream] + row * plan_.row.strides[stream];
        }
        accumulate_(totals + column * total_size_, evaluator_.evaluate(block, nullptr), block.rows,
                    block.columns, block.columns);
      }
    }
  }

  void move_down(Block& block, int64_t rows) const {
    for (int stream = 0; rows > 0 && stream < plan::max_inputs; ++stream)
      block.offsets[stream] += rows * plan_.row.strides[stream];
  }

  void take_dense(AccumulateLoop loop, const char* values, int64_t size, int64_t rows,
                  char* totals) const {
    const int64_t width = group_ * columns_;
    const int64_t groups = rows >> std::countr_zero(uint64_t(group_));
    loop(totals, values, groups, width, width);
    const int64_t rest = rows - groups * group_;
    if (rest > 0) loop(totals, values + groups * width * size, 1, 0, rest * columns_);
  }

  const plan::ReductionPlan& plan_;
  Evaluator evaluator_;
  AccumulateLoop accumulate_;
  AccumulateLoop merge_;
  int64_t value_size_;
  int64_t total_size_;
  int64_t chunks_;
  int64_t row_blocks_;
  int64_t column_blocks_;
  int64_t slot_bytes_;
  // One array of totals for each level of the pairwise tree.
  detail::Scratch slots_;
  alignas(16) char identity_[16] = {};
  // Set where a loop can read the input in place.
  AccumulateLoop read_ = nullptr;
  const char* source_ = nullptr;
  int64_t source_size_ = 0;
  int stream_ = 0;

  plan::Offsets origin_ = {};
  int64_t columns_ = 1;
  int64_t group_ = 1;
};

// Whether each tile is one small rectangle, whose totals lie side by side in the output.
bool has_small_tiles(const plan::ReductionPlan& plan, int64_t block_length, int64_t total_size) {
  return !plan.folds && plan.chunks() == 1 && plan.kept_outer.count() > 1 &&
         plan.column.strides[output_stream] == total_size &&
         2 * plan.row.size * plan.column.size <= block_length;
}

// Evaluates a stack of such tiles at a time.
void reduce_small_tiles(const plan::Program& program, const Pipeline& pipeline,
                        const CompiledPipeline* compiled, plan::ReductionPlan plan,
                        plan::Reducer reducer, const Tensor& out) {
  const plan::Axis layer = plan.kept_outer.take_last();
  const int64_t rows = plan.row.size, columns = plan.column.size;
  const int64_t layers = pipeline.block_length / (rows * columns),
                stacks = (layer.size + layers - 1) / layers;
  const DType dtype = program.steps().back().dtype;
  const AccumulateLoop accumulate = ARGAND_ACTIVE(accumulate_loop)(reducer, dtype);
  complex128 identity{};
  plan::identity(reducer, out.dtype()).write(out.dtype(), &identity);
  fill(out.raw_data(), &identity, out.size(), itemsize(out.dtype()));
  detail::parallel_for(
      plan.kept_outer.count() * stacks, elements_per_piece / pipeline.block_length,
      [&](int64_t begin, int64_t end) {
        Evaluator evaluator(pipeline, program.inputs(), compiled);
        for (int64_t number = begin; number < end; ++number) {
          const int64_t first = number % stacks * layers;
          Block block{{},
                      plan.row,
                      plan.column,
                      rows,
                      columns,
                      &layer,
                      std::min(layers, layer.size - first)};
          for (int stream = 0; stream < plan::max_streams; ++stream)
            block.offsets[stream] = first * layer.strides[stream];
          plan.kept_outer.advance(block.offsets, number / stacks);
          const auto* values = static_cast<const char*>(evaluator.evaluate(block, nullptr));
          char* totals = static_cast<char*>(out.raw_data()) + block.offsets[output_stream];
          for (int64_t n = 0; n < block.layers; ++n)
            accumulate(totals + n * layer.strides[output_stream],
                       values + n * rows * columns * itemsize(dtype), rows, columns, columns);
        }
      });
}

}  // namespace

void run_reduction(const detail::DeviceContext& /*context*/, const plan::Program& program,
                   const plan::Reduction& reduction, const Tensor& out) {
  const int64_t size = itemsize(out.dtype());
  std::optional<Pipeline> fresh;
  const Pipeline& pipeline = pipeline_of(program, detail::element_count(program.shape()), fresh);
  const plan::ReductionPlan plan =
      plan::plan_reduction(program, reduction.axes, size, pipeline.block_length);
  const CompiledPipeline* compiled =
      reading_of(program.steps()) ? nullptr
                                  : compiled_form(pipeline, detail::element_count(program.shape()));
  if (has_small_tiles(plan, pipeline.block_length, size))
    return reduce_small_tiles(program, pipeline, compiled, plan, reduction.reducer, out);
  const int64_t out_bytes = out.size() * size;
  std::optional<detail::Scratch> later_segments;
  if (plan.segments > 1) later_segments.emplace((plan.segments - 1) * out_bytes);

  const int64_t tasks = plan.tiles() * plan.segments;
  const int64_t per_task = std::max<int64_t>(64, detail::element_count(program.shape()) / tasks);
  detail::parallel_for(
      tasks, std::max<int64_t>(1, elements_per_piece / per_task), [&](int64_t begin, int64_t end) {
        TileReducer reducer(program, pipeline, compiled, plan, reduction.reducer, out.dtype());
        for (int64_t task = begin; task < end; ++task) {
          const int64_t segment = plan.segments == 1 ? 0 : task % plan.segments;
          reducer.run(plan.segments == 1 ? task : task / plan.segments, segment,
                      segment == 0 ? static_cast<char*>(out.raw_data())
                                   : later_segments->as<char>() + (segment - 1) * out_bytes);
        }
      });
  if (later_segments) {
    ARGAND_ACTIVE(accumulate_loop)(reduction.reducer, out.dtype())(
        out.raw_data(), later_segments->as<char>(), plan.segments - 1, out.size(), out.size());
  }
}

}  // namespace argand::cpu
