- op: rand
  args: (int[] shape, DType? dtype=None, *, Device? device=None)
  doc: Uniform numbers in [0, 1). Each part of a complex number is drawn apart.
  infer_meta: random_meta(shape, dtype)
  kernel: rand_kernel()
  batch: leading
  draws: true

- op: randn
  args: (int[] shape, DType? dtype=None, *, Device? device=None)
  doc: Normal numbers of mean 0 and variance 1, of which each part of a complex number has half.
  infer_meta: random_meta(shape, dtype)
  kernel: randn_kernel()
  batch: leading
  draws: true
