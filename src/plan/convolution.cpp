#include "plan/convolution.h"

#include "generated/meta.h"
#include "generated/terms.h"

namespace argand::plan {

namespace {

// The offset counts elements.
Tensor strided_view(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset = 0) {
  return detail::alias(x, {shape, strides, offset * itemsize(x.dtype()), x.dtype()});
}

// For a contiguous x.
Tensor with_shape(const Tensor& x, const Shape& shape) {
  return strided_view(x, shape, detail::contiguous_strides(shape));
}

Tensor transposes_of(const Tensor& stack) {
  const Shape &shape = stack.shape(), &strides = stack.strides();
  return strided_view(stack, {shape[0], shape[2], shape[1]}, {strides[0], strides[2], strides[1]});
}

}  // namespace

PiecewiseConvolution::PiecewiseConvolution(const detail::DeviceContext& context, const Shape& input,
                                           const Shape& weight, const Shape& geometry,
                                           int64_t piece_elements)
    : context_(context),
      backend_(detail::backend_for(context.device())),
      geometry_(geometry),
      input_(input),
      weight_(weight),
      result_(meta::convolved_shape(input, weight, geometry_)),
      groups_(geometry_.groups),
      depth_(weight[1] * weight[2] * weight[3]),
      channels_(weight[0] / groups_) {
  // With fewer places, a product would spend its time on reading the weights.
  constexpr int64_t least_places = 256;
  const int64_t rows =
      std::max(piece_elements / (result_[3] * depth_ * groups_), least_places / result_[3]);
  piece_rows_ = std::clamp<int64_t>(rows, 1, result_[2]);
  piece_images_ = std::max<int64_t>(rows / result_[2], 1);
}

template <class Visit> void PiecewiseConvolution::for_each_run_of_images(const Visit& visit) const {
  for (int64_t first = 0; first < input_[0]; first += piece_images_)
    visit(Range{first, std::min(piece_images_, input_[0] - first)});
}

template <class Visit> void PiecewiseConvolution::for_each_run_of_rows(const Visit& visit) const {
  for (int64_t first = 0; first < result_[2]; first += piece_rows_)
    visit(Range{first, std::min(piece_rows_, result_[2] - first)});
}

void PiecewiseConvolution::forward(const Tensor& x, const Tensor& weight, const Tensor& out) const {
  const Tensor weights = copy_of(grouped_weight(weight), {groups_, depth_, channels_});
  for_each_run_of_images([&](Range images) {
    const Tensor padded = padded_copy(x, images);
    for_each_run_of_rows([&](Range rows) {
      const Tensor target = result_piece(out, images, rows);
      copy_into(target,
                with_shape(product(window_matrices(padded, rows), weights), target.shape()));
    });
  });
}

void PiecewiseConvolution::transposed(const Tensor& y, const Tensor& weight,
                                      const Tensor& out) const {
  const Tensor by_depth = copy_of(grouped_weight(weight), {groups_, depth_, channels_});
  const Tensor weights = copy_of(transposes_of(by_depth), {groups_, channels_, depth_});
  for_each_run_of_images([&](Range images) {
    const Tensor padded = new_padded(images, y.dtype());
    for_each_run_of_rows([&](Range rows) {
      add_to_windows(padded, rows, product(result_matrices(y, images, rows), weights));
    });
    copy_into(images_of(out, images), interior(padded));
  });
}

void PiecewiseConvolution::weight_gradient(const Tensor& x, const Tensor& y,
                                           const Tensor& out) const {
  Tensor total;
  for_each_run_of_images([&](Range images) {
    const Tensor padded = padded_copy(x, images);
    for_each_run_of_rows([&](Range rows) {
      const Tensor part = product(transposes_of(window_matrices(padded, rows)),
                                  result_matrices(y, images, rows), true);
      if (total.defined()) return add_into(total, part);
      total = part;
    });
  });
  const Tensor target = grouped_weight(out);
  copy_into(target, with_shape(total, target.shape()));
}

// Zeros as [images, rows, columns, channels]. The next two views have those axes too.
Tensor PiecewiseConvolution::new_padded(Range images, DType dtype) const {
  const Shape sizes = meta::padded_shape(input_, geometry_);
  Tensor padded =
      detail::new_tensor({images.count, sizes[2], sizes[3], sizes[1]}, dtype, context_.device());
  Program program;
  program.finish(Scalar(0), dtype);
  backend_.run_program(context_, program, padded);
  return padded;
}

Tensor PiecewiseConvolution::interior(const Tensor& padded) const {
  const Shape& strides = padded.strides();
  return strided_view(
      padded, {padded.shape()[0], input_[2], input_[3], input_[1]}, strides,
      geometry_.axes[0].before * strides[1] + geometry_.axes[1].before * strides[2]);
}

Tensor PiecewiseConvolution::images_of(const Tensor& x, Range images) const {
  const Shape& strides = x.strides();
  return strided_view(x, {images.count, input_[2], input_[3], input_[1]},
                      {strides[0], strides[2], strides[3], strides[1]}, images.first * strides[0]);
}

Tensor PiecewiseConvolution::padded_copy(const Tensor& x, Range images) const {
  Tensor padded = new_padded(images, x.dtype());
  copy_into(interior(padded), images_of(x, images));
  return padded;
}

// [groups, images, rows, columns, window rows, window columns, channels of a group].
Tensor PiecewiseConvolution::windows(const Tensor& padded, Range rows) const {
  const auto& [down, across] = geometry_.axes;
  const int64_t image = padded.strides()[0], row = padded.strides()[1],
                column = padded.strides()[2];
  return strided_view(
      padded,
      {groups_, padded.shape()[0], rows.count, result_[3], weight_[2], weight_[3], weight_[1]},
      {weight_[1], image, row * down.stride, column * across.stride, row * down.dilation,
       column * across.dilation, 1},
      rows.first * down.stride * row);
}

// [groups, window rows, window columns, channels of a group, results of a group].
Tensor PiecewiseConvolution::grouped_weight(const Tensor& weight) const {
  const Shape& strides = weight.strides();
  return strided_view(weight, {groups_, weight_[2], weight_[3], weight_[1], channels_},
                      {channels_ * strides[0], strides[2], strides[3], strides[1], strides[0]});
}

// [groups, images, rows, columns, results of a group].
Tensor PiecewiseConvolution::result_piece(const Tensor& y, Range images, Range rows) const {
  const Shape& strides = y.strides();
  return strided_view(y, {groups_, images.count, rows.count, result_[3], channels_},
                      {channels_ * strides[1], strides[0], strides[2], strides[3], strides[1]},
                      images.first * strides[0] + rows.first * strides[2]);
}

// [groups, places, depth].
Tensor PiecewiseConvolution::window_matrices(const Tensor& padded, Range rows) const {
  return copy_of(windows(padded, rows),
                 {groups_, padded.shape()[0] * rows.count * result_[3], depth_});
}

// [groups, places, results of a group].
Tensor PiecewiseConvolution::result_matrices(const Tensor& y, Range images, Range rows) const {
  const Tensor piece = result_piece(y, images, rows);
  const Shape shape{groups_, images.count * rows.count * result_[3], channels_};
  const std::optional<detail::Layout> view = meta::reshape_view(piece, shape);
  return view ? detail::alias(piece, *view) : copy_of(piece, shape);
}

// Windows overlap, but their elements at one tap do not. So there is a pass for each tap.
void PiecewiseConvolution::add_to_windows(const Tensor& padded, Range rows,
                                          const Tensor& matrices) const {
  const Tensor targets = windows(padded, rows), parts = with_shape(matrices, targets.shape());
  const auto tap = [](const Tensor& x, int64_t i, int64_t j) {
    const Shape &shape = x.shape(), &strides = x.strides();
    return strided_view(x, {shape[1], shape[2], shape[3], shape[0], shape[6]},
                        {strides[1], strides[2], strides[3], strides[0], strides[6]},
                        i * strides[4] + j * strides[5]);
  };
  for (int64_t i = 0; i < weight_[2]; ++i) {
    for (int64_t j = 0; j < weight_[3]; ++j) add_into(tap(targets, i, j), tap(parts, i, j));
  }
}

// A contiguous copy, in another shape of the same size.
Tensor PiecewiseConvolution::copy_of(const Tensor& x, const Shape& shape) const {
  const Tensor out = detail::new_tensor(x.shape(), x.dtype(), context_.device());
  copy_into(out, x);
  return with_shape(out, shape);
}

void PiecewiseConvolution::copy_into(const Tensor& out, const Tensor& x) const {
  Program program;
  program.finish(program.input(x), out.dtype());
  backend_.run_program(context_, program, out);
}

void PiecewiseConvolution::add_into(const Tensor& out, const Tensor& x) const {
  Program program;
  program.finish(terms::add(program.input(out), program.input(x)), out.dtype());
  backend_.run_program(context_, program, out);
}

Tensor PiecewiseConvolution::product(const Tensor& a, const Tensor& b, bool conjugates_a) const {
  Tensor out =
      detail::new_tensor({groups_, a.shape()[1], b.shape()[2]}, a.dtype(), context_.device());
  const detail::Value arguments[] = {a, b, conjugates_a, false};
  backend_.kernels[op::_matmul.id].run(context_, std::span(arguments), {&out, 1});
  return out;
}

}  // namespace argand::plan
