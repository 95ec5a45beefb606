- op: empty
  args: (int[] shape, *, DType? dtype=None, Device? device=None)
  doc: A tensor whose elements are not initialised.
  composite: true

- op: zeros
  args: (int[] shape, *, DType? dtype=None, Device? device=None)
  doc: A tensor of zeros.
  composite: true

- op: ones
  args: (int[] shape, *, DType? dtype=None, Device? device=None)
  doc: A tensor of ones.
  composite: true

- op: full
  args: (int[] shape, Scalar fill_value, *, DType? dtype=None, Device? device=None)
  doc: A tensor of one value, whose kind gives the dtype unless one is named.
  composite: true

- op: astype
  args: (Tensor x, DType dtype, /, *, bool copy=True, Device? device=None)
  doc: >
    x in another dtype, rounded once to nearest even. Floats saturate into integers, and NaN gives
    0. Complex to real raises.
  composite: true

- op: clone
  args: (Tensor x)
  doc: A contiguous copy, which stays on the tape.
  composite: true

- op: _cast
  args: (Tensor x, DType dtype)
  doc: A contiguous copy in another dtype. The engine gives the gradient x's dtype.
  composite: true
  batch: leading
  linear: jointly
  backward: {x: grad}

- op: _transfer
  args: (Tensor x, Device device)
  doc: A contiguous copy on a device.
  infer_meta: transfer_meta(x)
  kernel: transfer_kernel(x)
  batch: leading
  linear: jointly
  backward: {x: "_transfer(grad, x.device)"}

- op: _iota
  args: (int count, DType dtype, Device? device=None)
  doc: The integers from 0 up to count, in a dtype of at least 32 bits.
  deferrable: true
  infer_meta: iota_meta(count, dtype)
  kernel: iota_kernel()
