# Pooling beyond the two-dimensional kernels of convolution.yaml. An index counts the elements of one
# channel in row-major order.

- op: avg_pool1d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool exclusive=True, bool ceil_mode=False)
  doc: avg_pool2d along one axis.
  domain: inexact
  composite: true

- op: avg_pool3d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, bool exclusive=True, float? divisor_override=None, str data_format="NCDHW")
  doc: avg_pool2d along three axes.
  domain: inexact
  promotion: wide
  composite: true

- op: max_pool1d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool return_mask=False, bool ceil_mode=False)
  doc: max_pool2d along one axis.
  domain: floating
  composite: true

- op: max_pool3d
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool return_mask=False, bool ceil_mode=False, str data_format="NCDHW")
  doc: max_pool2d along three axes.
  domain: floating
  composite: true

- op: max_pool1d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: max_pool3d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, str data_format="NCDHW")
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: lp_pool1d
  namespace: nn.functional
  args: (Tensor x, float norm_type, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, str data_format="NCL")
  doc: The norm of each window.
  domain: inexact
  promotion: widest
  composite: true

- op: lp_pool2d
  namespace: nn.functional
  args: (Tensor x, float norm_type, int[] kernel_size, int[]? stride=None, Padding padding=0, bool ceil_mode=False, str data_format="NCHW")
  doc: The norm of each window.
  domain: inexact
  promotion: widest
  composite: true

- op: adaptive_avg_pool1d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, str data_format="NCL")
  doc: The means of nearly equal windows, as many as output_size says.
  domain: inexact
  promotion: wide
  composite: true

- op: adaptive_avg_pool2d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, str data_format="NCHW")
  doc: The means of nearly equal windows, as many as output_size says.
  domain: inexact
  promotion: wide
  composite: true

- op: adaptive_avg_pool3d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, str data_format="NCDHW")
  doc: The means of nearly equal windows, as many as output_size says.
  domain: inexact
  promotion: wide
  composite: true

- op: adaptive_max_pool1d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, bool return_mask=False)
  doc: The largest element of each of those windows. The first of equal ones gets the gradient.
  domain: floating
  composite: true

- op: adaptive_max_pool2d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, bool return_mask=False)
  doc: The largest element of each of those windows. The first of equal ones gets the gradient.
  domain: floating
  composite: true

- op: adaptive_max_pool3d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, bool return_mask=False)
  doc: The largest element of each of those windows. The first of equal ones gets the gradient.
  domain: floating
  composite: true

- op: adaptive_max_pool1d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] output_size)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: adaptive_max_pool2d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] output_size)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: adaptive_max_pool3d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] output_size)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: fractional_max_pool2d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, int[]? kernel_size=None, float? random_u=None, bool return_mask=False)
  doc: >
    The largest element of each of Graham's pseudo-random windows, which random_u in (0, 1) places;
    by default it is drawn. Without kernel_size they do not overlap.
  domain: floating
  composite: true

- op: fractional_max_pool2d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] output_size, int[]? kernel_size=None, float? random_u=None)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: fractional_max_pool3d
  namespace: nn.functional
  args: (Tensor x, int[] output_size, int[]? kernel_size=None, float? random_u=None, bool return_mask=False)
  doc: >
    The largest element of each of Graham's pseudo-random windows, which random_u in (0, 1) places;
    by default it is drawn. Without kernel_size they do not overlap.
  domain: floating
  composite: true

- op: fractional_max_pool3d_with_index
  namespace: nn.functional
  args: (Tensor x, int[] output_size, int[]? kernel_size=None, float? random_u=None)
  doc: The same, and the first place of each result.
  domain: floating
  returns: Tensor[]
  composite: true

- op: _places_of_maxima
  args: (Tensor x, int[] sizes, Indices? bounds, int widest)
  doc: >
    The first place of the largest element of each uneven window. The bounds hold a start and a stop
    for each window of each axis, at most `widest` apart. Without them, the windows are adaptive.
  domain: floating
  promotion: wide
  composite: true
  infer_meta: places_of_maxima_meta(x, sizes, bounds)
  kernel: places_of_maxima_kernel(x, bounds)
  accepts: {cpu: "places_of_maxima_accepts(x)"}
  deferrable: true
  batch: parts

- op: max_unpool1d
  namespace: nn.functional
  args: (Tensor x, Indices indices, int[] kernel_size, int[]? stride=None, int[] padding=0, str data_format="NCL", int[]? output_size=None)
  doc: Zeros of the size before a max pooling, with x at its indices.
  composite: true

- op: max_unpool2d
  namespace: nn.functional
  args: (Tensor x, Indices indices, int[] kernel_size, int[]? stride=None, int[] padding=0, str data_format="NCHW", int[]? output_size=None)
  doc: Zeros of the size before a max pooling, with x at its indices.
  composite: true

- op: max_unpool3d
  namespace: nn.functional
  args: (Tensor x, Indices indices, int[] kernel_size, int[]? stride=None, int[] padding=0, str data_format="NCDHW", int[]? output_size=None)
  doc: Zeros of the size before a max pooling, with x at its indices.
  composite: true
