- op: uniform
  args: (int[] shape, DType? dtype=None, float min=0.0, float max=1.0, int seed=0, *, Device? device=None)
  doc: >
    Uniform numbers in [min, max), after rounding too. Each part of a complex number is drawn apart. A
    seed other than 0 is used in place of the global generator.
  composite: true

- op: _seeded_rand
  args: (int[] shape, DType? dtype, int seed, Device? device)
  doc: rand, from a generator of its own.
  infer_meta: random_meta(shape, dtype)
  kernel: seeded_rand_kernel(seed)

- op: normal
  args: (Operand mean=0.0, Operand std=1.0, int[]? shape=None)
  doc: Normal numbers, differentiable in mean and std. These broadcast to the shape, or else to each other.
  domain: inexact
  promotion: none
  composite: true

- op: randint
  args: (Scalar low=0, Scalar? high=None, int[] shape=(1,), DType? dtype=None, *, Device? device=None)
  doc: Uniform integers in [low, high), or in [0, low) if there is no high. The dtype, int64 by default, must hold them all.
  composite: true

- op: _random_offsets
  args: (int[] shape, Scalar largest, Device? device)
  doc: Uniform uint64 numbers in [0, largest].
  infer_meta: random_offsets_meta(shape)
  kernel: random_offsets_kernel(largest)
  batch: leading
  draws: true

- op: randperm
  args: (int n, DType? dtype=None, *, Device? device=None)
  doc: The integers below n in a random order. The dtype, int64 by default, must hold them all.
  composite: true

- op: _permutation
  args: (int n, Device? device)
  doc: randperm in int64.
  infer_meta: permutation_meta(n)
  kernel: permutation_kernel()
  batch: permutation
  draws: true

- op: bernoulli
  args: (Tensor x, float? p=None)
  doc: Ones with the probabilities in x, or with p throughout, and zeros otherwise.
  domain: floating
  composite: true

- op: multinomial
  args: (Tensor x, int num_samples=1, bool replacement=False)
  doc: Indices drawn in proportion to the weights in a 1-D x, or in each row of a 2-D x.
  domain: floating
  composite: true
  batch: parts
  backward: {x: grad}

- op: standard_gamma
  args: (Tensor x)
  doc: Gamma numbers of scale 1 and the positive shapes in x, differentiable by implicit reparameterisation.
  domain: floating
  keeps_float8: true
  composite: true
  batch: leading
  draws: true
  backward: {x: "_standard_gamma_backward(grad, x, out)"}

- op: _gamma_samples
  args: (Tensor x)
  doc: standard_gamma, for shapes that are known to be valid.
  domain: floating
  infer_meta: true
  batch: leading
  draws: true

- op: _standard_gamma_backward
  args: (Tensor grad, Tensor x, Tensor out)
  doc: The gradient of standard_gamma, which holds each sample's quantile fixed.
  domain: floating
  promotion: widest
  composite: true

- op: _log_gamma_samples
  args: (Tensor x)
  doc: The logarithms of gamma numbers, which do not underflow, for shapes that are known to be valid.
  domain: floating
  composite: true
  batch: leading
  draws: true
  backward: {x: "_log_gamma_samples_backward(grad, x, out)"}

- op: _log_gamma_samples_backward
  args: (Tensor grad, Tensor x, Tensor out)
  doc: The gradient of _log_gamma_samples, which holds each sample's quantile fixed.
  domain: floating
  promotion: widest
  composite: true

- op: _dirichlet
  args: (Tensor concentration, int[] shape)
  doc: Dirichlet samples, for a concentration that is known to be valid.
  domain: floating
  infer_meta: true
  kernel: dirichlet_kernel(concentration)
  batch: dirichlet
  draws: true

- op: _bounded
  args: (Tensor x, str name, float high)
  doc: A copy of x, whose elements must be finite and in [0, high].
  domain: floating
  composite: true
  batch: leading
  backward: {x: grad}

- op: poisson
  args: (Tensor x)
  doc: A Poisson count for each rate, in the dtype of x.
  domain: floating
  composite: true

- op: binomial
  args: (Tensor count, Tensor prob)
  doc: The int64 number of successes in count trials of this probability.
  domain: floating
  promotion: each
  composite: true
