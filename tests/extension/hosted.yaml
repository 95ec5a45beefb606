- op: cbrt
  args: (Tensor x)
  doc: The cube root, from the C library.
  domain: floating
  pointwise: cube_root
  derivative: {x: t / (3 * out * out)}
