# The loops behind piecewise activations and losses, which as formulas would take several passes.

- op: _where_between
  args: (Tensor x, Operand y, float low, float high)
  doc: 0 where x is at most low or at least high, and otherwise y.
  domain: floating
  pointwise: math::where_between
  backward: {x: null, y: "_where_between(x, grad, low, high)"}

- op: _where_beyond
  args: (Tensor x, Operand y, float threshold)
  doc: 0 where the modulus of x is at most the threshold, and otherwise y.
  domain: inexact
  pointwise: math::where_beyond
  backward: {x: null, y: "_where_beyond(x, grad, threshold)"}

- op: _hardsigmoid
  args: (Tensor x, float slope, float offset)
  doc: slope * x + offset, clipped to [0, 1].
  domain: floating
  pointwise: math::hardsigmoid
  backward: {x: "_where_between(_hardsigmoid(x, slope, offset), slope * grad, 0, 1)"}

- op: _hardswish
  args: (Tensor x)
  doc: x * relu6(x + 3) / 6.
  domain: floating
  pointwise: math::hardswish
  backward: {x: "_hardswish_gradient(x, grad)"}

- op: _hardswish_gradient
  args: (Tensor x, Operand seed)
  doc: The seed times the slope of hardswish.
  domain: floating
  pointwise: math::hardswish_gradient
  backward: {x: "_where_between(x, grad * seed / 3, -3, 3)", seed: "_hardswish_gradient(x, grad)"}

- op: _softshrink
  args: (Tensor x, float threshold)
  doc: softshrink of real numbers.
  domain: floating
  pointwise: math::softshrink
  backward: {x: "_where_beyond(x, grad, threshold)"}

- op: _real_huber
  args: (Tensor x, float delta)
  doc: x ** 2 / 2 up to a size of delta, and linear beyond.
  domain: floating
  pointwise: math::huber
  backward: {x: "grad * _clip(x, -delta, delta)"}

- op: _made_finite
  args: (Tensor x, float filler, float largest)
  doc: The filler for NaN, and otherwise x clipped to the largest size.
  domain: floating
  pointwise: math::made_finite
  backward: {x: "where(isfinite(x), grad, 0)"}
