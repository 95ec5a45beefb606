#include "plan/convolution.h"

#include "generated/meta.h"
#include "generated/terms.h"
#include "meta/arrays.h"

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

// The sizes or strides of the axes after the batch and the channels, between some others.
Shape around_image_axes(const Shape& front, const Shape& all, const Shape& back) {
  Shape joined = meta::replace_axes(all, 0, 2, front);
  for (const int64_t number : back) joined.push_back(number);
  return joined;
}

}  // namespace

PiecewiseConvolution::PiecewiseConvolution(const detail::DeviceContext& context, const Shape& input,
                                           const Shape& weight, const Shape& geometry,
                                           int64_t piece_elements)
    : context_(context),
      backend_(detail::backend_for(context.device())),
      geometry_(geometry),
      input_(geometry_.channels_second(input)),
      weight_(weight),
      result_(geometry_.result_shape(input_, weight)),
      row_places_(detail::element_count(meta::replace_axes(result_, 0, 3, {}))),
      groups_(geometry_.groups),
      depth_(detail::element_count(weight) / weight[0]),
      channels_(weight[0] / groups_) {
  // With fewer places, a product would spend its time on reading the weights.
  constexpr int64_t least_places = 256;
  const int64_t rows =
      std::max(piece_elements / (row_places_ * depth_ * groups_), least_places / row_places_);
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

void PiecewiseConvolution::forward(const Tensor& x, const Tensor& weight,
                                   const std::optional<Tensor>& bias, const Tensor& out) const {
  // A 16-bit product would round before the bias is added.
  const DType dtype = bias ? detail::compute_dtype(x.dtype()) : x.dtype();
  const Tensor weights = copy_of(grouped_weight(weight), {groups_, depth_, channels_}, dtype);
  std::optional<Tensor> grouped_bias;
  if (bias) {
    const int64_t step = bias->strides()[0];
    Shape shape(result_.size() + 1, 1), strides(result_.size() + 1, step);
    shape[0] = groups_;
    shape.back() = channels_;
    strides[0] *= channels_;
    grouped_bias = strided_view(*bias, shape, strides);
  }
  for_each_run_of_images([&](Range images) {
    const Tensor padded = padded_copy(x, images, dtype);
    for_each_run_of_rows([&](Range rows) {
      const Tensor target = result_piece(out, images, rows);
      copy_into(target, with_shape(product(window_matrices(padded, rows), weights), target.shape()),
                grouped_bias);
    });
  });
}

void PiecewiseConvolution::transposed(const Tensor& y, const Tensor& weight,
                                      const std::optional<Tensor>& bias, const Tensor& out) const {
  const DType dtype = detail::compute_dtype(y.dtype());
  const Tensor by_depth = copy_of(grouped_weight(weight), {groups_, depth_, channels_}, dtype);
  const Tensor weights = copy_of(transposes_of(by_depth), {groups_, channels_, depth_}, dtype);
  std::optional<Tensor> flat_bias;
  if (bias) flat_bias = strided_view(*bias, {input_[1]}, {bias->strides()[0]});
  for_each_run_of_images([&](Range images) {
    const Tensor padded = new_padded(images, dtype);
    for_each_run_of_rows([&](Range rows) {
      add_to_windows(padded, rows, product(result_matrices(y, images, rows), weights));
    });
    copy_into(images_of(out, images), interior(padded), flat_bias);
  });
}

void PiecewiseConvolution::weight_gradient(const Tensor& x, const Tensor& y,
                                           const Tensor& out) const {
  Tensor total;
  for_each_run_of_images([&](Range images) {
    const Tensor padded = padded_copy(x, images, detail::compute_dtype(x.dtype()));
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

// Zeros as [images, the axes of an image, channels]. The next two views have those axes too.
Tensor PiecewiseConvolution::new_padded(Range images, DType dtype) const {
  const Shape shape =
      around_image_axes({images.count}, geometry_.padded_shape(input_), {input_[1]});
  Tensor padded = detail::new_tensor(shape, dtype, context_.device());
  Program program;
  program.finish(Scalar(0), dtype);
  backend_.run_program(context_, program, padded);
  return padded;
}

Tensor PiecewiseConvolution::interior(const Tensor& padded) const {
  int64_t offset = 0;
  for (size_t i = 0; i < geometry_.axes.size(); ++i)
    offset += geometry_.axes[i].before * padded.strides()[1 + i];
  return strided_view(padded, around_image_axes({padded.shape()[0]}, input_, {input_[1]}),
                      padded.strides(), offset);
}

Tensor PiecewiseConvolution::images_of(const Tensor& x, Range images) const {
  const Shape strides = geometry_.channels_second(x.strides());
  return strided_view(x, around_image_axes({images.count}, input_, {input_[1]}),
                      around_image_axes({strides[0]}, strides, {strides[1]}),
                      images.first * strides[0]);
}

Tensor PiecewiseConvolution::padded_copy(const Tensor& x, Range images, DType dtype) const {
  Tensor padded = new_padded(images, dtype);
  copy_into(interior(padded), images_of(x, images));
  return padded;
}

// [groups, images, places along each axis, taps along each axis, channels of a group].
Tensor PiecewiseConvolution::windows(const Tensor& padded, Range rows) const {
  Shape shape = around_image_axes({groups_, padded.shape()[0]}, result_,
                                  around_image_axes({}, weight_, {weight_[1]}));
  shape[2] = rows.count;
  const size_t count = geometry_.axes.size();
  Shape strides(shape.size(), 1);
  strides[0] = weight_[1];
  strides[1] = padded.strides()[0];
  for (size_t i = 0; i < count; ++i) {
    strides[2 + i] = padded.strides()[1 + i] * geometry_.axes[i].stride;
    strides[2 + count + i] = padded.strides()[1 + i] * geometry_.axes[i].dilation;
  }
  return strided_view(padded, shape, strides, rows.first * strides[2]);
}

// [groups, taps along each axis, channels of a group, results of a group].
Tensor PiecewiseConvolution::grouped_weight(const Tensor& weight) const {
  const Shape& strides = weight.strides();
  return strided_view(
      weight, around_image_axes({groups_}, weight_, {weight_[1], channels_}),
      around_image_axes({channels_ * strides[0]}, strides, {strides[1], strides[0]}));
}

// [groups, images, places along each axis, results of a group].
Tensor PiecewiseConvolution::result_piece(const Tensor& y, Range images, Range rows) const {
  const Shape strides = geometry_.channels_second(y.strides());
  Shape shape = around_image_axes({groups_, images.count}, result_, {channels_});
  shape[2] = rows.count;
  return strided_view(
      y, shape, around_image_axes({channels_ * strides[1], strides[0]}, strides, {strides[1]}),
      images.first * strides[0] + rows.first * strides[2]);
}

// [groups, places, depth].
Tensor PiecewiseConvolution::window_matrices(const Tensor& padded, Range rows) const {
  return copy_of(windows(padded, rows),
                 {groups_, padded.shape()[0] * rows.count * row_places_, depth_}, padded.dtype());
}

// [groups, places, results of a group], with at least 32 bits.
Tensor PiecewiseConvolution::result_matrices(const Tensor& y, Range images, Range rows) const {
  const Tensor piece = result_piece(y, images, rows);
  const Shape shape{groups_, images.count * rows.count * row_places_, channels_};
  const DType dtype = detail::compute_dtype(y.dtype());
  const std::optional<detail::Layout> view = meta::reshape_view(piece, shape);
  return view && dtype == y.dtype() ? detail::alias(piece, *view) : copy_of(piece, shape, dtype);
}

// Windows overlap, but their elements at one tap do not. So there is a pass for each tap.
void PiecewiseConvolution::add_to_windows(const Tensor& padded, Range rows,
                                          const Tensor& matrices) const {
  const Tensor targets = windows(padded, rows), parts = with_shape(matrices, targets.shape());
  const int64_t count = std::ssize(geometry_.axes);
  const auto at_tap = [&](const Tensor& x, int64_t tap) {
    int64_t offset = 0;
    for (int64_t i = count - 1; i >= 0; tap /= weight_[2 + i], --i)
      offset += tap % weight_[2 + i] * x.strides()[2 + count + i];
    // The groups go next to their channels, with which they then merge.
    const auto kept = [&](const Shape& all) {
      return meta::replace_axes(meta::replace_axes(all, 2 + count, count, {all[0]}), 0, 1, {});
    };
    return strided_view(x, kept(x.shape()), kept(x.strides()), offset);
  };
  for (int64_t tap = 0; tap < depth_ / weight_[1]; ++tap)
    add_into(at_tap(targets, tap), at_tap(parts, tap));
}

// A contiguous copy, in another shape of the same size.
Tensor PiecewiseConvolution::copy_of(const Tensor& x, const Shape& shape, DType dtype) const {
  const Tensor out = detail::new_tensor(x.shape(), dtype, context_.device());
  copy_into(out, x);
  return with_shape(out, shape);
}

void PiecewiseConvolution::copy_into(const Tensor& out, const Tensor& x,
                                     const std::optional<Tensor>& bias) const {
  Program program;
  const Term values = program.input(x);
  program.finish(bias ? terms::add(values, program.input(*bias)) : values, out.dtype());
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
