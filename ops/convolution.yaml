# Convolution and pooling. `padding` is "SAME", "VALID", one size, one for each axis, or the sizes
# before and after each axis. A convolution's geometry lists, for each axis, the stride, the dilation
# and the padding before and after; then the groups, and 1 if the channels come last or else 0.

- op: conv1d
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] dilation=1, int groups=1, str data_format="NCL")
  doc: The correlation of x with a weight of shape [out, in / groups, size], with no conjugate.
  domain: inexact
  amp: narrow
  composite: true

- op: conv2d
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] dilation=1, int groups=1, str data_format="NCHW")
  doc: The correlation of x with a weight of shape [out, in / groups, rows, columns], with no conjugate.
  domain: inexact
  amp: narrow
  composite: true

- op: conv3d
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] dilation=1, int groups=1, str data_format="NCDHW")
  doc: The correlation of x with a weight of shape [out, in / groups, depth, rows, columns], with no conjugate.
  domain: inexact
  amp: narrow
  composite: true

- op: conv1d_transpose
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] output_padding=0, int groups=1, int[] dilation=1, int[]? output_size=None, str data_format="NCL")
  doc: The transpose of conv1d, with a weight of shape [in, out / groups, size].
  domain: inexact
  amp: narrow
  composite: true

- op: conv2d_transpose
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] output_padding=0, int groups=1, int[] dilation=1, int[]? output_size=None, str data_format="NCHW")
  doc: The transpose of conv2d, with a weight of shape [in, out / groups, rows, columns].
  domain: inexact
  amp: narrow
  composite: true

- op: conv3d_transpose
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None, int[] stride=1, Padding padding=0, int[] output_padding=0, int groups=1, int[] dilation=1, int[]? output_size=None, str data_format="NCDHW")
  doc: The transpose of conv3d, with a weight of shape [in, out / groups, depth, rows, columns].
  domain: inexact
  amp: narrow
  composite: true

- op: _convolve
  args: (Tensor x, Tensor weight, Tensor? bias, int[] geometry)
  doc: A convolution over one to three axes. The bias has an axis of 1 for each that follows the channels.
  domain: inexact
  composite: true
  infer_meta: true
  accepts: {cpu: "convolve_accepts(x, weight)", cuda: "convolve_accepts(x, weight)"}
  deferrable: true
  batch: convolution
  linear: each
  backward:
    x: _convolve_transposed(grad, conj(weight), None, geometry, x.shape)
    weight: _convolve_weight(x, grad, geometry, weight.shape)
    bias: grad

- op: _convolve_transposed
  args: (Tensor y, Tensor weight, Tensor? bias, int[] geometry, int[] shape)
  doc: The transpose of _convolve on an input of this shape, plus a bias.
  domain: inexact
  composite: true
  infer_meta: true
  accepts: {cpu: "convolve_transposed_accepts(y, weight)", cuda: "convolve_transposed_accepts(y, weight)"}
  deferrable: true
  batch: convolution
  linear: each
  backward:
    y: _convolve(grad, conj(weight), None, geometry)
    weight: conj(_convolve_weight(grad, y, geometry, weight.shape))
    bias: grad

- op: _convolve_weight
  args: (Tensor x, Tensor y, int[] geometry, int[] shape)
  doc: The gradient of _convolve for a weight of this shape, where y is that of its result.
  domain: inexact
  composite: true
  infer_meta: true
  accepts: {cpu: "convolve_weight_accepts(x, y)", cuda: "convolve_weight_accepts(x, y)"}
  deferrable: true
  batch: convolution_weight
  linear: each
  backward:
    x: _convolve_transposed(y, conj(grad), None, geometry, x.shape)
    y: _convolve(x, grad, None, geometry)

- op: avg_pool2d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, bool exclusive=True, float? divisor_override=None, str data_format="NCHW")
  doc: The mean of each window. With exclusive, padding does not count.
  domain: inexact
  promotion: wide
  composite: true

- op: max_pool2d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool return_mask=False, bool ceil_mode=False, str data_format="NCHW")
  doc: >-
    The largest element of each window. Ties share the gradient. With return_mask, Python gives
    what max_pool2d_with_index does, and C++ throws.
  domain: floating
  composite: true

- op: max_pool2d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, str data_format="NCHW")
  doc: max_pool2d, and the int64 position row * width + column of each window's first largest element.
  domain: floating
  returns: Tensor[]
  composite: true

- op: _max_pool
  args: (Tensor x, int[] pooling)
  doc: >
    The largest element of each window. A pooling lists the axis of the rows and then, for the rows
    and for the columns, the window's size, the stride and the padding before and after.
  domain: floating
  composite: true
  infer_meta: pool_meta
  accepts: {cpu: suits_pooling}
  deferrable: true
  batch: joined
  backward: {x: "_max_pool_backward(grad, x, pooling)"}

- op: _max_pool_backward
  args: (Tensor grad, Tensor x, int[] pooling)
  doc: The gradient of _max_pool.
  domain: floating
  composite: true
  infer_meta: true
  accepts: {cpu: "suits_pooling(x, pooling)"}
  deferrable: true
  batch: joined

- op: _sum_pool
  args: (Tensor x, int[] pooling)
  doc: The sum of each window.
  domain: inexact
  composite: true
  infer_meta: pool_meta
  accepts: {cpu: suits_pooling}
  deferrable: true
  batch: joined
  linear: jointly
  backward: {x: "_sum_pool_transposed(grad, pooling, x.shape)"}

- op: _sum_pool_transposed
  args: (Tensor x, int[] pooling, int[] shape)
  doc: The transpose of _sum_pool on an input of this shape.
  domain: inexact
  composite: true
  infer_meta: true
  accepts: {cpu: "suits_pooling(x, pooling)"}
  deferrable: true
  batch: joined
  linear: jointly
  backward: {x: "_sum_pool(grad, pooling)"}

- op: _windows
  args: (Tensor x, int axis, int[] size, int[] stride, int[] dilation)
  doc: A view in which two axes become the places of windows, followed by two axes within each.
  view: true
  backward: {x: "_sum_windows(grad, x.shape, axis, size, stride, dilation)"}

- op: _sum_windows
  args: (Tensor x, int[] shape, int axis, int[] size, int[] stride, int[] dilation)
  doc: The transpose of _windows on an input of this shape.
  promotion: wide
  composite: true
  infer_meta: true
  kernel: sum_windows_kernel(x, axis, size, stride, dilation)
  accepts: {cpu: "sum_windows_accepts(x, axis)"}
  deferrable: true
  batch: leading
  linear: jointly
  backward: {x: "_windows(grad, axis, size, stride, dilation)"}
