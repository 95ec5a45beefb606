- op: _sample_dirichlet
  args: (Tensor concentration, int[] shape=())
  doc: Checks the concentration's values, and draws from its Dirichlet distribution.
  domain: floating
  composite: true

- op: _dirichlet
  args: (Tensor concentration, int[] shape)
  doc: Dirichlet samples, for a concentration that is known to be valid.
  domain: floating
  infer_meta: true
  kernel: dirichlet_kernel(concentration)

- op: _dirichlet_mean
  args: (Tensor concentration)
  doc: The mean of each class.
  domain: floating
  promotion: widest
  composite: true

- op: _dirichlet_variance
  args: (Tensor concentration)
  doc: The variance of each class.
  domain: floating
  promotion: widest
  composite: true

- op: _dirichlet_entropy
  args: (Tensor concentration)
  doc: The differential entropy.
  domain: floating
  promotion: widest
  composite: true

- op: _dirichlet_density
  args: (Tensor concentration, Tensor value, bool logarithm)
  doc: The density at a point, or its logarithm.
  domain: floating
  promotion: widest
  composite: true

- op: _dirichlet_kl
  args: (Tensor p, Tensor q)
  doc: KL(Dirichlet(p) || Dirichlet(q)).
  domain: floating
  promotion: widest
  composite: true
