// Convolution as matrix products. With the channels last, the windows of a padded image are a view
// whose copy is the left matrix. It is made a piece at a time, so that it stays in the cache.
#include "argand/arithmetic.h"
#include "meta/windows.h"
#include "ops/arrays.h"

namespace argand::ops {

using meta::Geometry;

namespace {

Tensor channels_last(const Tensor& x) { return permute_dims(x, {0, 2, 3, 1}); }

// Some images, and some rows of their results.
struct Piece {
  Slice images;
  int64_t first_row, rows;
};

class Convolution {
 public:
  Convolution(const Shape& input, const Shape& weight, const Shape& geometry)
      : geometry_(geometry),
        input_(input),
        weight_(weight),
        result_(meta::convolved_shape(input, weight, geometry_)) {}

  const Shape& result_shape() const { return result_; }
  bool is_empty() const { return detail::element_count(result_) == 0 || weight_[1] == 0; }
  void expect_result(const Tensor& y) const {
    if (y.shape() != result_) fail<ValueError>("expected the shape ", result_, ", not ", y.shape());
  }

  // Calls visit(images, pieces) for runs of images.
  template <class Visit> void for_each_run(Device device, const Visit& visit) const {
    // Elements of the left matrix: what a core's second cache holds, or enough to fill a GPU.
    const int64_t most = device == Device() ? 1 << 17 : 1 << 25;
    const int64_t row = checked_product(result_[3], depth() * groups());
    const int64_t rows = std::clamp<int64_t>(std::max(most / row, 256 / result_[3]), 1, result_[2]);
    const int64_t count = std::max<int64_t>(std::max(most / row, 256 / result_[3]) / result_[2], 1);
    for (int64_t first = 0; first < input_[0]; first += count) {
      const Slice images{first, std::min(first + count, input_[0])};
      std::vector<Piece> pieces;
      for (int64_t top = 0; top < result_[2]; top += rows)
        pieces.push_back({images, top, std::min(rows, result_[2] - top)});
      visit(images, pieces);
    }
  }

  // Zeros for these images with their padding, and the part of those that the images fill.
  Tensor new_padded(const Slice& images, const Tensor& like) const {
    const auto& [rows, columns] = geometry_.axes;
    return zeros({*images.stop - *images.start, input_[2] + rows.before + rows.after,
                  input_[3] + columns.before + columns.after, input_[1]},
                 like.dtype(), like.device());
  }
  Tensor interior(const Tensor& padded) const {
    const int64_t top = geometry_.axes[0].before, left = geometry_.axes[1].before;
    return _slice(padded, {Slice(), Slice{top, top + input_[2]}, Slice{left, left + input_[3]}});
  }
  Tensor padded(const Tensor& x, const Slice& images) const {
    Tensor whole = new_padded(images, x);
    assign(interior(whole), channels_last(_slice(x, {images})));
    return whole;
  }

  // [images, rows, columns, window rows, window columns, channels].
  Tensor windows(const Tensor& padded, const Piece& piece) const {
    const auto& [rows, columns] = geometry_.axes;
    const Tensor all = _windows(padded, 1, {weight_[2], weight_[3]}, {rows.stride, columns.stride},
                                {rows.dilation, columns.dilation});
    return narrowed(all, 1, piece.first_row, piece.first_row + piece.rows);
  }
  // Adds matrices like those of window_matrices to the windows. Those of one tap do not overlap.
  void add_to_windows(const Tensor& padded, const Piece& piece, const Tensor& matrices) const {
    const auto& [rows, columns] = geometry_.axes;
    const int64_t count = padded.shape()[0];
    const Tensor parts = permute_dims(_reshape(matrices, {groups(), count, piece.rows, result_[3],
                                                          weight_[2], weight_[3], weight_[1]}),
                                      {4, 5, 1, 2, 3, 0, 6});
    const Tensor grouped =
        _reshape(padded, meta::replace_axes(padded.shape(), 3, 1, {groups(), weight_[1]}));
    for (int64_t i = 0; i < weight_[2]; ++i) {
      for (int64_t j = 0; j < weight_[3]; ++j) {
        const int64_t top = piece.first_row * rows.stride + i * rows.dilation,
                      left = j * columns.dilation;
        add_into(
            _slice(grouped,
                   {Slice(), Slice{top, top + (piece.rows - 1) * rows.stride + 1, rows.stride},
                    Slice{left, left + (result_[3] - 1) * columns.stride + 1, columns.stride}}),
            _slice(parts, {i, j}));
      }
    }
  }

  // Each is a stack with a matrix for each group: [places, depth], [depth, results] and [places,
  // results].
  Tensor window_matrices(const Tensor& padded, const Piece& piece) const {
    const Tensor view = windows(padded, piece);
    const Tensor grouped =
        _reshape(view, meta::replace_axes(view.shape(), 5, 1, {groups(), weight_[1]}));
    return _reshape(clone(permute_dims(grouped, {5, 0, 1, 2, 3, 4, 6})), {groups(), -1, depth()});
  }
  Tensor weight_matrices(const Tensor& weight) const {
    const Tensor grouped = _reshape(weight, meta::replace_axes(weight_, 0, 1, {groups(), -1}));
    return _reshape(clone(permute_dims(grouped, {0, 3, 4, 2, 1})), {groups(), depth(), -1});
  }
  Tensor weight_from(const Tensor& matrices) const {
    const Tensor spread = _reshape(matrices, {groups(), weight_[2], weight_[3], weight_[1], -1});
    return _reshape(clone(permute_dims(spread, {0, 4, 3, 1, 2})), weight_);
  }
  // The piece of a result as [groups, images, rows, columns, results].
  Tensor result_piece(const Tensor& y, const Piece& piece) const {
    const Tensor part =
        _slice(y, {piece.images, Slice(), Slice{piece.first_row, piece.first_row + piece.rows}});
    return permute_dims(_reshape(part, meta::replace_axes(part.shape(), 1, 1, {groups(), -1})),
                        {1, 0, 3, 4, 2});
  }
  Tensor result_matrices(const Tensor& y, const Piece& piece) const {
    return _reshape(result_piece(y, piece), {groups(), -1, weight_[0] / groups()});
  }

 private:
  int64_t groups() const { return geometry_.groups; }
  int64_t depth() const { return weight_[1] * weight_[2] * weight_[3]; }

  Geometry geometry_;
  Shape input_, weight_, result_;
};

// Runs convolve(x) with the channels second, and adds the bias.
template <class Convolve>
Tensor in_format(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                 int64_t rank, const std::string& data_format, const Convolve& convolve) {
  if (x.ndim() != rank || weight.ndim() != rank || std::ssize(data_format) != rank) {
    fail<ValueError>("expected ", rank, " axes, but x is ", x.shape(), " as '", data_format,
                     "' and the weight is ", weight.shape());
  }
  const bool last = meta::has_channels_last(data_format);
  Tensor y = convolve(last ? moveaxis(x, {-1}, {1}) : x);
  if (bias && bias->shape() != Shape{y.shape()[1]})
    fail<ValueError>("the bias is ", bias->shape(), ", for ", y.shape()[1], " channels");
  if (bias) y = y + laid_along(*bias, 1, rank);
  return last ? clone(moveaxis(y, {1}, {-1})) : y;
}

Shape spatial(const Tensor& x) { return {x.shape().begin() + 2, x.shape().end()}; }

}  // namespace

Tensor convolve_composite(const Tensor& x, const Tensor& weight, const Shape& geometry) {
  const Convolution plan(x.shape(), weight.shape(), geometry);
  if (plan.is_empty()) return zeros(plan.result_shape(), x.dtype(), x.device());
  Tensor out = empty(plan.result_shape(), x.dtype(), x.device());
  const Tensor weights = plan.weight_matrices(weight);
  plan.for_each_run(x.device(), [&](const Slice& images, const std::vector<Piece>& pieces) {
    const Tensor padded = plan.padded(x, images);
    for (const Piece& piece : pieces) {
      const Tensor target = plan.result_piece(out, piece);
      assign(target, _reshape(bmm(plan.window_matrices(padded, piece), weights), target.shape()));
    }
  });
  return out;
}

Tensor convolve_transposed_composite(const Tensor& y, const Tensor& weight, const Shape& geometry,
                                     const Shape& shape) {
  const Convolution plan(shape, weight.shape(), geometry);
  plan.expect_result(y);
  if (plan.is_empty()) return zeros(shape, y.dtype(), y.device());
  Tensor out = empty(shape, y.dtype(), y.device());
  const Tensor weights = clone(matrix_transpose(plan.weight_matrices(weight)));
  plan.for_each_run(y.device(), [&](const Slice& images, const std::vector<Piece>& pieces) {
    const Tensor padded = plan.new_padded(images, y);
    for (const Piece& piece : pieces)
      plan.add_to_windows(padded, piece, bmm(plan.result_matrices(y, piece), weights));
    assign(channels_last(_slice(out, {images})), plan.interior(padded));
  });
  return out;
}

Tensor convolve_weight_composite(const Tensor& x, const Tensor& y, const Shape& geometry,
                                 const Shape& shape) {
  const Convolution plan(x.shape(), shape, geometry);
  plan.expect_result(y);
  if (plan.is_empty()) return zeros(shape, x.dtype(), x.device());
  Tensor total;
  plan.for_each_run(x.device(), [&](const Slice& images, const std::vector<Piece>& pieces) {
    const Tensor padded = plan.padded(x, images);
    for (const Piece& piece : pieces) {
      const Tensor part = _matmul(matrix_transpose(plan.window_matrices(padded, piece)),
                                  plan.result_matrices(y, piece), true, false);
      total = total.defined() ? total + part : part;
    }
  });
  return plan.weight_from(total);
}

Tensor conv1d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return in_format(x, weight, bias, 3, data_format, [&](const Tensor& input) {
    const Geometry geometry(spatial(input), spatial(weight), stride, padding, dilation, groups);
    return squeeze(
        _convolve(expand_dims(input, {-1}), expand_dims(weight, {-1}), geometry.listed()), {-1});
  });
}

Tensor conv2d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return in_format(x, weight, bias, 4, data_format, [&](const Tensor& input) {
    return _convolve(
        input, weight,
        Geometry(spatial(input), spatial(weight), stride, padding, dilation, groups).listed());
  });
}

Tensor conv2d_transpose_composite(const Tensor& x, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Shape& stride,
                                  const Padding& padding, const Shape& output_padding,
                                  int64_t groups, const Shape& dilation,
                                  const std::optional<Shape>& output_size,
                                  const std::string& data_format) {
  return in_format(x, weight, bias, 4, data_format, [&](const Tensor& input) {
    if (input.shape()[1] != weight.shape()[0])
      fail<ValueError>(input.shape()[1], " channels do not fit a weight of shape ", weight.shape());
    const Geometry geometry(spatial(input), spatial(weight), stride, padding, dilation, groups);
    const Shape extra = meta::for_each_axis(output_padding, 2, "output_padding", 0);
    Shape shape{input.shape()[0], checked_product(weight.shape()[1], groups)};
    for (size_t i = 0; i < 2; ++i) {
      const meta::Sweep& axis = geometry.axes[i];
      const int64_t least = checked_product(input.shape()[2 + i] - 1, axis.stride) +
                            axis.span(weight.shape()[2 + i]) - axis.before - axis.after;
      shape.push_back(output_size ? meta::for_each_axis(*output_size, 2, "output_size")[i]
                                  : least + extra[i]);
      if (shape.back() < std::max<int64_t>(least, 1) || shape.back() >= least + axis.stride) {
        fail<ValueError>("a positive size from ", least, " to ", least + axis.stride - 1,
                         " suits axis ", 2 + i, ", not ", shape.back());
      }
    }
    return _convolve_transposed(input, weight, geometry.listed(), shape);
  });
}

}  // namespace argand::ops
