// Convolution as matrix products, on any backend. With the channels last, the windows of a padded
// image are a view whose copy is the left matrix. That copy is made a piece at a time.
#pragma once

#include "core/registry.h"
#include "meta/convolution.h"

namespace argand::plan {

// It runs the backend's own copies and products directly, so the whole is one launch.
class PiecewiseConvolution {
 public:
  // A piece of the left matrix has about `piece_elements`. No operand may be empty.
  PiecewiseConvolution(const detail::DeviceContext& context, const Shape& input,
                       const Shape& weight, const Shape& geometry, int64_t piece_elements);

  // The three operators of ops/convolution.yaml. `out` is contiguous.
  void forward(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
               const Tensor& out) const;
  void transposed(const Tensor& y, const Tensor& weight, const std::optional<Tensor>& bias,
                  const Tensor& out) const;
  void weight_gradient(const Tensor& x, const Tensor& y, const Tensor& out) const;

 private:
  struct Range {
    int64_t first, count;
  };

  template <class Visit> void for_each_run_of_images(const Visit& visit) const;
  template <class Visit> void for_each_run_of_rows(const Visit& visit) const;

  Tensor new_padded(Range images, DType dtype) const;
  Tensor interior(const Tensor& padded) const;
  Tensor images_of(const Tensor& x, Range images) const;
  Tensor padded_copy(const Tensor& x, Range images, DType dtype) const;
  Tensor windows(const Tensor& padded, Range rows) const;
  Tensor grouped_weight(const Tensor& weight) const;
  Tensor result_piece(const Tensor& y, Range images, Range rows) const;

  Tensor window_matrices(const Tensor& padded, Range rows) const;
  Tensor result_matrices(const Tensor& y, Range images, Range rows) const;
  void add_to_windows(const Tensor& padded, Range rows, const Tensor& matrices) const;

  Tensor copy_of(const Tensor& x, const Shape& shape, DType dtype) const;
  void copy_into(const Tensor& out, const Tensor& x, const std::optional<Tensor>& bias = {}) const;
  void add_into(const Tensor& out, const Tensor& x) const;
  Tensor product(const Tensor& a, const Tensor& b, bool conjugates_a = false) const;

  const detail::DeviceContext& context_;
  const detail::BackendKernels& backend_;
  meta::ConvolutionGeometry geometry_;
  // With the channels second. A row is a place along the first axis after them.
  Shape input_, weight_, result_;
  int64_t row_places_;
  // For each group: the elements of a window, and the channels of the result.
  int64_t groups_, depth_, channels_;
  // A piece is some images, or some rows of one image's result.
  int64_t piece_images_, piece_rows_;
};

}  // namespace argand::plan
