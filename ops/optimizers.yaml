# One optimiser's step on one parameter: in place, in one pass, and off the tape. Each treats a
# complex number as its two parts, and gives the parameter.
#
# The state (`master` and the moments) has the dtype that the parameter computes in, and the gradient
# has either of the two. The gradient that is used is scale * gradient + penalty * parameter.

- op: _sgd_update
  args: (Tensor parameter, Tensor gradient, Tensor? master, float scale, float penalty, float rate)
  doc: Moves the parameter against its gradient.
  promotion: each
  writes: [parameter, master]
  infer_meta: sgd_update_meta(parameter, gradient, master)
  batch: refused

- op: _momentum_update
  args: (Tensor parameter, Tensor gradient, Tensor? master, Tensor velocity, float scale, float penalty, float rate, float momentum, bool nesterov)
  doc: Adds the gradient to momentum * velocity, and moves the parameter against the result.
  promotion: each
  writes: [parameter, master, velocity]
  infer_meta: momentum_update_meta(parameter, gradient, master, velocity)
  batch: refused

- op: _adam_update
  args: (Tensor parameter, Tensor gradient, Tensor? master, Tensor first, Tensor second, float scale, float penalty, float rate, float kept, float beta1, float beta2, float epsilon, int step)
  doc: Adam's step with this number, counted from 1, after the parameter is multiplied by kept.
  promotion: each
  writes: [parameter, master, first, second]
  infer_meta: adam_update_meta(parameter, gradient, master, first, second, step)
  batch: refused
