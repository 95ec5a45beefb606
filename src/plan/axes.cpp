#include "plan/axes.h"

#include <cstdlib>

namespace argand::plan {

void Axes::push(const Axis& axis) {
  if (axis.size == 1) return;
  const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * axis.size; };
  if (!axes_.empty() && std::ranges::equal(axes_.back().strides, axis.strides, continues)) {
    axes_.back() = {axes_.back().size * axis.size, axis.strides};
  } else {
    axes_.push_back(axis);
  }
}

Axis Axes::take(size_t index) {
  if (axes_.empty()) return {};
  const Axis axis = axes_[index];
  axes_.erase(&axes_[index]);
  return axis;
}

int64_t Axes::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes_) count *= axis.size;
  return count;
}

void Axes::advance(Offsets& offsets, int64_t number) const {
  for (size_t i = axes_.size(); number > 0 && i-- > 0;) {
    const int64_t position = i == 0 ? number : number % axes_[i].size;
    number = i == 0 ? 0 : number / axes_[i].size;
    for (int stream = 0; stream < max_streams; ++stream)
      offsets[stream] += position * axes_[i].strides[stream];
  }
}

Axis axis_of(std::span<const Tensor> inputs, const Shape& shape, int64_t axis) {
  Axis result{shape[axis]};
  for (size_t i = 0; i < inputs.size(); ++i) {
    result.strides[i] =
        meta::broadcast_stride(inputs[i], axis, std::ssize(shape)) * itemsize(inputs[i].dtype());
  }
  return result;
}

namespace {

constexpr int64_t cache_line = 64;

// An axis along which some input is dense while it jumps whole cache lines along `column`.
std::optional<size_t> transposed_axis(std::span<const Axis> axes, const Axis& column) {
  for (int stream = 0; stream < max_inputs; ++stream) {
    if (std::abs(column.strides[stream]) <= cache_line) continue;
    for (size_t i = axes.size(); i-- > 0;) {
      const int64_t step = std::abs(axes[i].strides[stream]);
      if (step > 0 && step < cache_line / 2) return i;
    }
  }
  return std::nullopt;
}

}  // namespace

Tiling tile_pointwise(std::span<const Tensor> inputs, const Tensor& out, int64_t block) {
  Tiling tiling;
  for (const int64_t number : meta::memory_order(out)) {
    Axis axis = axis_of(inputs, out.shape(), number);
    axis.strides[output_stream] = out.strides()[number] * itemsize(out.dtype());
    tiling.outer.push(axis);
  }
  tiling.column = tiling.outer.take_last();
  tiling.columns = std::min(tiling.column.size, block);

  const std::span<const Axis> rest = tiling.outer.all();
  if (const auto axis = transposed_axis(rest, tiling.column)) {
    tiling.row = tiling.outer.take(*axis);
    tiling.transposes = true;
    constexpr int64_t tile_rows = 16;
    tiling.columns = std::min(tiling.columns, block / std::min(tiling.row.size, tile_rows));
  } else if (!rest.empty() && rest.back().size * tiling.column.size < block / 8) {
    // Two short inner axes would make tiny blocks.
    tiling.row = tiling.outer.take(std::ranges::max_element(rest, {}, &Axis::size) - rest.begin());
  } else {
    tiling.row = tiling.outer.take_last();
  }
  tiling.rows = std::min(tiling.row.size, whole_vectors_of(block / tiling.columns));
  return tiling;
}

std::optional<Shape> inherited_strides(const Program& program) {
  const Tensor* model = nullptr;
  for (const Tensor& input : program.inputs()) {
    if (input.shape() != program.shape() || detail::repeats_elements(input)) continue;
    if (input.is_contiguous()) return std::nullopt;
    if (!model) model = &input;
  }
  if (!model) return std::nullopt;
  return meta::dense_strides(model->shape(), meta::memory_order(*model));
}

}  // namespace argand::plan
