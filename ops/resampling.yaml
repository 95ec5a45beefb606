# Images have a batch, channels, and one to three more axes.

- op: interpolate
  namespace: nn.functional
  args: (Tensor x, int[]? size=None, float? scale_factor=None, str mode="nearest", bool align_corners=False, int align_mode=0, str? data_format=None, bool? recompute_scale_factor=None, bool antialias=False, *, float? second_factor=None, float? third_factor=None)
  doc: >
    x at another size. The modes are "nearest", "area", "linear", "bilinear", "trilinear" and
    "bicubic". With an align_mode of 1, a linear mode lines up the first samples and not the edges.
    The scale factor serves every axis that has none of its own; Python also takes a list of them.
    With antialias and align_corners, the end samples' filters are centred on the corners.
  composite: true

- op: grid_sample
  namespace: nn.functional
  args: (Tensor x, Tensor grid, str mode="bilinear", str padding_mode="zeros", bool align_corners=True)
  doc: >
    x at the points of a grid, whose last axis holds coordinates in [-1, 1], the last axis of x
    first. The other mode is "nearest", and the other paddings are "border" and "reflection".
  domain: inexact
  promotion: each
  composite: true

- op: _sample_grid
  args: (Tensor x, Tensor grid, bool nearest, str padding, bool align_corners)
  doc: grid_sample, with a gradient that stores no samples.
  promotion: each
  composite: true
  infer_meta: sample_grid_meta(x, grid, padding)
  accepts: {cpu: "suits_grid_sampling(x)"}
  deferrable: true
  batch: joined
  backward:
    x: _sample_grid_transposed(grad, grid, x.shape, nearest, padding, align_corners)
    grid: _sample_grid_slopes(grad, x, grid, nearest, padding, align_corners)

- op: _sample_grid_transposed
  args: (Tensor grad, Tensor grid, int[] shape, bool nearest, str padding, bool align_corners)
  doc: The gradient of _sample_grid for images of this shape.
  promotion: each
  composite: true
  infer_meta: sample_grid_transposed_meta(grad, grid, shape, padding)
  kernel: sample_grid_transposed_kernel(grad, grid, nearest, padding, align_corners)
  accepts: {cpu: "suits_grid_sampling(grad)"}
  deferrable: true
  batch: joined

- op: _sample_grid_slopes
  args: (Tensor grad, Tensor x, Tensor grid, bool nearest, str padding, bool align_corners)
  doc: The gradient of _sample_grid for its grid.
  promotion: each
  composite: true
  infer_meta: sample_grid_slopes_meta(grad, x, grid, padding)
  kernel: sample_grid_slopes_kernel(grad, x, grid, padding, align_corners)
  accepts: {cpu: "sample_grid_slopes_accepts(x, nearest)"}
  deferrable: true
  batch: joined

- op: affine_grid
  namespace: nn.functional
  args: (Tensor theta, int[] out_shape, bool align_corners=True)
  doc: The grid that a [batch, 2, 3] or [batch, 3, 4] affine map makes of an image of this shape.
  domain: floating
  promotion: wide
  composite: true

- op: pixel_shuffle
  namespace: nn.functional
  args: (Tensor x, int upscale_factor, str data_format="NCHW")
  doc: Turns each r * r channels into one of r times the height and width.
  composite: true

- op: pixel_unshuffle
  namespace: nn.functional
  args: (Tensor x, int downscale_factor, str data_format="NCHW")
  doc: The inverse of pixel_shuffle.
  composite: true

- op: channel_shuffle
  namespace: nn.functional
  args: (Tensor x, int groups, str data_format="NCHW")
  doc: Takes one channel from each group in turn.
  composite: true

- op: temporal_shift
  namespace: nn.functional
  args: (Tensor x, int seg_num, float shift_ratio=0.25, str data_format="NCHW")
  doc: >
    Among each seg_num frames, a share of the channels come from the frame before, and as many from
    the next.
  composite: true

- op: functional_unfold
  namespace: nn.functional
  args: (Tensor x, int[] kernel_sizes, int[] strides=1, int[] paddings=0, int[] dilations=1)
  doc: >
    The windows of images as columns, [batch, channels * window, places]. Four paddings are top,
    left, bottom and right.
  composite: true

- op: fold
  namespace: nn.functional
  args: (Tensor x, int[] output_sizes, int[] kernel_sizes, int[] strides=1, int[] paddings=0, int[] dilations=1)
  doc: The sum of such columns, each at its place.
  domain: numeric
  composite: true
