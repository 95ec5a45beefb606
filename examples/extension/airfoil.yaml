- op: joukowsky
  args: (Tensor z, Operand c=1)
  doc: The Joukowsky map z + c ** 2 / z, which turns a circle through c into an airfoil.
  domain: inexact
  pointwise: joukowsky
  derivative: {z: t * (1 - square(c / z)), c: 2 * t * c / z}
