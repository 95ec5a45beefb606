"""Usage: python check.py LIBRARY. Tests the operator with OpTest, eagerly and in fused graphs."""

import sys
import unittest

import numpy as np

import argand as ag
from argand.testing import OpTest

airfoil = ag.extensions.load(sys.argv[1])


class TestJoukowsky(OpTest):
    op_type = "joukowsky"
    python_api = airfoil.joukowsky

    def check(self, dtype: ag.DType) -> None:
        self.dtype = dtype
        values = np.random.uniform(1, 2, [2, 3, 7])
        if ag.isdtype(dtype, "complex floating"):
            values = values * np.exp(1j * np.random.uniform(-0.5, 0.5, values.shape))
        # The reference starts from the values as this dtype stores them.
        z, c = ag.asarray(values, dtype=dtype).numpy().astype(values.dtype)
        self.inputs = {"Z": z, "C": c[0]}
        self.outputs = {"Out": z + c[0] ** 2 / z}
        self.check_output(check_pir=True, check_prim=True, check_cinn=True)
        self.check_grad(["Z", "C"], "Out", check_pir=True, check_prim=True, check_cinn=True)

    def test_real(self) -> None:
        for dtype in (ag.float16, ag.bfloat16, ag.float32, ag.float64):
            self.check(dtype)

    def test_complex(self) -> None:
        for dtype in (ag.complex32, ag.complex64, ag.complex128):
            self.check(dtype)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
