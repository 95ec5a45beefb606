- op: arange
  args: (Scalar start, /, Scalar? stop=None, Scalar step=1, *, DType? dtype=None, Device? device=None)
  doc: >
    The numbers start + i * step that come before stop; from 0 to start if there is no stop. Integers
    are exact, and anything else is computed in float64 and rounded once.
  composite: true

- op: linspace
  args: (Scalar start, Scalar stop, /, int num, *, DType? dtype=None, Device? device=None, bool endpoint=True)
  doc: num evenly spaced numbers, computed in 64-bit parts and rounded once. An integer dtype takes their floor.
  composite: true

- op: _progression
  args: (int count, Scalar start, Scalar step, DType dtype, Device? device=None)
  doc: start + i * step, as wrapping 64-bit integers, or computed in float64 for float32 and float64.
  deferrable: true
  infer_meta: progression_meta(count, dtype)
  kernel: progression_kernel(start, step)

- op: eye
  args: (int n_rows, int? n_cols=None, /, *, Offset k=0, DType? dtype=None, Device? device=None)
  doc: Ones on the k-th diagonal, and zeros elsewhere.
  composite: true

- op: empty_like
  args: (Tensor x, /, *, DType? dtype=None, Device? device=None)
  doc: A tensor of x's shape whose elements are not initialised.
  composite: true

- op: zeros_like
  args: (Tensor x, /, *, DType? dtype=None, Device? device=None)
  doc: Zeros of x's shape.
  composite: true

- op: ones_like
  args: (Tensor x, /, *, DType? dtype=None, Device? device=None)
  doc: Ones of x's shape.
  composite: true

- op: full_like
  args: (Tensor x, /, Scalar fill_value, *, DType? dtype=None, Device? device=None)
  doc: One value in x's shape.
  composite: true

- op: meshgrid
  args: (Tensor[] *arrays, str indexing="xy")
  doc: A grid for each 1-D tensor, in their common dtype. With "xy", unlike "ij", the first two axes are exchanged.
  returns: Tensor[]
  composite: true

- op: tril
  args: (Tensor x, /, *, Offset k=0)
  doc: Each matrix with zeros above its k-th diagonal.
  composite: true
  in_place: true

- op: triu
  args: (Tensor x, /, *, Offset k=0)
  doc: Each matrix with zeros below its k-th diagonal.
  composite: true
  in_place: true

- op: _triangle
  args: (Tensor x, int k, bool lower)
  doc: tril or triu.
  deferrable: true
  infer_meta: triangle_meta(x)
  batch: leading
  linear: jointly
  backward: {x: "_triangle(grad, k, lower)"}

- op: diag
  args: (Tensor x, int offset=0, Scalar padding_value=0)
  doc: A square matrix with a 1-D x on a diagonal and padding_value elsewhere, or a copy of a 2-D x's diagonal.
  composite: true

- op: diag_embed
  args: (Tensor input, int offset=0, int dim1=-2, int dim2=-1)
  doc: Square matrices along dim1 and dim2, with the input's last axis on a diagonal.
  composite: true

- op: _diagonal
  args: (Tensor x, int offset, int axis1, int axis2)
  doc: A view of a diagonal, which becomes the last axis.
  view: true
  backward: {x: "_undiagonal(grad, x.shape, offset, axis1, axis2)"}

- op: _undiagonal
  args: (Tensor x, int[] shape, int offset, int axis1, int axis2)
  doc: Zeros of the shape, with x broadcast along a diagonal.
  composite: true
  batch: undiagonal
  linear: jointly
  backward: {x: "_diagonal(grad, offset, axis1, axis2)"}
