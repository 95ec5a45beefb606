- op: reshape
  args: (Tensor x, /, int[] shape, *, bool? copy=None)
  doc: The same elements in another shape, where one size may be -1. A view where strides allow.
  composite: true
  in_place: view

- op: _reshape
  args: (Tensor x, int[] shape)
  doc: reshape, copying only when it must.
  view: true
  backward: {x: "_reshape(grad, x.shape)"}

- op: flatten
  args: (Tensor x, int start_axis=0, int stop_axis=-1)
  doc: >
    Merges the axes from start_axis to stop_axis, both included. A view where strides allow. A 0-D
    tensor gives shape (1,).
  view: true
  backward: {x: "_reshape(grad, x.shape)"}
  in_place: view

- op: permute_dims
  args: (Tensor x, /, int[] axes)
  doc: A view with the axes in the given order.
  view: true
  backward: {x: "_unpermute(grad, axes)"}
  in_place: view

- op: _unpermute
  args: (Tensor x, int[] axes)
  doc: The inverse of permute_dims.
  composite: true

- op: matrix_transpose
  args: (Tensor x, /)
  doc: A view with the last two axes exchanged.
  view: true
  backward: {x: matrix_transpose(grad)}
  in_place: view

- op: broadcast_to
  args: (Tensor x, /, int[] shape)
  doc: A read-only view that repeats x to the shape.
  view: true
  backward: {x: grad}

- op: _slice
  args: (Tensor x, Index key)
  doc: Basic indexing.
  view: true
  backward: {x: "_unslice(grad, x.shape, key)"}

- op: _unslice
  args: (Tensor x, int[] shape, Index key)
  doc: Zeros of the shape, with x at the key.
  composite: true

- op: _window
  args: (Tensor x, int[] shape, int[] strides, int byte_offset, DType dtype)
  doc: Any view, given by its place in the memory of x laid out contiguously. Nothing is checked.
  view: true
  backward: {x: "_unwindow(grad, x.shape, x.dtype, strides, byte_offset)"}

- op: _unwindow
  args: (Tensor x, int[] shape, DType dtype, int[] strides, int byte_offset)
  doc: Zeros of the shape, with x in the window.
  composite: true
