# Distances, similarities and integrals.

- op: dist
  args: (Tensor x, Tensor y, float p=2.0)
  doc: The p-norm of all of x - y.
  domain: inexact
  amp: wide
  composite: true

- op: cdist
  args: (Tensor x, Tensor y, float p=2.0)
  doc: The distance from each row of x to each row of y.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: pdist
  args: (Tensor x, float p=2.0)
  doc: The distances between the rows of a matrix, as the upper triangle of cdist.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: renorm
  args: (Tensor x, float p, int axis, float max_norm)
  doc: x with each slice along the axis scaled down to a p-norm of at most max_norm.
  domain: inexact
  promotion: wide
  in_place: true
  composite: true

- op: normalize
  namespace: nn.functional
  args: (Tensor x, float p=2.0, int axis=1, float epsilon=1e-12)
  doc: x over its p-norm along the axis, or over epsilon if that is more.
  domain: inexact
  amp: wide
  composite: true

- op: cosine_similarity
  namespace: nn.functional
  args: (Tensor x1, Tensor x2, int axis=1, float eps=1e-08)
  doc: vecdot over the product of the norms, or over eps if that is more.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: pairwise_distance
  namespace: nn.functional
  args: (Tensor x, Tensor y, float p=2.0, float epsilon=1e-06, bool keepdim=False)
  doc: The p-norm of x - y + epsilon along the last axis.
  domain: inexact
  amp: wide
  composite: true

- op: trapezoid
  args: (Tensor y, Tensor? x=None, float? dx=None, int axis=-1)
  doc: >
    The integral by the trapezoidal rule, at the points x or at steps of dx, which is 1 by default.
  domain: inexact
  amp: wide
  composite: true

- op: cumulative_trapezoid
  args: (Tensor y, Tensor? x=None, float? dx=None, int axis=-1)
  doc: That integral up to each point after the first.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true
